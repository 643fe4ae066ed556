"""The SQLite backend."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import batched, chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import URL, Engine, FromClause, QueuePool, create_engine
from sqlalchemy.dialects.sqlite import insert

from cfsql.db.transaction import ANY_RATING, WAIT_SECONDS, Columns, Transaction
from cfsql.db.types import UtcTime
from cfsql.db.urls import sqlite_file
from cfsql.errors import DatabaseError, ReadOnlyError, UnavailableError

_ROWS_AT_ONCE = 250
_CACHE_KIB = 24_000
_WAL = "PRAGMA journal_mode = WAL"
"""With a write-ahead log, readers and the writer do not block each other."""
_SECURE_DELETE_NAMES = {0: "OFF", 1: "ON", 2: "FAST"}
"""The pragma is read as a number, but FAST can be set only by name."""
_SPACE = "check that its disk and the temporary folder have free space, and run this again"
_ERRORS: dict[int, tuple[type[DatabaseError], str | None]] = {
    sqlite3.SQLITE_BUSY: (UnavailableError, None),
    sqlite3.SQLITE_LOCKED: (UnavailableError, None),
    sqlite3.SQLITE_READONLY: (ReadOnlyError, "make it, its folder and any -wal and -shm files beside it writable"),
    sqlite3.SQLITE_FULL: (DatabaseError, _SPACE),
    sqlite3.SQLITE_IOERR: (DatabaseError, _SPACE),
    sqlite3.SQLITE_CANTOPEN: (DatabaseError, "check that its folder exists and is writable"),
    sqlite3.SQLITE_NOTADB: (DatabaseError, "choose another with --db, and give ratings files to cfsql import"),
}


class SQLite(Transaction):
    product = "Python's SQLite"
    oldest_version = (3, 35)
    driver_error = sqlite3.Error
    way_out = "give cfsql a file of its own with --db"
    queues_writers = False
    insert = staticmethod(insert)
    explain = "EXPLAIN QUERY PLAN"

    @staticmethod
    def create_engine(url: URL) -> Engine:
        # SQLite cannot be interrupted while it waits for a lock, so it waits briefly and `_patiently` repeats.
        arguments = {"timeout": 1, "check_same_thread": False}
        # A database in memory is its one connection, so threads take turns. On a file none waits for a connection.
        size = {"max_overflow": -1} if sqlite_file(url) else {"pool_size": 1, "max_overflow": 0}
        return create_engine(url, connect_args=arguments, hide_parameters=True, poolclass=QueuePool, **size)

    @staticmethod
    def diagnose(error: BaseException) -> tuple[type[DatabaseError], str | None]:
        if str(error).startswith("no such table: json_each"):
            return DatabaseError, "Python's SQLite lacks the JSON functions, so upgrade it to 3.38 or later"
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return _ERRORS.get(primary_code, (DatabaseError, None))

    def borrow(self) -> Callable[[], None]:
        driver = self.driver
        names = ("busy_timeout", "cache_size", "secure_delete")
        pragmas = {name: self._patiently(f"PRAGMA {name}")[0][0] for name in names}
        pragmas["secure_delete"] = _SECURE_DELETE_NAMES[pragmas["secure_delete"]]
        # Under autocommit=True commit() does nothing, and under False a transaction is always open.
        autocommit = driver.autocommit
        driver.autocommit = sqlite3.LEGACY_TRANSACTION_CONTROL
        driver.execute("PRAGMA busy_timeout = 1000")

        def give_back() -> None:
            driver.rollback()  # SQLAlchemy may have skipped it
            for name, value in pragmas.items():
                driver.execute(f"PRAGMA {name} = {value}")
            driver.autocommit = autocommit

        return give_back

    def begin(self) -> None:
        self.connection.begin()
        self.driver.rollback()  # an app's engine may have begun one of the wrong kind
        self._patiently(f"PRAGMA cache_size = -{_CACHE_KIB}")
        if self.mode == "read":
            self.driver.execute("BEGIN")
            self._patiently("PRAGMA schema_version")  # takes the snapshot
            return
        if self.mode == "write":
            self._patiently(_WAL)
        # A new file has no write-ahead log yet, so its readers could make a mere IMMEDIATE fail at the commit.
        self._patiently("BEGIN EXCLUSIVE")
        self.driver.execute("PRAGMA secure_delete = ON")

    def after_commit(self) -> None:
        if self.mode == "migrate":  # not before, or a file that cfsql then refuses would be changed
            self._patiently(_WAL)

    def _patiently(self, sql: str) -> list[Any]:
        """Run a statement and return its rows. While the database is locked, try again until the time is up."""
        deadline = time.monotonic() + (WAIT_SECONDS if self.wait else 0.5)
        while True:
            try:
                return self.driver.execute(sql).fetchall()
            except sqlite3.OperationalError as error:
                kind, _ = self.diagnose(error)
                if kind is not UnavailableError or time.monotonic() > deadline:
                    raise
                time.sleep(0.002)

    def drop_triggers(self) -> None:
        for name in self.sql("SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'cfsql_*'"):
            self.sql(f'DROP TRIGGER "{name}"')

    def insert_rows(self, table: FromClause, rows: Iterable[Sequence[Any]]) -> None:
        """Insert many rows with each statement, which takes half the time of a statement for each row."""
        row = f"({','.join('?' * len(table.c))})"
        for batch in batched(rows, _ROWS_AT_ONCE, strict=False):
            values = list(chain.from_iterable(batch))
            self.driver.execute(f"INSERT INTO {table} VALUES {','.join([row] * len(batch))}", values)

    def insert_columns(self, table: FromClause, columns: Columns) -> None:
        """Insert many rows with each statement. A value that all rows share is bound only once in it."""
        arrays = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
        shared = {name: column for name, column in columns.items() if name not in arrays}
        sources = [f"column{place + 1}" for place in range(len(arrays))] + ["?"] * len(shared)
        for place, (name, column) in enumerate([*arrays.items(), *shared.items()]):
            if isinstance(table.c[name].type, UtcTime):
                sources[place] = _as_time_text(sources[place], column)
        head = f"INSERT INTO {table} ({','.join([*arrays, *shared])}) SELECT {','.join(sources)} FROM (VALUES "

        width = len(arrays)
        length = len(next(iter(arrays.values())))
        for start in range(0, length, _ROWS_AT_ONCE):
            count = min(_ROWS_AT_ONCE, length - start)
            values: list[Any] = [None] * (width * count)
            for place, array in enumerate(arrays.values()):
                values[place::width] = array[start : start + count].tolist()
            rows = ",".join([f"({','.join('?' * width)})"] * count)
            self.driver.execute(f"{head}{rows})", [*shared.values(), *values])

    @contextmanager
    def bulk_load(self) -> Iterator[bool]:
        if self.sql(ANY_RATING):
            yield False
            return
        with self._set_aside("tbl_name = 'ratings'"):
            yield True

    @contextmanager
    def without_event_triggers(self) -> Iterator[None]:
        with self._set_aside("type = 'trigger' AND tbl_name IN ('events', 'event_kinds')"):
            yield

    def without_indexes(self, table: str) -> AbstractContextManager[None]:
        return self._set_aside(f"type = 'index' AND tbl_name = '{table}'")

    def sum_events(self, pairs: str) -> None:
        self.sql(f"INSERT INTO cfsql_sum_pair {pairs}")

    @contextmanager
    def _set_aside(self, condition: str) -> Iterator[None]:
        """Drop those of cfsql's triggers and indexes that meet a condition on sqlite_master, for a while."""
        ours = f"FROM sqlite_master WHERE name GLOB 'cfsql_*' AND {condition}"
        restoring = self.sql(f"SELECT sql {ours}")
        for statement in self.sql(f"SELECT 'DROP ' || type || ' ' || name {ours}"):
            self.sql(statement)
        yield
        for statement in ["PRAGMA threads = 2", *restoring, "PRAGMA threads = 0"]:  # for the index's sort
            self.sql(statement)


def _as_time_text(source: str, seconds: ArrayLike) -> str:
    """Return SQL that spells the epoch seconds in `source` as text, with fractions only if any of `seconds` has one."""
    if np.any(np.asarray(seconds) % 1 > 0):
        return f"strftime('%Y-%m-%d %H:%M:%f', {source}, 'unixepoch')"
    return f"datetime({source}, 'unixepoch')"
