"""Grouping within rows."""

import numpy as np

from cfsql.method.arrays import Floats, Ints, distinct, find, ranges


class Groups:
    """Each row's distinct values in order, as the cells of a table that is filled up with zeros.

    `values` are below `limit`, and lie end to end in rows of these `lengths`.
    """

    def __init__(self, lengths: Ints, values: Ints, limit: int) -> None:
        self._offsets = offsets = np.arange(len(lengths) + 1) * limit
        self._keys, inverse = distinct(np.repeat(offsets[:-1], lengths) + values)
        widths = np.diff(np.searchsorted(self._keys, offsets))
        self.members = np.zeros((len(lengths), widths.max(initial=1)), np.int64)
        self._filled = ranges(np.arange(len(lengths)) * self.members.shape[1], widths)
        self.members.ravel()[self._filled] = self._keys - np.repeat(offsets[:-1], widths)
        self.cells = self._filled[inverse]
        """The cell of each of the values."""

    def sums(self, weights: Floats | None) -> Floats:
        """For each cell, the sum of its values' weights, or their count."""
        sums = np.bincount(self.cells, weights, self.members.size)
        return sums.astype(float, copy=False).reshape(self.members.shape)

    def find(self, rows: Ints, values: Ints) -> Ints:
        """The cell of each value in its row, or -1."""
        return np.r_[self._filled, -1][find(self._keys, self._offsets[rows] + values)]
