"""Keeping a few accounts that have just appeared from moving everybody's lists.

An account is new if all its ratings are among the latest tenth of all ratings. Together, the new accounts may count
for a movie about as much as the known users' taste for it makes plausible. That is the movie's allowance:

    allowance(j) = 1 + 2 · the new accounts' ratings · the larger of j's two shares + 2 · (new(j) − 100, if above 0)

The shares are j's among the known users' ratings in that latest tenth, and among all their ratings. new(j) is the
number of new accounts that rated j, so a real crowd is believed too. The interest of each such rating is multiplied by

    newcomer weight(j) = allowance(j) / the larger of new(j) and 10, at most 1

wherever it counts for others: in the links, the trends' factor and share, and the neighbors' votes. The 10 covers
the accounts that appear after the fit.
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, ratio
from cfsql.method.ratings import Ratings

NEW_SHARE = 0.1
PLAUSIBLE_EXCESS = 2
CROWD = 100
EXPECTED_NEWCOMERS = 10
UNKNOWN_MOVIE_WEIGHT = 1 / EXPECTED_NEWCOMERS
"""The newcomer weight of a movie that nobody had rated at the fit."""


class Newcomers(NamedTuple):
    known_until: float
    """An account whose first rating is later than this is new."""
    weights: Floats
    """Each movie's newcomer weight."""


def find_newcomers(ratings: Ratings, past_times: Floats) -> Newcomers:
    """`past_times` are the ratings' times in order, with -inf for one that is unknown or lies in the future."""
    known_until = float(past_times[int((ratings.size - 1) * (1 - NEW_SHARE))]) if ratings.size else np.inf
    recent = np.flatnonzero(ratings.times > known_until)
    by_newcomer = are_new(ratings, known_until)[ratings.matrix.starts.searchsorted(recent, "right") - 1]
    movies = ratings.matrix.columns[recent]
    new = np.bincount(movies[by_newcomer], minlength=len(ratings.movies))
    known_lately = np.bincount(movies[~by_newcomer], minlength=len(ratings.movies))
    known_ever = ratings.movie_totals.count - new
    share = np.maximum(ratio(known_lately, known_lately.sum()), ratio(known_ever, known_ever.sum()))
    allowance = 1 + PLAUSIBLE_EXCESS * (new.sum() * share + np.maximum(new - CROWD, 0))
    return Newcomers(known_until, np.minimum(allowance / np.maximum(new, EXPECTED_NEWCOMERS), 1))


def are_new(ratings: Ratings, known_until: float) -> Bools:
    """Return for each user whether they have ratings, and all of those are later than `known_until`."""
    has_ratings = ratings.matrix.lengths > 0
    first_times = np.full(len(ratings.users), np.nan)
    first_times[has_ratings] = ratings.times[ratings.matrix.starts[1:][has_ratings] - 1]
    return first_times > known_until


def credited(values: Floats, ratings: Ratings, is_new: Bools, weights: Floats) -> Floats:
    """Multiply the values of new accounts' ratings by their movies' newcomer weights, in place."""
    places = ratings.matrix.places(np.flatnonzero(is_new))
    values[places] *= weights[ratings.matrix.columns[places]]
    return values
