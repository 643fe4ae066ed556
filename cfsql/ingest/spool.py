"""Any number of ratings, sorted and with each pair once, in bounded memory."""

from collections.abc import Iterator
from contextlib import suppress
from tempfile import gettempdir
from typing import IO

import numpy as np

from cfsql.errors import CfsqlError
from cfsql.method.arrays import Ints, owners, pair_codes, runs, slices
from cfsql.method.ratings import ENTRY, Entries
from cfsql.method.scale import Histogram

_ROWS_IN_MEMORY = 1_100_000


class Spool:
    """Ratings go in in source order. What exceeds memory waits in `file`, in runs that are sorted by user."""

    def __init__(self, file: IO[bytes], rows_in_memory: int = _ROWS_IN_MEMORY) -> None:
        self.count = 0
        self.values = Histogram()
        self.repeated = 0
        """How many pairs `sorted` has found more than once."""
        self._file, self._limit = file, rows_in_memory
        self._waiting: list[Entries] = []
        self._sorted: Entries = np.empty(0, ENTRY)
        self._spilled = 0
        self._runs: list[tuple[Ints, Ints]] = []
        """Each run's users, and the row in the file at which each starts and the last one ends."""

    def add(self, rated: Entries) -> None:
        self._waiting.append(rated)
        self.values.add(rated["rating"])
        self.count += len(rated)
        if self.count - self._spilled > self._limit:
            self._spill()

    def sorted(self) -> Iterator[Entries]:
        """Parts that hold whole users, by user and movie. It may be called again."""
        if not self._runs:
            if self.count:
                if self._waiting:
                    self._sorted = self._distinct(self._take())
                yield self._sorted
            return
        self._spill()
        self.repeated = 0
        users, inverse = np.unique(np.concatenate([users for users, _ in self._runs]), return_inverse=True)
        sizes = np.bincount(inverse, np.concatenate([np.diff(starts) for _, starts in self._runs]))
        for part in slices(sizes.astype(np.int64), self._limit):
            yield self._distinct(_joined([self._read(run, users[part]) for run in self._runs]))

    def _take(self) -> Entries:
        waiting, self._waiting = self._waiting, []
        return _joined(waiting)

    def _spill(self) -> None:
        if not self._waiting:
            return
        rated = self._take()
        rated = rated.take(np.argsort(rated["user"], kind="stable"))
        users, lengths = runs(rated["user"])
        self._runs.append((users, self._spilled + np.r_[0, np.cumsum(lengths)]))
        try:
            self._file.write(rated.view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            with suppress(OSError):  # closing tries to write the rest
                self._file.close()
            raise CfsqlError(
                f"cannot write to {gettempdir()} ({error.strerror}): free some space, or set TMPDIR to another folder"
            ) from None
        self._spilled += len(rated)

    def _read(self, run: tuple[Ints, Ints], users: Ints) -> Entries:
        held, starts = run
        start, stop = (
            starts[np.searchsorted(held, users[0])],
            starts[np.searchsorted(held, users[-1], "right")],
        )
        self._file.seek(int(start) * ENTRY.itemsize)
        return np.frombuffer(self._file.read(int(stop - start) * ENTRY.itemsize), ENTRY)

    def _distinct(self, rated: Entries) -> Entries:
        """Of a repeated pair the latest stays, or the last if one of them has no time."""
        pairs = pair_codes(rated["user"], rated["movie"])
        order = np.argsort(pairs)
        lengths = runs(pairs[order])[1]
        if len(lengths) < len(order):
            self.repeated += int(np.count_nonzero(lengths > 1))
            places = np.flatnonzero(np.repeat(lengths > 1, lengths))
            lines, group = order[places], owners(lengths[lengths > 1])
            times = rated["time"][lines]
            times[np.bincount(group, np.isnan(times))[group] > 0] = 0
            order[places] = lines[np.lexsort((lines, times, group))]
        return rated.take(order[np.cumsum(lengths) - 1])


def _joined(parts: list[Entries]) -> Entries:
    return np.concatenate([np.empty(0, np.uint8), *(part.view(np.uint8) for part in parts)]).view(ENTRY)
