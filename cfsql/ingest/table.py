"""The one shape that every format is read into: a table that comes in blocks of raw cells."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched, compress
from operator import itemgetter
from typing import IO, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import InputError
from cfsql.ingest.columns.values import is_filled
from cfsql.text import printable

BLOCK_ROWS = 20_000

type Row = Sequence[Any]
"""A cell is whatever its format gives: text, a number, a time, a list or None."""
type Rows = Sequence[Row] | NDArray[np.void]
"""Sequences of any length or, where NumPy could split the lines, a structured array."""
type Cells = Sequence[Any] | NDArray[Any]
type Kind = Literal["ratings", "titles", "tags"]


def listed(rows: Rows) -> Sequence[Row]:
    """Return the rows as a sequence of rows, even if they are an array."""
    return rows.tolist() if isinstance(rows, np.ndarray) else rows


def column_of(rows: Rows, column: int) -> Cells:
    """Return the cells of one column."""
    return rows[f"f{column}"] if isinstance(rows, np.ndarray) else list(map(itemgetter(column), rows))


class Block(NamedTuple):
    """Some consecutive rows of a table."""

    numbers: Sequence[int]
    """Where each row stands in its source, for messages."""
    rows: Rows

    def listed(self) -> Sequence[Row]:
        return listed(self.rows)

    def part(self, rows: slice) -> Block:
        return Block(self.numbers[rows], self.rows[rows])

    def halves(self) -> list[Block]:
        """Return the first and the second half of the rows, but no empty block."""
        middle = len(self.rows) // 2
        halves = [self.part(slice(middle)), self.part(slice(middle, None))]
        return [half for half in halves if len(half.rows)]

    def keeping(self, is_kept: Sequence[bool]) -> Block:
        return Block(list(compress(self.numbers, is_kept)), list(compress(self.listed(), is_kept)))

    def without_blank_rows(self) -> Block:
        return self.keeping(list(map(is_filled, self.listed())))


@dataclass
class Table:
    """A file, a sheet, a data frame or the result of a query. Its blocks can be read only once."""

    name: str
    """What messages call it."""
    blocks: Iterator[Block]
    names: list[str] = field(default_factory=list)
    """Column names, where the format declares them."""
    unit: str = "row"
    """What the blocks' numbers count."""
    sep: str | None = None
    """Set for delimited text only."""
    kind: Kind | None = None
    """What the name of its file or sheet says that it holds."""
    is_alone: bool = True
    """Whether it is the only table of its import, so that every option is meant for it."""
    is_picked: bool = False
    """Whether it was found in a folder or a zip, and not named."""
    has_index: bool = False
    """Whether one of its columns is the index of a data frame."""
    remarks: list[str] = field(default_factory=list)
    """For the summary, such as which encoding it was read in."""
    file: IO[bytes] | None = None
    """The file on disk that it comes from, whose position shows how much is read."""


def in_blocks(numbered_rows: Iterable[tuple[int, Row]]) -> Iterator[Block]:
    """Yield blocks of these rows, each of which comes after its number."""
    for batch in batched(numbered_rows, BLOCK_ROWS, strict=False):
        yield Block([number for number, _ in batch], [row for _, row in batch])


@contextmanager
def reading(name: str, also: type[Exception] = OSError) -> Iterator[None]:
    """Report a missing, damaged or cut-off file in one line. `also` is what a library raises for one."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, also) as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"{name}: cannot be read: {printable(cause.splitlines()[0][:200])}") from None
