"""Counting which columns stand near each other within the rows of a matrix."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, slices
from cfsql.method.kernels.compiling import compilable, loop_for
from cfsql.method.kernels.matrix import INDEX, Matrix
from cfsql.method.kernels.products import Factor, Parallel, Pruning, Rows, multiply

_PLACES_AT_ONCE = 100_000
_PLACES_FOR_A_ROW = 100


class Sequence(NamedTuple):
    """All rows end to end, with values of 0 between them, and the weight of each gap from −window to +window."""

    columns: Ints
    values: Floats
    nearness: Floats
    pruning: Pruning


class Places(NamedTuple):
    """Some columns, and a row for each with its places in the sequence."""

    columns: Ints
    places: Matrix


def strongest_nearby(matrix: Matrix, nearness: Floats, pruning: Pruning, parallel: Parallel) -> Matrix:
    """For each column, sum the entries near its own, each times the `nearness` of its gap. Keep the strongest."""
    size = len(pruning.preference)
    window = len(nearness) // 2
    places = (np.arange(1, matrix.height + 1, dtype=INDEX) * window).repeat(matrix.lengths)
    places += np.arange(len(places), dtype=INDEX)
    length = len(places) + (matrix.height + 1) * window
    single_precision = Pruning(pruning.count, pruning.preference.astype(np.float32))
    sequence = Sequence(
        np.zeros(length, INDEX), np.zeros(length, np.float32), nearness.astype(np.float32), single_precision
    )
    sequence.columns[places] = matrix.columns
    sequence.values[places] = matrix.values
    by_column = Matrix.of_entries(matrix.columns, places, places, size)
    parts = slices(by_column.lengths + _PLACES_FOR_A_ROW, _PLACES_AT_ONCE)
    batches = (Places(np.arange(part.start, part.stop), by_column.part(part)) for part in parts)
    return Matrix.stacked(list(parallel(_strongest_nearby, sequence, batches)))


@compilable
def _strongest_nearby(sequence: Sequence, batch: Places) -> Matrix:
    height = len(batch.columns)
    identity = Matrix(np.arange(height + 1), np.arange(height, dtype=INDEX), np.ones(height, np.float32))
    factor = Factor(_nearby(sequence, batch.places), sequence.pruning, 0)
    return multiply(factor, Rows(identity, batch.columns, 0)).strongest


def _nearby(sequence: Sequence, places: Matrix) -> Matrix:
    """Return, in place of each place, the weighted entries of the sequence around it."""
    width = len(sequence.nearness)
    around = places.columns[:, None] + (np.arange(width) - width // 2)
    values = sequence.values.take(around) * sequence.nearness
    return Matrix(places.starts * width, sequence.columns.take(around).ravel(), values.ravel())


@loop_for(_nearby)
def _nearby_loop(sequence: Sequence, places: Matrix) -> Matrix:
    width = np.uintp(len(sequence.nearness))
    columns = np.empty(len(places.columns) * len(sequence.nearness), INDEX)
    values = np.empty(len(columns), np.float32)
    for number in range(np.uintp(len(places.columns))):
        first = places.columns[number] - width // np.uintp(2)
        for gap in range(width):
            columns[number * width + gap] = sequence.columns[first + gap]
            values[number * width + gap] = sequence.values[first + gap] * sequence.nearness[gap]
    return Matrix(places.starts * len(sequence.nearness), columns, values)
