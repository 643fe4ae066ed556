"""The PostgreSQL backend."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast

import numpy as np
import psycopg
from numpy.typing import DTypeLike, NDArray
from psycopg import IsolationLevel, errors, sql
from sqlalchemy import URL, BigInteger, Engine, FromClause, Integer, create_engine
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.types import TypeEngine

from cfsql.db.transaction import ANY_RATING, Columns, ConflictError, Transaction
from cfsql.db.types import UtcTime
from cfsql.errors import DatabaseError, ReadOnlyError, UnavailableError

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
_ERRORS: dict[type, tuple[type[DatabaseError], str | None]] = {
    errors.LockNotAvailable: (ConflictError, None),
    errors.DeadlockDetected: (ConflictError, None),
    errors.ReadOnlySqlTransaction: (ReadOnlyError, "connect to the primary server, as a role that may write"),
    errors.InsufficientPrivilege: (ReadOnlyError, "run cfsql as a role that owns its schema and tables"),
    errors.DiskFull: (UnavailableError, "free some space on the server, and run this again"),
    errors.IdleInTransactionSessionTimeout: (UnavailableError, None),
    errors.TransactionTimeout: (UnavailableError, None),
}
_MISSING_RIGHTS = {
    "temporary tables": "run GRANT TEMPORARY ON DATABASE for cfsql's role",
    "row-level security": "cfsql must see every row, so run it as the tables' owner without FORCE ROW LEVEL SECURITY, "
    "or as a role with BYPASSRLS",
}
"""Cures by a phrase of the message, since these share their SQLSTATE with every other missing right."""
_MIGRATION_LOCK = int.from_bytes(b"cfsql")
_YEAR_2000 = 946_684_800
_COPY_HEAD = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TAIL = b"\xff\xff"
_ROWS_AT_ONCE = 20_000
_INSERT_TRIGGERS = "{0} TRIGGER cfsql_ratings_insert, {0} TRIGGER cfsql_logged_ratings_insert"
_DROP_TRIGGERS = """
    SELECT 'DROP TRIGGER ' || quote_ident(tgname) || ' ON ' || tgrelid::regclass
    FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = current_schema() AND starts_with(tgname, 'cfsql_')
"""
_RATINGS_INDEXES = """
    SELECT quote_ident(conname), pg_get_constraintdef(oid), pg_get_indexdef('cfsql_ratings_by_movie'::regclass)
    FROM pg_constraint WHERE conrelid = 'ratings'::regclass AND contype = 'p'
