"""Which lists are due."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, func, or_, select, union, union_all

from cfsql.db import definitions
from cfsql.db.types import among
from cfsql.models import Change, Movie, Rating, Recommendation, State, User, UserStats
from cfsql.results import Status
from cfsql.store.changes import changed
from cfsql.store.dismissals import expired
from cfsql.store.links import links_behind
from cfsql.store.mending import is_damaged
from cfsql.store.statistics import read_scale
from cfsql.store.unhiding import unhidden, wanting

DRIFT = 0.02
"""The share of all ratings that may change before the links and every list are due."""


def links_are_due(connection: Connection) -> bool:
    return links_behind(connection) >= DRIFT


def due_users(connection: Connection) -> Select[Any]:
    """A user without ratings has no list, and so is never due."""
    clock, stale_before = connection.execute(select(State.clock, State.stale_before)).one()
    oldest = clock + 1 if links_are_due(connection) else stale_before
    last_row = _of_list(Recommendation.rank).where(Recommendation.rank == User.listed_rank).scalar_subquery()
    reasons = (
        User.listed_clock.is_(None),
        User.listed_clock < oldest,
        User.listed_clock < UserStats.changed_clock,
        User.listed_rank.is_not(None) & last_row.is_(None),
    )
    due: Any = union(
        select(User.id).join(UserStats, UserStats.id == User.id).where(or_(*reasons)),
        select(Change.user_id),
        expired(),
        select(User.id).where(among(User.id, wanting(connection, unhidden(connection)))),
    )
    return select(User.id).where(User.id.in_(due), exists().where(Rating.user_id == User.id))


def _of_list(column: Any) -> Select[Any]:
    return select(column).where(Recommendation.user_id == User.id)


def read_status(connection: Connection, name: str) -> Status:
    def count(query: Select[Any]) -> int:
        return connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()

    time: ColumnElement[Any] = _of_list(Recommendation.computed_at).order_by(Recommendation.rank).limit(1).label("time")
    times = select(time).select_from(User).cte().prefix_with("MATERIALIZED").c.time
    lists, oldest, newest = connection.execute(select(func.count(times), func.min(times), func.max(times))).one()
    scale, (lowest, highest) = read_scale(connection), _extremes(connection)
    return Status(
        database=name,
        users=count(select(User.id)),
        movies=count(select(Movie.id)),
        hidden=count(select(Movie.id).where(Movie.hidden)),
        ratings=int(scale.count),
        lowest_rating=lowest,
        highest_rating=highest,
        lists=lists,
        due=count(due_users(connection)),
        oldest_list=oldest,
        newest_list=newest,
        scale=str(scale),
        problem=_problem(connection),
    )


def _extremes(connection: Connection) -> Any:
    logged = changed("user_id")
    holding = select(UserStats.id).except_(logged)
    both = union_all(
        select(UserStats.low, UserStats.high).where(UserStats.id.in_(holding)),
        select(Rating.rating, Rating.rating).where(Rating.user_id.in_(logged)),
    ).subquery()
    return connection.execute(select(func.min(both.c.low), func.max(both.c.high))).one()


def _problem(connection: Connection) -> str | None:
    if missing := definitions.missing(connection):
        return f"triggers, views or indexes are missing, such as {missing[0]}: run cfsql migrate"
    if is_damaged(connection):
        return "ratings were written without the triggers, so the sums are wrong: run cfsql refresh --all"
    return None
