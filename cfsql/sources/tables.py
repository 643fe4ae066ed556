"""The one shape that every format is read into: a table that comes in blocks of raw cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

BLOCK_ROWS = 20_000

Row = Sequence[Any]
Sample = list[list[Any]]
"""The first cells of each column, without the blank ones."""
Kind = Literal["ratings", "titles"]
Problem = tuple[int, str]
"""The number of a line or row, and what is wrong with it."""


@dataclass
class Rows:
    """A block held row by row. Rows may be blank or of any length; `problems` could not be parsed at all."""

    numbers: Sequence[int]
    rows: Sequence[Row]
    problems: list[Problem] = field(default_factory=list)

    def by_row(self) -> "Rows":
        return self


@dataclass
class Columns:
    """A rectangular block. A column is only built when it is asked for."""

    numbers: Sequence[int]
    width: int
    column: Callable[[int], Sequence[Any]]

    def by_row(self) -> Rows:
        return Rows(self.numbers, list(zip(*map(self.column, range(self.width)), strict=True)))


Block = Rows | Columns


@dataclass
class Table:
    """Blocks of cells, and what the format knows about them."""

    name: str
    blocks: Iterator[Block]
    names: list[str] | None = None
    """Column names, where the format declares them. JSON may add to them as it is read."""
    unit: str = "row"
    """What the blocks' numbers count."""
    sep: str | None = None
    """Set for delimited text only."""
    kind: Kind | None = None
    """What the file's name says that it holds."""
    remarks: list[str] = field(default_factory=list)
    position: Callable[[], tuple[int, int | None]] | None = None
    """Bytes read and bytes in all."""
    length: int | None = None
