"""Transactions on a database whose tables match this release."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from sqlalchemy import Connection, Executable, column, inspect, select, table
from sqlalchemy.exc import SQLAlchemyError

from cfsql.db.backend import WAIT_SECONDS, Backend, Task
from cfsql.db.connections import Connections
from cfsql.db.connections import Target as Target
from cfsql.db.migrate import REVISION, VERSION_TABLE, upgrade
from cfsql.errors import DatabaseError
from cfsql.method.arrays import Ints

P = ParamSpec("P")
R = TypeVar("R")

_LOCK = "UPDATE cfsql_state SET clock = clock"
"""A write, so that a client whose snapshot is too old to show the newest lists is refused when it hides a movie."""


class Database:
    """Nothing is opened or created until it is used."""

    def __init__(self, target: Target, schema: str | None = None) -> None:
        self._connections = Connections(target, schema)
        self.backend, self.name = self._connections.backend, self._connections.name
        self._checked = self._shared = False
        self._rest_until = 0.0

    def close(self) -> None:
        self._connections.close()

    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot, which blocks nobody."""
        self.check()
        return self._connections.transaction("read")

    @contextmanager
    def write(self, *, lock: bool = True, wait: bool = True) -> Iterator[Connection]:
        """With `lock`, no other writer of cfsql's that has it runs, and no movie is being hidden.

        Without `wait`, a lock that cannot be had within about a second is an `UnavailableError`.
        """
        self.check()
        if not self._shared:
            self.tidy("shared", wait)
            self._shared = True
        with self._connections.transaction("write", wait) as connection:
            _lock(connection, lock)
            yield connection

    @contextmanager
    def write_batch(self) -> Iterator[Connection]:
        """One of many writes in a row. It leaves gaps for other writers, and wider ones after it had to wait."""
        time.sleep(max(0, self._rest_until - time.monotonic()))
        asked = time.monotonic()
        with self.write() as connection:
            began = time.monotonic()
            yield connection
        if not self.backend.queues_writers:
            ended = time.monotonic()
            self._rest_until = ended + (ended - began) / 3 + min(4 * (began - asked), 1)

    @contextmanager
    def create_and_write(self, *, lock: bool = True) -> Iterator[Connection]:
        """Like `write`, but it creates missing tables first, in the same transaction."""
        if self._checked or self.revision() is not None:
            with self.write(lock=lock) as connection:
                yield connection
        else:
            with self._upgraded() as connection:
                _lock(connection, lock)
                yield connection

    def tidy(self, task: Task, wait: bool = True) -> None:
        with self._connections.for_upkeep(wait) as connection:
            self.backend.tidy(connection, task, wait)

    def revision(self) -> str | None:
        """None where cfsql's tables are missing."""
        if not self.backend.may_exist(self._connections.url):
            return None
        with self._connections.transaction("read") as connection:
            if not inspect(connection).has_table(VERSION_TABLE):
                return None
            return connection.scalar(select(table(VERSION_TABLE, column("version_num"))))

    def migrate(self) -> None:
        if (revision := self.revision()) is not None and revision > REVISION:
            raise self._mismatch(revision)
        if revision != REVISION:
            with self._upgraded():
                pass

    @contextmanager
    def _upgraded(self) -> Iterator[Connection]:
        with self.migrating() as connection:
            upgrade(connection)
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self._connections.transaction("migrate") as connection:
            yield connection
        self.tidy("shared")

    def check(self) -> None:
        """Raise unless the tables exist and match this release."""
        if self._checked:
            return
        revision = self.revision()
        if revision is None:
            problem = "has no cfsql tables" if self.backend.may_exist(self._connections.url) else "does not exist"
            raise DatabaseError(f"{self.name} {problem}: run cfsql import, or check --db and --schema")
        if revision != REVISION:
            raise self._mismatch(revision)
        self._checked = True

    def _mismatch(self, revision: str) -> DatabaseError:
        cure = "run cfsql migrate" if revision < REVISION else "upgrade cfsql"
        return DatabaseError(f"{self.name} is at revision {revision} and this cfsql at {REVISION}: {cure}")


def _lock(connection: Connection, wanted: bool) -> None:
    connection.info["cfsql_locked"] = wanted
    if wanted:
        connection.exec_driver_sql(_LOCK)


def gives_way(work: Callable[Concatenate[Connection, P], R]) -> Callable[Concatenate[Connection, P], R]:
    """For the whole work of a writing transaction, if it needs rows that an app's transaction may hold.

    Waiting for them with locks in hand could deadlock the app and would stall every refresh,
    so the transaction is rolled back and the work starts again.
    """

    @functools.wraps(work)
    def repeated(connection: Connection, /, *arguments: P.args, **options: P.kwargs) -> R:
        backend, wait = backend_of(connection), connection.info["cfsql_wait"]
        deadline = time.monotonic() + (WAIT_SECONDS if wait else 1)
        while True:
            started = time.monotonic()
            try:
                backend.limit_waits(connection)
                return work(connection, *arguments, **options)
            except (SQLAlchemyError, backend.driver_error) as error:
                if not backend.is_conflict(getattr(error, "orig", error)) or started > deadline:
                    raise
            connection.rollback()
            time.sleep(time.monotonic() - started)  # others have the locks at least half of the time
            backend.begin(connection, "write", wait)
            _lock(connection, connection.info["cfsql_locked"])

    return repeated


def backend_of(connection: Connection) -> Backend:
    backend: Backend = connection.info["cfsql_backend"]
    return backend


def fetch(connection: Connection, query: Executable) -> list[Any]:
    """A query's rows as plain tuples, which is faster for many rows of numbers."""
    with connection.execute(query) as result:
        return list(result.cursor.fetchall())


def read_ids(connection: Connection, query: Executable) -> Ints:
    return np.array([row[0] for row in fetch(connection, query)], np.int64)
