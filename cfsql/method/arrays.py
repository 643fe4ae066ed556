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


def padded(values: NDArray[Any], lengths: Ints, dtype: type) -> NDArray[Any]:
    """Groups laid end to end, as rows that are filled up with zeros."""
    width = lengths.max(initial=1)
    rows: NDArray[Any] = np.zeros((len(lengths), width), dtype)
    rows[np.arange(width) < lengths[:, None]] = values
    return rows


def find(ordered: Ints, wanted: Ints) -> Ints:
    """The position of each wanted value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def pair_codes(first: Ints, second: Ints) -> Ints:
    """A number for each pair, which sorts as the pairs do."""
    rows, columns = (np.unique(part, return_inverse=True)[1] for part in (first, second))
    return rows * (columns.max(initial=0) + 1) + columns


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
