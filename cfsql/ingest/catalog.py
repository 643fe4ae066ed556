"""Writing imported keys and the details of movies."""

from collections.abc import Iterable, Mapping, Set
from itertools import batched

from sqlalchemy import delete, func, or_, select, true, update

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.ingest.gathered import Catalog
from cfsql.ingest.lines import MovieDetails, MovieLabel
from cfsql.models import Movie, MovieGenre, MovieTag, User
from cfsql.store.edits import add_keys, collision

type LabelTable = type[MovieGenre | MovieTag]

_KEYS_AT_ONCE = 20_000


def write_catalog(db: Transaction, catalog: Catalog, users: Set[int], movies: Set[int]) -> None:
    """Add these users and movies where they are new, and store the catalog's details."""
    write_keys(db, User, users, catalog.user_keys)
    write_keys(db, Movie, movies, catalog.movie_keys)
    untitled = db.ids(select(Movie.id).where(among(Movie.id, list(catalog.logged_movies)), Movie.title.is_(None)))
    _write_details(db, {id_: catalog.logged_movies[id_] for id_ in untitled.tolist()})
    _write_details(db, catalog.movies)
    _add_tags(db, catalog.added_tags)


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


def _write_details(db: Transaction, movies: Mapping[int, MovieDetails]) -> None:
    """Store the movies' details. What a source leaves out keeps its stored value."""
    _update_columns(db, movies)
    _replace_labels(db, MovieGenre, {id_: movie.genres for id_, movie in movies.items() if movie.genres is not None})
    _replace_labels(db, MovieTag, {id_: movie.tags for id_, movie in movies.items() if movie.tags is not None})


def _update_columns(db: Transaction, movies: Mapping[int, MovieDetails]) -> None:
    """Update the rows of `movies` in which a given value differs from the stored one."""
    names = sorted({name for movie in movies.values() for name in movie.columns})
    if not names:
        return
    stored = Movie.__table__.c
    with db.temporary_copy(Movie.__table__, ["id", *names]) as incoming:
        db.insert_rows(incoming, ((id_, *map(movie.columns.get, names)) for id_, movie in movies.items()))
        values = {name: func.coalesce(incoming.c[name], stored[name]) for name in names}
        differs = or_(*(value.is_distinct_from(stored[name]) for name, value in values.items()))
        db.execute(update(Movie).where(Movie.id == incoming.c.id, differs).values(values))


def _add_tags(db: Transaction, tags: Set[MovieLabel]) -> None:
    """Store these tags beside those that the movies have."""
    if tags:
        stored = _stored_labels(db, MovieTag, {tag.movie_id for tag in tags})
        db.insert_rows(MovieTag.__table__, sorted(tags - stored))


def _replace_labels(db: Transaction, table: LabelTable, labels: Mapping[int, tuple[str, ...]]) -> None:
    """Give each movie just these genres or tags. A movie that has them already is not touched."""
    if not labels:
        return
    given = {MovieLabel(movie_id, label) for movie_id, own in labels.items() for label in own}
    differences = given ^ _stored_labels(db, table, labels)
    changed_movies = {label.movie_id for label in differences}
    db.execute(delete(table).where(among(table.movie_id, list(changed_movies))))
    db.insert_rows(table.__table__, sorted(label for label in given if label.movie_id in changed_movies))


def _stored_labels(db: Transaction, table: LabelTable, movie_ids: Iterable[int]) -> set[MovieLabel]:
    rows = db.rows(select(table).where(among(table.movie_id, list(movie_ids))))
    return set(map(MovieLabel._make, rows))
