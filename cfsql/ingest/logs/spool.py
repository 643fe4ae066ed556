"""The lines of logs, kept in a temporary file until all sources have been read."""

import pickle
from array import array
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfsql.ingest.lines import MISSING, Lines
from cfsql.ingest.spool import writing_temporary_file
from cfsql.method.arrays import Bools

type Fingerprints = NDArray[np.uint32]

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class MarkedLines(NamedTuple):
    """A block of lines, with a mark on each that may be the same as another line of the import."""

    lines: Lines
    may_repeat: Bools


class _SavedBlock(NamedTuple):
    lines: Lines
    fingerprints: Fingerprints


class LogSpool:
    """Keeps blocks of lines in an unbuffered `file`, in source order. The attributes sum up what it holds."""

    def __init__(self, file: IO[bytes], default_kind: str) -> None:
        self._file = file
        self._default_kind = default_kind
        self._block_count = 0
        self._fingerprints = array("I")
        """Of all lines, in no particular order. They are all that is held in memory for each line."""
        self.line_count = 0
        self.guest_line_count = 0
        self.users: set[int] = set()
        self.movies: set[int] = set()
        self.kinds: set[str] = set()
        self.table_numbers: set[int] = set()

    def add(self, lines: Lines) -> None:
        """Append a block. Lines of a table that names no kinds of event get the default kind."""
        fingerprints = _fingerprints(lines, self._default_kind)
        self.kinds.update([self._default_kind] if lines.kinds is None else lines.kinds.tolist())
        with writing_temporary_file():
            pickle.dump(_SavedBlock(lines, fingerprints), self._file, pickle.HIGHEST_PROTOCOL)
        self._block_count += 1
        self._fingerprints.frombytes(fingerprints.tobytes())

        is_guest = lines.users == MISSING
        self.line_count += len(lines)
        self.guest_line_count += int(is_guest.sum())
        self.users.update(lines.users[~is_guest].tolist())
        self.movies.update(lines.movies.tolist())
        self.table_numbers.add(lines.table_number)

    def blocks(self) -> Iterator[Lines]:
        """Yield the lines, each with its kind. This may be called again."""
        for block in self._saved_blocks():
            yield block.lines

    def marked_blocks(self) -> Iterator[MarkedLines]:
        """Yield the lines with their marks. Few lines repeat, so only those few need sorting to be added up."""
        shared = self._shared_fingerprints()
        for lines, fingerprints in self._saved_blocks():
            nearest = shared[shared.searchsorted(fingerprints)]
            yield MarkedLines(lines, may_repeat=nearest == fingerprints)

    def _saved_blocks(self) -> Iterator[_SavedBlock]:
        self._file.seek(0)
        for _ in range(self._block_count):
            lines, fingerprints = pickle.load(self._file)
            if lines.kinds is None:
                kinds = np.array([self._default_kind], object).repeat(len(lines))
                lines = replace(lines, kinds=kinds)
            yield _SavedBlock(lines, fingerprints)

    def _shared_fingerprints(self) -> Fingerprints:
        """Return the sorted fingerprints that several lines have, and last the largest possible, to end any search."""
        ordered = np.frombuffer(self._fingerprints, np.uint32)
        ordered.sort()
        is_repeat = ordered[1:] == ordered[:-1]
        return np.append(ordered[1:][is_repeat], np.uint32(2**32 - 1))


def _fingerprints(lines: Lines, default_kind: str) -> Fingerprints:
    """Return a number for each line, which is equal for lines that differ only in their quantity."""
    milliseconds = np.nan_to_num(np.round(lines.times * 1000)).astype(np.int64)
    fields = [lines.users, lines.movies, milliseconds]
    for texts, default in ((lines.kinds, default_kind), (lines.baskets, None)):
        hashes = np.full(len(lines), hash(default)) if texts is None else np.fromiter(map(hash, texts), np.int64)
        fields.append(hashes)
    mixed = np.zeros(len(lines), np.uint64)
    for field in fields:
        mixed = (mixed ^ (mixed >> 29) ^ field.astype(np.uint64)) * _SCRAMBLE
    return (mixed >> 32).astype(np.uint32)
