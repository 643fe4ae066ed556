"""Which lists are due."""

from math import ceil
from typing import Any

from sqlalchemy import Connection, Select, exists, func, or_, select

from cfsql.models import Change, Movie, Recommendation, State, User, UserStats
from cfsql.results import Status
from cfsql.store.stats import USERS, read_scale

DRIFT = 0.02
"""The share of all ratings that may change before every older list is due."""


def read_clock(connection: Connection) -> int:
    return connection.execute(select(State.clock)).scalar_one()


def due_users(connection: Connection) -> Select[Any]:
    clock, stale_before = connection.execute(select(State.clock, State.stale_before)).one()
    logged, everyone = connection.execute(
        select(func.count(Change.movie_id), func.count().filter(Change.affects_everyone))
    ).one()
    if everyone:
        return select(User.id)
    oldest = max(stale_before, clock + logged + 1 - max(1, ceil(DRIFT * read_scale(connection).count)))
    changed = exists().where(UserStats.id == User.id, UserStats.changed_clock > User.listed_clock)
    reasons = User.listed_clock.is_(None), User.listed_clock < oldest, changed, User.id.in_(USERS.changed)
    return select(User.id).where(or_(*reasons))


def read_status(connection: Connection, name: str) -> Status:
    def count(query: Select[Any]) -> int:
        return connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()

    scale, times = read_scale(connection), Recommendation.computed_at
    lists, oldest, newest = connection.execute(
        select(func.count(Recommendation.user_id.distinct()), func.min(times), func.max(times))
    ).one()
    return Status(
        database=name,
        users=count(select(User.id)),
        movies=count(select(Movie.id)),
        hidden=count(select(Movie.id).where(Movie.hidden)),
        ratings=int(scale.count),
        lowest_rating=scale.low if scale.count else None,
        highest_rating=scale.high if scale.count else None,
        lists=lists,
        due=count(due_users(connection)),
        oldest_list=oldest,
        newest_list=newest,
    )
