"""Whole tables as streams of rows."""

from collections.abc import Callable, Generator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Select, Text, case, cast, exists, func, literal, null, select, union_all

from cfsql.db.database import Database
from cfsql.db.events import DIRECT, DIRECT_DISLIKE
from cfsql.db.types import Epoch
from cfsql.errors import InputError
from cfsql.models import (
    Dismissal,
    Event,
    EventKind,
    LoggedPair,
    Movie,
    MovieGenre,
    MovieTag,
    Rating,
    Recommendation,
    State,
    User,
)
from cfsql.store.scale import counts_pass_for_stars
from cfsql.text import join_escaped

type _Query = Select[*tuple[Any, ...]]

_UNIT_SEPARATOR = "\x1f"
_1970 = datetime.fromtimestamp(0, UTC)


class Export(NamedTuple):
    """A table's column names and rows. The rows come from one snapshot, held until they are used up or closed."""

    columns: list[str]
    rows: Generator[Sequence[Any]]


def export(database: Database, table: str) -> Export:
    """Return the table of this name, with keys in place of ids."""
    queries = _queries()
    if table not in queries:
        raise InputError(f"the table must be one of {', '.join(queries)}, not {table!r}")
    query = queries[table]
    with database.read() as db:
        if table == "ratings" and counts_pass_for_stars(db):
            query = query.add_columns(literal("counts").label("scale"))
    return Export(query.selected_columns.keys(), _rows(database, query))


def column_names(table: str) -> list[str]:
    """Return the header of this table's export, by which an import knows one."""
    return _queries()[table].selected_columns.keys()


def _rows(database: Database, query: _Query) -> Generator[Sequence[Any]]:
    names = query.selected_columns.keys()
    conversions = [(place, _CONVERSIONS[name]) for place, name in enumerate(names) if name in _CONVERSIONS]
    with database.read() as db, db.execute(query.execution_options(yield_per=10_000)) as result:
        for row in chain.from_iterable(result.partitions()):
            cells = list(row)
            for place, convert in conversions:
                cells[place] = convert(cells[place])
            yield tuple(cells)


def _sorted_labels(labels: str | None) -> str:
    """Return the genres or tags as one sorted cell, because neither database promises an order when it joins them."""
    return join_escaped(sorted((labels or "").split(_UNIT_SEPARATOR)))


def _as_time(seconds: float | None) -> datetime | None:
    return None if seconds is None else _1970 + timedelta(seconds=seconds)


_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "genres": _sorted_labels,
    "tags": _sorted_labels,
    "rated_at": _as_time,
    "happened_at": _as_time,
    "until": _as_time,
}


def _queries() -> dict[str, _Query]:
    """Return the query for each table that can be exported."""
    genres = select(func.aggregate_strings(MovieGenre.genre, _UNIT_SEPARATOR)).where(MovieGenre.movie_id == Movie.id)
    tags = select(func.aggregate_strings(MovieTag.tag, _UNIT_SEPARATOR)).where(MovieTag.movie_id == Movie.id)
    details = (
        Movie.title,
        Movie.release_date,
        Movie.year,
        genres.label("genres"),
        Movie.hidden,
        Movie.description,
        tags.label("tags"),
        Movie.group_key.label("group"),
    )
    listed = Recommendation
    scored = (Movie.title, listed.score, listed.predicted_rating, listed.source, listed.computed_at)
    return {
        "ratings": _by_user(Rating, [], Rating.rating, Epoch(Rating.rated_at).label("rated_at")),
        "events": _events(),
        "movies": select(Movie.key.label("movie"), *details).order_by(Movie.id),
        "recommendations": _by_user(listed, [listed.rank], *scored),
        "dismissals": _by_user(Dismissal, [], Epoch(Dismissal.until).label("until")),
    }


def _events() -> _Query:
    """Return the query for all events, each with its kind's weight.

    A count that has no events is given as one event, so that no rating is left behind.
    """
    weight = case({DIRECT: 1.0, DIRECT_DISLIKE: -1.0}, value=Event.kind, else_=EventKind.weight)
    logged = select(Event.__table__, weight.label("weight")).outerjoin(EventKind, EventKind.kind == Event.kind)
    is_liked = Rating.rating > 0
    unlogged = select(
        Rating.user_id,
        Rating.movie_id,
        case((is_liked, DIRECT), else_=DIRECT_DISLIKE),
        null(),
        func.abs(Rating.rating),
        Rating.rated_at,
        case((is_liked, 1.0), else_=-1.0),
    ).where(
        select(State.scale_counts).scalar_subquery(),
        ~exists().where(LoggedPair.user_id == Rating.user_id, LoggedPair.movie_id == Rating.movie_id),
    )
    lines = union_all(logged, unlogged).subquery()
    line = lines.c
    query = select(
        func.coalesce(User.key, cast(line.user_id, Text)).label("user"),
        func.coalesce(Movie.key, cast(line.movie_id, Text)).label("movie"),
        line.kind,
        line.basket,
        line.quantity,
        Epoch(line.happened_at).label("happened_at"),
        line.weight,
    ).select_from(lines)
    query = query.outerjoin(User, User.id == line.user_id).outerjoin(Movie, Movie.id == line.movie_id)
    return query.order_by(line.happened_at.nulls_first(), line.user_id.nulls_first(), line.movie_id)


def _by_user(table: type[Rating | Recommendation | Dismissal], order: list[Any], *columns: Any) -> _Query:
    """Return a query for the user's key, `order`, the movie's key and `columns`.

    Where a user or a movie has no row, its id stands in for the key.
    """
    user = func.coalesce(User.key, cast(table.user_id, Text)).label("user")
    movie = func.coalesce(Movie.key, cast(table.movie_id, Text)).label("movie")
    query = select(user, *order, movie, *columns).select_from(table).order_by(*table.__table__.primary_key)
    return query.outerjoin(User, User.id == table.user_id).outerjoin(Movie, Movie.id == table.movie_id)
