"""The rating rows of several targets' neighbors, laid out so that one product serves all the targets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfsql.method.arrays import Floats, Ints, find, owners, padded, ranges
from cfsql.method.corpus import Corpus, Values, ones

_DENSE_CELLS = 4_000_000


@dataclass
class Rows:
    """A block-diagonal matrix: for each target, its neighbors by its movies."""

    matrix: Any

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T

    def combine(self, weights: Floats) -> Floats:
        """For each target and movie, Σ weight · value over the neighbors."""
        return _times(self._transposed, weights)

    def dot(self, vectors: Floats) -> Floats:
        """For each target and neighbor, Σ vector · value over the movies."""
        return _times(self.matrix, vectors)

    def at(self, cells: Ints) -> Floats:
        """Each neighbor's values for these movies, 0 where there is none."""
        values = self.matrix[:, cells]
        return np.where(cells >= 0, values if isinstance(values, np.ndarray) else values.toarray(), 0)


def _times(matrix: Any, vectors: Floats) -> Floats:
    product: Floats = matrix @ vectors.astype(matrix.dtype, copy=False).ravel()
    return product.reshape(len(vectors), -1)


class Block:
    """Targets and their neighbors, as rows of a corpus. A neighbor with a similarity of 0 is padding.

    Arrays over movies have a row for each target, and `movies` gives the corpus's column for each cell.
    In a large catalog a target's row holds only the movies that its neighbors rated.
    """

    def __init__(self, corpus: Corpus, targets: Ints, neighbors: Ints, similarity: Floats) -> None:
        self.corpus, self.targets, self.similarity = corpus, targets, similarity
        self.neighbors = np.where(similarity != 0, neighbors, -1)
        self._rows: dict[Values, Rows] = {}
        self._lengths = np.where(similarity != 0, corpus.ratings.lengths[neighbors], 0).ravel()
        self._catalog = len(corpus.ratings.movies)
        self._cells: Ints | None = None
        self.movies: Ints = np.arange(self._catalog)[None]

        # One target's rows are a small dense matrix, which spares a command the import of SciPy.
        self._dense = len(targets) == 1 and neighbors.size * self._catalog <= _DENSE_CELLS
        self.dtype: Any = np.float64 if self._dense else np.float32
        if not self._dense and 2 * self._lengths.sum() < len(targets) * self._catalog:
            self._narrow()
        self.shape = len(targets), self.movies.shape[1]

    def _narrow(self) -> None:
        owner = owners(self._lengths.reshape(self.neighbors.shape).sum(axis=1))
        keys = owner * self._catalog + self.corpus.ratings.columns[self._places]
        self._keys, inverse = np.unique(keys, return_inverse=True)
        widths = np.bincount(self._keys // self._catalog, minlength=len(self.targets))
        self.movies = padded(self._keys % self._catalog, widths, np.int64)
        self._cells = ranges(np.arange(len(widths)) * self.movies.shape[1], widths)
        self._layout = self._cells[inverse].astype(np.int32)

    @cached_property
    def _places(self) -> Ints:
        return ranges(self.corpus.ratings.starts[self.neighbors.ravel()], self._lengths)

    @cached_property
    def _layout(self) -> Ints:
        """The cell of each of the neighbors' ratings."""
        if self._dense:
            return owners(self._lengths) * self._catalog + self.corpus.ratings.columns[self._places]
        cells: Ints = self.corpus.sparse(ones)[self.neighbors.ravel()].indices
        bounds = np.cumsum(self._lengths.reshape(self.neighbors.shape).sum(axis=1))[:-1]
        for owner, own in enumerate(np.split(cells, bounds)):
            own += owner * self._catalog
        return cells

    def rows(self, values: Values) -> Rows:
        """The neighbors' rows, holding these values."""
        if values not in self._rows:
            if self._dense:
                matrix = np.zeros((self.neighbors.size, self._catalog))
                matrix.ravel()[self._layout] = self.corpus.derived(values)[self._places]
            else:
                matrix = self.corpus.sparse(values)[self.neighbors.ravel()]
                shape = self.neighbors.size, self.shape[0] * self.shape[1]
                matrix = type(matrix)((matrix.data, self._layout, matrix.indptr), shape=shape)
            self._rows[values] = Rows(matrix)
        return self._rows[values]

    def cells(self, owner: Ints, columns: Ints) -> Ints:
        """Where these targets' movies are in a flattened array over movies, or -1."""
        keys = np.where(columns >= 0, owner * self._catalog + columns, -1)
        if self._cells is None:
            return keys
        return np.r_[self._cells, -1][find(self._keys, keys)]

    @cached_property
    def own_places(self) -> Ints:
        """Where the targets' own ratings are in the corpus."""
        return self.corpus.ratings.places(self.targets)

    @cached_property
    def own_owners(self) -> Ints:
        """Whose each of those ratings is, as a position in the block."""
        return owners(self.corpus.ratings.lengths[self.targets])

    @cached_property
    def own_cells(self) -> Ints:
        return self.cells(self.own_owners, self.corpus.ratings.columns[self.own_places])

    def own(self, values: Floats | float) -> Floats:
        """A value for each of the targets' own ratings, as an array over movies."""
        vectors = np.zeros(self.shape[0] * self.shape[1] + 1, self.dtype)  # the spare cell takes the -1s
        vectors[self.own_cells] = values
        return vectors[:-1].reshape(self.shape)
