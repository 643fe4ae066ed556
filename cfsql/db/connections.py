"""Connections from cfsql's engine or an app's. Every database failure leaves here as one of cfsql's errors."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import URL, Connection, Engine, SingletonThreadPool, StaticPool
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from cfsql.db import forks
from cfsql.db.backend import Backend, Mode
from cfsql.db.urls import display, first_line, parse_url, sqlite_file
from cfsql.errors import DatabaseError, InputError, ReadOnlyError, UnavailableError, require

Target = str | os.PathLike[str] | URL | Engine

# These log the failures that they then raise, and with no handler Python would print their tracebacks.
for _name in ("sqlalchemy.pool", "psycopg"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connections:
    def __init__(self, target: Target, schema: str | None) -> None:
        if isinstance(target, Engine):
            if isinstance(target.pool, StaticPool | SingletonThreadPool):
                raise InputError(
                    "this engine has one connection for all its users, so cfsql would end your transactions: "
                    "give it an engine on a file with the default pool, or the path ':memory:'"
                )
            if schema is None:
                schema = (target.get_execution_options().get("schema_translate_map") or {}).get(None)
        self.url = target.url if isinstance(target, Engine) else parse_url(target)
        self.name = display(self.url) + (f" (schema {schema})" if schema else "")
        self.backend = _backend_for(self.url, schema)
        self._borrowed = isinstance(target, Engine)
        self._engine = target if isinstance(target, Engine) else self.backend.create_engine(self.url)
        if self.url.get_backend_name() != "sqlite":
            forks.register(self._engine, None)
        elif file := sqlite_file(self.url):
            forks.register(self._engine, os.path.realpath(file))

    def close(self) -> None:
        if not self._borrowed:
            self._engine.dispose()

    def transaction(self, mode: Mode, wait: bool = True) -> AbstractContextManager[Connection]:
        return forks.guarded(self._engine, self._transaction(mode, wait))

    def for_upkeep(self, wait: bool) -> AbstractContextManager[Connection]:
        """Outside any transaction."""
        return forks.guarded(self._engine, self._connected("write", wait))

    @contextmanager
    def _transaction(self, mode: Mode, wait: bool) -> Iterator[Connection]:
        for is_retry in (False, True):  # the server may have dropped a connection while it lay in the pool
            with self._connected(mode, wait) as connection:
                try:
                    self.backend.begin(connection, mode, wait)
                except DBAPIError as error:
                    if is_retry or not error.connection_invalidated:
                        raise
                else:
                    yield connection
                    connection.commit()
                    return

    @contextmanager
    def _connected(self, mode: Mode, wait: bool) -> Iterator[Connection]:
        with self._translated(mode), self._engine.connect() as connection:
            connection.info.update(cfsql_backend=self.backend, cfsql_wait=wait)
            give_back = None
            if self._borrowed:
                connection.execution_options(schema_translate_map=None)  # it would reach temporary tables too
                give_back = self.backend.borrow(connection, wait)
            try:
                yield connection
            finally:
                try:
                    connection.rollback()
                    if give_back and not connection.invalidated:
                        give_back()
                except (SQLAlchemyError, self.backend.driver_error):  # the first error is the cause
                    connection.invalidate()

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
            parts = f"cannot use {self.name}", first_line(error, self.url), self.backend.cure(cause)
            raise kind(": ".join(filter(None, parts))) from None


def _backend_for(url: URL, schema: str | None) -> Backend:
    """Only the backend in use is imported."""
    if url.get_backend_name() == "sqlite":
        from cfsql.db.sqlite import SQLite

        if schema is not None:
            raise InputError("--schema is for PostgreSQL: on SQLite, give cfsql a file of its own with --db")
        return SQLite()
    if url.get_backend_name() == "postgresql":
        require("psycopg", "postgres")
        from cfsql.db.postgres import Postgres

        if url.get_driver_name() != "psycopg":
            raise InputError("cfsql reaches PostgreSQL through psycopg 3: start the URL with postgresql://")
        return Postgres(schema)
    raise InputError(f"cfsql works on SQLite and PostgreSQL, not on {url.get_backend_name()}")
