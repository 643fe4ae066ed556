"""Array types, and the few array operations that several steps share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfsql.method.kernels.compiling import compilable

type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[Any]
type Bools = NDArray[np.bool_]
type Records = NDArray[np.void]


def records(kind: np.dtype[np.void], *columns: Any) -> Records:
    """Return records of this kind, made from an array or one value for each field."""
    return np.asarray(np.rec.fromarrays(np.broadcast_arrays(*columns), dtype=kind)).view(kind)


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return the ranges of these starts and lengths, joined into one array."""
    joined = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    joined += np.arange(len(joined))
    return joined


def steps(lengths: Ints) -> Ints:
    """Return each element's position in its group, for groups of these lengths laid end to end."""
    return ranges(np.zeros_like(lengths), lengths)


def owners(lengths: Ints) -> Ints:
    """Return the group of each element, for groups of these lengths laid end to end."""
    return np.arange(len(lengths)).repeat(lengths)


def starts_of(lengths: Ints) -> Ints:
    """Return where each group starts and the last one ends, for groups of these lengths laid end to end."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def runs(ordered: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values of a sorted array, and how often each occurs."""
    ends = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True][: len(ordered)])
    return ordered[ends], np.diff(ends, prepend=-1)


def find(ordered: Ints, wanted: Ints) -> Ints:
    """Return the position of each wanted value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def distinct(values: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values in order, and where each value is among them.

    This is `np.unique` with its inverse, but faster for small values.
    """
    if not len(values) or values.min() < 0:
        return np.unique(values, return_inverse=True)
    largest = values.max()
    if largest >= 2**31:
        return np.unique(values, return_inverse=True)
    if largest < 2 * len(values):
        present = np.zeros(largest + 1, bool)
        present[values] = True
        return np.flatnonzero(present), (np.cumsum(present) - 1).take(values)
    order = stable_order(values)
    inverse = np.empty(len(values), np.int64)
    found, lengths = runs(values.take(order))
    inverse[order] = owners(lengths)
    return found, inverse


def stable_order(numbers: Ints) -> Ints:
    """Return the order that sorts these 32-bit numbers and keeps equal ones as they are.

    Sorting each with its position attached is several times faster than a stable argsort.
    """
    tagged = np.left_shift(numbers, 32, dtype=np.int64)
    tagged += np.arange(len(numbers), dtype=np.uint32)
    tagged.sort()
    tagged &= 0xFFFFFFFF
    return tagged


def pair_codes(first: Ints, second: Ints) -> Ints:
    """Return a number for each pair, which sorts as the pairs do."""
    _, rows = distinct(first)
    _, columns = distinct(second)
    return rows * (columns.max(initial=0) + 1) + columns


def look_up(ordered: Ints, values: NDArray[Any], wanted: Ints) -> NDArray[Any]:
    """Return the value of each wanted id, or 0 for an unknown one. `values` are those of the `ordered` ids."""
    places = find(ordered, wanted)
    is_known = places >= 0
    found = np.zeros(len(wanted), values.dtype)
    found[is_known] = values[places[is_known]]
    return found


@compilable
def ratio(above: Any, below: Any) -> Any:
    """Return above / below, and 0 where `below` is not positive. Both may be numbers or arrays."""
    return above * (below > 0) / (below + (below == 0))


def slices(sizes: Ints, budget: int) -> Iterator[slice]:
    """Cut a sequence into runs whose sizes add up to about the budget. A run has at least one element."""
    ends = np.cumsum(sizes)
    start = 0
    while start < len(ends):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] - sizes[start] + budget, "right")))
        yield slice(start, stop)
        start = stop


def batches(ids: Ints, size: int) -> Iterator[Ints]:
    return (ids[start : start + size] for start in range(0, len(ids), size))
