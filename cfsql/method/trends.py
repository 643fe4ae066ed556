"""What the times of the ratings tell about the movies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Floats
from cfsql.method.history import interest
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale

_HOUR, _DAY = 3600, 86_400


@dataclass(frozen=True)
class Trends:
    """For each movie: its share of the recent interest, the factor that this gives its scores, and its demand."""

    recent: Floats
    factor: Floats
    demand: Floats
    latest: float | None = None
    """The time up to which the demand is counted."""

    @classmethod
    def none(cls, size: int) -> Self:
        return cls(np.zeros(size), np.ones(size), np.ones(size))


def has_times(ratings: Ratings) -> bool:
    """Whether most ratings have a time, and they span more than the hour in which a table may have been filled."""
    known = ratings.times[~np.isnan(ratings.times)]
    return 2 * len(known) > len(ratings.times) and np.ptp(known) > _HOUR


def trends(ratings: Ratings, scale: Scale, weight: float) -> Trends:
    """A rating counts e^(−s / 0.02), s being the share of all ratings that are later, scaled to a mean of 1.

    With r a movie's interest counted so and n its plain interest, factor = ((r + 50) / (n + 50))^(0.65 · weight).
    """
    size = len(ratings.movies)
    if not has_times(ratings):
        return Trends.none(size)
    times, liking = np.fmax(ratings.times, -np.inf), np.maximum(interest(ratings.values, scale), 0)
    ordered = np.sort(times)
    late = np.flatnonzero(times >= ordered[int(len(times) * (1 - 10 * tuned.RECENT_SHARE))])  # the rest weigh nothing
    _, moment, sizes = np.unique(times[late], return_inverse=True, return_counts=True)
    later = (len(late) - np.cumsum(sizes) + (sizes - 1) / 2) / len(times)
    freshness = np.exp(-(later - later[-1]) / tuned.RECENT_SHARE)[moment]
    recent = np.bincount(ratings.columns[late], freshness * liking[late], size) * len(times) / freshness.sum()
    ever = np.bincount(ratings.columns, liking, size)
    factor = ((recent + tuned.TREND_DAMPING) / (ever + tuned.TREND_DAMPING)) ** (tuned.TREND_POWER * weight)
    now = ordered[len(times) - 1 - len(times) // 1000]  # a few slips do not set the date
    sales = np.bincount(ratings.columns[times > now - tuned.DEMAND_DAYS * _DAY], minlength=size)
    return Trends(recent / max(recent.sum(), 1), factor, (sales + 1) ** tuned.DEMAND_POWER, float(now))
