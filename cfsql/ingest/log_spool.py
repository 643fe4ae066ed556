"""The lines of logs, kept in a temporary file until all sources have been read."""

import pickle
from collections.abc import Iterator
from itertools import repeat
from tempfile import gettempdir
from typing import IO, Any

import numpy as np

from cfsql.errors import CfsqlError
from cfsql.ingest.lines import MISSING, Lines
from cfsql.method.arrays import Floats

type Row = tuple[int | None, int, str, str | None, float, str | None, int]
"""The columns of `events`, and the number of the line's table."""


class LogSpool:
    """Blocks of lines go into an unbuffered `file` in source order. The attributes sum up what it holds."""

    def __init__(self, file: IO[bytes], default_kind: str) -> None:
        self._file = file
        self._default_kind = default_kind
        self._blocks = 0
        self.size = 0
        self.guests = 0
        """How many lines have no user."""
        self.users: set[int] = set()
        self.movies: set[int] = set()
        self.kinds: set[str] = set()
        self.tables: set[int] = set()

    def add(self, lines: Lines) -> None:
        try:
            pickle.dump(lines, self._file, pickle.HIGHEST_PROTOCOL)
        except OSError:
            cure = "free some space, or set TMPDIR to another folder"
            raise CfsqlError(f"cannot write to {gettempdir()}: {cure}") from None
        is_guest = lines.users == MISSING
        self._blocks += 1
        self.size += len(lines)
        self.guests += int(is_guest.sum())
        self.users.update(lines.users[~is_guest].tolist())
        self.movies.update(lines.movies.tolist())
        self.kinds.update([self._default_kind] if lines.kinds is None else lines.kinds)
        self.tables.add(lines.table)

    def blocks(self, zone: str) -> Iterator[list[Row]]:
        """Yield the lines as rows, with their times as text that ends in `zone`. This may be called again."""
        self._file.seek(0)
        for _ in range(self._blocks):
            lines: Lines = pickle.load(self._file)
            users: Any = lines.users.astype(object)
            users[lines.users == MISSING] = None
            columns = (
                users.tolist(),
                lines.movies.tolist(),
                repeat(self._default_kind) if lines.kinds is None else lines.kinds.tolist(),
                repeat(None) if lines.baskets is None else lines.baskets.tolist(),
                lines.amounts.tolist(),
                _spell_times(lines.times, zone),
                repeat(lines.table),
            )
            yield list(zip(*columns, strict=False))


def _spell_times(seconds: Floats, zone: str) -> list[str | None]:
    """Spell epoch seconds as `events` stores them on SQLite, such as 2024-05-01 12:00:00 or 2024-05-01 12:00:00.250."""
    distinct, places = np.unique(seconds, return_inverse=True)
    known = distinct[~np.isnan(distinct)]  # NaN sorts last
    texts = np.datetime_as_string(np.round(known * 1000).astype("datetime64[ms]")).tolist()
    spelled = [text.replace("T", " ").removesuffix(".000") + zone for text in texts]
    return list(np.array([*spelled, None], object)[places])
