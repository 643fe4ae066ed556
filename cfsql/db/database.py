"""Reading and writing a database whose tables match this release."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import Connection, inspect

from cfsql.db.connections import Connections
from cfsql.db.migrate import REVISION, VERSION_TABLE, upgrade
from cfsql.db.transaction import WAIT_SECONDS, ConflictError, Transaction
from cfsql.db.urls import is_missing_file
from cfsql.errors import DatabaseError

_LOCK = "UPDATE cfsql_state SET clock = clock"
"""A write, so that a client whose snapshot is too old to show the newest lists is refused when it hides a movie."""


class Database(Connections):
    """A database with cfsql's tables. Nothing is opened or created until it is used."""

    _checked = False
    _rest_until = 0.0

    def read(self) -> AbstractContextManager[Transaction]:
        """Return a transaction that sees one snapshot and blocks nobody."""
        self.check()
        return self.transaction("read")

    @contextmanager
    def write(self, *, lock: bool = True, wait: bool = True, create: bool = False) -> Iterator[Transaction]:
        """Yield a transaction that may write.

        With `lock`, no other writer of cfsql's that asks for the lock runs meanwhile, and no movie is being hidden.
        Without `wait`, a lock that cannot be had within about a second is an `UnavailableError`.
        With `create`, missing tables are made first, in the same transaction.
        """
        is_new = create and not self.exists()
        if not is_new:
            self.check()
        with self.migrating() if is_new else self.transaction("write", wait) as db:
            if lock:
                db.sql(_LOCK)
            yield db

    def change[R](self, work: Callable[..., R], *arguments: Any, lock: bool = True, create: bool = False) -> R:
        """Write by `work(db, *arguments)`, which needs rows that an app's transaction may hold.

        Waiting for them with locks in hand could deadlock the app and would stall every refresh,
        so the transaction is rolled back and the work starts again.
        """
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            started = time.monotonic()
            try:
                with self.write(lock=lock, create=create) as db:
                    db.give_way()
                    return work(db, *arguments)
            except ConflictError:
                if started > deadline:
                    raise
            time.sleep(min(time.monotonic() - started, 10))  # so that others get the locks

    @contextmanager
    def write_batch(self) -> Iterator[Transaction]:
        """Yield a transaction for one of many writes in a row.

        It leaves gaps for other writers, and wider ones after it had to wait.
        """
        time.sleep(max(0, self._rest_until - time.monotonic()))
        asked = time.monotonic()
        with self.write() as db:
            began = time.monotonic()
            yield db
        if not db.queues_writers:
            ended = time.monotonic()
            worked = ended - began
            waited = began - asked
            self._rest_until = ended + worked / 3 + min(4 * waited, 1)

    @contextmanager
    def migrating(self) -> Iterator[Transaction]:
        """Yield a transaction that begins by creating the tables, or upgrading them to this release."""
        if (self._revision() or "") > REVISION:
            self.check()
        with self.transaction("migrate") as db:
            upgrade(db)
            yield db

    def exists(self) -> bool:
        """Return whether cfsql's tables are there, of whichever release."""
        return self._checked or self._revision() is not None

    def check(self) -> None:
        """Raise unless the tables exist and match this release."""
        revision = REVISION if self._checked else self._revision()
        if revision is None:
            problem = "does not exist" if is_missing_file(self.url) else "has no cfsql tables"
            raise DatabaseError(f"{self.name} {problem}: run cfsql import, or check --db and --schema")
        if revision != REVISION:
            cure = "run cfsql migrate" if revision < REVISION else "upgrade cfsql"
            raise DatabaseError(f"{self.name} is at revision {revision} and this cfsql at {REVISION}: {cure}")
        self._checked = True

    def _revision(self) -> str | None:
        """Return the revision of cfsql's tables, or None if they are missing."""
        if is_missing_file(self.url):
            return None
        with self.transaction("read") as db:
            has_table = inspect(db.connection).has_table(VERSION_TABLE)
            return max(db.sql(f"SELECT version_num FROM {VERSION_TABLE}"), default=None) if has_table else None


def backend_of(connection: Connection) -> Transaction:
    """Return the transaction of a connection, for the migrations, which get only the connection."""
    return connection.get_execution_options()["cfsql_transaction"]
