"""Sparse matrices, with the join and the grouped sum that SQL has on tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from cfsql.method.arrays import Floats, Ints, Records, distinct, find, grouping, owners, ranges, starts_of, top

LINK = np.dtype([("movie", "<i8"), ("linked", "<i8"), ("weight", "<f8")])

FEW_ROWS = 500
"""SciPy joins and sums twice as fast as NumPy, but takes longer to import than one user's answer takes."""

_FULL_GRID = 6
"""A grid has all its cells unless, with a table for each set of keys, they are this many times the keys."""


@dataclass(frozen=True)
class Sparse:
    """A sparse matrix: the `columns` and `values` of all rows end to end, and where each row starts."""

    starts: Ints
    columns: Ints
    values: Floats

    @staticmethod
    def grouped(rows: Ints, columns: Ints, values: Floats, height: int) -> Sparse:
        """From entries in any order."""
        order = grouping(rows)
        return Sparse(starts_of(np.bincount(rows, minlength=height)), columns[order], values[order])

    @staticmethod
    def best(columns: Ints, table: Floats, count: int, above: float = -np.inf) -> Sparse:
        """Each row's largest values above a floor, best first. `columns` names the cells, in one row or in each."""
        rows, positions = top(table, count, above)
        starts = starts_of(np.bincount(rows, minlength=len(table)))
        return Sparse(starts, np.broadcast_to(columns, table.shape)[rows, positions], table[rows, positions])

    @staticmethod
    def of_links(links: Records, movies: Ints) -> Sparse:
        """A row and a column for each of `movies`, among which are all that the links name."""
        rows, columns = (movies.searchsorted(links[name]).astype(np.int32) for name in ("movie", "linked"))
        return Sparse.grouped(rows, columns, links["weight"], len(movies))

    @staticmethod
    def stacked(parts: Sequence[Sparse]) -> Sparse:
        starts = starts_of(np.concatenate([part.lengths for part in parts]))
        return Sparse(starts, np.concatenate([p.columns for p in parts]), np.concatenate([p.values for p in parts]))

    @staticmethod
    def empty(height: int) -> Sparse:
        return Sparse(np.zeros(height + 1, int), np.empty(0, np.int32), np.empty(0))

    @staticmethod
    def single(columns: Ints, values: Floats) -> Sparse:
        return Sparse(np.array([0, len(columns)]), columns, values)

    @staticmethod
    def column(values: Floats) -> Sparse:
        """A matrix of one column. As picks, it gives every target the first row of another."""
        return Sparse(np.arange(len(values) + 1), np.zeros(len(values), int), values)

    def part(self, rows: slice) -> Sparse:
        own = slice(self.starts[rows.start], self.starts[rows.stop])
        return Sparse(self.starts[rows.start : rows.stop + 1] - own.start, self.columns[own], self.values[own])

    def holding(self, values: Floats) -> Sparse:
        return Sparse(self.starts, self.columns, values)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def owners(self) -> Ints:
        """The row of each entry."""
        return owners(self.lengths)

    def row_sums(self, values: Floats) -> Floats:
        sums, filled = np.zeros(len(self.lengths)), self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.starts[:-1][filled])
        return sums

    def scipy(self, width: int) -> Any:
        kind = np.int32 if len(self.values) < 2**31 else np.int64
        return csr_array((self.values, self.columns, self.starts.astype(kind)), (len(self.lengths), width))

    def joined(self, rows: Ints) -> tuple[Ints, Floats]:
        """The columns and the values of these rows, end to end."""
        if len(rows) > FEW_ROWS:
            found = self._scipy[rows]
            return found.indices, found.data
        places = ranges(self.starts[rows], self.lengths[rows])
        return self.columns[places], self.values[places]

    @cached_property
    def _scipy(self) -> Any:
        return self.scipy(2**31 - 1)


class Grid:
    """A table with a row for each target, in which each of the keys has its `cells`. Its columns are in order.

    Where the keys are few, each row holds only its own columns, and is filled up with cells of column 0.
    """

    def __init__(self, targets: int, width: int, *keys: Ints) -> None:
        self.cells, self.columns = list(keys), np.arange(width)[None]
        self._found: Ints | None = None
        if targets * width * sum(len(some) > 0 for some in keys) >= _FULL_GRID * sum(map(len, keys)):
            self._found, inverse = distinct(np.concatenate(keys) if keys[1:] else keys[0])
            lengths = np.diff(self._found.searchsorted(np.arange(targets + 1) * width))
            self.columns = np.zeros((targets, lengths.max(initial=1)), np.int64)
            self._filled = ranges(np.arange(targets) * self.columns.shape[1], lengths).astype(np.int32)
            self.columns.ravel()[self._filled] = self._found - np.repeat(np.arange(targets) * width, lengths)
            self.cells = np.split(self._filled.take(inverse), np.cumsum([len(some) for some in keys[:-1]], dtype=int))
        self.shape = targets, self.columns.shape[1]

    def find(self, keys: Ints) -> Ints:
        """Where any keys are in a flattened table, or -1."""
        return keys if self._found is None else np.r_[self._filled, -1][find(self._found, keys)]

    def sums(self, cells: Ints, values: Floats) -> Floats:
        """For each cell the sum of its values."""
        sums = np.bincount(cells, values, self.shape[0] * self.shape[1])
        return sums.astype(float, copy=False).reshape(self.shape)


class Join:
    """The rows of `matrix` that the entries of `picks` name, end to end. Each row of `picks` is a target's.

    A joined entry has a value from the matrix, and a key, which is target · width + column.
    With `skip_zeros`, a pick whose value is 0 joins nothing.
    """

    def __init__(self, picks: Sparse, matrix: Sparse, width: int, *, skip_zeros: bool = False) -> None:
        used = picks.values != 0 if skip_zeros else slice(None)
        self.picks, self.matrix, self.lengths = picks, matrix, np.zeros(len(picks.columns), int)
        self.lengths[used] = matrix.lengths[picks.columns[used]]
        self.starts = starts_of(self.lengths).astype(np.int32)
        self.keys, self.values = matrix.joined(picks.columns[used])
        offsets = np.arange(len(picks.lengths), dtype=np.int32) * width
        self.keys += np.repeat(offsets, np.diff(self.starts[picks.starts]))

    def total(self, grid: Grid, cells: Ints) -> Floats:
        """For each cell Σ the pick's value · the matrix's value."""
        return self.sums(grid, cells, self.picks.values, self.values)

    def sums(self, grid: Grid, cells: Ints, weights: Floats, values: Floats) -> Floats:
        """For each cell Σ weight · value, with a weight for each pick and a value for each joined entry."""
        if len(weights) <= FEW_ROWS:
            return grid.sums(cells, np.repeat(weights, self.lengths) * values)
        by_pick = Sparse(self.starts, cells, values).scipy(grid.shape[0] * grid.shape[1])
        return (by_pick.T @ weights).reshape(grid.shape)

    def origins(self, entries: Ints) -> tuple[Ints, Ints]:
        """The pick and the place in the matrix of each of these joined entries, which are in order."""
        picks = owners(np.diff(entries.searchsorted(self.starts)))
        return picks, self.matrix.starts[self.picks.columns[picks]] + entries - self.starts[picks]
