"""The neighbors' weights, solved together so that neighbors who repeat each other are not counted twice."""

from collections.abc import Callable

import numpy as np

from cfsql.method.arrays import Floats, Ints, ratio
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus

RECENCY = {"off": (0.0, 1.0), "mild": (1.5, 8.0), "strong": (6.0, 8.0)}
"""A rating with j later ones counts 1 + boost · e^(−j / span) times."""

_TOLERANCE = 1e-6


def strength(corpus: Corpus) -> Floats:
    """Ratings as positive numbers around 1. Counts are damped, and taken relative to the user's own."""
    ratings, scale = corpus.ratings, corpus.scale
    if not scale.is_counts:
        return (ratings.values + scale.shift) / (scale.mean + scale.shift)
    damped = 1 + np.log1p(np.maximum(ratings.values - scale.low, 0))
    return damped * np.repeat(ratio(ratings.lengths, ratings.row_sums(damped)), ratings.lengths)


def fit(block: Block, regularization: float, recency: str) -> Floats:
    """w = (N Nᵀ + Λ)⁻¹ N x

    N holds the neighbors' strengths. x holds the target's, squared and weighted by recency.
    Λ is diagonal, with λ · √(mean similarity / similarity): a closer neighbor is held back less.
    """
    wanted = block.corpus.derived(strength)[block.own_places] ** 2
    boost, span = RECENCY[recency]
    if boost:
        wanted *= 1 + boost * np.exp(
            -ages(block.own_owners, block.corpus.ratings.times[block.own_places]) / span
        )

    closeness = np.abs(block.similarity)
    usual = ratio(closeness.sum(axis=1), np.count_nonzero(closeness, axis=1))
    penalty = (regularization * np.sqrt(ratio(usual[:, None], closeness))).astype(block.dtype)
    gram_times = _gram_times(block)
    return _solve(
        lambda weights: gram_times(weights) + penalty * weights,
        block.rows(strength).dot(block.own(wanted)),
        ratio(1, penalty + block.corpus.derived(_norms)[block.neighbors] / 2).astype(block.dtype),
    )


def ages(owner: Ints, times: Floats) -> Floats:
    """How many of the same owner's times are later. Equal times share the middle, and unknown ones are oldest."""
    times = np.nan_to_num(times, nan=-np.inf)
    order = np.lexsort((-times, owner))
    times = times[order]
    firsts = np.flatnonzero(np.r_[True, (times[1:] != times[:-1]) | (owner[1:] != owner[:-1])][: len(times)])
    lengths = np.diff(np.r_[firsts, len(times)])
    result = np.empty(len(times))
    result[order] = np.repeat(firsts + (lengths - 1) / 2 - np.searchsorted(owner, owner[firsts]), lengths)
    return result


def _norms(corpus: Corpus) -> Floats:
    return corpus.ratings.row_sums(corpus.derived(strength) ** 2)


def _gram_times(block: Block) -> Callable[[Floats], Floats]:
    """Multiplication by N Nᵀ."""
    gram = block.corpus.gram
    if gram is None:
        rows = block.rows(strength)
        return lambda weights: rows.dot(rows.combine(weights))
    grams = np.empty((*block.neighbors.shape, block.neighbors.shape[1]), gram.dtype)
    for own, neighbors in zip(grams, block.neighbors, strict=True):
        gram.take(neighbors, axis=0).take(neighbors, axis=1, out=own, mode="wrap")
    return lambda weights: (grams @ weights.astype(gram.dtype)[:, :, None])[:, :, 0]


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
