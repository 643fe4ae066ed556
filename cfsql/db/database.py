"""Transactions on a cfsql database. Every database failure leaves here as one of cfsql's errors."""

import functools
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine, Executable, column, inspect, select, table, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from cfsql.db.backend import WAIT_SECONDS, Backend, Mode, Task, backend_for
from cfsql.db.urls import display, first_line, parse_url
from cfsql.errors import DatabaseError, ReadOnlyError, UnavailableError
from cfsql.models import REVISION, VERSION_TABLE, State

Target = str | os.PathLike[str] | URL | Engine
P = ParamSpec("P")
R = TypeVar("R")

_LOCK = update(State).values(clock=State.clock)
"""A write, so that a client whose snapshot is too old to show the newest lists is refused when it hides a movie."""

# These log the failures that they then raise, and with no handler Python would print their tracebacks.
for _name in ("sqlalchemy.pool", "psycopg"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Database:
    """Nothing is opened or created until it is used."""

    def __init__(self, target: Target, schema: str | None = None) -> None:
        self._url = target.url if isinstance(target, Engine) else parse_url(target)
        self.backend = backend_for(self._url, schema)
        self._borrowed = isinstance(target, Engine)
        self._engine = target if isinstance(target, Engine) else self.backend.create_engine(self._url)
        self.name = display(self._url) + (f" (schema {schema})" if schema else "")
        self._checked = self._shared = False
        self._rest_until = 0.0

    def close(self) -> None:
        if not self._borrowed:
            self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which blocks nobody."""
        self.check()
        with self._transaction("read") as connection:
            yield connection

    @contextmanager
    def write(self, *, lock: bool = True, wait: bool = True) -> Iterator[Connection]:
        """With `lock`, no other writer of cfsql's that has it runs, and no movie is being hidden.

        Without `wait`, a lock that cannot be had within about a second is an `UnavailableError`.
        """
        self.check()
        if not self._shared:
            self.tidy("shared", wait)
            self._shared = True
        with self._transaction("write", wait) as connection:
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
        with self._translated("write"), self._engine.connect() as connection:
            self.backend.tidy(connection, task, wait)

    def revision(self) -> str | None:
        """None where cfsql's tables are missing."""
        if not self.backend.may_exist(self._url):
            return None
        with self._transaction("read") as connection:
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
        from cfsql.db.migrate import upgrade  # Alembic is slow to import

        with self.migrating() as connection:
            upgrade(connection)
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self._transaction("migrate") as connection:
            yield connection
        self.tidy("shared")

    def check(self) -> None:
        """Raise unless the tables exist and match this release."""
        if self._checked:
            return
        revision = self.revision()
        if revision is None:
            problem = "has no cfsql tables" if self.backend.may_exist(self._url) else "does not exist"
            raise DatabaseError(f"{self.name} {problem}: run cfsql import, or check --db and --schema")
        if revision != REVISION:
            raise self._mismatch(revision)
        self._checked = True

    def _mismatch(self, revision: str) -> DatabaseError:
        cure = "run cfsql migrate" if revision < REVISION else "upgrade cfsql"
        return DatabaseError(f"{self.name} is at revision {revision} and this cfsql at {REVISION}: {cure}")

    @contextmanager
    def _transaction(self, mode: Mode, wait: bool = True) -> Iterator[Connection]:
        with self._translated(mode), self._engine.connect() as connection:
            connection.info.update(cfsql_backend=self.backend, cfsql_wait=wait)
            try:
                self.backend.begin(connection, mode, wait)
                yield connection
            except BaseException:
                try:
                    connection.rollback()
                except SQLAlchemyError:  # the first error is the cause, and may be an interrupt
                    connection.invalidate()
                raise
            connection.commit()

    @contextmanager
    def _translated(self, mode: Mode) -> Iterator[None]:
        try:
            yield
        except PoolTimeoutError:
            raise UnavailableError(f"cannot use {self.name}: every connection is busy, so try again later") from None
        except (SQLAlchemyError, self.backend.driver_error) as error:
            cause = getattr(error, "orig", error)
            kind = UnavailableError if self.backend.is_passing(cause) else DatabaseError
            if mode != "read" and self.backend.is_refusal(cause):
                kind = ReadOnlyError
            parts = f"cannot use {self.name}", first_line(error, self._url), self.backend.cure(cause)
            raise kind(": ".join(filter(None, parts))) from None


def _lock(connection: Connection, wanted: bool) -> None:
    connection.info["cfsql_locked"] = wanted
    if wanted:
        connection.execute(_LOCK)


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
