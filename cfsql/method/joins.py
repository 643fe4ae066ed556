"""The join and the grouped sum that SQL has on tables, on sparse matrices and for many targets at once."""

import numpy as np

from cfsql.method.arrays import Floats, Ints, distinct, find, owners, ranges
from cfsql.method.rows import FEW_ROWS, Rows

_FULL_GRID = 6
"""A grid has all its cells unless, with a table for each set of keys, they are this many times the keys."""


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

    def __init__(self, picks: Rows, matrix: Rows, width: int, *, skip_zeros: bool = False) -> None:
        used = picks.values != 0 if skip_zeros else slice(None)
        self.picks, self.matrix, self.lengths = picks, matrix, np.zeros(len(picks.columns), int)
        self.lengths[used] = matrix.lengths[picks.columns[used]]
        self.starts = np.r_[0, np.cumsum(self.lengths)].astype(np.int32)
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
        by_pick = Rows(self.starts, cells, values).scipy(grid.shape[0] * grid.shape[1])
        return (by_pick.T @ weights).reshape(grid.shape)

    def origins(self, entries: Ints) -> tuple[Ints, Ints]:
        """The pick and the place in the matrix of each of these joined entries, which are in order."""
        picks = owners(np.diff(entries.searchsorted(self.starts)))
        return picks, self.matrix.starts[self.picks.columns[picks]] + entries - self.starts[picks]
