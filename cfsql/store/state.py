"""What every step goes by: the settings, the log that the triggers write, and the clock that counts it."""

from math import inf
from typing import Any

from sqlalchemy import Connection, Select, exists, func, select, update

from cfsql.db.database import fetch
from cfsql.method.settings import Settings
from cfsql.models import Change, MovieLink, Setting, State

OF_A_RATING = Change.user_id.is_not(None) & Change.movie_id.is_not(None)
_BEHIND = select(
    State.clock + select(func.count()).select_from(Change).where(OF_A_RATING).scalar_subquery() - State.linked_clock,
    State.linked_ratings,
    State.has_links & ~exists(MovieLink.weight.label("any")),
)


def changed(column: str) -> Select[Any]:
    """The `user_id` or the `movie_id` of the ratings that changed since the last fold."""
    return select(getattr(Change, column)).where(OF_A_RATING)


def has_changes(connection: Connection) -> bool:
    return connection.execute(select(Change.user_id).limit(1)).first() is not None


def read_clock(connection: Connection) -> int:
    return connection.execute(select(State.clock)).scalar_one()


def advance(connection: Connection, changes: int, *, stale: bool) -> int:
    """Move the clock on, and return it. With `stale`, every stored list becomes due."""
    later = State.clock + max(changes, 1)
    values = {"clock": later, "stale_before": later} if stale else {"clock": later}
    return connection.execute(update(State).values(values).returning(State.clock)).scalar_one()


def read_settings(connection: Connection) -> Settings:
    return Settings().changed(dict(fetch(connection, select(Setting.name, Setting.value))))


def links_behind(connection: Connection) -> float:
    """How many changes there were since the links were made, for each rating of then. Infinite if they are missing."""
    changes, ratings, deleted = connection.execute(_BEHIND).one()
    return inf if changes is None or deleted else changes / max(ratings, 1)


def mark_missing(connection: Connection) -> None:
    connection.execute(update(State).values(linked_clock=None))
