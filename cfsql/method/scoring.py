"""Scorings: what each neighbor v's rating r(v) adds to a movie's score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cfsql.method.arrays import Floats, Ints, ratio
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus, Values, ones, stars
from cfsql.method.fit import fit, strength


class FitSettings(Protocol):
    @property
    def regularization(self) -> float: ...
    @property
    def recency(self) -> str: ...


@dataclass(frozen=True)
class Tally:
    """score = base + factor · Σ weight(v) · value(v), over the neighbors v who rated the movie.

    With `positive`, a movie needs a score above 0 to be listed. Otherwise one neighbor's rating is enough.
    """

    block: Block
    weights: Floats
    values: Values
    positive: bool = False
    factor: Floats | float = 1.0
    base: Floats | float = 0.0

    def scores(self) -> Floats:
        """Each target's scores, and -inf where the neighbors do not offer the movie."""
        scores = self.block.rows(self.values).combine(self.weights)
        scores *= self.factor
        scores += self.base
        return np.where((scores if self.positive else _backing(self.block)) > 0, scores, -np.inf)

    def shares(self, cells: Ints) -> Floats:
        """Each neighbor's part in the scores of these movies, for a block of one target."""
        block = self.block
        backing = np.abs(block.similarity.T) * block.rows(ones).at(cells)
        shares: Floats = self.weights.T * block.rows(self.values).at(cells)
        shares *= np.broadcast_to(self.factor, block.shape)[0, cells]
        return shares + self.base * ratio(backing, backing.sum(axis=0))


def fitted(block: Block, settings: FitSettings) -> Tally:
    """Σ w(v) · strength(v)^1.5 / (raters + 5)^0.2, with the weights w of the fit"""
    weights = fit(block, settings.regularization, settings.recency)
    return Tally(block, weights, _appeal, positive=True)


def votes(block: Block, _: FitSettings) -> Tally:
    """Σ sim(v)"""
    return Tally(block, block.similarity, ones)


def weighted(block: Block, _: FitSettings) -> Tally:
    """Σ sim(v) · r(v)"""
    positive = block.corpus.scale.low > 0 and bool((block.similarity >= 0).all())  # so every score is
    return Tally(block, block.similarity, stars, positive)


def predicted(block: Block, _: FitSettings) -> Tally:
    """x̄ + Σ sim(v) · (r(v) − v̄) / Σ |sim(v)|"""
    means = block.corpus.ratings.totals.mean[block.targets, None]
    return Tally(block, block.similarity, _deviations, factor=ratio(1, _backing(block)), base=means)


SCORINGS: dict[str, Callable[[Block, FitSettings], Tally]] = {
    scoring.__name__: scoring for scoring in (fitted, votes, weighted, predicted)
}


def _backing(block: Block) -> Floats:
    return block.rows(ones).combine(np.abs(block.similarity))


def _appeal(corpus: Corpus) -> Floats:
    discount = (corpus.movies.count + 5) ** -0.2
    strengths = corpus.derived(strength)
    return strengths * np.sqrt(np.abs(strengths)) * discount[corpus.ratings.columns]


def _deviations(corpus: Corpus) -> Floats:
    ratings = corpus.ratings
    return ratings.values - np.repeat(ratings.totals.mean, ratings.lengths)
