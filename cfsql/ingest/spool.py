"""Any number of ratings, sorted and with each pair once, in bounded memory."""

from collections.abc import Iterable, Iterator
from tempfile import gettempdir
from typing import IO

import numpy as np

from cfsql.errors import CfsqlError
from cfsql.method.arrays import Ints, pair_codes, runs, slices, starts_of
from cfsql.method.ratings import ENTRY, Entries


class Spool:
    """Ratings go in in source order. What exceeds memory waits in an unbuffered `file`, in runs sorted by user."""

    def __init__(self, file: IO[bytes], ratings: Iterable[Entries], rows_in_memory: int = 1_100_000) -> None:
        self._file, self._limit, held = file, rows_in_memory, 0
        self._waiting: list[Entries] = []
        self._whole: tuple[Entries, int] | None = None
        self._runs: list[tuple[Ints, Ints]] = []
        """Each run's users, and the byte in the file at which each starts and the last one ends."""
        for rated in ratings:
            self._waiting.append(rated)
            held += len(rated)
            if held > rows_in_memory:
                held = 0
                self._spill()

    def parts(self, summed: bool) -> Iterator[tuple[Entries, int]]:
        """Whole users, by user and movie, and how many of their pairs were repeated. It may be called again."""
        if not self._runs:
            self._whole = self._whole or _each_pair_once(self._take(), summed)
            yield self._whole
            return
        self._spill()
        users, inverse = np.unique(np.concatenate([users for users, _ in self._runs]), return_inverse=True)
        sizes = np.bincount(inverse, np.concatenate([np.diff(starts) for _, starts in self._runs]))
        for part in slices(sizes.astype(np.int64), self._limit * ENTRY.itemsize):
            yield _each_pair_once(np.concatenate([self._read(run, users[part]) for run in self._runs]), summed)

    def _take(self) -> Entries:
        waiting, self._waiting = self._waiting, []
        return np.concatenate([np.empty(0, ENTRY), *waiting])

    def _spill(self) -> None:
        rated = self._take()
        rated = rated.take(np.argsort(rated["user"], kind="stable"))
        users, lengths = runs(rated["user"])
        self._runs.append((users, self._file.seek(0, 2) + starts_of(lengths) * ENTRY.itemsize))
        try:
            rated.tofile(self._file)
        except OSError:
            cure = "free some space, or set TMPDIR to another folder"
            raise CfsqlError(f"cannot write to {gettempdir()}: {cure}") from None

    def _read(self, run: tuple[Ints, Ints], users: Ints) -> Entries:
        start, stop = run[1][np.searchsorted(run[0], users[0])], run[1][np.searchsorted(run[0], users[-1], "right")]
        self._file.seek(start)
        return np.fromfile(self._file, ENTRY, (stop - start) // ENTRY.itemsize)


def _each_pair_once(rated: Entries, summed: bool) -> tuple[Entries, int]:
    """A repeated pair is added up. Or else its latest line stays, or its last if one of them has no time."""
    pairs = pair_codes(rated["user"], rated["movie"])
    order = np.argsort(pairs)
    lengths = runs(pairs[order])[1]
    once, repeated = rated.take(order[np.cumsum(lengths) - 1]), lengths > 1
    lines, lengths = order[np.repeat(repeated, lengths)], lengths[repeated]
    times, starts = rated["time"][lines], np.cumsum(lengths) - lengths
    if summed:
        once["rating"][repeated] = np.add.reduceat(rated["rating"][lines], starts).round(9)
        once["time"][repeated] = np.fmax.reduceat(times, starts)
    else:
        is_older = times < np.repeat(np.maximum.reduceat(times, starts), lengths)  # none is, if the maximum is NaN
        once[repeated] = rated[np.maximum.reduceat(np.where(is_older, -1, lines), starts)]
    return once, len(starts)
