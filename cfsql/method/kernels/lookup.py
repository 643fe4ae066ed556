"""Looking up the entries of a few columns, and summing them by column.

`positions` is scratch space with a number for each column. It holds -1 everywhere before and after each call.
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, owners
from cfsql.method.kernels.compiling import compilable, loop_for
from cfsql.method.kernels.matrix import Matrix, Vector, span


class Cells(NamedTuple):
    """Entries of a matrix: which of the given rows each is in, which of the given columns, and its place."""

    row: Ints
    column: Ints
    place: Ints


@compilable
def no_positions(width: int) -> Ints:
    return np.full(width, -1, np.int32)


def pick(values: Floats, positions: Ints) -> Floats:
    """Return `values[positions]`, which as a loop compiles and runs several times faster."""
    return values.take(positions)


@loop_for(pick)
def _pick(values: Floats, positions: Ints) -> Floats:
    picked = np.empty(len(positions), values.dtype)
    for step in range(len(positions)):
        picked[step] = values[np.uintp(positions[step])]
    return picked


def assign(target: Floats, positions: Ints, values: Floats) -> None:
    """Do `target[positions] = values`, which as a loop compiles and runs several times faster."""
    target[positions] = values


@loop_for(assign)
def _assign(target: Floats, positions: Ints, values: Floats) -> None:
    for step in range(len(positions)):
        target[positions[step]] = values[step]


def find_cells(matrix: Matrix, rows: Ints, columns: Ints, positions: Ints) -> Cells:
    """Return the entries that lie in these rows and these distinct columns, row by row."""
    positions[columns] = np.arange(len(columns))
    places = matrix.places(rows)
    found = positions.take(matrix.columns.take(places))
    positions[columns] = -1
    hits = np.flatnonzero(found >= 0)
    lengths = matrix.starts[rows + 1] - matrix.starts[rows]
    return Cells(owners(lengths).take(hits), found.take(hits), places.take(hits))


@loop_for(find_cells)
def _find_cells(matrix: Matrix, rows: Ints, columns: Ints, positions: Ints) -> Cells:
    for position in range(len(columns)):
        positions[columns[position]] = position
    room = 1
    for row in rows:
        room += min(matrix.starts[row + 1] - matrix.starts[row], len(columns))
    sources = np.empty(room, np.int64)
    places = np.empty(room, np.int64)
    found = np.uintp(0)
    for source in range(len(rows)):
        first = found
        for place in span(matrix, rows[source]):
            places[found] = place
            found += np.uintp(positions[matrix.columns[place]] >= 0)  # a miss is overwritten
        for hit in range(first, found):
            sources[hit] = source
    targets = pick(positions, pick(matrix.columns, places[:found]))
    for column in columns:
        positions[column] = -1
    return Cells(sources[:found], targets, places[:found])


def sum_by(groups: Ints, values: Floats, size: int) -> Floats:
    """Return the sum of the values in each of `size` groups."""
    return np.bincount(groups, values, size).astype(float, copy=False)


@loop_for(sum_by)
def _sum_by(groups: Ints, values: Floats, size: int) -> Floats:
    sums = np.zeros(size)
    for step in range(len(groups)):
        sums[np.uintp(groups[step])] += values[step]
    return sums


@compilable
def values_at(vector: Vector, indexes: Ints, positions: Ints) -> Floats:
    """Return the vector's value at each of these distinct indexes, and 0 where it has none."""
    one_row = Matrix(np.array([0, len(vector.indexes)]), vector.indexes, vector.values)
    cells = find_cells(one_row, np.zeros(1, indexes.dtype), indexes, positions)
    return sum_by(cells.column, pick(vector.values, cells.place), len(indexes))


def largest_in_each_row(table: Floats, weights: Floats) -> Ints:
    """Return for each row the first column whose value times its weight is largest, or -1 if none is above 0."""
    weighted = np.c_[np.zeros(len(table)), table * weights]
    return weighted.argmax(axis=1) - 1


@loop_for(largest_in_each_row)
def _largest_in_each_row(table: Floats, weights: Floats) -> Ints:
    columns = np.full(len(table), -1)
    for row in range(len(table)):
        largest = 0.0
        for column in range(len(weights)):
            if table[row, column] * weights[column] > largest:
                largest = table[row, column] * weights[column]
                columns[row] = column
    return columns
