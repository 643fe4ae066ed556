"""The log that the triggers write, and the clock that counts what was taken from it."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Executable, Select, select, update

from cfsql.db.database import fetch
from cfsql.method.arrays import Ints
from cfsql.models import Change, State

OF_A_RATING = Change.user_id.is_not(None) & Change.movie_id.is_not(None)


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


def read_ids(connection: Connection, query: Executable) -> Ints:
    return np.array([row[0] for row in fetch(connection, query)], np.int64)
