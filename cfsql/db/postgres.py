"""The PostgreSQL backend."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg import IsolationLevel, errors, sql
from sqlalchemy import URL, BigInteger, Connection, Engine, FromClause, Integer, create_engine
from sqlalchemy.dialects.postgresql import insert

from cfsql.db.backend import Mode
from cfsql.db.types import UtcTime
from cfsql.errors import InputError

_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "60",  # or a query to a host that has vanished waits for two hours
    "keepalives_interval": "10",
    "client_encoding": "utf8",
    "fallback_application_name": "cfsql",
}
_DRIVER_SETTINGS = "autocommit", "isolation_level", "prepare_threshold", "cursor_factory", "server_cursor_factory"
_WRONG_ADDRESS = re.compile(
    r"(database|role) .* does not exist|no such (database|user)|authentication failed|no password supplied"
    r"|pg_hba\.conf|not permitted to log in|permission denied for database|invalid \w+ value"
)
"""libpq gives no SQLSTATE for a failure to connect."""
_UPKEEP = {  # index-only scans need the visibility map, and the views' plans need the statistics
    "loaded": ("VACUUM (ANALYZE)", "ratings", "users", "movies", "cfsql_user_stats", "cfsql_movie_stats"),
    "linked": ("VACUUM (ANALYZE, SKIP_LOCKED)", "movie_links", "cfsql_trends"),
}
_MIGRATION_LOCK = int.from_bytes(b"cfsql")
_YEAR_2000 = 946_684_800
_COPY_HEAD, _COPY_TAIL = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_ROWS_AT_ONCE = 20_000
_INSERT_TRIGGER = "TRIGGER cfsql_ratings_insert"
_RATINGS_INDEXES = """
    SELECT quote_ident(conname), pg_get_constraintdef(oid), pg_get_indexdef('cfsql_ratings_by_movie'::regclass)
    FROM pg_constraint WHERE conrelid = 'ratings'::regclass AND contype = 'p'
