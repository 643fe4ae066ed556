"""Products of sparse matrices, of which only each row's strongest entries are kept, so that memory stays bounded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from cfsql.method.arrays import Floats, Ints, slices, stable_order, steps
from cfsql.method.kernels.accumulator import accumulator_over, add_rows, drain, top
from cfsql.method.kernels.compiling import compilable, loop_for
from cfsql.method.kernels.lookup import assign, pick
from cfsql.method.kernels.matrix import INDEX, Matrix, Vector, row_of

type Parallel = Callable[[Callable[[Any, Any], Any], Any, Iterable[Any]], Iterator[Any]]
"""`parallel(work, shared, items)` yields `work(shared, item)` for each item in order. It may compile `work`."""

_ROWS_AT_ONCE = 300
_ADDITIONS_AT_ONCE = 8_000_000
_ADDITIONS_FOR_A_ROW = 4000
"""Choosing a row's strongest entries takes about as long as this many additions."""


class Pruning(NamedTuple):
    """Keep the `count` entries of a row whose value times their column's `preference` is largest, and above 0."""

    count: int  # type: ignore[assignment]
    preference: Floats


class Factor(NamedTuple):
    """The right side of a product. The first `dense_columns` of the first as many rows are also wanted whole."""

    right: Matrix
    pruning: Pruning
    dense_columns: int


class Rows(NamedTuple):
    """Some rows of the left side. `diagonal` is the column that each must not keep, or -1."""

    left: Matrix
    diagonal: Ints
    dense_rows: int


class Sides(NamedTuple):
    left: Matrix
    right: Matrix


class RightSide(NamedTuple):
    matrix: Matrix
    width: int


class Wanted(NamedTuple):
    """Some rows of the left side, and the cells that are wanted in those rows of the product."""

    left: Matrix
    cells: Matrix


class Product(NamedTuple):
    strongest: Matrix
    dense: Floats


def strongest_products(
    left: Matrix, right: Matrix, pruning: Pruning, parallel: Parallel, diagonal: Ints | None = None
) -> Matrix:
    """Return the strongest entries of each row of left · right, the strongest first, without the diagonal.

    `diagonal` gives each row another column to leave out, or -1 for none.
    """
    if not len(left.values) or not len(right.values):
        return Matrix.empty(left.height)
    return product_with_corner(left, right, pruning, 0, parallel, diagonal).strongest


def strongest_sums(terms: Sequence[Matrix], pruning: Pruning, parallel: Parallel) -> Matrix:
    """Return the strongest entries of each row of the matrices' sum, the strongest first, without the diagonal."""
    height = terms[0].height
    stacked_rows = np.arange(height)[:, None] + height * np.arange(len(terms))
    adding = Matrix.of_rows(np.full(height, len(terms)), stacked_rows.ravel(), np.ones(stacked_rows.size, np.float32))
    return strongest_products(adding, Matrix.stacked(terms), pruning, parallel)


def strongest_of_summed_products(sides: Sequence[Sides], pruning: Pruning, parallel: Parallel) -> Matrix:
    """Return the strongest entries of each row of Σ left · right, the strongest first."""
    lefts = []
    rights = []
    rows_above = 0
    for left, right in sides:
        lefts.append(Matrix(left.starts, left.columns + INDEX(rows_above), left.values.astype(np.float32)))
        rights.append(right.holding(right.values.astype(np.float32, copy=False)))
        rows_above += right.height
    side_by_side = reduce(Matrix.joined, lefts)
    return strongest_products(side_by_side, Matrix.stacked(rights), pruning, parallel, np.full(lefts[0].height, -1))


def products_at(left: Matrix, right: Matrix, wanted: Matrix, parallel: Parallel) -> Floats:
    """Return the value of left · right at each entry of `wanted`."""
    if not len(right.values):
        return np.zeros(len(wanted.columns))
    left = left.holding(left.values.astype(np.float32))
    width = int(max(right.columns.max(), wanted.columns.max(initial=0))) + 1
    side = RightSide(right.holding(right.values.astype(np.float32, copy=False)), width)
    parts = slices(np.ones(left.height, int), _ROWS_AT_ONCE)
    return np.concatenate(list(parallel(_products_at, side, (Wanted(left.part(p), wanted.part(p)) for p in parts))))


@compilable
def _products_at(right: RightSide, wanted: Wanted) -> Floats:
    values = np.empty(len(wanted.cells.columns), np.float32)
    accumulator = accumulator_over(np.zeros(right.width, np.float32))
    for row in range(len(wanted.left.starts) - 1):
        add_rows(accumulator, right.matrix, row_of(wanted.left, row))
        places = np.arange(wanted.cells.starts[row], wanted.cells.starts[row + 1])
        assign(values, places, pick(accumulator.sums, row_of(wanted.cells, row).indexes))
        drain(accumulator)
    return values


