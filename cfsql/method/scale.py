"""What kind of numbers the ratings are."""

from dataclasses import dataclass
from math import sqrt
from typing import Self

from cfsql.method.arrays import Floats


@dataclass(frozen=True)
class Scale:
    """A summary of all ratings."""

    count: float
    total: float
    squares: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        if not len(values):
            return cls(0, 0, 0, 0, 0)
        return cls(len(values), *map(float, (values.sum(), values @ values, values.min(), values.max())))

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
