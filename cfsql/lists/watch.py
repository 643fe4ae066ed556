"""Refreshing for as long as the process runs."""

from collections.abc import Callable, Iterator
from threading import Event

from cfsql.db.database import Database
from cfsql.errors import UnavailableError
from cfsql.lists.freshness import due_users
from cfsql.results import RefreshSummary
from cfsql.store.changes import has_changes


def watch(
    database: Database, refresh: Callable[[bool], RefreshSummary], interval: float, stop: Event
) -> Iterator[RefreshSummary | UnavailableError]:
    """Call `refresh(first)` whenever there is work. An outage is reported once, and then waited out."""
    first, down = True, False
    while not stop.is_set():
        try:
            if first or _has_work(database):
                yield refresh(first)
            first = down = False
        except UnavailableError as error:
            if not down:
                yield error
            down = True
        stop.wait(interval)


def _has_work(database: Database) -> bool:
    with database.read() as connection:
        return has_changes(connection) or connection.scalar(due_users(connection).limit(1)) is not None
