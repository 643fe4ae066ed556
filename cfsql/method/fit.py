"""The neighbors' weights, solved together so that neighbors who repeat each other are not counted twice."""

from collections.abc import Callable

import numpy as np

from cfsql.method.arrays import Floats, Ints, distinct, ratio
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus
from cfsql.method.rows import Rows
from cfsql.method.scale import Scale

RECENCY = {"off": (0.0, 1.0), "mild": (0.8, 6.0), "strong": (12.0, 5.0)}
"""A rating with j later ones counts 1 + boost · e^(−j / span) times."""

_TOLERANCE = 1e-6


def strength(corpus: Corpus) -> Floats:
    """Ratings as positive numbers around 1. Counts are damped, and taken relative to the user's own."""
    ratings, scale = corpus.ratings, corpus.scale
    if not scale.counts:
        return (ratings.values + scale.shift) / (scale.mean + scale.shift)
    damped = (1 + np.log1p(ratings.values - scale.low)) ** 0.25
    return damped * np.repeat(ratio(ratings.lengths, ratings.row_sums(damped)), ratings.lengths)


def is_proportional(scale: Scale) -> bool:
    """Whether a strength is just the rating over the mean, so that N Nᵀ follows from the sums Σco xy."""
    return not scale.counts and not scale.shift


def fit(block: Block, regularization: float, recency: str) -> Floats:
    """w = (N Nᵀ + Λ)⁻¹ N x

    N holds the neighbors' strengths. x holds the target's, squared and weighted by recency.
    Λ is diagonal, with λ · √(mean similarity / similarity): a closer neighbor is held back less.
    """
    wanted = block.corpus.derived(strength)[block.own_places] ** 2
    boost, span = RECENCY[recency]
    if boost:
        wanted *= 1 + boost * np.exp(-ages(block.own_owners, block.corpus.ratings.times[block.own_places]) / span)

    closeness = np.abs(block.similarity)
    usual = ratio(closeness.sum(axis=1), np.count_nonzero(closeness, axis=1))
    penalty = (regularization * np.sqrt(ratio(usual[:, None], closeness))).astype(block.dtype)
    rows = block.rows(strength)
    gram_times = _gram_times(block, rows)
    return _solve(
        lambda weights: gram_times(weights) + penalty * weights,
        rows.dot(block.own(wanted)),
        ratio(1, penalty + block.corpus.derived(_norms)[block.neighbors] / 2).astype(block.dtype),
    )


def ages(owner: Ints, times: Floats) -> Floats:
    """How many of the owner's times are later. Equal times share the middle, and unknown ones are oldest."""
    latest_first = np.unique(-times, return_inverse=True)[1]
    moment = distinct(owner * len(times) + latest_first)[1]
    counts = np.bincount(moment)
    return (np.cumsum(counts) - (counts + 1) / 2)[moment] - np.searchsorted(owner, owner)


def _norms(corpus: Corpus) -> Floats:
    return corpus.ratings.row_sums(corpus.derived(strength) ** 2)


def _gram_times(block: Block, rows: Rows) -> Callable[[Floats], Floats]:
    """Multiplication by N Nᵀ."""
    gram, scale = block.corpus.gram, block.corpus.scale
    if gram is None or not is_proportional(scale):
        return lambda weights: rows.dot(rows.combine(weights))
    grams = np.empty((*block.neighbors.shape, block.neighbors.shape[1]), block.dtype)
    for own, neighbors in zip(grams, block.neighbors, strict=True):
        own[:] = gram.take(neighbors, axis=0).take(neighbors, axis=1, mode="wrap")
    return lambda weights: (grams @ weights[:, :, None])[:, :, 0] / scale.mean**2


def _solve(times: Callable[[Floats], Floats], wanted: Floats, scaling: Floats) -> Floats:
    """Solve times(w) = wanted for every row, by conjugate gradients. `scaling` is a rough inverse diagonal."""
    weights, residual = np.zeros_like(wanted), wanted.copy()
    direction = scaling * residual
    size = np.vecdot(residual, direction)[:, None]
    enough = size * _TOLERANCE**2
    for _ in range(100 + 5 * wanted.shape[1]):
        if not (size := np.where(size > enough, size, 0)).any():
            break
        moved = times(direction)
        step = ratio(size, np.vecdot(direction, moved)[:, None])
        weights += step * direction
        residual -= step * moved
        scaled = scaling * residual
        size, before = np.vecdot(residual, scaled)[:, None], size
        direction = scaled + ratio(size, before) * direction
    return weights
