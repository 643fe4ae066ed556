"""What kind of numbers the ratings are, and the interest that each of them shows."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import InputError
from cfsql.method.arrays import Floats
from cfsql.method.constants import COUNT_RANGE, DISLIKE, DISLIKE_BELOW, LIKED_FROM, LOWEST_STAR, USUAL_STAR
from cfsql.method.similarity import shifted_squares

LOWEST_COUNT, MAX_RATING = -1.0, 1e15
"""The limits of counts. No rating may lie further from 0 than the latter."""
_PIECE = 16_000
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
        if not ends or not -MAX_RATING <= float(ends[1]) < float(ends[2]) <= MAX_RATING:
            raise InputError(f"scale must be counts, or a range such as 1-5 or -10..10, not {text!r}")
        return cls(False, float(ends[1]), float(ends[2]))

    def __str__(self) -> str:
        return "counts" if self.counts else f"{self.low:.15g} to {self.high:.15g}"

    @property
    def limits(self) -> tuple[float, float]:
        """A rating beyond one of these weighs as much as that limit."""
        return (LOWEST_COUNT, MAX_RATING) if self.counts else (self.low, self.high)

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
    def shift(self) -> float:
        """What makes a scale that reaches 0 or below lie as one to five stars do, above an unrated 0."""
        return 0 if self.low > 0 else ((self.high - self.low) / 4 or 1) - self.low

    def popularity(self, sums: Any) -> Any:
        """The number of ratings, with each weighed by (rating / mean)², unless they are counts."""
        return sums.count if self.counts else shifted_squares(sums, self.shift) / ((self.mean + self.shift) ** 2 or 1)


def widened(counts: Scale, ratings: NDArray[Any]) -> Scale:
    """A scale of counts whose extremes take in these ratings too."""
    seen = counts.clip(ratings)
    return replace(counts, low=float(seen.min(initial=counts.low)), high=float(seen.max(initial=counts.high)))


def interest(ratings: Floats, scale: Scale) -> Floats:
    """About 1 for a usual rating, and a little below 0 for a dislike. `live_recommendations` has the same in SQL.

    Stars: (their share of the top ÷ 0.76)², with the bottom at 0.2. Counts: (⅔ + ⅔ r / (r + the typical count))².
    """
    if scale.counts:
        strength = 1 - COUNT_RANGE + 2 * COUNT_RANGE * ratings / (np.abs(ratings) + scale.typical)
    else:
        strength = (1 - (1 - LOWEST_STAR) * (scale.high - ratings) / scale.width) / USUAL_STAR
    return np.where(ratings < dislike_line(scale), DISLIKE, strength * strength)


def interests(ratings: Floats, scale: Scale) -> Floats:
    """Return `interest` at single precision. It takes many ratings piece by piece, which keeps them in the cache."""
    pieces = np.array_split(ratings, len(ratings) // _PIECE + 1)
    return np.concatenate([interest(piece, scale).astype(np.float32) for piece in pieces])


def dislike_line(scale: Scale) -> float:
    """A rating below this is a dislike."""
    return 0 if scale.counts else scale.high - (1 - DISLIKE_BELOW) * scale.width


def liked_line(scale: Scale) -> float:
    """From this rating on, the user clearly liked the movie."""
    return np.nextafter(0, 1) if scale.counts else scale.high - (1 - LIKED_FROM) * scale.width - 1e-9
