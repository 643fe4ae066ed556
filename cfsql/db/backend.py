"""What cfsql needs from a database beyond portable SQL."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from numpy.typing import NDArray
from sqlalchemy import URL, Connection, Engine, FromClause

Mode = Literal["read", "write", "migrate"]
Task = Literal["shared", "loaded", "linked"]

WAIT_SECONDS = 600
"""How long cfsql keeps trying to write what another client holds."""


class Backend(Protocol):
    driver_error: type[Exception]
    way_out: str
    """What to do when a name that cfsql needs is taken."""
    queues_writers: bool
    """Whether waiting writers get their turns in order. If not they poll, and only a gap lets them in."""

    def create_engine(self, url: URL) -> Engine: ...

    def may_exist(self, url: URL) -> bool:
        """False where connecting would create the database."""

    def is_passing(self, error: BaseException) -> bool:
        """Whether the work that raised this driver error may succeed later."""

    def is_refusal(self, error: BaseException) -> bool:
        """Whether this driver error says that the rights to write are lacking."""

    def cure(self, error: BaseException) -> str | None:
        """What to do about this driver error, where its message does not say."""

    def borrow(self, connection: Connection, wait: bool) -> Callable[[], None]:
        """Make an app's connection behave like one of cfsql's own, and return what puts it back as it came."""

    def begin(self, connection: Connection, mode: Mode, wait: bool) -> None:
        """Start a transaction. A reading one sees one snapshot. Migrating ones run one at a time."""

    def limit_waits(self, connection: Connection) -> None:
        """Make this transaction's statements fail rather than wait long enough to count as a deadlock."""

    def is_conflict(self, error: BaseException) -> bool:
        """Whether this driver error says that another transaction holds rows that this one needs."""

    def tidy(self, connection: Connection, task: Task, wait: bool) -> None:
        """Upkeep outside any transaction: for sharing the database, or after many ratings or links were written."""

    def prefer_indexes(self, connection: Connection) -> None:
        """Keep this transaction's joins from reading whole tables."""

    def plan(self, connection: Connection, sql: str) -> list[str]: ...

    def insert(self, table: Any) -> Any:
        """An INSERT that has `on_conflict_do_update`."""

    def insert_rows(self, connection: Connection, table: FromClause, rows: Iterable[Sequence[Any]]) -> None:
        """Insert whole rows of numbers, text and bytes by the bulk path."""

    def insert_arrays(
        self, connection: Connection, table: FromClause, columns: Mapping[str, NDArray[Any] | str | float]
    ) -> None:
        """Insert by the bulk path. A column is an array or one value. Times are epoch seconds, NaN for NULL."""

    def bulk_load(self, connection: Connection) -> AbstractContextManager[bool]:
        """If `ratings` is empty and can be had alone, give True and set its triggers and index aside."""
