"""Whole tables as streams of rows."""

from collections.abc import Callable, Generator, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Text, cast, func, select

from cfsql.db.database import Database
from cfsql.db.types import Epoch
from cfsql.errors import InputError
from cfsql.models import Dismissal, Movie, MovieGenre, Rating, Recommendation, User

_1970 = datetime.fromtimestamp(0, UTC)


class Export(NamedTuple):
    """The rows come from one snapshot, which is held until they are used up or closed."""

    columns: list[str]
    rows: Generator[Sequence[Any], None, None]


def export(database: Database, table: str) -> Export:
    if table not in _TABLES:
        raise InputError(f"the table must be one of {', '.join(_TABLES)}, not {table!r}")
    columns, read = _TABLES[table]
    database.check()

    def rows() -> Generator[Sequence[Any], None, None]:
        with database.read() as connection:
            yield from read(connection)

    return Export(columns.split(), rows())


def _stream(connection: Connection, query: Executable) -> Iterator[Any]:
    with connection.execute(query.execution_options(yield_per=10_000)) as result:
        for rows in result.partitions():
            yield from rows


def _with_keys(table: type[Rating | Recommendation | Dismissal], *columns: Any) -> Any:
    """The user's key, the movie's key, and these. Where a user or a movie has no row, its id stands in."""
    pairs = (User, table.user_id), (Movie, table.movie_id)
    query = select(*(func.coalesce(named.key, cast(own, Text)) for named, own in pairs), *columns).select_from(table)
    return query.outerjoin(User, User.id == table.user_id).outerjoin(Movie, Movie.id == table.movie_id)


def _timed(connection: Connection, table: type[Rating | Dismissal], time: Any, *rest: Any) -> Iterator[Sequence[Any]]:
    query = _with_keys(table, *rest, Epoch(time)).order_by(table.user_id, table.movie_id)
    for *row, seconds in _stream(connection, query):
        yield *row, None if seconds is None else _1970 + timedelta(0, seconds)


def _movies(connection: Connection) -> Iterator[Sequence[Any]]:
    query = select(Movie.key, Movie.title, Movie.release_date, Movie.year, Movie.hidden, MovieGenre.genre)
    query = query.outerjoin(MovieGenre, MovieGenre.movie_id == Movie.id).order_by(Movie.id)
    for (*details, hidden), rows in groupby(_stream(connection, query), lambda row: row[:-1]):
        yield *details, "|".join(sorted(row.genre for row in rows if row.genre)), hidden


def _recommendations(connection: Connection) -> Iterator[Sequence[Any]]:
    listed = Recommendation
    rest = listed.score, listed.predicted_rating, listed.source, listed.computed_at
    query = _with_keys(listed, listed.rank, Movie.title, *rest).order_by(listed.user_id, listed.rank)
    return ((user, rank, movie, *row) for user, movie, rank, *row in _stream(connection, query))


_TABLES: dict[str, tuple[str, Callable[[Connection], Iterator[Sequence[Any]]]]] = {
    "ratings": (
        "user movie rating rated_at",
        lambda connection: _timed(connection, Rating, Rating.rated_at, Rating.rating),
    ),
    "movies": ("movie title release_date year genres hidden", _movies),
    "recommendations": ("user rank movie title score predicted_rating source computed_at", _recommendations),
    "dismissals": ("user movie until", lambda connection: _timed(connection, Dismissal, Dismissal.until)),
}
