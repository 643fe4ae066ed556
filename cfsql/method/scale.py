"""What kind of numbers the ratings are."""

from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

import numpy as np

from cfsql.method.ratings import Ratings


@dataclass(frozen=True)
class Scale:
    """A summary of all ratings. Two figures are sums over the movies.

    `pairs` adds up their raters². `tilt` adds the raters of those whose mean is below the middle of their own
    ratings' range, and takes away the raters of those whose mean is above it.
    """

    count: float
    total: float
    squares: float
    low: float
    high: float
    pairs: float
    tilt: float

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        values, movies = ratings.values, ratings.movie_totals
        if not len(values):
            return cls(0, 0, 0, 0, 0, 0, 0)
        lows, highs = np.full(len(movies.count), values.max()), np.full(len(movies.count), values.min())
        np.minimum.at(lows, ratings.columns, values)
        np.maximum.at(highs, ratings.columns, values)
        tilt = movies.count @ np.sign(movies.count * (lows + highs) - 2 * movies.total)
        sums = len(values), values.sum(), values @ values, lows.min(), highs.max(), movies.count @ movies.count, tilt
        return cls(*map(float, sums))

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    @property
    def deviation(self) -> float:
        return sqrt(max(self.squares / max(self.count, 1) - self.mean**2, 0))

    @property
    def is_counts(self) -> bool:
        """Whether these are plays or visits: mostly near the bottom, with a long tail above.

        One mistyped star rating makes a long tail too, but it tilts only one movie.
        """
        above = self.mean - self.low
        tailed = above < (self.high - self.low) / 4 and self.deviation > 0.6 * above
        return tailed and self.tilt >= 0 and self.low >= 0 and self.high > 1

    @property
    def shift(self) -> float:
        """What makes a scale that reaches 0 or below lie as one to five stars do, above an unrated 0."""
        return 0 if self.low > 0 else ((self.high - self.low) / 4 or 1) - self.low

    def shifted_squares(self, sums: Any) -> Any:
        """Σ (r + shift)², from the `count`, `total` and `squares` of some ratings: numbers, arrays or SQL."""
        return sums.squares + self.shift * (2 * sums.total + self.shift * sums.count)

    def popularity(self, sums: Any) -> Any:
        """The number of ratings, with each weighed by (rating / mean)², unless they are counts."""
        return sums.count if self.is_counts else self.shifted_squares(sums) / (self.mean + self.shift) ** 2