"""


class Postgres(Transaction):
    product = "PostgreSQL"
    oldest_version = (13,)
    driver_error = psycopg.Error
    way_out = "give cfsql a schema of its own, such as --schema cfsql"
    queues_writers = True
    insert = staticmethod(insert)
    explain = "EXPLAIN"

    @staticmethod
    def create_engine(url: URL) -> Engine:
        url = url.update_query_dict({name: value for name, value in _DEFAULTS.items() if name not in url.query})
        return create_engine(url, hide_parameters=True, use_native_hstore=False)

    @staticmethod
    def diagnose(error: BaseException) -> tuple[type[DatabaseError], str | None]:
        """Return the class of error and the cure. Lost connections, shutdowns and timeouts count as temporary."""
        message = str(error).partition("\n")[0]
        for phrase, cure in _MISSING_RIGHTS.items():
            if isinstance(error, errors.InsufficientPrivilege) and phrase in message:
                return ReadOnlyError, cure
        is_temporary = isinstance(error, psycopg.OperationalError) and not _WRONG_ADDRESS.search(message)
        return _ERRORS.get(type(error), (UnavailableError if is_temporary else DatabaseError, None))

    def borrow(self) -> Callable[[], None]:
        settings = {name: getattr(self.driver, name) for name in _DRIVER_SETTINGS}

        def give_back() -> None:
            for name, value in settings.items():
                setattr(self.driver, name, value)

        return give_back

    def begin(self) -> None:
        """Begin with settings that end with the transaction.

        Nothing outlasts it, not even a prepared statement, because a pooler may change the session.
        """
        only_reads = self.mode == "read"
        driver = self.driver
        driver.autocommit = False
        driver.prepare_threshold = None
        driver.isolation_level = IsolationLevel.REPEATABLE_READ if only_reads else IsolationLevel.READ_COMMITTED
        driver.cursor_factory = psycopg.Cursor
        driver.server_cursor_factory = partial(_binary_cursor, psycopg.ServerCursor)
        self.sql(";".join(self._local_settings()))
        if only_reads:
            driver.cursor_factory = partial(_binary_cursor, psycopg.Cursor)
        if self.mode == "migrate":
            self.sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            if self.schema:
                self._prepare_schema(self.schema)

    def _prepare_schema(self, schema: str) -> None:
        """Create the schema if it is missing. Raise if the role may not use it, or the tables would be temporary."""
        # CREATE SCHEMA IF NOT EXISTS would need the right to create one even where it exists.
        if schema not in self.sql("SELECT nspname FROM pg_namespace"):
            self.sql(f"CREATE SCHEMA {sql.Identifier(schema).as_string()}")
        if schema not in self.sql("SELECT nspname FROM pg_namespace WHERE has_schema_privilege(oid, 'USAGE')"):
            raise ReadOnlyError(f"this role may not use the schema {schema}: run cfsql as the role that owns it")

    def _local_settings(self) -> list[str]:
        """Return the statements with which this transaction begins."""
        statements = [
            "SET LOCAL jit = off",
            "SET LOCAL plan_cache_mode = force_custom_plan",
            "SET LOCAL DateStyle = ISO",  # psycopg reads times in no other
            "SET LOCAL row_security = off",  # an error, where a policy would pass some ratings off as all
        ]
        # No table of the app's may be taken for ours, and unless the path names pg_temp, temporary tables come first.
        if self.schema:
            statements.append(f"SET LOCAL search_path = {sql.Identifier(self.schema).as_string()}, pg_temp")
        if not self.wait:
            statements.append("SET LOCAL lock_timeout = '1s'")
        if self.mode == "read":
            statements.append("SET TRANSACTION READ ONLY")
        return statements

    def after_commit(self) -> None:
        """Vacuum the rewritten tables: index-only scans need the visibility map, and views' plans the statistics."""
        if self.rewritten:
            tables = (sql.Identifier(*filter(None, [self.schema, name])).as_string() for name in self.rewritten)
            self.driver.autocommit = True
            self.driver.execute(f"VACUUM (ANALYZE, SKIP_LOCKED) {','.join(tables)}")

    def give_way(self) -> None:
        self.sql("SET LOCAL lock_timeout = '100ms'")  # deadlock_timeout is 1 s by default

    def prefer_indexes(self) -> None:
        self.sql("SELECT set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)")

    def reuse_plans(self) -> None:
        self.sql("SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off")

    def drop_triggers(self) -> None:
        for statement in self.sql(_DROP_TRIGGERS):
            self.sql(statement)

    def insert_rows(self, table: FromClause, rows: Iterable[Sequence[Any]]) -> None:
        with self.driver.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def insert_columns(self, table: FromClause, columns: Columns) -> None:
        encoded = [column.encode() if isinstance(column, str) else column for column in columns.values()]
        arrays = np.broadcast_arrays(*map(np.asarray, encoded))
        statement = f"COPY {table} ({','.join(columns)}) FROM STDIN (FORMAT binary)"
        types = [table.c[name].type for name in columns]
        with self.driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.write(_COPY_HEAD)
            for start in range(0, len(arrays[0]), _ROWS_AT_ONCE):
                copy.write(_binary_rows(types, [array[start : start + _ROWS_AT_ONCE] for array in arrays]))
            copy.write(_COPY_TAIL)

    @contextmanager
    def bulk_load(self) -> Iterator[bool]:
        restoring: list[str] = []
        refusals = (errors.LockNotAvailable, errors.InsufficientPrivilege, errors.DependentObjectsStillExist)
        if not self.sql(ANY_RATING):
            with suppress(*refusals), self.driver.transaction():
                self.driver.execute("LOCK TABLE ratings NOWAIT")
                if not self.sql(ANY_RATING):
                    restoring = self._strip_ratings()
        yield bool(restoring)
        for statement in restoring:
            self.sql(statement)

    def _strip_ratings(self) -> list[str]:
        """Take the key, the index and the insert triggers off `ratings`. Return the statements that restore them."""
        ((key_name, key, index),) = self.driver.execute(_RATINGS_INDEXES)
        self.driver.execute("DROP INDEX cfsql_ratings_by_movie")
        self.driver.execute(f"ALTER TABLE ratings DROP CONSTRAINT {key_name}, {_INSERT_TRIGGERS.format('DISABLE')}")
        return [f"ALTER TABLE ratings ADD CONSTRAINT {key_name} {key}, {_INSERT_TRIGGERS.format('ENABLE')}", index]

    @contextmanager
    def without_event_triggers(self) -> Iterator[None]:
        self.sql("SET LOCAL cfsql.summing = 'on'")
        yield
        self.sql("SET LOCAL cfsql.summing = 'off'")

    @contextmanager
    def without_indexes(self, table: str) -> Iterator[None]:
        ours = (
            f"FROM pg_indexes WHERE schemaname = current_schema() AND tablename = '{table}' AND indexname ^@ 'cfsql_'"
        )
        restoring = self.sql(f"SELECT indexdef {ours}")
        for name in self.sql(f"SELECT indexname {ours}"):
            self.sql(f"DROP INDEX {name}")
        yield
        for statement in restoring:
            self.sql(statement)

    def sum_events(self, pairs: str) -> None:
        self.sql(f"SELECT cfsql_sum_pairs(array_agg(user_id), array_agg(movie_id)) FROM ({pairs}) pairs")


