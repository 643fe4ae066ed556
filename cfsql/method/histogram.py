"""How to tell from the numbers alone what scale the ratings are on."""

from math import sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cfsql.method.scale import LOWEST_COUNT, MAX_RATING, Scale, widened

_MOST_VALUES = 50_000


class Histogram:
    """The distinct values of any number of ratings, in order, and how often each occurs."""

    def __init__(self, ratings: Any = ()) -> None:
        self.values, self.frequencies = np.unique(np.asarray(ratings, float), return_counts=True)

    def __len__(self) -> int:
        return int(self.frequencies.sum())

    def add(self, ratings: Any, frequencies: Any = None) -> Self:
        """Count these too. Where very many are distinct, all but the extremes are rounded."""
        if frequencies is None:
            ratings, frequencies = np.unique(ratings, return_counts=True)
        values = np.r_[self.values, ratings]
        if len(values) > _MOST_VALUES:
            fractions, exponents = np.frexp(values)
            rounded = np.ldexp(np.round(fractions * 256) / 256, exponents)
            low = values.min()
            high = values.max()
            values = np.where((values == low) | (values == high), values, np.clip(rounded, low, high))
        self.values, places = np.unique(values, return_inverse=True)
        self.frequencies = np.bincount(places, np.r_[self.frequencies, frequencies]).astype(np.int64)
        return self

    def scale(self, counts: bool = False) -> Scale:
        """Return the scale that these ratings seem to be on, unless they are known to be `counts`.

        Outliers, which are likely to be slips, have no say in it.
        """
        if not len(self):
            return Scale(counts, 1, 1)
        kept = self._is_no_outlier()
        if counts or _look_like_counts(self.values[kept], self.frequencies[kept]):
            return widened(Scale(True, MAX_RATING, LOWEST_COUNT), self.values)
        return Scale(False, float(self.values[kept][0]), float(self.values[kept][-1]))

    def _is_no_outlier(self) -> NDArray[np.bool_]:
        """Return for each value whether it is no outlier.

        An outlier lies well outside the middle 98% of the ratings. The fewer they are, the further it must lie.
        """
        size = len(self)
        outer = min(max(size // 100, 1), size - 1)
        low, high = self.values[np.searchsorted(np.cumsum(self.frequencies), [outer + 1, size - outer])]
        low = min(low, 1)
        high = max(high, 1)
        reach = max(high - low, 1) * max(100 / size, 0.2)
        kept = (self.values >= low - reach) & (self.values <= high + reach)
        return kept if kept.any() else ~kept


def _look_like_counts(values: NDArray[Any], frequencies: NDArray[Any]) -> bool:
    """Return whether the values look like counts, such as plays or visits.

    Those are seldom negative. They run 1, 2, 3 and get ever rarer, or have a long tail above.
    """
    if frequencies[values < 0].sum() > frequencies.sum() / 10:
        return False
    frequencies = frequencies[values >= 0]
    values = values[values >= 0]
    if np.array_equal(values, np.arange(len(values)) + 1) and (np.diff(frequencies) < 0).all():
        return True
    above = values - values[0]
    mean = np.average(above, weights=frequencies)
    median = above[np.searchsorted(np.cumsum(frequencies), frequencies.sum() / 2)]
    deviation = sqrt(np.average((above - mean) ** 2, weights=frequencies))
    middle = mean if values[-1] <= 10 else median
    return bool(values[-1] > 1 and middle < above[-1] / 4 and deviation > 0.6 * mean)
