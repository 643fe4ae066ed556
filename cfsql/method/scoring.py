"""Scorings: what each neighbor v's rating r(v) adds to a movie's score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from cfsql.method.arrays import Floats, Ints, ratio
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus, Values, ones, stars
from cfsql.method.doubt import Doubt, doubt
from cfsql.method.fit import fit, strength


class FitSettings(Protocol):
    @property
    def regularization(self) -> float: ...
    @property
    def recency(self) -> str: ...


@dataclass(frozen=True)
class Tally:
    """score = base + factor · sum, where the sum of weight(v) · value(v) is over the neighbors who rated the movie.

    The neighbors offer a movie where `backing` is above 0. With `doubt`, it must also beat the popular ones.
    """

    block: Block
    weights: Floats
    values: Values
    sums: Floats
    backing: Floats
    factor: Floats | float = 1.0
    base: Floats | float = 0.0
    doubt: Doubt | None = None

    def scores(self) -> Floats:
        """Each target's scores, and -inf where the neighbors do not offer the movie."""
        scores = self.sums * self.factor
        scores += self.base
        return np.where(self.backing > 0, scores, -np.inf)

    def shares(self, cells: Ints) -> Floats:
        """Each neighbor's part in the scores of these movies, for a block of one target."""
        block = self.block
        factor, base = (np.broadcast_to(part, block.shape)[0, cells] for part in (self.factor, self.base))
        closeness = np.abs(block.similarity.T) * block.rows(ones).at(cells)
        own = factor * self.weights.T * block.rows(self.values).at(cells)
        return own + base * ratio(closeness, closeness.sum(axis=0))


def fitted(block: Block, settings: FitSettings) -> Tally:
    """Σ w(v) · strength(v)^1.5 / (raters + 5)^0.2, with the weights w of the fit, and shrunk where in doubt"""
    weights = fit(block, settings.regularization, settings.recency)
    sums = block.rows(_appeal).combine(weights)
    factor = block.corpus.derived(_discounts)[block.movies].astype(block.dtype)
    if (doubted := doubt(block, weights, sums)) is None:
        return Tally(block, weights, _appeal, sums, sums, factor)
    trust = doubted.trust(block.corpus.popularity[block.movies])
    return Tally(block, weights, _appeal, sums, sums, factor * trust, doubted.amount * trust, doubted)


def votes(block: Block, _: FitSettings) -> Tally:
    """Σ sim(v)"""
    return _by_similarity(block, ones, positive=True)


def weighted(block: Block, _: FitSettings) -> Tally:
    """Σ sim(v) · r(v)"""
    return _by_similarity(block, stars, positive=block.corpus.scale.low > 0)


def predicted(block: Block, _: FitSettings) -> Tally:
    """x̄ + Σ sim(v) · (r(v) − v̄) / Σ |sim(v)|"""
    plain = _by_similarity(block, _deviations, positive=False)
    return replace(plain, factor=ratio(1, plain.backing), base=block.corpus.ratings.totals.mean[block.targets, None])


SCORINGS: dict[str, Callable[[Block, FitSettings], Tally]] = {
    scoring.__name__: scoring for scoring in (fitted, votes, weighted, predicted)
}


def _by_similarity(block: Block, values: Values, positive: bool) -> Tally:
    """Every movie that a neighbor rated is offered. If all terms are positive, the sums tell which those are."""
    backing = sums = block.rows(values).combine(block.similarity)
    if not positive or (block.similarity < 0).any():
        backing = block.rows(ones).combine(np.abs(block.similarity))
    return Tally(block, block.similarity, values, sums, backing)


def _appeal(corpus: Corpus) -> Floats:
    strengths = corpus.derived(strength)
    return strengths * np.sqrt(strengths)


def _discounts(corpus: Corpus) -> Floats:
    return (corpus.movies.count + 5) ** -0.2


def _deviations(corpus: Corpus) -> Floats:
    ratings = corpus.ratings
    return ratings.values - np.repeat(ratings.totals.mean, ratings.lengths)
