"""Predicted ratings: a baseline from movie and user biases, corrected by how the neighbors departed from theirs."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, pick, ratio
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus, ones
from cfsql.method.scoring import predicted
from cfsql.method.settings import Settings

MOVIE_DAMPING = 8
USER_DAMPING = 6
SPREAD_DAMPING = 10
AGREEMENT_DAMPING = 50
CAUTION = 3


class _Habits(NamedTuple):
    """How far above the movies' means each user rates, how widely, and each rating's surprise in that unit."""

    bias: Floats
    spread: Floats
    surprise: Floats


def predict(block: Block, settings: Settings, owner: Ints, columns: Ints) -> Floats:
    """The ratings that these targets would give these movies. A column of -1 is a movie that nobody rated.

    baseline + spread · Σ a(v) · surprise(v) / (Σ a(v) + 3), where a neighbor's agreement, never below 0, is
    a(v) = sim(v) + Σco surprise · surprise(v) / √(count of v + 50).
    """
    corpus, cells = block.corpus, block.cells(owner, columns)
    habits, users = corpus.derived(_habits), block.targets[owner]
    ratings = corpus.scale.mean + pick(corpus.derived(movie_biases), columns) + habits.bias[users]
    if settings.scoring == "predicted":
        scores = np.r_[predicted(block, settings).scores().ravel(), -np.inf][cells]
        ratings = np.where(scores > -np.inf, scores, ratings)
    else:
        surprises, rated = block.rows(_surprises), block.rows(ones)
        products = surprises.dot(block.own(habits.surprise[block.own_places]))
        counts = corpus.ratings.lengths[block.neighbors]
        agreement = np.maximum(products / np.sqrt(counts + AGREEMENT_DAMPING) + block.similarity, 0)
        pull, weight = (pick(rows.combine(agreement).ravel(), cells) for rows in (surprises, rated))
        ratings += habits.spread[users] * pull / (weight + CAUTION)
    return np.clip(ratings, corpus.scale.low, corpus.scale.high)


def movie_biases(corpus: Corpus) -> Floats:
    movies = corpus.movies
    return (movies.total - movies.count * corpus.scale.mean) / (movies.count + MOVIE_DAMPING)


def _habits(corpus: Corpus) -> _Habits:
    ratings, scale = corpus.ratings, corpus.scale
    residuals = ratings.values - scale.mean - corpus.derived(movie_biases)[ratings.columns]
    bias = ratings.row_sums(residuals) / (ratings.lengths + USER_DAMPING)
    residuals -= np.repeat(bias, ratings.lengths)
    squares = ratings.row_sums(residuals**2) + SPREAD_DAMPING * (0.8 * scale.deviation) ** 2
    spread = np.sqrt(squares / (ratings.lengths + SPREAD_DAMPING))
    residuals *= np.repeat(ratio(1, spread), ratings.lengths)
    return _Habits(bias, spread, residuals)


def _surprises(corpus: Corpus) -> Floats:
    return corpus.derived(_habits).surprise
