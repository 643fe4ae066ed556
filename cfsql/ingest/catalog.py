"""Writing imported keys, titles and genres."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, func, or_, select, true, update

from cfsql.db.database import backend_of, fetch
from cfsql.db.staging import temporary_copy
from cfsql.db.types import among
from cfsql.ingest.columns.convert import MovieRow
from cfsql.models import Movie, MovieGenre, User
from cfsql.store.edits import add_keys, collision


def write_keys(connection: Connection, table: type[User | Movie], keys: Mapping[int, str]) -> None:
    stored = select(table.id, table.key)
    known = dict(fetch(connection, stored.where(among(table.id, list(keys)))))
    if missing := {id_: key for id_, key in keys.items() if known.get(id_) != key}:
        with temporary_copy(connection, table.__table__, ["id", "key"]) as incoming:
            backend_of(connection).insert_rows(connection, incoming, missing.items())
            ordered = select(incoming).where(true()).order_by(incoming.c.id)
            connection.execute(add_keys(connection, table).from_select(["id", "key"], ordered))
        for id_, key in fetch(connection, stored.where(among(table.id, list(missing)))):
            if key != missing[id_]:
                raise collision(table, missing[id_])


def write_details(connection: Connection, movies: Mapping[int, MovieRow]) -> None:
    """What a source leaves out keeps its stored value."""
    if not movies:
        return
    backend, details = backend_of(connection), ["title", "release_date", "year", "hidden"]
    with temporary_copy(connection, Movie.__table__, ["id", *details]) as incoming:
        rows = ((id_, m.title, m.release_date and str(m.release_date), m.year, m.hidden) for id_, m in movies.items())
        backend.insert_rows(connection, incoming, rows)
        values = {name: func.coalesce(incoming.c[name], getattr(Movie, name)) for name in details}
        differs = or_(*(value.is_distinct_from(getattr(Movie, name)) for name, value in values.items()))
        connection.execute(update(Movie).where(Movie.id == incoming.c.id, differs).values(values))

    given = {id_: set(movie.genres) for id_, movie in movies.items() if movie.genres is not None}
    stored: dict[int, set[str]] = {}
    for id_, genre in fetch(connection, select(MovieGenre).where(among(MovieGenre.movie_id, list(given)))):
        stored.setdefault(id_, set()).add(genre)
    changed = [id_ for id_, genres in given.items() if genres != stored.get(id_, set())]
    connection.execute(delete(MovieGenre).where(among(MovieGenre.movie_id, changed)))
    backend.insert_rows(connection, MovieGenre.__table__, ((id_, genre) for id_ in changed for genre in given[id_]))
