"""Array types, and the few array operations that several steps share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def top(values: Floats, count: int, ties: Ints) -> Ints:
    """The positions of each row's largest values, best first. The smaller of `ties` wins among equals.

    Values are compared at single precision, so that rounding noise does not decide a tie.
    """
    bits = np.add(values, 0, dtype=np.float32, order="C").view(np.int32)  # adding 0 turns -0 into 0
    bits ^= (bits >> 31) & 0x7FFFFFFF  # now the integers sort as the floats do
    keys = np.multiply(bits, -(2**32), dtype=np.int64)
    keys += ties
    if count >= keys.shape[1]:
        return np.argsort(keys)
    best = np.argpartition(keys, count)[:, :count]
    return along(best, np.argsort(along(keys, best)))


def along(values: NDArray[Any], positions: Ints) -> NDArray[Any]:
    """From each row of `values`, the cells at that row of `positions`."""
    return values[np.arange(len(positions))[:, None], positions]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges from each start, joined."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def owners(lengths: Ints) -> Ints:
    """For groups of these lengths laid end to end, the group of each element."""
    return np.repeat(np.arange(len(lengths)), lengths)


def runs(ordered: Ints) -> tuple[Ints, Ints]:
    """The distinct values of a sorted array, and how often each occurs."""
    ends = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True][: len(ordered)])
    return ordered[ends], np.diff(ends, prepend=-1)


def find(ordered: Ints, wanted: Ints) -> Ints:
    """The position of each wanted value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def distinct(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and where each value is among them: `np.unique`, faster for small values."""
    if not len(values) or values.min() < 0 or values.max() >= 2**31 or len(values) >= 2**32:
        return np.unique(values, return_inverse=True)
    if values.max() < 2 * len(values):
        present = np.zeros(values.max() + 1, bool)
        present[values] = True
        return np.flatnonzero(present), (np.cumsum(present) - 1)[values]
    tagged = np.sort(values << 32 | np.arange(len(values)))  # a plain sort is much faster than an argsort
    ordered, inverse = tagged >> 32, np.empty(len(values), np.int64)
    first = np.r_[True, ordered[1:] != ordered[:-1]]
    inverse[tagged & 0xFFFFFFFF] = np.cumsum(first) - 1
    return ordered[first], inverse


def pair_codes(first: Ints, second: Ints) -> Ints:
    """A number for each pair, which sorts as the pairs do."""
    rows, columns = (distinct(part)[1] for part in (first, second))
    return rows * (columns.max(initial=0) + 1) + columns


def pairs_in(pairs: tuple[Ints, Ints], others: tuple[Ints, Ints]) -> Bools:
    """Whether each pair is among the others. Both are given as their first and their second halves."""
    codes = pair_codes(np.r_[pairs[0], others[0]], np.r_[pairs[1], others[1]])
    return np.isin(codes[: len(pairs[0])], codes[len(pairs[0]) :])


def pick(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """The values at these places, and 0 where the place is -1."""
    picked = np.zeros(places.shape, values.dtype)
    picked[places >= 0] = values[places[places >= 0]]
    return picked


def ratio(above: NDArray[Any] | float, below: NDArray[Any]) -> Floats:
    """above / below, and 0 where below is not positive."""
    return above / np.where(below > 0, below, np.inf)


def slices(sizes: Ints, budget: int) -> Iterator[slice]:
    """Cut a sequence into runs whose sizes add up to about the budget. A run has at least one element."""
    ends, start = np.cumsum(sizes), 0
    while start < len(ends):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] - sizes[start] + budget, "right")))
        yield slice(start, stop)
        start = stop
