"""Adding up rows of a sparse matrix, and taking the largest sums."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.kernels.compiling import compilable, loop_for
from cfsql.method.kernels.matrix import INDEX, Matrix, Vector, span


class Accumulator(NamedTuple):
    """A running sum for each column. `drain` leaves it at zero, so one accumulator serves user after user.

    The loops note the columns that they add to in `touched`, until that is full, and count them in `additions[0]`.
    A few additions to a wide accumulator can then be drained without a pass over all of it.
    """

    sums: Floats
    touched: Ints
    additions: Ints


@compilable
def accumulator_over(zeros: Floats) -> Accumulator:
    return Accumulator(zeros, np.empty(len(zeros) // 2, INDEX), np.zeros(1, np.int64))


def add_rows(accumulator: Accumulator, matrix: Matrix, rows: Vector) -> None:
    """Add each of these rows of the matrix, times its value in `rows`."""
    places = matrix.places(rows.indexes)
    lengths = matrix.starts[rows.indexes + 1] - matrix.starts[rows.indexes]
    terms = rows.values.astype(accumulator.sums.dtype).repeat(lengths)
    terms *= matrix.values.take(places)
    np.add.at(accumulator.sums, matrix.columns.take(places), terms)


@loop_for(add_rows)
def _add_rows(accumulator: Accumulator, matrix: Matrix, rows: Vector) -> None:
    sums, touched, additions = accumulator
    for source in range(len(rows.indexes)):
        row = rows.indexes[source]
        weight = sums.dtype.type(rows.values[source])
        for place in span(matrix, row):
            sums[matrix.columns[place]] += weight * matrix.values[place]
        noted = np.uintp(additions[0])
        additions[0] += matrix.starts[row + 1] - matrix.starts[row]
        if additions[0] <= len(touched):
            for place in span(matrix, row):
                touched[noted] = matrix.columns[place]
                noted += np.uintp(1)


def drain(accumulator: Accumulator) -> Vector:
    """Return the sums that are not zero, in any order, and set them to zero."""
    columns = np.flatnonzero(accumulator.sums != 0)
    found = Vector(columns.astype(INDEX), accumulator.sums[columns])
    accumulator.sums[columns] = 0
    return found


@loop_for(drain)
def _drain(accumulator: Accumulator) -> Vector:
    sums, touched, additions = accumulator
    all_noted = additions[0] <= len(touched)
    steps = additions[0] if all_noted else len(sums)
    columns = np.empty(steps, INDEX)
    values = np.empty(steps, sums.dtype)
    found = np.uintp(0)
    for step in range(steps):
        column = touched[step] if all_noted else INDEX(step)
        value = sums[column]
        sums[column] = 0
        columns[found] = column
        values[found] = value
        found += np.uintp(value != 0)  # a zero is overwritten, which is faster than a branch
    additions[0] = 0
    return Vector(columns[:found], values[:found])


def top(candidates: Vector, count: int, floor: float, allowed: Bools) -> Ints:
    """Return the positions of the `count` largest values above `floor` whose index is `allowed`, the largest first.

    Values are compared at single precision, so that rounding noise does not decide a tie. The smaller index wins it.
    """
    values = candidates.values.astype(np.float32)
    positions = np.flatnonzero((values > floor) & allowed.take(candidates.indexes))
    if len(positions) > count:
        values_left = values[positions]
        positions = positions[values_left >= np.partition(values_left, -count)[-count]]
    return positions[np.lexsort((candidates.indexes[positions], -values[positions]))[:count]]


@loop_for(top)
def _top(candidates: Vector, count: int, floor: float, allowed: Bools) -> Ints:
    """Gather the candidates that may still win. Whenever twice `count` are gathered, keep the better half."""
    keys = np.empty(2 * count, np.int64)
    positions = np.empty(2 * count, np.int64)
    single = np.empty(1, np.float32)
    bits = single.view(np.int32)
    gathered = 0
    least = np.float32(floor)
    for position in range(len(candidates.values)):
        value = np.float32(candidates.values[position])
        if value >= least and value > floor and allowed[candidates.indexes[position]]:
            single[0] = value + np.float32(0)  # -0 becomes 0
            ordered_bits = bits[0] ^ ((bits[0] >> 31) & 0x7FFFFFFF)  # these integers sort as the floats do
            keys[gathered] = (np.int64(ordered_bits) << 32) - candidates.indexes[position]
            positions[gathered] = position
            gathered += 1
            if gathered == 2 * count:
                _move_best_forward(keys, positions, gathered, count)
                gathered = count
                least = np.float32(candidates.values[positions[count - 1]])
    if gathered > count:
        _move_best_forward(keys, positions, gathered, count)
        gathered = count

    best_first = np.empty(gathered, np.int64)
    for one in range(gathered):
        rank = 0
        for other in range(gathered):
            rank += keys[other] > keys[one]
        best_first[rank] = positions[one]
    return best_first


@compilable
def _move_best_forward(keys: Ints, positions: Ints, size: int, count: int) -> None:
    """Quickselect: put the `count`th largest of `size` distinct keys in its place, with the larger ones before it."""
    low = 0
    high = size - 1
    while low < high:
        _swap(keys, positions, (low + high) // 2, high)
        pivot = keys[high]
        larger = low
        for place in range(low, high):
            is_larger = keys[place] > pivot
            _swap(keys, positions, place, larger)
            larger += is_larger
        _swap(keys, positions, larger, high)
        if larger >= count - 1:
            high = larger - 1
        if larger <= count - 1:
            low = larger + 1


@compilable
def _swap(keys: Ints, positions: Ints, one: int, other: int) -> None:
    first = np.uintp(one)
    second = np.uintp(other)
    keys[first], keys[second] = keys[second], keys[first]
    positions[first], positions[second] = positions[second], positions[first]
