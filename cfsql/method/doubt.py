"""Where users share few movies, most of what the neighbors say is chance, and popularity is the better guide.

A movie's sum S is then shrunk towards E, what neighbors picked at random would give it:
score = (S + doubt) · E / (E + doubt). With no doubt that is S.
"""

from dataclasses import dataclass

import numpy as np

from cfsql.method.arrays import Floats, ratio
from cfsql.method.block import Block
from cfsql.method.corpus import ones

MOST_DOUBT = 12
AMPLE_OVERLAP = 5
FEW_RATINGS = 500


@dataclass(frozen=True)
class Doubt:
    """For each target, the doubt and E for each unit of popularity."""

    amount: Floats
    rate: Floats

    def trust(self, popularity: Floats) -> Floats:
        """E / (E + doubt)"""
        expected = self.rate * popularity
        return np.where(self.amount > 0, ratio(expected, expected + self.amount), 1)


def doubt(block: Block, weights: Floats, sums: Floats) -> Doubt | None:
    """Up to the weight of 12 neighbors. It is less, the more the neighbors agree with each other beyond chance.

    It fades out as their overlap with the target reaches 5 movies, and where the whole database is too small
    to tell what is popular.
    """
    corpus, own, weight = block.corpus, block.own(1.0), np.abs(weights).sum(axis=1)
    overlap = ratio(np.vecdot(sums, own), weight)
    fade = np.clip((AMPLE_OVERLAP - overlap) / (AMPLE_OVERLAP - 1), 0, 1) ** 2
    if not fade.any():
        return None

    def unrated(everything: float, each: Floats) -> Floats:
        """A sum over all movies, less the part of each target's own."""
        mine = each[corpus.ratings.columns[block.own_places]]
        return everything - np.bincount(block.own_owners, mine, len(weights))

    scale, counts = corpus.scale, corpus.movies.count
    raters = (block.rows(ones).combine(block.similarity != 0) * (1 - own)).astype(float)
    agreeing = np.vecdot(raters, raters - 1)
    share = ratio(raters.sum(axis=1), unrated(scale.count, counts))
    by_chance = share**2 * unrated(scale.pairs - scale.count, counts * (counts - 1))
    neighbors = np.minimum((by_chance + 1) / (np.maximum(agreeing - by_chance, 0) + 1 / 3), MOST_DOUBT)
    amount = neighbors * ratio(np.vecdot(weights, weights), weight) * fade
    amount *= (scale.count / (scale.count + FEW_RATINGS)) ** 2
    rate = ratio(np.maximum(np.vecdot(sums, 1 - own), 0), unrated(scale.popularity(scale), corpus.popularity))
    return Doubt(amount[:, None], rate[:, None])
