"""Predicted ratings: a baseline, corrected by how far like ratings lay from their own baselines.

    baseline   = the mean of all ratings + the movie's bias (damped by 8 ratings) + the user's bias (damped by 6)
    surprise   = (rating − baseline) / spread
    prediction = baseline + spread · Σ a · surprise / (Σ a + 3)

A user's spread is the root mean square of rating − baseline, damped by 10 ratings at 0.8 of the deviation of all.
The sums run over the neighbors' ratings of the movie, where a is the similarity, and over the user's own ratings that
link to it, where a is 20 · the link. a is never below 0.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, ratio
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.lookup import Cells, find_cells, pick, sum_by
from cfsql.method.kernels.matrix import Matrix, Vector, row_of
from cfsql.method.ratings import Ratings, Totals, mean, variation

MOVIE_DAMPING = 8
USER_DAMPING = 6
SPREAD_DAMPING = 10
USUAL_SPREAD = 0.8
LINK_TRUST = 20
CAUTION = 3
AGREEMENT_DAMPING = 50


class Habits(NamedTuple):
    """How users rate: a mean, a bias and a spread for each user, and each rating's surprise."""

    means: Floats
    biases: Floats
    spreads: Floats
    surprises: Matrix
    movie_baselines: Floats


def movie_baselines(movies: Totals, overall_mean: float) -> Floats:
    """Return each movie's mean rating, drawn towards the mean of all."""
    return overall_mean + (movies.total - movies.count * overall_mean) / (movies.count + MOVIE_DAMPING)


def find_habits(history: Ratings, movies: Totals, overall: Totals) -> Habits:
    """`movies` sums up each movie's ratings in the database, and `overall` all of them."""
    ratings = history.matrix
    baselines = movie_baselines(movies, float(mean(overall)))
    residuals = ratings.values - baselines.take(ratings.columns)
    biases = ratings.holding(residuals).row_sums() / (ratings.lengths + USER_DAMPING)
    residuals -= biases.repeat(ratings.lengths)

    usual_spread = USUAL_SPREAD * sqrt(ratio(variation(overall), overall.count))
    squares = ratings.holding(residuals**2).row_sums() + SPREAD_DAMPING * usual_spread**2
    spreads = np.sqrt(squares / (ratings.lengths + SPREAD_DAMPING))
    residuals *= ratio(1, spreads).repeat(ratings.lengths)
    means = ratio(ratings.row_sums(), ratings.lengths)
    return Habits(means, biases, spreads, ratings.holding(residuals.astype(np.float32)), baselines)


@compilable
def predict(
    user: int, movies: Ints, habits: Habits, trust: Floats, votes: Cells, links: Cells, weights: Floats
) -> Floats:
    """Return the ratings that the user would give these movies, before they are clipped to the scale.

    `votes` are the neighbors' ratings of the movies, and `trust` is each neighbor's a. `links` lead from the user's
    history to the movies, and `weights` holds the value at each of their places.
    """
    vote_trust = np.maximum(pick(trust, votes.row), 0)
    link_trust = LINK_TRUST * pick(weights, links.place).astype(np.float64)
    vote_pull = vote_trust * pick(habits.surprises.values, votes.place)
    link_pull = link_trust * pick(row_of(habits.surprises, user).values, links.row)
    pull = sum_by(votes.column, vote_pull, len(movies)) + sum_by(links.column, link_pull, len(movies))
    evidence = sum_by(votes.column, vote_trust, len(movies)) + sum_by(links.column, link_trust, len(movies))
    baselines = pick(habits.movie_baselines, movies) + habits.biases[user]
    return baselines + habits.spreads[user] * pull / (evidence + CAUTION)


@compilable
def agreement(user: int, neighbors: Vector, habits: Habits, positions: Ints) -> Floats:
    """Return for each neighbor v: Σco the user's surprise · v's surprise / √(v's number of ratings + 50).

    The plain scorings, which have no links to go by, add this to the similarity.
    """
    surprises = habits.surprises
    mine = row_of(surprises, user)
    shared = find_cells(surprises, neighbors.indexes, mine.indexes, positions)
    products = pick(surprises.values, shared.place).astype(np.float64) * pick(mine.values, shared.column)
    counts = pick(surprises.starts[1:], neighbors.indexes) - pick(surprises.starts, neighbors.indexes)
    return sum_by(shared.row, products, len(counts)) / np.sqrt(counts + AGREEMENT_DAMPING)
