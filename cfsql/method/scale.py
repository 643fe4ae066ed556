"""What kind of numbers the ratings are, and how to tell that from the numbers."""

import re
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import InputError

_DISLIKE, _NO_TOP = -1.0, 1e15
"""The limits of counts."""
_MOST_VALUES = 50_000
_NUMBER = r"([-+]?\d*\.?\d+)"


@dataclass(frozen=True)
class Scale:
    """Stars from `low` to `high`, or counts, for which those are merely the extremes so far.

    `count`, `total` and `squares` sum up all ratings, clipped.
    """

    counts: bool
    low: float
    high: float
    origin: str = "inferred"
    """`inferred` anew from the ratings while they are few, then `settled`. One that is `chosen` outlasts any import."""
    typical: float = 1
    """The median of the counts above 0 when the links were made."""
    count: float = 0
    total: float = 0
    squares: float = 0
    holds_all: bool = False
    """Whether it is known that no rating lies beyond the limits."""

    @classmethod
    def parse(cls, text: object) -> Self:
        spelled = str(text).strip().lower().replace("−", "-")
        if spelled == "counts":
            return cls(True, 1, 1)
        ends = re.fullmatch(rf"{_NUMBER}\s*(?:\.\.|to|-|–)\s*{_NUMBER}", spelled)
        if not ends or not -_NO_TOP <= float(ends[1]) < float(ends[2]) <= _NO_TOP:
            raise InputError(f"scale must be counts, or a range such as 1-5 or -10..10, not {text!r}")
        return cls(False, float(ends[1]), float(ends[2]))

    def __str__(self) -> str:
        return "counts" if self.counts else f"{self.low:.15g} to {self.high:.15g}"

    @property
    def limits(self) -> tuple[float, float]:
        """A rating beyond one of these weighs as much as that limit."""
        return (_DISLIKE, _NO_TOP) if self.counts else (self.low, self.high)

    def clip(self, ratings: Any) -> Any:
        return np.clip(ratings, *self.limits)

    def is_far(self, ratings: Any) -> Any:
        """Whether each lies outside by more than the scale's own width, as 10 does for five stars."""
        low = min(self.low, 1)
        width = max(self.high - low, 1)
        return ((ratings < low - width) | (ratings > self.high + width)) & (not self.counts)

    @property
    def width(self) -> float:
        """Of a scale of stars, which starts at 1 even if nobody has given so low a rating."""
        return self.high - min(self.low, 1) or 1

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    @property
    def deviation(self) -> float:
        return sqrt(max(self.squares / max(self.count, 1) - self.mean**2, 0))

    @property
    def shift(self) -> float:
        """What makes a scale that reaches 0 or below lie as one to five stars do, above an unrated 0."""
        return 0 if self.low > 0 else ((self.high - self.low) / 4 or 1) - self.low

    def shifted_squares(self, sums: Any) -> Any:
        """Σ (r + shift)², from the `count`, `total` and `squares` of some ratings: numbers, arrays or SQL."""
        return sums.squares + self.shift * (2 * sums.total + self.shift * sums.count)

    def popularity(self, sums: Any) -> Any:
        """The number of ratings, with each weighed by (rating / mean)², unless they are counts."""
        return sums.count if self.counts else self.shifted_squares(sums) / ((self.mean + self.shift) ** 2 or 1)


class Histogram:
    """The distinct values of any number of ratings, in order, and how often each occurs."""

    def __init__(self, ratings: Any = ()) -> None:
        self.values, self.times = np.unique(np.asarray(ratings, float), return_counts=True)

    def __len__(self) -> int:
        return int(self.times.sum())

    def add(self, ratings: Any, times: Any = None) -> Self:
        """Count these too. Where very many are distinct, all but the extremes are rounded."""
        if times is None:
            ratings, times = np.unique(ratings, return_counts=True)
        values = np.r_[self.values, ratings]
        if len(values) > _MOST_VALUES:
            fractions, exponents = np.frexp(values)
            rounded = np.ldexp(np.round(fractions * 256) / 256, exponents)
            low, high = values.min(), values.max()
            values = np.where((values == low) | (values == high), values, np.clip(rounded, low, high))
        self.values, places = np.unique(values, return_inverse=True)
        self.times = np.bincount(places, np.r_[self.times, times]).astype(np.int64)
        return self

    def scale(self, counts: bool = False) -> Scale:
        """The scale that these seem to be on, unless they are known to be `counts`. Slips have no say in it."""
        if not len(self):
            return Scale(counts, 1, 1)
        kept = self._without_slips()
        if counts or _look_like_counts(self.values[kept], self.times[kept]):
            return widened(Scale(True, _NO_TOP, _DISLIKE), self.values)
        return Scale(False, float(self.values[kept][0]), float(self.values[kept][-1]))

    def _without_slips(self) -> NDArray[np.bool_]:
        """A slip lies well outside the middle 98% of the ratings. The fewer they are, the further it must lie."""
        size = len(self)
        outer = min(max(size // 100, 1), size - 1)
        low, high = self.values[np.searchsorted(np.cumsum(self.times), [outer + 1, size - outer])]
        low, high = min(low, 1), max(high, 1)
        reach = max(high - low, 1) * max(100 / size, 0.2)
        kept = (self.values >= low - reach) & (self.values <= high + reach)
        return kept if kept.any() else ~kept


def widened(counts: Scale, ratings: NDArray[Any]) -> Scale:
    """A scale of counts whose extremes take in these ratings too."""
    seen = counts.clip(ratings)
    return replace(counts, low=float(seen.min(initial=counts.low)), high=float(seen.max(initial=counts.high)))


def _look_like_counts(values: NDArray[Any], times: NDArray[Any]) -> bool:
    """Plays and visits are seldom negative. They run 1, 2, 3 and get ever rarer, or have a long tail above."""
    if times[values < 0].sum() > times.sum() / 10:
        return False
    values, times = values[values >= 0], times[values >= 0]
    if np.array_equal(values, np.arange(len(values)) + 1) and (np.diff(times) < 0).all():
        return True
    above, mean = values - values[0], np.average(values - values[0], weights=times)
    median = above[np.searchsorted(np.cumsum(times), times.sum() / 2)]
    deviation = sqrt(np.average((above - mean) ** 2, weights=times))
    middle = mean if values[-1] <= 10 else median
    return bool(values[-1] > 1 and middle < above[-1] / 4 and deviation > 0.6 * mean)
