"""Transactions on cfsql's engine or an app's. Every database failure leaves here as one of cfsql's errors."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from typing import Self

from sqlalchemy import URL, Engine, SingletonThreadPool, StaticPool
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from cfsql.db import forks
from cfsql.db.transaction import Mode, Transaction
from cfsql.db.urls import display, first_line, parse_url
from cfsql.errors import DatabaseError, InputError, ReadOnlyError, UnavailableError, require
lazy from cfsql.db.postgres import Postgres
lazy from cfsql.db.sqlite import SQLite

type Address = str | os.PathLike[str] | URL | Engine

# These log the failures that they then raise, and with no handler Python would print their tracebacks.
for _name in ("sqlalchemy.pool", "psycopg"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connections:
    """The way to one database, through an engine of cfsql's own or one that is borrowed from an app."""

    _may_write = True

    def __init__(self, target: Address, schema: str | None = None) -> None:
        if isinstance(target, Engine):
            if isinstance(target.pool, StaticPool | SingletonThreadPool):
                raise InputError(
                    "this engine has one connection for all its users, so cfsql would end your transactions: "
                    "give it an engine on a file with the default pool, or the path ':memory:'"
                )
            if schema is None:
                schema = (target.get_execution_options().get("schema_translate_map") or {}).get(None)
        elif not isinstance(target, str | os.PathLike | URL):
            raise InputError(f"the database is a path, a URL or a synchronous engine, not {type(target).__name__}")
        self.url = target.url if isinstance(target, Engine) else parse_url(target)
        self.name = display(self.url) + (f" (schema {schema})" if schema else "")
        self._backend = _backend_for(self.url, schema)
        self._schema = schema
        self._borrowed = isinstance(target, Engine)
        self._engine = target if isinstance(target, Engine) else self._backend.create_engine(self.url)
        forks.register(self._engine)

    def close(self) -> None:
        """Close cfsql's own connections. An app's engine is left as it is."""
        if not self._borrowed:
            self._engine.dispose()

    def read_only(self) -> Self:
        """Return a twin that shares these connections, and refuses to begin any transaction that could write."""
        twin = copy(self)
        twin._may_write = False
        return twin

    def transaction(self, mode: Mode, wait: bool = True) -> AbstractContextManager[Transaction]:
        """Return a transaction that commits if its block ends without an error, and rolls back otherwise."""
        if mode != "read" and not self._may_write:
            raise ReadOnlyError(f"cannot write to {self.name}: this recommender was made by read_only()")
        return forks.guarded(self._engine, self._transaction(mode, wait))

    @contextmanager
    def _transaction(self, mode: Mode, wait: bool) -> Iterator[Transaction]:
        for is_retry in (False, True):  # the server may have dropped a connection while it lay in the pool
            with self._translated(mode), self._connected(mode, wait) as db:
                try:
                    db.begin()
                except DBAPIError as error:
                    if is_retry or not error.connection_invalidated:
                        raise
                else:
                    yield db
                    db.connection.commit()
                    with suppress(db.driver_error):
                        db.after_commit()
                    return

    @contextmanager
    def _connected(self, mode: Mode, wait: bool) -> Iterator[Transaction]:
        """Yield the backend on a connection, which afterwards goes back to the pool as it came."""
        with self._engine.connect() as connection:
            connection.execution_options(schema_translate_map=None)  # an app's would reach temporary tables too
            db = self._backend(connection, mode, self._schema, wait)
            db.check_version()
            give_back = db.borrow() if self._borrowed else None
            try:
                yield db
            finally:
                try:
                    connection.rollback()
                    if give_back and not connection.invalidated:
                        give_back()
                except SQLAlchemyError, db.driver_error:  # the first error is the cause
                    connection.invalidate()

    @contextmanager
    def _translated(self, mode: Mode) -> Iterator[None]:
        """Turn the block's database errors into cfsql's, which name the cure and show no password."""
        try:
            yield
        except PoolTimeoutError:
            raise UnavailableError(f"cannot use {self.name}: every connection is busy, so try again later") from None
        except (SQLAlchemyError, self._backend.driver_error) as error:
            kind, cure = self._backend.diagnose(getattr(error, "orig", error))
            if kind is ReadOnlyError and mode == "read":
                kind = DatabaseError
            parts = [f"cannot use {self.name}", first_line(error, self.url), cure]
            raise kind(": ".join(part for part in parts if part)) from None


def _backend_for(url: URL, schema: str | None) -> type[Transaction]:
    """Return the backend for the URL, or raise if the URL or the schema will not do. Only that one is imported."""
    if url.get_backend_name() == "sqlite":
        if schema is not None:
            raise InputError("--schema is for PostgreSQL: on SQLite, give cfsql a file of its own with --db")
        if url.drivername.partition("+")[2] not in ("", "pysqlite", "pysqlcipher"):
            raise InputError("cfsql reaches SQLite through Python's sqlite3: start the URL with sqlite://")
        return SQLite
    if url.get_backend_name() == "postgresql":
        require("psycopg", "postgres")
        if url.drivername not in ("postgresql", "postgresql+psycopg"):
            raise InputError("cfsql reaches PostgreSQL through psycopg 3: start the URL with postgresql://")
        if schema is not None and not (0 < len(schema.encode()) < 64 and schema.isprintable()):
            raise InputError("--schema needs a name of 1 to 63 bytes")
        return Postgres
    raise InputError(f"cfsql works on SQLite and PostgreSQL, not on {url.get_backend_name()}")
