"""Sparse vectors and matrices, as named tuples of arrays, which compiled code can take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, owners, ranges, stable_order, starts_of, steps
from cfsql.method.kernels.compiling import compilable

INDEX = np.uint32
"""The type of a row's or column's number. It has no sign, so compiled loops need not check for a negative one."""


class Vector(NamedTuple):
    """Some users or movies by their numbers, with a value for each."""

    indexes: Ints
    values: Floats


class Matrix(NamedTuple):
    """The `columns` and `values` of all rows end to end. Row r takes the places from `starts[r]` to `starts[r + 1]`.

    A row may name a column several times. The values then add up.
    """

    starts: Ints
    columns: Ints
    values: Floats

    @staticmethod
    def of_rows(lengths: Ints, columns: Ints, values: Floats) -> Matrix:
        """Build a matrix from its rows' lengths and their entries end to end."""
        return Matrix(starts_of(lengths), np.ascontiguousarray(columns, INDEX), np.ascontiguousarray(values))

    @staticmethod
    def of_entries(rows: Ints, columns: Ints, values: Floats, height: int) -> Matrix:
        """Build a matrix from entries in any order. Those of one row keep their order."""
        order = stable_order(rows)
        return Matrix.of_rows(np.bincount(rows, minlength=height), columns.take(order), values.take(order))

    @staticmethod
    def empty(height: int) -> Matrix:
        return Matrix(np.zeros(height + 1, np.int64), np.empty(0, INDEX), np.empty(0, np.float32))

    @staticmethod
    def identity(size: int) -> Matrix:
        return Matrix(np.arange(size + 1), np.arange(size, dtype=INDEX), np.ones(size, np.float32))

    @staticmethod
    def stacked(parts: Sequence[Matrix]) -> Matrix:
        """Put the rows of these matrices below each other."""
        lengths = np.concatenate([part.lengths for part in parts])
        columns = np.concatenate([part.columns for part in parts])
        values = np.concatenate([part.values for part in parts])
        return Matrix.of_rows(lengths, columns, values)

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def rows(self) -> Ints:
        """The row of each entry."""
        return owners(self.lengths)

    def holding(self, values: Floats) -> Matrix:
        """Return a matrix with the same entries and other values."""
        return Matrix(self.starts, self.columns, values)

    def scaled(self, factors: Floats) -> Matrix:
        """Multiply each column by its factor."""
        return self.holding(self.values * factors.astype(self.values.dtype).take(self.columns))

    def scaled_rows(self, factors: Floats) -> Matrix:
        """Multiply each row by its factor. Entries that become 0 are dropped."""
        scaled = self.holding(self.values * factors.astype(self.values.dtype).repeat(self.lengths))
        return scaled if factors.all() else scaled.where(scaled.values != 0)

    def joined(self, other: Matrix) -> Matrix:
        """Return each row followed by that row of `other`."""
        if not len(other.values):
            return self
        order = np.arange(2 * self.height).reshape(2, -1).T.ravel()
        in_turns = Matrix.stacked([self, other]).picked(order)
        return in_turns._replace(starts=np.ascontiguousarray(in_turns.starts[::2]))

    def with_diagonal(self, value: float) -> Matrix:
        return self.joined(Matrix.identity(self.height).holding(np.full(self.height, value, self.values.dtype)))

    def strongest(self, count: int) -> Matrix:
        """Keep the `count` largest entries of each row, whose values are float32 above 0. The earlier wins a tie."""
        long_rows = np.flatnonzero(self.lengths > count)
        places = self.places(long_rows)
        lengths = self.lengths[long_rows]
        keys = (owners(lengths) << 32) - self.values[places].view(np.int32)  # the bits sort as the values do
        kept = np.ones(len(self.values), bool)
        kept[places[np.argsort(keys, kind="stable")]] = steps(lengths) < count
        return self.where(kept)

    def part(self, rows: slice) -> Matrix:
        """Return a range of the rows, without copying their entries."""
        starts = self.starts[rows.start : rows.stop + 1]
        places = slice(starts[0], starts[-1])
        return Matrix(starts - starts[0], self.columns[places], self.values[places])

    def places(self, rows: Ints) -> Ints:
        """Return where the entries of these rows are, end to end."""
        starts = self.starts[rows]
        return ranges(starts, self.starts[rows + 1] - starts)

    def picked(self, rows: Ints) -> Matrix:
        """Return these rows, in this order."""
        places = self.places(rows)
        return Matrix.of_rows(self.lengths[rows], self.columns.take(places), self.values.take(places))

    def where(self, kept: np.ndarray) -> Matrix:
        """Return the entries for which `kept` is true."""
        kept_before = starts_of(kept)
        return Matrix(kept_before[self.starts], self.columns[kept], self.values[kept])

    def renumbered(self, numbers: Ints, size: int) -> Matrix:
        """Move a square matrix into a larger one, in which row and column i have the rising `numbers[i]`."""
        if size == self.height:
            return self
        lengths = np.zeros(size, np.int64)
        lengths[numbers] = self.lengths
        return Matrix.of_rows(lengths, numbers.take(self.columns), self.values)

    def transposed(self, width: int) -> Matrix:
        """Return a row for each of `width` columns. Each new row is in the order of its columns."""
        rows = np.arange(self.height, dtype=INDEX).repeat(self.lengths)
        return Matrix.of_entries(self.columns, rows, self.values, width)

    def row_sums(self) -> Floats:
        sums = np.zeros(self.height)
        filled = self.lengths > 0
        sums[filled] = np.add.reduceat(self.values, self.starts[:-1][filled])
        return sums


@compilable
def row_of(matrix: Matrix, row: int) -> Vector:
    start = matrix.starts[row]
    stop = matrix.starts[row + 1]
    return Vector(matrix.columns[start:stop], matrix.values[start:stop])


@compilable
def span(matrix: Matrix, row: int) -> range:
    """Return the places of a row's entries, as unsigned numbers, for a compiled loop."""
    return range(np.uintp(matrix.starts[row]), np.uintp(matrix.starts[row + 1]))
