"""What is rated lately. Age is counted in ratings and not in days, so that it suits a site of any pace.

Each of the latest fifth of all ratings has a freshness of e^(−s / 0.02), s being the share of all ratings that are
later, scaled so that the mean over all ratings is 1. For a movie, with dislikes counting 0:

    recent = Σ interest · freshness        ever = Σ interest        share = recent / Σ recent of all movies
    factor = ((recent + 50) / (ever + 50))^0.65        hot = 65 · share^1.5, from a share of 0.001 on

`blend.py` raises the factor to a power, multiplies scores by it, and adds a part of hot to everyone's scores.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, ratio
from cfsql.method.ratings import Ratings

RECENT_SHARE = 0.02
FRESH_SHARE = 0.2
TREND_DAMPING = 50
TREND_POWER = 0.65
HOT_FROM = 0.001
HOT_SCALE = 65
HOT_POWER = 1.5
LASTING_TREND = 0.2
DEMAND_DAYS = 30
DEMAND_POWER = 0.25

_HOUR = 3600
_DAY = 86_400


class Trends(NamedTuple):
    """The arrays have a number for each movie."""

    share: Floats
    factor: Floats
    hot: Floats
    demand: Floats
    """(The movie's raters in the last 30 days + 1)^0.25, by which its score for buying again is multiplied."""
    trust: float
    """From 0 where trends are chance, to 1 where they last."""
    present: float
    """The time from which days are counted back."""


def past_times(ratings: Ratings, now: float) -> Floats:
    """Return the ratings' times, with -inf for those that are unknown or more than a day in the future."""
    return np.where(ratings.times <= now + _DAY, ratings.times, -np.inf)


def has_times(ordered_times: Floats) -> bool:
    """Whether most of these sorted times are known, and span more than the hour in which a table may be filled."""
    known = ordered_times[ordered_times.searchsorted(-np.inf, "right") :]
    return bool(2 * len(known) > len(ordered_times) and known[-1] - known[0] > _HOUR)


def find_trends(ratings: Ratings, liking: Floats, ever: Floats, times: Floats, ordered_times: Floats) -> Trends:
    """`liking` is each rating's interest, or 0 for a dislike, and `ever` sums it by movie. See `past_times`."""
    size = len(ratings.movies)
    columns = ratings.matrix.columns
    fresh = np.flatnonzero(times >= ordered_times[int(ratings.size * (1 - FRESH_SHARE))])
    fresh = fresh[np.argsort(-times[fresh], kind="stable")]
    freshness = np.exp(-_ages(times[fresh]) / ratings.size / RECENT_SHARE)
    freshness *= ratings.size / freshness.sum()

    recent = np.bincount(columns[fresh], freshness * liking[fresh], size)
    share = recent / max(recent.sum(), 1)
    present = _present(ratings, times)
    sales = np.bincount(columns[times > present - DEMAND_DAYS * _DAY], minlength=size)
    return Trends(
        share=share,
        factor=((recent + TREND_DAMPING) / (ever + TREND_DAMPING)) ** TREND_POWER,
        hot=HOT_SCALE * share**HOT_POWER * (share >= HOT_FROM),
        demand=(sales + 1) ** DEMAND_POWER,
        trust=_trust(ratings, columns[fresh]),
        present=present,
    )


def _ages(latest_first: Floats) -> Floats:
    """Return how many of these times are later than each, counted from the middle of the latest moment."""
    moments = np.flatnonzero(np.r_[True, latest_first[1:] != latest_first[:-1]])
    sizes = np.diff(moments, append=len(latest_first))
    middles = moments + (sizes - 1) / 2
    return (middles - middles[0]).repeat(sizes)


def _present(ratings: Ratings, times: Floats) -> float:
    """Return the time of the latest rating, passing over the latest half percent of the users, whose clocks may err."""
    last_times = np.maximum.reduceat(times, ratings.matrix.starts[:-1][ratings.matrix.lengths > 0])
    last_times = np.sort(last_times[last_times > -np.inf])
    return float(last_times[-1 - len(last_times) // 200])


def _trust(ratings: Ratings, latest_movies: Ints) -> float:
    """Return how far the movies that are rated unusually often in the latest 2% were so in the 2% before too.

    In each of the two periods, take each movie's (count − usual count) / √(usual count + 1). The trust is the cosine
    of the two, over 0.2, cut to the range from 0 to 1.
    """
    period = ceil(RECENT_SHARE * ratings.size)
    usual = ratings.movie_totals.count * period / ratings.size

    def excess(movies: Ints) -> Floats:
        return (np.bincount(movies, minlength=len(usual)) - usual) / np.sqrt(usual + 1)

    last = excess(latest_movies[:period])
    before = excess(latest_movies[period : 2 * period])
    persistence = ratio(last @ before, np.sqrt((last @ last) * (before @ before)))
    return float(np.clip(persistence / LASTING_TREND, 0, 1))
