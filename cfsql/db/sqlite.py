"""The SQLite backend."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import URL, Connection, Engine, FromClause, QueuePool, create_engine
from sqlalchemy.dialects.sqlite import insert

from cfsql.db.backend import WAIT_SECONDS, Mode
from cfsql.db.types import UtcTime
from cfsql.db.urls import sqlite_file

_ROWS_AT_ONCE = 250
_CACHE_KIB = 24_000
_LEGACY_CONTROL = getattr(sqlite3, "LEGACY_TRANSACTION_CONTROL", -1)
_SPACE = "check that its disk and the temporary folder have free space, and run this again"
_CURES = {
    sqlite3.SQLITE_FULL: _SPACE,
    sqlite3.SQLITE_IOERR: _SPACE,
    sqlite3.SQLITE_CANTOPEN: "check that its folder exists and is writable",
    sqlite3.SQLITE_READONLY: "make it, its folder and any -wal and -shm files beside it writable",
    sqlite3.SQLITE_NOTADB: "choose another with --db, and give ratings files to cfsql import",
}


class SQLite:
    driver_error: type[Exception] = sqlite3.Error
    way_out = "give cfsql a file of its own with --db"
    queues_writers = False
    insert = staticmethod(insert)

    def create_engine(self, url: URL) -> Engine:
        # SQLite cannot be interrupted while it waits for a lock, so it waits briefly and `_patiently` repeats.
        arguments = {"timeout": 1, "check_same_thread": False}
        # A database in memory is its one connection, so threads take turns. On a file none waits for a connection.
        size = {"max_overflow": -1} if sqlite_file(url) else {"pool_size": 1, "max_overflow": 0}
        return create_engine(url, connect_args=arguments, hide_parameters=True, poolclass=QueuePool, **size)

    def may_exist(self, url: URL) -> bool:
        return "uri" in url.query or (file := sqlite_file(url)) is None or Path(file).exists()

    def is_passing(self, error: BaseException) -> bool:
        return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)

    def is_refusal(self, error: BaseException) -> bool:
        return _code(error) == sqlite3.SQLITE_READONLY

    def cure(self, error: BaseException) -> str | None:
        return _CURES.get(_code(error))

    def borrow(self, connection: Connection, wait: bool) -> Callable[[], None]:
        driver: Any = _driver(connection)
        names = "busy_timeout", "cache_size", "secure_delete"
        pragmas = {name: self._patiently(driver, f"PRAGMA {name}", wait)[0][0] for name in names}
        pragmas["secure_delete"] = ("OFF", "ON", "FAST")[pragmas["secure_delete"]]
        # Under Python 3.12's autocommit=True commit() does nothing, and under False a transaction is always open.
        autocommit = getattr(driver, "autocommit", _LEGACY_CONTROL)
        if autocommit != _LEGACY_CONTROL:
            driver.autocommit = _LEGACY_CONTROL
        driver.rollback()
        driver.execute("PRAGMA busy_timeout = 1000")

        def give_back() -> None:
            driver.rollback()  # SQLAlchemy may have skipped it
            for name, value in pragmas.items():
                driver.execute(f"PRAGMA {name} = {value}")
            if autocommit != _LEGACY_CONTROL:
                driver.autocommit = autocommit

        return give_back

    def begin(self, connection: Connection, mode: Mode, wait: bool) -> None:
        connection.begin()
        driver = _driver(connection)
        driver.rollback()  # an app's engine may have begun one of the wrong kind
        self._patiently(driver, f"PRAGMA cache_size = -{_CACHE_KIB}", wait)
        if mode == "read":
            driver.execute("BEGIN")
            self._patiently(driver, "PRAGMA schema_version", wait)  # takes the snapshot
        else:
            # A new file has no write-ahead log yet, so its readers could make a mere IMMEDIATE fail at the commit.
            self._patiently(driver, "BEGIN EXCLUSIVE", wait)
            driver.execute("PRAGMA secure_delete = ON")

    def limit_waits(self, connection: Connection) -> None:
        """A writer has the whole database."""

    def is_conflict(self, error: BaseException) -> bool:
        return False

    def tidy(self, connection: Connection, task: str, wait: bool) -> None:
        if task == "shared":  # with a write-ahead log, readers and the writer do not block each other
            self._patiently(_driver(connection), "PRAGMA journal_mode = WAL", wait)

    def _patiently(self, driver: sqlite3.Connection, sql: str, wait: bool) -> list[Any]:
        deadline = time.monotonic() + (WAIT_SECONDS if wait else 0.5)
        while True:
            try:
                return driver.execute(sql).fetchall()
            except sqlite3.OperationalError as error:
                if not self.is_passing(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.002)

    def prefer_indexes(self, connection: Connection) -> None:
        """SQLite joins by nested loops only."""

    def plan(self, connection: Connection, sql: str) -> list[str]:
        return [row.detail for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}")]

    def insert_rows(self, connection: Connection, table: FromClause, rows: Iterable[Sequence[Any]]) -> None:
        _driver(connection).executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(table.c))})", rows)

    def insert_arrays(
        self, connection: Connection, table: FromClause, columns: Mapping[str, NDArray[Any] | str | float]
    ) -> None:
        arrays = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
        shared = {name: column for name, column in columns.items() if name not in arrays}
        sources = [f"column{place + 1}" for place in range(len(arrays))] + ["?"] * len(shared)
        for place, (name, column) in enumerate([*arrays.items(), *shared.items()]):
            if isinstance(table.c[name].type, UtcTime):
                whole = not np.any(np.asarray(column) % 1 > 0)
                spelling = "datetime(" if whole else "strftime('%Y-%m-%d %H:%M:%f', "
                sources[place] = f"{spelling}{sources[place]}, 'unixepoch')"
        head = f"INSERT INTO {table} ({','.join([*arrays, *shared])}) SELECT {','.join(sources)} FROM (VALUES "

        width, length = len(arrays), len(next(iter(arrays.values())))
        for start in range(0, length, _ROWS_AT_ONCE):
            count = min(_ROWS_AT_ONCE, length - start)
            values: list[Any] = [None] * (width * count)
            for place, array in enumerate(arrays.values()):
                values[place::width] = array[start : start + count].tolist()
            rows = ",".join([f"({','.join('?' * width)})"] * count)
            _driver(connection).execute(f"{head}{rows})", [*shared.values(), *values])

    @contextmanager
    def bulk_load(self, connection: Connection) -> Iterator[bool]:
        driver = _driver(connection)
        if driver.execute("SELECT 1 FROM ratings LIMIT 1").fetchone():
            yield False
            return
        ours = "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = 'ratings' AND name GLOB 'cfsql_*'"
        set_aside = driver.execute(ours).fetchall()
        for kind, name, _ in set_aside:
            driver.execute(f"DROP {kind} {name}")
        yield True
        driver.execute("PRAGMA threads = 2")  # for the index's sort
        for *_, sql in set_aside:
            driver.execute(sql)
        driver.execute("PRAGMA threads = 0")


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)
