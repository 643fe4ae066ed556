"""What the times of the ratings tell about the movies."""

from math import ceil

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Ints, Records, ratio, records
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale, interest

_HOUR, _DAY = 3600, 86_400


TREND = np.dtype([("recent", "f8"), ("factor", "f8"), ("hot", "f8"), ("demand", "f8")])
"""A movie's share of the recent interest, what its scores are multiplied by, what it gains in everyone's list,
and what its score for buying again is multiplied by."""


def no_trends(size: int) -> Records:
    return np.full(size, np.array((0, 1, 0, 1), TREND))


def has_times(ratings: Ratings) -> bool:
    """Whether most ratings have a time, and they span more than the hour in which a table may have been filled."""
    known = ratings.times[~np.isnan(ratings.times)]
    return 2 * len(known) > len(ratings.times) and np.ptp(known) > _HOUR


def trends(ratings: Ratings, scale: Scale, weight: float) -> tuple[Records, float]:
    """A rating counts e^(−s / 0.02), s being the share of all ratings that are later, scaled to a mean of 1.

    With r a movie's interest counted so and n its plain interest, factor = ((r + 50) / (n + 50))^(0.65 · weight).
    The weight counts only as far as trends last in these ratings. With them comes the time of the latest.
    """
    size = len(ratings.movies)
    times, liking = np.fmax(ratings.times, -np.inf), np.maximum(interest(ratings.values, scale), 0)
    ordered = np.sort(times)
    late = np.flatnonzero(times >= ordered[int(len(times) * (1 - 10 * tuned.RECENT_SHARE))])  # the rest weigh nothing
    _, moment, sizes = np.unique(times[late], return_inverse=True, return_counts=True)
    later = (len(late) - np.cumsum(sizes) + (sizes - 1) / 2) / len(times)
    freshness = np.exp(-(later - later[-1]) / tuned.RECENT_SHARE)[moment]
    recent = np.bincount(ratings.columns[late], freshness * liking[late], size) * len(times) / freshness.sum()
    ever = np.bincount(ratings.columns, liking, size)
    weight *= _trust(ratings, late[np.argsort(-moment, kind="stable")])
    factor = ((recent + tuned.TREND_DAMPING) / (ever + tuned.TREND_DAMPING)) ** (tuned.TREND_POWER * weight)
    share = recent / max(recent.sum(), 1)
    hot = weight * tuned.HOT_WEIGHT * share**tuned.HOT_POWER * (share >= tuned.HOT_FROM)
    now = ordered[len(times) - 1 - len(times) // 1000]  # a few slips do not set the date
    sales = np.bincount(ratings.columns[times > now - tuned.DEMAND_DAYS * _DAY], minlength=size)
    return records(TREND, share, factor, hot, (sales + 1) ** tuned.DEMAND_POWER), float(now)


def _trust(ratings: Ratings, latest_first: Ints) -> float:
    """From 0 where the movies that are rated unusually often in the latest 2% are not so in the 2% before, up to 1."""
    window = ceil(tuned.RECENT_SHARE * len(ratings.values))
    usual = ratings.movie_totals.count * window / len(ratings.values)
    last, before = (
        (np.bincount(ratings.columns[latest_first[start : start + window]], minlength=len(usual)) - usual)
        / np.sqrt(usual + 1)
        for start in (0, window)
    )
    persistence = ratio(last @ before, np.sqrt((last @ last) * (before @ before)))
    return float(np.clip(persistence / tuned.LASTING_TREND, 0, 1))
