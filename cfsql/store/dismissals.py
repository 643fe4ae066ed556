"""Which dismissals are in force, and which have run out."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, select, update

from cfsql.db.database import fetch
from cfsql.db.types import Now, among
from cfsql.method.arrays import Ints
from cfsql.models import Dismissal, State

IN_FORCE = Dismissal.until.is_(None) | (Dismissal.until > Now())


def read_dismissed(connection: Connection, users: Ints | None = None) -> tuple[Ints, Ints]:
    """The user and the movie of each dismissal in force, of these users or of all, sorted by both."""
    query = select(Dismissal.user_id, Dismissal.movie_id).where(IN_FORCE)
    if users is not None:
        query = query.where(among(Dismissal.user_id, users))
    pairs = np.array(fetch(connection, query.order_by(Dismissal.user_id, Dismissal.movie_id)), "i8,i8")
    return pairs["f0"], pairs["f1"]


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
