"""What kind of numbers the ratings are."""

from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

from cfsql.method.ratings import Ratings


@dataclass(frozen=True)
class Scale:
    """A summary of all ratings. `pairs` is the sum over the movies of their raters²."""

    count: float
    total: float
    squares: float
    low: float
    high: float
    pairs: float

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        values, raters = ratings.values, ratings.movie_totals.count
        if not len(values):
            return cls(0, 0, 0, 0, 0, 0)
        return cls(
            *map(float, (len(values), values.sum(), values @ values, values.min(), values.max(), raters @ raters))
        )

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    @property
    def deviation(self) -> float:
        return sqrt(max(self.squares / max(self.count, 1) - self.mean**2, 0))

    @property
    def is_counts(self) -> bool:
        """Whether these are plays or visits: mostly near the bottom, with a long tail above."""
        above = self.mean - self.low
        tailed = above < (self.high - self.low) / 4 and self.deviation > 0.6 * above
        return tailed and self.low >= 0 and self.high > 1

    @property
    def shift(self) -> float:
        """What makes a scale that reaches 0 or below lie as one to five stars do, above an unrated 0."""
        return 0 if self.low > 0 else ((self.high - self.low) / 4 or 1) - self.low

    @property
    def liked(self) -> float:
        """The lowest rating that is a liking: 4 of 5 stars, in proportion on other scales, and any count."""
        if self.is_counts or self.low == self.high:
            return float("-inf")
        return 0.8 * self.high if self.low >= 0 else self.low + 0.75 * (self.high - self.low)

    def shifted_squares(self, sums: Any) -> Any:
        """Σ (r + shift)², from the `count`, `total` and `squares` of some ratings: numbers, arrays or SQL."""
        return sums.squares + self.shift * (2 * sums.total + self.shift * sums.count)

    def popularity(self, sums: Any) -> Any:
        """The number of ratings, with each weighed by (rating / mean)², unless they are counts."""
        return sums.count if self.is_counts else self.shifted_squares(sums) / (self.mean + self.shift) ** 2
