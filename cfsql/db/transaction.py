"""What cfsql does within a transaction. Each database has a subclass, for all that portable SQL cannot do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sqlalchemy import URL, Column, Connection, Engine, Executable, FromClause, MetaData, Table

from cfsql.errors import DatabaseError, UnavailableError

type Mode = Literal["read", "write", "migrate"]
type Columns = Mapping[str, NDArray[Any] | str | float]
"""By name, an array or one value for all rows. Times are epoch seconds, and NaN for NULL."""

WAIT_SECONDS = 600
"""How long cfsql keeps trying to write what another client holds."""
ANY_RATING = "SELECT 1 FROM ratings UNION ALL SELECT 1 FROM cfsql_logged_pairs LIMIT 1"
"""Finds a rating, or a pair whose events have come to nothing."""
_FETCHED_AT_ONCE = 10_000


class ConflictError(UnavailableError):
    """Another transaction holds rows that this one needs."""


class Transaction(ABC):
    product: str
    oldest_version: tuple[int, ...]
    driver_error: type[Exception]
    way_out: str
    """What to do when a name that cfsql needs is taken."""
    queues_writers: bool
    """Whether waiting writers get their turns in order. If not they poll, and only a gap lets them in."""
    insert: Callable[[Any], Any]
    """Makes an INSERT that has `on_conflict_do_update`."""
    explain: str
    """Before a query, this gives its plan in the last column."""

    def __init__(self, connection: Connection, mode: Mode, schema: str | None, wait: bool) -> None:
        self.connection = connection
        self.mode = mode
        self.schema = schema
        self.wait = wait
        self.execute = connection.execute
        self.scalar = connection.scalar
        self.dialect = connection.dialect.name
        self.driver: Any = connection.connection.driver_connection
        self.rewritten: list[str] = []
        """The tables that need upkeep after the commit, because much of them is new."""

    def check_version(self) -> None:
        """Raise if the database is older than the oldest release that runs cfsql's SQL."""
        version = self.connection.dialect.server_version_info
        if version and version < self.oldest_version:
            found, needed = (".".join(map(str, numbers)) for numbers in (version, self.oldest_version))
            raise DatabaseError(f"this is {self.product} {found}, and cfsql needs {needed} or later: upgrade it")

    def sql(self, statement: str) -> list[Any]:
        """Run SQL as it is written, and return the last column of any rows."""
        result = self.connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        return [row[-1] for row in result] if result.returns_rows else []

    def rows(self, query: Executable, **parameters: object) -> list[Any]:
        """Return the rows as plain tuples, which is faster for many rows of numbers."""
        with self.execute(query, parameters) as result:
            return list(result.cursor.fetchall())

    def array(self, query: Executable, kind: DTypeLike, **parameters: object) -> NDArray[Any]:
        """Return the rows as an array of this kind, without holding them all as tuples."""
        with self.execute(query, parameters) as result:
            batches = iter(partial(result.cursor.fetchmany, _FETCHED_AT_ONCE), [])
            return np.fromiter(chain.from_iterable(batches), kind)

    def ids(self, query: Executable, **parameters: object) -> NDArray[np.int64]:
        """Return the first column as an array of ids."""
        return np.array([row[0] for row in self.rows(query, **parameters)], np.int64)

    @contextmanager
    def temporary_copy(self, table: FromClause, names: list[str]) -> Iterator[Table]:
        """Yield an empty temporary table with these of the table's columns.

        After a failure, the rollback removes it.
        """
        columns = (
            Column(name, table.c[name].type, primary_key=table.c[name].primary_key, autoincrement=False)
            for name in names
        )
        copy = Table("cfsql_incoming", MetaData(), *columns, prefixes=["TEMPORARY"], sqlite_with_rowid=False)
        copy.create(self.connection)
        yield copy
        copy.drop(self.connection)

    @staticmethod
    @abstractmethod
    def create_engine(url: URL) -> Engine: ...

    @staticmethod
    @abstractmethod
    def diagnose(error: BaseException) -> tuple[type[DatabaseError], str | None]:
        """Return cfsql's class of error for a driver's error, and the cure if the driver's message gives none."""

    @abstractmethod
    def borrow(self) -> Callable[[], None]:
        """Make an app's connection behave like one of cfsql's own, and return what puts it back as it came."""

    @abstractmethod
    def begin(self) -> None:
        """Begin the transaction. One that reads sees one snapshot, and those that migrate run one at a time."""

    @abstractmethod
    def after_commit(self) -> None:
        """Do any upkeep. The work is stored by now, so a failure here is ignored."""

    def give_way(self) -> None:  # noqa: B027
        """From here on, raise `ConflictError` rather than wait for rows long enough to count as a deadlock."""

    def prefer_indexes(self) -> None:  # noqa: B027
        """From here on, keep joins from reading whole tables."""

    def reuse_plans(self) -> None:  # noqa: B027
        """From here on, let triggers keep their plans. For one row, planning takes longer than running them."""

    @abstractmethod
    def drop_triggers(self) -> None:
        """Drop every trigger named cfsql_*, whichever release made it."""

    @abstractmethod
    def insert_rows(self, table: FromClause, rows: Iterable[Sequence[Any]]) -> None:
        """Insert whole rows of numbers, text and bytes by the bulk path."""

    @abstractmethod
    def insert_columns(self, table: FromClause, columns: Columns) -> None: ...

    @abstractmethod
    def bulk_load(self) -> AbstractContextManager[bool]:
        """If `ratings` is empty and can be locked, set its triggers and index aside. Yield whether that was done."""

    @abstractmethod
    def without_event_triggers(self) -> AbstractContextManager[None]:
        """Write to `events` and `event_kinds` without the ratings following. Nor are users or movies added."""

    @abstractmethod
    def without_indexes(self, table: str) -> AbstractContextManager[None]:
        """Drop cfsql's indexes on a table that is about to be filled, and build them afterwards."""

    @abstractmethod
    def sum_events(self, pairs: str) -> None:
        """Make these ratings the sums of their events. `pairs` is a SELECT of `user_id` and `movie_id`.

        Call this inside `without_event_triggers`.
        """
