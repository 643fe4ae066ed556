"""The lines of logs, kept in a temporary file until all sources have been read."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from tempfile import gettempdir
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import CfsqlError
from cfsql.ingest.lines import MISSING, Lines
from cfsql.method.arrays import Bools, Floats

type Rows = Iterable[tuple[object, ...]]

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class LogSpool:
    """Blocks of lines go into an unbuffered `file` in source order. The attributes sum up what it holds."""

    def __init__(self, file: IO[bytes], default_kind: str) -> None:
        self._file = file
        self._default_kind = default_kind
        self._fingerprints: list[NDArray[np.uint32]] = []
        self.size = 0
        self.guests = 0
        """How many lines have no user."""
        self.users: set[int] = set()
        self.movies: set[int] = set()
        self.kinds: set[str] = set()
        self.tables: set[int] = set()

    def add(self, lines: Lines) -> None:
        if lines.kinds is None:
            lines = replace(lines, kinds=np.array([self._default_kind], object).repeat(len(lines)))
        try:
            pickle.dump(lines, self._file, pickle.HIGHEST_PROTOCOL)
        except OSError:
            cure = "free some space, or set TMPDIR to another folder"
            raise CfsqlError(f"cannot write to {gettempdir()}: {cure}") from None
        is_guest = lines.users == MISSING
        self._fingerprints.append(_fingerprints(lines))
        self.size += len(lines)
        self.guests += int(is_guest.sum())
        self.users.update(lines.users[~is_guest].tolist())
        self.movies.update(lines.movies.tolist())
        self.kinds.update(() if lines.kinds is None else lines.kinds.tolist())
        self.tables.add(lines.table)

    def blocks(self) -> Iterator[Lines]:
        """Yield the lines, each with its kind. This may be called again."""
        self._file.seek(0)
        for _ in self._fingerprints:
            yield pickle.load(self._file)

    def marked_blocks(self) -> Iterator[tuple[Lines, Bools]]:
        """Yield the lines, and whether each may be the same as another. Few are, so few need sorting to add them up."""
        ordered = np.concatenate(self._fingerprints)
        ordered.sort()
        shared = np.append(ordered[1:][ordered[1:] == ordered[:-1]], np.uint32(2**32 - 1))
        del ordered
        for lines, fingerprints in zip(self.blocks(), self._fingerprints, strict=True):
            yield lines, shared[shared.searchsorted(fingerprints)] == fingerprints


def _fingerprints(lines: Lines) -> NDArray[np.uint32]:
    """Return a number for each line, which is equal for lines that differ only in their quantity."""
    parts = [lines.users, lines.movies, np.nan_to_num(np.round(lines.times * 1000)).astype(np.int64)]
    for texts in (lines.kinds, lines.baskets):
        parts.append(np.full(len(lines), hash(None)) if texts is None else np.fromiter(map(hash, texts), np.int64))
    mixed = np.zeros(len(lines), np.uint64)
    for part in parts:
        mixed = (mixed ^ (mixed >> 29) ^ part.astype(np.uint64)) * _SCRAMBLE
    return (mixed >> 32).astype(np.uint32)


def rows_of(lines: Lines, chosen: Bools, zone: str) -> Rows:
    """Return the chosen lines as rows of `events`, with their times as text that ends in `zone`."""
    users: Any = lines.users.astype(object)
    users[lines.users == MISSING] = None
    columns = (users, lines.movies, lines.kinds, lines.baskets, lines.amounts)
    cells = [repeat(None) if column is None else column[chosen].tolist() for column in columns]
    return zip(*cells, _spell_times(lines.times[chosen], zone), strict=False)


def _spell_times(seconds: Floats, zone: str) -> list[str | None]:
    """Spell epoch seconds as `events` stores them on SQLite, such as 2024-05-01 12:00:00 or 2024-05-01 12:00:00.250."""
    distinct, places = np.unique(seconds, return_inverse=True)
    known = distinct[~np.isnan(distinct)]  # NaN sorts last
    texts = np.datetime_as_string(np.round(known * 1000).astype("datetime64[ms]")).tolist()
    spelled = [text.replace("T", " ").removesuffix(".000") + zone for text in texts]
    return np.array([*spelled, None], object)[places].tolist()
