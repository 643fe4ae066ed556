"""Transactions on a cfsql database. Every database failure leaves here as one of cfsql's errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Engine, Executable, column, inspect, select, table
from sqlalchemy.exc import SQLAlchemyError

from cfsql.db.backend import Backend, Mode, Task, backend_for
from cfsql.db.urls import display, first_line, parse_url
from cfsql.errors import DatabaseError, UnavailableError
from cfsql.models import REVISION, VERSION_TABLE, State

Target = str | os.PathLike[str] | URL | Engine

_LOCK = select(State.id).with_for_update()


class Database:
    """Nothing is opened or created until it is used."""

    def __init__(self, target: Target, schema: str | None = None) -> None:
        self._url = target.url if isinstance(target, Engine) else parse_url(target)
        self.backend = backend_for(self._url, schema)
        self._borrowed = isinstance(target, Engine)
        self._engine = target if isinstance(target, Engine) else self.backend.create_engine(self._url)
        self.name = display(self._url) + (f" (schema {schema})" if schema else "")
        self._checked = self._shared = False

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
    def write(self, *, lock: bool = True) -> Iterator[Connection]:
        """With `lock`, no other writer of cfsql's that has it runs, and no movie is being hidden."""
        self.check()
        if not self._shared:
            self.tidy("shared")
            self._shared = True
        with self._transaction("write") as connection:
            if lock:
                connection.execute(_LOCK)
            yield connection

    @contextmanager
    def create_and_write(self, *, lock: bool = True) -> Iterator[Connection]:
        """Like `write`, but it creates missing tables first, in the same transaction."""
        if self._checked or self.revision() is not None:
            with self.write(lock=lock) as connection:
                yield connection
        else:
            with self._upgraded() as connection:
                connection.execute(_LOCK)
                yield connection

    def tidy(self, task: Task) -> None:
        with self._translated(), self._engine.connect() as connection:
            self.backend.tidy(connection, task)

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
            raise DatabaseError(f"{self.name} {problem}: run cfsql import, or choose another with --db")
        if revision != REVISION:
            raise self._mismatch(revision)
        self._checked = True

    def _mismatch(self, revision: str) -> DatabaseError:
        cure = "run cfsql migrate" if revision < REVISION else "upgrade cfsql"
        return DatabaseError(f"{self.name} is at revision {revision} and this cfsql at {REVISION}: {cure}")

    @contextmanager
    def _transaction(self, mode: Mode) -> Iterator[Connection]:
        with self._translated(), self._engine.connect() as connection:
            connection.info["cfsql_backend"] = self.backend
            self.backend.begin(connection, mode)
            yield connection
            connection.commit()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, self.backend.driver_error) as error:
            passing = self.backend.is_passing(getattr(error, "orig", error))
            kind = UnavailableError if passing else DatabaseError
            raise kind(f"cannot use {self.name}: {first_line(error, self._url)}") from None


def backend_of(connection: Connection) -> Backend:
    backend: Backend = connection.info["cfsql_backend"]
    return backend


def fetch(connection: Connection, query: Executable) -> list[Any]:
    """A query's rows as plain tuples, which is faster for many rows of numbers."""
    with connection.execute(query) as result:
        return list(result.cursor.fetchall())
