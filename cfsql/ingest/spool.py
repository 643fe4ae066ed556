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
    """As many ratings as fit into memory at once."""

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
    """Takes in all `ratings`, in source order. What exceeds memory waits in an unbuffered `file`, in sorted runs."""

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
            self._whole = self._whole or _each_pair_once(self._take_waiting(), summed)
            yield self._whole
            return
        self._spill()
        users, places = np.unique(np.concatenate([run.users for run in self._runs]), return_inverse=True)
        bytes_in_runs = np.concatenate([np.diff(run.offsets) for run in self._runs])
        bytes_of_user = np.bincount(places, bytes_in_runs).astype(np.int64)
        for part in slices(bytes_of_user, self._limit * ENTRY.itemsize):
            rated = np.concatenate([self._read(run, users[part]) for run in self._runs])
            yield _each_pair_once(rated, summed)

    def _take_waiting(self) -> Entries:
        rated = np.concatenate([np.empty(0, ENTRY), *self._waiting])
        self._waiting = []
        return rated

    def _spill(self) -> None:
        """Write the waiting ratings to the file, as one run."""
        rated = self._take_waiting()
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
    """Return the ratings with each repeated pair added up, or else with its latest line, or without times its last."""
    pairs = pair_codes(rated["user"], rated["movie"])
    order = np.argsort(pairs)
    _, lines_of_pair = runs(pairs[order])
    once = rated.take(order[np.cumsum(lines_of_pair) - 1])

    # The rest concerns only the repeated pairs. `lines` holds their places in `rated`, pair after pair.
    repeated = lines_of_pair > 1
    lines = order[np.repeat(repeated, lines_of_pair)]
    lengths = lines_of_pair[repeated]
    starts = np.cumsum(lengths) - lengths
    times = rated["time"][lines]
    if summed:
        once["rating"][repeated] = np.add.reduceat(rated["rating"][lines], starts).round(9)
        once["time"][repeated] = np.fmax.reduceat(times, starts)
    else:
        latest = np.maximum.reduceat(times, starts)  # NaN if any line has no time, and then none is older
        is_older = times < np.repeat(latest, lengths)
        last_of_the_latest = np.maximum.reduceat(np.where(is_older, -1, lines), starts)
        once[repeated] = rated[last_of_the_latest]
    return Part(once, repeated=len(starts))
