"""The one shape that every format is read into: a table that comes in blocks of raw cells."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from cfsql.errors import InputError

BLOCK_ROWS = 20_000

Block = tuple[Sequence[int], Any]
"""The rows' numbers, and the rows: sequences of any length, or a structured array."""


@dataclass
class Table:
    name: str
    blocks: Iterator[Block]
    names: list[str] = field(default_factory=list)
    """Column names, where the format declares them."""
    unit: str = "row"
    """What the blocks' numbers count."""
    sep: str | None = None
    """Set for delimited text only."""
    kind: str | None = None
    """Whether the file's name says "ratings" or "titles"."""
    remarks: list[str] = field(default_factory=list)
    position: Callable[[], tuple[int, int | None]] | None = None
    """Bytes read and bytes in all."""


def in_blocks(numbered: Iterable[tuple[int, Any]]) -> Iterator[Block]:
    numbered = iter(numbered)
    while block := list(islice(numbered, BLOCK_ROWS)):
        yield [number for number, _ in block], [row for _, row in block]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a missing, damaged or cut-off file in one line."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
