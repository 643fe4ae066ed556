"""Rankings of movies that need no neighbors: popular, trending, of the same genres, and to have again."""

from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, column, exists, func, select, table, true

from cfsql.db.database import fetch, read_ids
from cfsql.db.types import among
from cfsql.method.arrays import Floats, Ints
from cfsql.method.scale import Scale
from cfsql.models import Movie, MovieGenre, MovieStats, Trend
from cfsql.store.statistics import MOVIES, current, read_scale

_REPEATS = table("repeat_recommendations", column("user_id"), column("movie_id"), column("score"))


def popular_movies(
    connection: Connection,
    count: int,
    wanted: ColumnElement[bool] | None = None,
    scale: Scale | None = None,
    *,
    trending: bool = False,
) -> tuple[Ints, Floats]:
    """The most popular movies and their popularity. Wanted movies that nobody rated come last.

    With `trending`, and where the ratings have times, they go by their share of the recent interest.
    """
    now = current(connection, MOVIES).c
    scores = [(scale or read_scale(connection)).popularity(now)]
    if trending and connection.scalar(select(exists(Trend.id.label("any")))):
        scores.insert(0, func.coalesce(select(Trend.recent).where(Trend.id == now.id).scalar_subquery(), 0))
    query = select(now.id, scores[0]).order_by(*(score.desc() for score in scores), now.id).limit(count)
    rows = fetch(connection, query.where(_listable(wanted).where(Movie.id == now.id).exists()))
    if wanted is not None and len(rows) < count:
        unrated = _listable(wanted).where(~among(Movie.id, [movie for movie, _ in rows]))
        rows += [(movie, 0) for movie in connection.scalars(unrated.order_by(Movie.id).limit(count - len(rows)))]
    return _columns(rows)


def same_genres(
    connection: Connection, movies: Ints, count: int, wanted: ColumnElement[bool] | None
) -> tuple[Ints, Floats]:
    """Other movies by the share of genres that they have in common with these, and then by their raters."""
    genres = connection.scalars(select(MovieGenre.genre).where(among(MovieGenre.movie_id, movies)).distinct()).all()
    theirs = MovieGenre.__table__.alias()  # `wanted` may name the table too
    shared = func.count().filter(theirs.c.genre.in_(genres))
    overlap = shared * 1.0 / (func.count() + len(genres) - shared)
    raters = func.coalesce(select(MovieStats.count).where(MovieStats.id == Movie.id).scalar_subquery(), 0)
    query = _listable(wanted).add_columns(overlap).join(theirs, theirs.c.movie_id == Movie.id)
    query = query.where(~among(Movie.id, movies)).group_by(Movie.id).having(shared > 0)
    return _columns(fetch(connection, query.order_by(overlap.desc(), raters.desc(), Movie.id).limit(count)))


def repeats(connection: Connection, user: int, count: int, wanted: ColumnElement[bool] | None) -> tuple[Ints, Floats]:
    query = _listable(wanted).add_columns(_REPEATS.c.score).join(_REPEATS, _REPEATS.c.movie_id == Movie.id)
    query = query.where(_REPEATS.c.user_id == user).order_by(_REPEATS.c.score.desc(), Movie.id)
    return _columns(fetch(connection, query.limit(count)))


def listable_movies(connection: Connection, wanted: ColumnElement[bool] | None = None, ids: Ints | None = None) -> Ints:
    """Those of these, or of all, that are neither hidden, deleted nor unwanted."""
    return read_ids(connection, _listable(wanted).where(true() if ids is None else among(Movie.id, ids)))


def _listable(wanted: ColumnElement[bool] | None) -> Select[Any]:
    return select(Movie.id).where(~Movie.hidden, *() if wanted is None else [wanted])


def _columns(rows: list[Any]) -> tuple[Ints, Floats]:
    found = np.array(rows, "i8,f8")
    return found["f0"], found["f1"]
