"""The engine for whole-table jobs: one read of the ratings, and matrix products."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cfsql.method.arrays import Ints, slices
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus
from cfsql.method.fit import strength
from cfsql.method.neighbors import Neighbors, nearest, sums_needed
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.sums.matrix import Products, dense_product
from cfsql.sums.threads import in_threads

_BLOCK_RATINGS = 1_500_000
_BLOCK_GRAM_CELLS = 4_000_000
_GRAM_USERS = 8_000
"""Up to here the products of all users' rows are kept, in at most 256 MB."""


class MemoryEngine:
    """With `by_movie` the axes are swapped, and neighbors are movies."""

    def __init__(self, ratings: Ratings, hidden: Ints, *, by_movie: bool = False) -> None:
        allowed = ~np.isin(ratings.movies, hidden)
        self.corpus = Corpus(ratings, ratings.movie_totals, allowed, Scale.of(ratings.values))
        self._ratings = ratings.transposed() if by_movie else ratings
        self._products = Products(self._ratings, ~allowed if by_movie else np.zeros(len(ratings.users), bool))

    def prepare(self, settings: Settings, fits: int) -> None:
        """Where there are few users and many fits to come, look each fit's N Nᵀ up in a table of all users."""
        ratings = self._ratings
        users, size = len(ratings.users), len(ratings.values) / max(len(ratings.users), 1)
        worthwhile = settings.scoring == "fitted" and fits > users / 4 and size > settings.k / 10
        if not worthwhile or users > _GRAM_USERS:
            return
        rows, gram = self.corpus.sparse(strength), np.empty((users + 1, users + 1), np.float32)

        def fill(start: int) -> None:
            stop = start + 128
            gram[start:stop, :stop] = band = dense_product(rows[start:stop], rows[:stop])
            gram[:stop, start:stop] = band.T

        list(in_threads(fill, range(0, users + 1, 128)))
        self.corpus.gram = gram

    def neighbors(self, targets: Ints, choices: Sequence[Settings]) -> list[Neighbors]:
        rows = np.searchsorted(self._ratings.users, targets)
        parts = [
            [nearest(candidates, self.corpus.scale, settings) for settings in choices]
            for candidates in self._products.candidates(rows, sums_needed(choices))
        ]
        found = [Neighbors.joined(column) for column in zip(*parts, strict=True)]
        order = np.argsort(found[0].targets)[np.argsort(np.argsort(rows))]
        return [replace(neighbors[order], targets=targets) for neighbors in found]

    def ids(self, neighbors: Neighbors) -> Ints:
        return self._ratings.users[neighbors.others]

    def blocks(self, neighbors: Neighbors, length: int, movies: Ints | None = None) -> Iterator[Block]:
        sizes = (self._ratings.lengths[neighbors.others] * (neighbors.similarity != 0)).sum(axis=1)
        width = neighbors.others.shape[1]
        least = width**2 * _BLOCK_RATINGS // _BLOCK_GRAM_CELLS if self.corpus.gram is not None else width
        for part in slices(np.maximum(sizes, least), _BLOCK_RATINGS):
            some = neighbors[part].first(width)
            yield Block(
                self.corpus, np.searchsorted(self._ratings.users, some.targets), some.others, some.similarity
            )
