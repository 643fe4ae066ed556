"""Which lists are due, and whether the links and the similar movies are."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, exists, func, or_, select, union, update

from cfsql.db.database import read_ids
from cfsql.db.types import Now, among
from cfsql.method.arrays import Ints
from cfsql.models import (
    Change,
    Dismissal,
    Displaced,
    Movie,
    MovieLink,
    MovieStats,
    Rating,
    Recommendation,
    SimilarMovie,
    State,
    User,
    UserStats,
)
from cfsql.store.state import links_behind

_FEWEST_FANS, _LINKS_EACH = 20, 10

DRIFT = 0.02
"""The share of all ratings that may change before the links and every list are due."""


def expired() -> Select[Any]:
    """The users with a dismissal that ran out since the last fold."""
    since = select(State.expired_until).scalar_subquery()
    return select(Dismissal.user_id).where(Dismissal.until > since, Dismissal.until <= Now())


def take_expired(connection: Connection) -> list[int]:
    """Those users, once."""
    rows = connection.execute(expired().add_columns(Dismissal.until)).all()
    if rows:
        connection.execute(update(State).values(expired_until=max(row.until for row in rows)))
    return [row.user_id for row in rows]


def unhidden(connection: Connection) -> Ints:
    """The movies that were unhidden since the last fold."""
    logged = select(Change.movie_id).where(Change.user_id.is_(None))
    return read_ids(connection, select(Movie.id).where(Movie.id.in_(logged), ~Movie.hidden))


def wanting(connection: Connection, movies: Ints) -> Ints:
    """The users whose lists lost one of the movies, and those whose ratings link to them most strongly.

    The latter stand in for lists that were made while it was hidden. They are as many as it has raters.
    """
    if not len(movies):
        return movies
    lost = read_ids(connection, select(Displaced.user_id).where(among(Displaced.movie_id, movies)))
    raters = connection.scalar(select(func.sum(MovieStats.count)).where(among(MovieStats.id, movies)))
    strongest = select(MovieLink).where(among(MovieLink.linked_movie_id, movies))
    links = (
        strongest.order_by(MovieLink.weight.desc(), MovieLink.movie_id).limit(_LINKS_EACH * len(movies)).subquery().c
    )
    own = Rating.__table__.alias("own").c
    has_rated = exists().where(own.user_id == Rating.user_id, own.movie_id == links.linked_movie_id)
    fans = select(Rating.user_id).where(Rating.movie_id == links.movie_id, ~has_rated).group_by(Rating.user_id)
    fans = fans.order_by(func.sum(links.weight).desc(), Rating.user_id).limit(max(int(raters or 0), _FEWEST_FANS))
    return np.union1d(lost, read_ids(connection, fans))


def similar_is_due(connection: Connection) -> bool:
    """Whether `similar_movies` is in use, and lacks a movie that was hidden."""
    due = (State.unhidden_clock > State.similar_clock) & exists(SimilarMovie.rank.label("any"))
    return bool(connection.scalar(select(due)))


def similar_was_stored(connection: Connection, clock: int) -> None:
    """`clock` is that of the snapshot from which the job began."""
    connection.execute(update(State).values(similar_clock=clock))


def links_are_due(connection: Connection) -> bool:
    return links_behind(connection) >= DRIFT


def due_users(connection: Connection) -> Select[Any]:
    """A user without ratings has no list, and so is never due."""
    clock, stale_before = connection.execute(select(State.clock, State.stale_before)).one()
    oldest = clock + 1 if links_are_due(connection) else stale_before
    last_row = exists().where(Recommendation.user_id == User.id, Recommendation.rank == User.listed_rank)
    reasons = (
        User.listed_clock.is_(None),
        User.listed_clock < oldest,
        User.listed_clock < UserStats.changed_clock,
        User.listed_rank.is_not(None) & ~last_row,
    )
    due: Any = union(
        select(User.id).join(UserStats, UserStats.id == User.id).where(or_(*reasons)),
        select(Change.user_id),
        expired(),
        select(User.id).where(among(User.id, wanting(connection, unhidden(connection)))),
    )
    return select(User.id).where(User.id.in_(due), exists().where(Rating.user_id == User.id))