def product_with_corner(
    left: Matrix, right: Matrix, pruning: Pruning, corner: int, parallel: Parallel, diagonal: Ints | None = None
) -> Product:
    """Return the strongest entries of left · right, and its first `corner` rows and columns whole."""
    diagonal = np.arange(left.height) if diagonal is None else diagonal
    additions = left.holding(right.lengths.astype(np.float32).take(left.columns)).row_sums()
    parts = list(slices(additions + _ADDITIONS_FOR_A_ROW, _ADDITIONS_AT_ONCE))
    factor = Factor(right, Pruning(pruning.count, pruning.preference.astype(np.float32)), corner)
    batches = (Rows(left.part(part), diagonal[part], max(min(corner, part.stop) - part.start, 0)) for part in parts)
    strongest = [Matrix.empty(0)]
    dense = np.empty((corner, corner), np.float32)
    for part, product in zip(parts, parallel(multiply, factor, batches), strict=True):
        strongest.append(product.strongest)
        dense[part] = product.dense
    return Product(Matrix.stacked(strongest), dense)


def multiply(factor: Factor, rows: Rows) -> Product:
    """Multiply some rows of the left side by the right side."""
    count, preference = factor.pruning
    product = _in_scipy(rows.left, factor.right.height) @ _in_scipy(factor.right, len(preference))
    whole = Matrix.of_rows(np.diff(product.indptr), product.indices, product.data)
    preferred = whole.scaled(preference)
    preferred.values[whole.columns == rows.diagonal.repeat(whole.lengths)] = 0
    places = _top_of_each_row(preferred, count)
    lengths = np.bincount(whole.starts.searchsorted(places, "right") - 1, minlength=whole.height)
    strongest = Matrix.of_rows(lengths, whole.columns[places], whole.values[places])
    return Product(strongest, product[: rows.dense_rows].toarray()[:, : factor.dense_columns])


def _top_of_each_row(matrix: Matrix, count: int) -> Ints:
    """Return the places that `top` would choose in each row, end to end. Calling it for each is far slower."""
    least = np.full(matrix.height, np.finfo(np.float32).smallest_subnormal)
    for row in np.flatnonzero(matrix.lengths > count).tolist():
        least[row] = max(least[row], np.partition(row_of(matrix, row).values, -count)[-count])
    places = np.flatnonzero(matrix.values >= least.repeat(matrix.lengths))
    rows = matrix.starts.searchsorted(places, "right") - 1
    value_bits = matrix.values[places].view(np.int32).astype(np.int64)  # above 0, they sort as the values do
    best_first = np.argsort(matrix.columns[places] - (value_bits << 32))
    in_order = places[best_first[stable_order(rows[best_first])]]
    return in_order[steps(np.bincount(rows)) < count]  # ties may have let more through


def _in_scipy(matrix: Matrix, width: int) -> Any:
    arrays = matrix.values, matrix.columns.view(np.int32), matrix.starts.astype(np.int32)
    return csr_array(arrays, (matrix.height, width))


@loop_for(multiply)
def _multiply(factor: Factor, rows: Rows) -> Product:
    count, preference = factor.pruning
    height = len(rows.diagonal)
    starts = np.zeros(height + 1, np.int64)
    columns = np.empty(height * count, INDEX)
    values = np.empty(height * count, np.float32)
    dense = np.empty((rows.dense_rows, factor.dense_columns), np.float32)
    accumulator = accumulator_over(np.zeros(len(preference), np.float32))
    allowed = np.ones(len(preference), np.bool_)
    kept = 0
    for row in range(height):
        add_rows(accumulator, factor.right, row_of(rows.left, row))
        if row < rows.dense_rows:
            for column in range(factor.dense_columns):
                dense[row, column] = accumulator.sums[column]
        if rows.diagonal[row] >= 0:
            accumulator.sums[rows.diagonal[row]] = 0
        sums = drain(accumulator)
        preferred = np.empty(len(sums.values), np.float32)
        for position in range(len(preferred)):
            preferred[position] = sums.values[position] * preference[sums.indexes[position]]
        for position in top(Vector(sums.indexes, preferred), count, 0.0, allowed):
            columns[kept] = sums.indexes[position]
            values[kept] = sums.values[position]
            kept += 1
        starts[row + 1] = kept
    return Product(Matrix(starts, columns[:kept], values[:kept]), dense)
