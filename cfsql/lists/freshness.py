"""Which lists are due, and whether the links are."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Select, exists, or_, select, union

from cfsql.db.database import Database
from cfsql.db.types import among
from cfsql.errors import ReadOnlyError, UnavailableError
from cfsql.models import Change, Rating, Recommendation, State, User, UserStats
from cfsql.results import Progress
from cfsql.store.changes import has_changes
from cfsql.store.config import read_settings
from cfsql.store.dismissals import expired
from cfsql.store.folding import fold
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


def catch_up(database: Database, options: Mapping[str, object], progress: Progress) -> None:
    """Before an answer, fold the log, and build the links if they are missing or have seen under half of what is there.

    Where that cannot be written now, the answer does without.
    """
    with database.read() as connection:
        logged = has_changes(connection)
        unlinked = links_behind(connection) >= 1 and read_settings(connection).one_off(options).fitted
    with suppress(UnavailableError, ReadOnlyError):
        if unlinked:
            from cfsql.lists.linking import first_links

            first_links(database, progress)
        elif logged:
            with database.write(wait=False) as connection:
                fold(connection)
