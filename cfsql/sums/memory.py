"""The engine for whole-table jobs: one read of the ratings, and matrix products."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cfsql.method.arrays import Ints, slices
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus
from cfsql.method.fit import is_proportional
from cfsql.method.neighbors import Neighbors, nearest, sums_needed
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.sums.matrix import Products

_BLOCK_RATINGS = 2_500_000
_BLOCK_GRAM_CELLS = 4_000_000


class MemoryEngine:
    """With `by_movie` the axes are swapped, and neighbors are movies."""

    def __init__(self, ratings: Ratings, hidden: Ints, scale: Scale, *, by_movie: bool = False) -> None:
        self.scale = scale
        allowed = ~np.isin(ratings.movies, hidden)
        self.corpus = Corpus(
            ratings, ratings.movie_totals, allowed, scale.summing(ratings.values, ratings.movie_totals.count)
        )
        self._ratings = ratings.transposed() if by_movie else ratings
        self._products = Products(self._ratings, ~allowed if by_movie else np.zeros(len(ratings.users), bool))

    def prepare(self, settings: Settings, targets: int) -> None:
        """Ahead of a job on most users, keep what sums fit in memory. The fit looks N Nᵀ up in Σco xy."""
        if 2 * targets < len(self._ratings.users):
            return
        needed = sums_needed([settings])
        if "xy" in needed or (settings.scoring == "fitted" and is_proportional(self.corpus.scale)):
            self.corpus.gram = self._products.tabulate("xy")
        for name in needed:
            if name != "xy":
                self._products.tabulate(name)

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
            yield Block(self.corpus, np.searchsorted(self._ratings.users, some.targets), some.others, some.similarity)
