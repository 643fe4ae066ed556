"""Writing imported keys and the details of movies."""

from collections.abc import Iterable, Mapping, Set
from itertools import batched

from sqlalchemy import delete, func, or_, select, true, update

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.ingest.columns.details import MovieRow
from cfsql.models import Movie, MovieGenre, MovieTag, User
from cfsql.store.edits import add_keys, collision

type LabelTable = type[MovieGenre | MovieTag]

_KEYS_AT_ONCE = 20_000


def write_keys(db: Transaction, table: type[User | Movie], ids: Iterable[int], keys: Mapping[int, str]) -> None:
    """Add the users or movies that are new. One that `keys` lacks has its id as its key."""
    for batch in batched(sorted(ids), _KEYS_AT_ONCE, strict=False):
        _add_missing_keys(db, table, {id_: keys.get(id_, str(id_)) for id_ in batch})


def _add_missing_keys(db: Transaction, table: type[User | Movie], keys: Mapping[int, str]) -> None:
    """Add a row for each id that has none, and refuse a key whose id belongs to another."""
    stored = select(table.id, table.key)
    known = dict(db.rows(stored.where(among(table.id, list(keys)))))
    missing = {id_: key for id_, key in keys.items() if known.get(id_) != key}
    if not missing:
        return
    with db.temporary_copy(table.__table__, ["id", "key"]) as incoming:
        db.insert_rows(incoming, missing.items())
        ordered = select(incoming).where(true()).order_by(incoming.c.id)
        db.execute(add_keys(db, table).from_select(["id", "key"], ordered))
    for id_, key in db.rows(stored.where(among(table.id, list(missing)))):
        if key != missing[id_]:
            raise collision(table, missing[id_])


def write_details(db: Transaction, movies: Mapping[int, MovieRow]) -> None:
    """Store the movies' details. What a source leaves out keeps its stored value."""
    if not movies:
        return
    details = ["title", "release_date", "year", "hidden", "description", "group_key"]
    with db.temporary_copy(Movie.__table__, ["id", *details]) as incoming:
        rows = (
            (id_, m.title, m.release_date and str(m.release_date), m.year, m.hidden, m.description, m.group_key)
            for id_, m in movies.items()
        )
        db.insert_rows(incoming, rows)
        values = {name: func.coalesce(incoming.c[name], getattr(Movie, name)) for name in details}
        differs = or_(*(value.is_distinct_from(getattr(Movie, name)) for name, value in values.items()))
        db.execute(update(Movie).where(Movie.id == incoming.c.id, differs).values(values))
    _replace_labels(db, MovieGenre, {id_: movie.genres for id_, movie in movies.items() if movie.genres is not None})
    _replace_labels(db, MovieTag, {id_: movie.tags for id_, movie in movies.items() if movie.tags is not None})


def write_missing_details(db: Transaction, movies: Mapping[int, MovieRow]) -> None:
    """Store the details of those of these movies that have no title yet."""
    untitled = db.ids(select(Movie.id).where(among(Movie.id, list(movies)), Movie.title.is_(None)))
    write_details(db, {id_: movies[id_] for id_ in untitled.tolist()})


def add_tags(db: Transaction, tags: Set[tuple[int, str]]) -> None:
    """Store these pairs of a movie's id and a tag, beside the tags that the movies have."""
    if tags:
        stored = _stored_labels(db, MovieTag, {movie_id for movie_id, _ in tags})
        db.insert_rows(MovieTag.__table__, sorted(tags - stored))


def _replace_labels(db: Transaction, table: LabelTable, labels: Mapping[int, tuple[str, ...]]) -> None:
    """Give each movie just these genres or tags. A movie that has them already is not touched."""
    given = {(movie_id, label) for movie_id, own in labels.items() for label in own}
    changed = {movie_id for movie_id, _ in given ^ _stored_labels(db, table, labels)}
    db.execute(delete(table).where(among(table.movie_id, list(changed))))
    db.insert_rows(table.__table__, sorted(pair for pair in given if pair[0] in changed))


def _stored_labels(db: Transaction, table: LabelTable, movie_ids: Iterable[int]) -> set[tuple[int, str]]:
    return set(db.rows(select(table).where(among(table.movie_id, list(movie_ids)))))
