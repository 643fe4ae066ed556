"""Sparse matrices, without SciPy where that would be slower."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfsql.method.arrays import Floats, Ints, grouping, owners, ranges, top

LINK = np.dtype([("movie", "<i8"), ("linked", "<i8"), ("weight", "<f8")])

FEW_ROWS = 500
"""SciPy joins and sums twice as fast as NumPy, but takes longer to import than one user's answer takes."""


@dataclass(frozen=True)
class Rows:
    """A sparse matrix: the `columns` and `values` of all rows end to end, and where each row starts."""

    starts: Ints
    columns: Ints
    values: Floats

    @staticmethod
    def grouped(rows: Ints, columns: Ints, values: Floats, height: int) -> "Rows":
        """From entries in any order."""
        order = grouping(rows)
        return Rows(np.r_[0, np.cumsum(np.bincount(rows, minlength=height))], columns[order], values[order])

    @staticmethod
    def best(columns: Ints, table: Floats, count: int, above: float = -np.inf) -> "Rows":
        """Each row's largest values above a floor, best first. `columns` names the cells, in one row or in each."""
        rows, positions = top(table, count, above)
        starts = np.r_[0, np.cumsum(np.bincount(rows, minlength=len(table)))]
        return Rows(starts, np.broadcast_to(columns, table.shape)[rows, positions], table[rows, positions])

    @staticmethod
    def of_links(links: NDArray[np.void], movies: Ints) -> "Rows":
        """A row and a column for each of `movies`, among which are all that the links name."""
        rows, columns = (movies.searchsorted(links[name]).astype(np.int32) for name in ("movie", "linked"))
        return Rows.grouped(rows, columns, links["weight"], len(movies))

    @staticmethod
    def stacked(parts: Sequence["Rows"]) -> "Rows":
        starts = np.r_[0, np.cumsum(np.concatenate([part.lengths for part in parts]))]
        return Rows(starts, np.concatenate([p.columns for p in parts]), np.concatenate([p.values for p in parts]))

    @staticmethod
    def empty(height: int) -> "Rows":
        return Rows(np.zeros(height + 1, int), np.empty(0, np.int32), np.empty(0))

    @staticmethod
    def single(columns: Ints, values: Floats) -> "Rows":
        return Rows(np.array([0, len(columns)]), columns, values)

    @staticmethod
    def column(values: Floats) -> "Rows":
        """A matrix of one column. As picks, it gives every target the first row of another."""
        return Rows(np.arange(len(values) + 1), np.zeros(len(values), int), values)

    def part(self, rows: slice) -> "Rows":
        own = slice(self.starts[rows.start], self.starts[rows.stop])
        return Rows(self.starts[rows.start : rows.stop + 1] - own.start, self.columns[own], self.values[own])

    def holding(self, values: Floats) -> "Rows":
        return Rows(self.starts, self.columns, values)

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
        from scipy.sparse import csr_array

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
