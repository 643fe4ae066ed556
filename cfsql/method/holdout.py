"""Holding out some of a database's own ratings, so that weights can be learned on what the terms have not seen."""

from typing import Literal, NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Ints
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale, liked_line
from cfsql.method.trends import has_times, past_times

type Cut = Literal["date", "time"]
"""How timed ratings are cut: the latest tenth of them all, as a live site meets them, or each user's latest fifth.

A refresh cuts by `date`. An evaluation cuts as its test was cut.
"""

MOST_USERS = 2500
LATEST_SHARE = 0.1
USERS_SHARE = 0.2
ENOUGH_FOR_A_MOVIE = 200
ENOUGH_RATINGS = 500_000
"""Beyond both of these, more users would only slow the learning down."""


class HoldOut(NamedTuple):
    kept: Ratings
    users: Ints
    """The rows of the users who are tried. Each has kept ratings and a hit."""
    hits: Matrix
    """A row for each of `users`, with the held-out movies that they liked."""


def enough_users(ratings: Ratings) -> Ratings:
    """Return the ratings of a random part of the users that is enough to learn on. Often that is all of them."""
    enough = max(ENOUGH_RATINGS, ENOUGH_FOR_A_MOVIE * int(np.count_nonzero(ratings.movie_totals.count)))
    if ratings.size <= enough:
        return ratings
    is_chosen = np.random.default_rng(0).random(len(ratings.users)) < enough / ratings.size
    return ratings.of_users(ratings.users[is_chosen])


def hold_out(ratings: Ratings, scale: Scale, cut: Cut, now: float) -> HoldOut:
    """Ratings without times are cut at random. The same ratings always give the same result."""
    random = np.random.default_rng(0)
    matrix = ratings.matrix
    times = past_times(ratings, now)
    ordered_times = np.sort(times)
    is_timed = has_times(ordered_times)
    if not is_timed:
        held = random.random(ratings.size, np.float32) < USERS_SHARE
    elif cut == "date":
        held = ratings.times > ordered_times[int((ratings.size - 1) * (1 - LATEST_SHARE))]
    else:
        first_kept = matrix.starts[:-1] + np.round(matrix.lengths * USERS_SHARE).astype(int)
        held = ratings.times > ratings.times[first_kept].repeat(matrix.lengths)

    is_hit = held & (matrix.values >= liked_line(scale)) & ((times > -np.inf) | (not is_timed))
    usable = np.flatnonzero(_any_in_row(matrix, is_hit) & _any_in_row(matrix, ~held))
    users = np.sort(random.permutation(usable)[:MOST_USERS])
    if not (is_timed and cut == "date"):  # the others keep all, so that the terms are nearly those of the real fit
        held &= np.isin(np.arange(matrix.height), users).repeat(matrix.lengths)
    kept = Ratings(ratings.users, ratings.movies, matrix.where(~held), ratings.times[~held])
    return HoldOut(kept, users, matrix.where(is_hit).picked(users))


def _any_in_row(matrix: Matrix, marked: Bools) -> Bools:
    return np.logical_or.reduceat(marked, matrix.starts[:-1])
