"""The rating rows of several targets' neighbors, laid out so that one product serves all the targets."""

from functools import cached_property
from typing import Any

import numpy as np

from cfsql.method.arrays import Floats, Ints, owners, ranges
from cfsql.method.corpus import Corpus, Values, ones
from cfsql.method.groups import Groups
from cfsql.method.rows import Canvas, Rows, sparse_rows

_DENSE_CELLS = 4_000_000


class Block:
    """Targets and their neighbors, as rows of a corpus. A neighbor with a similarity of 0 is padding.

    Arrays over movies have a row for each target, and `movies` gives the corpus's column for each cell.
    In a large catalog a target's row holds only the movies that its neighbors rated.
    """

    def __init__(self, corpus: Corpus, targets: Ints, neighbors: Ints, similarity: Floats) -> None:
        self.corpus, self.targets, self.similarity = corpus, targets, similarity
        self.neighbors = np.where(similarity != 0, neighbors, -1)
        self._lengths = np.where(similarity != 0, corpus.ratings.lengths[neighbors], 0).ravel()
        self._sizes = self._lengths.reshape(neighbors.shape).sum(axis=1)
        self._catalog = len(corpus.ratings.movies)
        self._narrowed: Groups | None = None
        self._layout: Ints | None = None  # the cell of each of the neighbors' ratings
        self.movies: Ints = np.arange(self._catalog)[None]

        # One target's rows are a small dense matrix, which spares a command the import of SciPy.
        self._canvas: Canvas | None = None
        self.dtype: Any = np.float32
        if len(targets) == 1 and neighbors.size * self._catalog <= _DENSE_CELLS:
            cells = owners(self._lengths) * self._catalog + corpus.ratings.columns[self._places]
            self._canvas, self.dtype = Canvas((neighbors.size, self._catalog), cells), np.float64
        elif 2 * self._sizes.sum() < len(targets) * self._catalog:
            self._narrowed = Groups(self._sizes, corpus.ratings.columns[self._places], self._catalog)
            self.movies, self._layout = self._narrowed.members, self._narrowed.cells.astype(np.int32)
        self.shape = len(targets), self.movies.shape[1]

    @cached_property
    def _places(self) -> Ints:
        return ranges(self.corpus.ratings.starts[self.neighbors.ravel()], self._lengths)

    def rows(self, values: Values) -> Rows:
        """The neighbors' rows, holding these values."""
        if self._canvas:
            return self._canvas.rows(self.corpus.derived(values)[self._places])
        if values is ones and self._layout is not None:
            data = np.ones(len(self._layout), np.float32)
        else:
            copied = self.corpus.sparse(values)[self.neighbors.ravel()]
            data = copied.data
            if self._layout is None:
                self._layout = copied.indices
                for owner, own in enumerate(np.split(copied.indices, np.cumsum(self._sizes)[:-1])):
                    own += owner * self._catalog
        return sparse_rows(data, self._layout, self._lengths, self.shape[0] * self.shape[1])

    def cells(self, owner: Ints, columns: Ints) -> Ints:
        """Where these targets' movies are in a flattened array over movies, or -1."""
        cells = self._narrowed.find(owner, columns) if self._narrowed else owner * self._catalog + columns
        return np.where(columns >= 0, cells, -1)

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