def _binary_cursor(kind: type[psycopg.Cursor[Any]], *arguments: Any, **options: Any) -> psycopg.Cursor[Any]:
    """Return a cursor that gets its results in binary. As text, packed ratings would travel in hexadecimal."""
    cursor = kind(*arguments, **options)
    cursor.format = psycopg.pq.Format.BINARY
    return cursor


def _binary_rows(types: Sequence[TypeEngine[Any]], arrays: Sequence[NDArray[Any]]) -> bytes:
    """Return these columns as rows in COPY's binary form.

    A row is its number of fields, and then each field's length and bytes. NULL has the length -1 and no bytes.
    """
    fields = [_binary_field(kind, array) for kind, array in zip(types, arrays, strict=True)]
    layout: list[tuple[str, DTypeLike]] = [("field_count", ">i2")]
    for place, field in enumerate(fields):
        layout += [(f"size{place}", ">i4"), (f"value{place}", field.dtype)]
    rows = np.empty(len(arrays[0]), layout)
    rows["field_count"] = len(fields)

    is_sent = np.ones((len(rows), rows.itemsize), bool)  # a flag for each byte
    for place, (kind, array, field) in enumerate(zip(types, arrays, fields, strict=True)):
        rows[f"size{place}"] = field.itemsize
        rows[f"value{place}"] = field
        if not isinstance(kind, UtcTime):  # only times can be NULL
            continue
        is_null = np.isnan(array)
        if is_null.any():
            _, offset = cast(Any, rows.dtype.fields)[f"value{place}"]
            rows[f"size{place}"][is_null] = -1
            is_sent[is_null, offset : offset + field.itemsize] = False
    if is_sent.all():
        return rows.tobytes()
    return rows.view(np.uint8)[is_sent.ravel()].tobytes()


def _binary_field(kind: TypeEngine[Any], array: NDArray[Any]) -> NDArray[Any]:
    """Return a column in PostgreSQL's binary form: big-endian, with times as microseconds since 2000."""
    if isinstance(kind, UtcTime):
        milliseconds = np.round(np.nan_to_num(array - _YEAR_2000) * 1000).astype(np.int64)
        return (milliseconds * 1000).astype(">i8")
    if isinstance(kind, Integer):
        return array.astype(">i8" if isinstance(kind, BigInteger) else ">i4")
    return array if array.dtype.kind == "S" else array.astype(">f8")
