"""Any number of ratings, sorted and with each pair once, in bounded memory."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import gettempdir
from typing import IO, NamedTuple

import numpy as np

from cfsql.errors import CfsqlError
from cfsql.method.arrays import Ints, pair_codes, runs, slices, starts_of
from cfsql.method.ratings import ENTRY, Entries


class Part(NamedTuple):
    rated: Entries
    """All the ratings of some users, sorted by user and movie, with each pair once."""
    repeated: int
    """How many of these pairs the source had more than once."""


class _Run(NamedTuple):
    """Ratings in the file that are sorted by user."""

    users: Ints
    offsets: Ints
    """The byte at which each user's ratings start, and that at which the last one's end."""


class Spool:
    """Ratings go in in source order. What exceeds memory waits in an unbuffered `file`, in runs sorted by user."""

    def __init__(self, file: IO[bytes], ratings: Iterable[Entries], rows_in_memory: int = 1_100_000) -> None:
        self._file = file
        self._limit = rows_in_memory
        self._waiting: list[Entries] = []
        self._whole: Part | None = None
        self._runs: list[_Run] = []
        held = 0
        for rated in ratings:
            self._waiting.append(rated)
            held += len(rated)
            if held > rows_in_memory:
                held = 0
                self._spill()

    def parts(self, summed: bool) -> Iterator[Part]:
        """Yield all ratings in the order of their users. This may be called again."""
        if not self._runs:
            self._whole = self._whole or _each_pair_once(self._take(), summed)
            yield self._whole
            return
        self._spill()
        users, inverse = np.unique(np.concatenate([run.users for run in self._runs]), return_inverse=True)
        sizes = np.bincount(inverse, np.concatenate([np.diff(run.offsets) for run in self._runs]))
        for part in slices(sizes.astype(np.int64), self._limit * ENTRY.itemsize):
            yield _each_pair_once(np.concatenate([self._read(run, users[part]) for run in self._runs]), summed)

    def _take(self) -> Entries:
        rated = np.concatenate([np.empty(0, ENTRY), *self._waiting])
        self._waiting = []
        return rated

    def _spill(self) -> None:
        rated = self._take()
        rated = rated.take(np.argsort(rated["user"], kind="stable"))
        users, lengths = runs(rated["user"])
        end_of_file = self._file.seek(0, os.SEEK_END)
        self._runs.append(_Run(users, end_of_file + starts_of(lengths) * ENTRY.itemsize))
        with writing_temporary_file():
            rated.tofile(self._file)

    def _read(self, run: _Run, users: Ints) -> Entries:
        """Return a run's ratings from the first of these users to the last."""
        start = run.offsets[np.searchsorted(run.users, users[0])]
        stop = run.offsets[np.searchsorted(run.users, users[-1], "right")]
        self._file.seek(start)
        return np.fromfile(self._file, ENTRY, (stop - start) // ENTRY.itemsize)


@contextmanager
def writing_temporary_file() -> Iterator[None]:
    """Turn a failure to write into an error that says where space is needed."""
    try:
        yield
    except OSError:
        cure = "free some space, or set TMPDIR to another folder"
        raise CfsqlError(f"cannot write to {gettempdir()}: {cure}") from None


def _each_pair_once(rated: Entries, summed: bool) -> Part:
    """Add up each repeated pair, or else keep its latest line, or its last if one of them has no time."""
    pairs = pair_codes(rated["user"], rated["movie"])
    order = np.argsort(pairs)
    lines_of_pair = runs(pairs[order])[1]
    once = rated.take(order[np.cumsum(lines_of_pair) - 1])

    repeated = lines_of_pair > 1
    lines = order[np.repeat(repeated, lines_of_pair)]
    lengths = lines_of_pair[repeated]
    starts = np.cumsum(lengths) - lengths
    times = rated["time"][lines]
    if summed:
        once["rating"][repeated] = np.add.reduceat(rated["rating"][lines], starts).round(9)
        once["time"][repeated] = np.fmax.reduceat(times, starts)
    else:
        is_older = times < np.repeat(np.maximum.reduceat(times, starts), lengths)  # none is, if the maximum is NaN
        once[repeated] = rated[np.maximum.reduceat(np.where(is_older, -1, lines), starts)]
    return Part(once, len(starts))
