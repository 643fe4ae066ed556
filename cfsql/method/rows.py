"""The neighbors' rows as a matrix: for each target its neighbors by its movies, along the diagonal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cfsql.method.arrays import Floats, Ints


@dataclass
class Rows:
    """`matrices` gives the matrix and its transpose, dense or sparse."""

    matrices: Callable[[], tuple[Any, Any]]

    def combine(self, weights: Floats) -> Floats:
        """For each target and movie, Σ weight · value over the neighbors."""
        return _times(self.matrices()[1], weights)

    def dot(self, vectors: Floats) -> Floats:
        """For each target and neighbor, Σ vector · value over the movies."""
        return _times(self.matrices()[0], vectors)

    def at(self, cells: Ints) -> Floats:
        """Each neighbor's values for these movies, 0 where there is none."""
        values = self.matrices()[0][:, cells]
        return np.where(cells >= 0, values if isinstance(values, np.ndarray) else values.toarray(), 0)


def _times(matrix: Any, vectors: Floats) -> Floats:
    return (matrix @ vectors.astype(matrix.dtype, copy=False).ravel()).reshape(len(vectors), -1)


class Canvas:
    """One dense matrix for all rows that fill the same cells. Writing them costs less than new memory does."""

    def __init__(self, shape: tuple[int, int], cells: Ints) -> None:
        self._matrix, self._cells = np.zeros(shape), cells
        self._showing: Floats | None = None

    def rows(self, values: Floats) -> Rows:
        return Rows(partial(self._show, values))

    def _show(self, values: Floats) -> tuple[Floats, Floats]:
        if values is not self._showing:
            self._matrix.ravel()[self._cells] = self._showing = values
        return self._matrix, self._matrix.T


def sparse_rows(values: Floats, cells: Ints, lengths: Ints, width: int) -> Rows:
    from scipy.sparse import csr_array

    matrix = csr_array((values, cells, np.r_[0, np.cumsum(lengths)].astype(np.int32)), (len(lengths), width))
    both = matrix, matrix.T
    return Rows(lambda: both)
