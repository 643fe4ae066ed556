"""Which lists are due, and whether the links are."""

from typing import Any

from sqlalchemy import Connection, Select, exists, or_, select, union

from cfsql.db.types import among
from cfsql.models import Change, Rating, Recommendation, State, User, UserStats
from cfsql.store.dismissals import expired
from cfsql.store.links import links_behind
from cfsql.store.unhiding import unhidden, wanting

DRIFT = 0.02
"""The share of all ratings that may change before the links and every list are due."""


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