"""


class Postgres:
    driver_error: type[Exception] = psycopg.Error
    way_out = "give cfsql a schema of its own, such as --schema cfsql"
    queues_writers = True
    insert = staticmethod(insert)

    def __init__(self, schema: str | None) -> None:
        if schema is not None and not (0 < len(schema.encode()) < 64 and schema.isprintable()):
            raise InputError("--schema needs a name of 1 to 63 bytes")
        self._schema = schema

    def create_engine(self, url: URL) -> Engine:
        url = url.update_query_dict({name: value for name, value in _DEFAULTS.items() if name not in url.query})
        return create_engine(url, hide_parameters=True, use_native_hstore=False)

    def may_exist(self, url: URL) -> bool:
        return True

    def is_passing(self, error: BaseException) -> bool:
        """Lost connections, shutdowns, deadlocks and timeouts."""
        return isinstance(error, psycopg.OperationalError) and not _WRONG_ADDRESS.search(str(error).partition("\n")[0])

    def is_refusal(self, error: BaseException) -> bool:
        return isinstance(error, errors.ReadOnlySqlTransaction | errors.InsufficientPrivilege)

    def cure(self, error: BaseException) -> str | None:
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return "connect to the primary server, as a role that may write"
        if isinstance(error, errors.InsufficientPrivilege):
            return "run cfsql as a role that owns its schema and tables"
        return "free some space on the server, and run this again" if isinstance(error, errors.DiskFull) else None

    def borrow(self, connection: Connection, wait: bool) -> Callable[[], None]:
        driver = _driver(connection)
        settings = {name: getattr(driver, name) for name in _DRIVER_SETTINGS}

        def give_back() -> None:
            for name, value in settings.items():
                setattr(driver, name, value)

        return give_back

    def begin(self, connection: Connection, mode: Mode, wait: bool) -> None:
        """Nothing outlasts the transaction, not even a prepared statement: a pooler may change the session."""
        driver: Any = _driver(connection)
        driver.autocommit, driver.prepare_threshold = False, None
        driver.isolation_level = IsolationLevel.REPEATABLE_READ if mode == "read" else IsolationLevel.READ_COMMITTED
        driver.cursor_factory, driver.server_cursor_factory = psycopg.Cursor, partial(_binary, psycopg.ServerCursor)
        steps = ["SET LOCAL jit = off", "SET LOCAL plan_cache_mode = force_custom_plan"]
        if self._schema:  # alone on the path, so that no table of the app's can be taken for ours
            steps.append(f"SET LOCAL search_path = {sql.Identifier(self._schema).as_string()}")
        if not wait:
            steps.append("SET LOCAL lock_timeout = '1s'")
        if mode == "read":
            steps.append("SET TRANSACTION READ ONLY")
        elif mode == "migrate":
            steps.append(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        connection.exec_driver_sql(";".join(steps), execution_options={"no_parameters": True})
        if mode == "read":
            driver.cursor_factory = partial(_binary, psycopg.Cursor)
        if mode == "migrate" and self._schema:
            # CREATE SCHEMA IF NOT EXISTS would need the right to create one even where it exists.
            missing = not driver.execute("SELECT FROM pg_namespace WHERE nspname = %s", [self._schema]).rowcount
            if missing:
                driver.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(self._schema)))

    def limit_waits(self, connection: Connection) -> None:
        _driver(connection).execute("SET LOCAL lock_timeout = '100ms'")  # deadlock_timeout is 1 s by default

    def is_conflict(self, error: BaseException) -> bool:
        return isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected)

    def tidy(self, connection: Connection, task: str, wait: bool) -> None:
        if task in _UPKEEP:
            command, *names = _UPKEEP[task]
            tables = (sql.Identifier(*filter(None, [self._schema, name])) for name in names)
            _driver(connection).autocommit = True
            _driver(connection).execute(sql.SQL("{} {}").format(sql.SQL(command), sql.SQL(",").join(tables)))

    def prefer_indexes(self, connection: Connection) -> None:
        psycopg.Cursor(_driver(connection)).execute("SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off")

    def plan(self, connection: Connection, sql: str) -> list[str]:
        return list(connection.exec_driver_sql(f"EXPLAIN {sql}").scalars())

    def insert_rows(self, connection: Connection, table: FromClause, rows: Iterable[Sequence[Any]]) -> None:
        with _driver(connection).cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def insert_arrays(
        self, connection: Connection, table: FromClause, columns: Mapping[str, NDArray[Any] | str | float]
    ) -> None:
        names = list(columns)
        arrays = np.broadcast_arrays(*(np.asarray(c.encode() if isinstance(c, str) else c) for c in columns.values()))
        statement = f"COPY {table} ({','.join(names)}) FROM STDIN (FORMAT binary)"
        types = [table.c[name].type for name in names]
        with _driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
            copy.write(_COPY_HEAD)
            for start in range(0, len(arrays[0]), _ROWS_AT_ONCE):
                copy.write(_binary_rows(types, [array[start : start + _ROWS_AT_ONCE] for array in arrays]))
            copy.write(_COPY_TAIL)

    @contextmanager
    def bulk_load(self, connection: Connection) -> Iterator[bool]:
        driver = _driver(connection)
        restoring = _set_aside(driver)
        yield bool(restoring)
        for statement in restoring:
            driver.execute(statement)


def _set_aside(driver: psycopg.Connection[Any]) -> list[str]:
    """Drop what slows a load, and return the statements that restore it. None, if it cannot be dropped."""
    filled = "SELECT FROM ratings LIMIT 1"
    refusals = errors.LockNotAvailable, errors.InsufficientPrivilege, errors.DependentObjectsStillExist
    if not driver.execute(filled).rowcount:
        with suppress(*refusals), driver.transaction():
            driver.execute("LOCK TABLE ratings NOWAIT")
            if not driver.execute(filled).rowcount:
                ((key_name, key, index),) = driver.execute(_RATINGS_INDEXES)
                driver.execute("DROP INDEX cfsql_ratings_by_movie")
                driver.execute(f"ALTER TABLE ratings DROP CONSTRAINT {key_name}, DISABLE {_INSERT_TRIGGER}")
                return [
                    f"ALTER TABLE ratings ADD CONSTRAINT {key_name} {key}, ENABLE {_INSERT_TRIGGER}",
                    index,
                ]
    return []


def _binary(kind: type[psycopg.Cursor[Any]], *arguments: Any, **options: Any) -> psycopg.Cursor[Any]:
    """As text, packed ratings would travel in hexadecimal."""
    cursor = kind(*arguments, **options)
    cursor.format = psycopg.pq.Format.BINARY
    return cursor


def _binary_rows(types: Sequence[Any], arrays: Sequence[NDArray[Any]]) -> bytes:
    """COPY's binary form: for each row the number of fields, then each field's length (-1 for NULL) and bytes."""
    fields = [_binary_field(kind, array) for kind, array in zip(types, arrays, strict=True)]
    layout = [(f"{part}{n}", kind) for n, f in enumerate(fields) for part, kind in (("size", ">i4"), ("v", f.dtype))]
    rows = np.empty(len(arrays[0]), [("fields", ">i2"), *layout])
    rows["fields"] = len(fields)
    sent = np.ones((len(rows), rows.itemsize), bool)
    for n, (kind, array, field) in enumerate(zip(types, arrays, fields, strict=True)):
        rows[f"size{n}"], rows[f"v{n}"] = field.itemsize, field
        if isinstance(kind, UtcTime) and (null := np.isnan(array)).any():
            offset = cast(Any, rows.dtype.fields)[f"v{n}"][1]
            rows[f"size{n}"][null], sent[null, offset : offset + field.itemsize] = -1, False
    return (rows if sent.all() else rows.view(np.uint8)[sent.ravel()]).tobytes()


def _binary_field(kind: Any, array: NDArray[Any]) -> NDArray[Any]:
    if isinstance(kind, UtcTime):
        return (np.round(np.nan_to_num(array - _YEAR_2000) * 1000).astype(np.int64) * 1000).astype(">i8")
    if isinstance(kind, Integer):
        return array.astype(">i8" if isinstance(kind, BigInteger) else ">i4")
    return array if array.dtype.kind == "S" else array.astype(">f8")


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)
