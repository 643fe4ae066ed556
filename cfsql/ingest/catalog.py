"""Writing imported keys, titles and genres."""

from collections.abc import Mapping

from sqlalchemy import delete, func, or_, select, true, update

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.ingest.columns.convert import MovieRow
from cfsql.models import Movie, MovieGenre, User
from cfsql.store.edits import add_keys, collision


def write_keys(db: Transaction, table: type[User | Movie], keys: Mapping[int, str]) -> None:
    stored = select(table.id, table.key)
    known = dict(db.rows(stored.where(among(table.id, list(keys)))))
    if missing := {id_: key for id_, key in keys.items() if known.get(id_) != key}:
        with db.temporary_copy(table.__table__, ["id", "key"]) as incoming:
            db.insert_rows(incoming, missing.items())
            ordered = select(incoming).where(true()).order_by(incoming.c.id)
            db.execute(add_keys(db, table).from_select(["id", "key"], ordered))
        for id_, key in db.rows(stored.where(among(table.id, list(missing)))):
            if key != missing[id_]:
                raise collision(table, missing[id_])


def write_details(db: Transaction, movies: Mapping[int, MovieRow]) -> None:
    """What a source leaves out keeps its stored value."""
    if not movies:
        return
    details = ["title", "release_date", "year", "hidden"]
    with db.temporary_copy(Movie.__table__, ["id", *details]) as incoming:
        rows = ((id_, m.title, m.release_date and str(m.release_date), m.year, m.hidden) for id_, m in movies.items())
        db.insert_rows(incoming, rows)
        values = {name: func.coalesce(incoming.c[name], getattr(Movie, name)) for name in details}
        differs = or_(*(value.is_distinct_from(getattr(Movie, name)) for name, value in values.items()))
        db.execute(update(Movie).where(Movie.id == incoming.c.id, differs).values(values))

    given = {(id_, genre) for id_, movie in movies.items() for genre in movie.genres or ()}
    told = [id_ for id_, movie in movies.items() if movie.genres is not None]
    stored = set(db.rows(select(MovieGenre).where(among(MovieGenre.movie_id, told))))
    changed = {id_ for id_, _ in given ^ stored}
    db.execute(delete(MovieGenre).where(among(MovieGenre.movie_id, list(changed))))
    db.insert_rows(MovieGenre.__table__, (pair for pair in given if pair[0] in changed))
