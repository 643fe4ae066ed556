"""The co-rated sums from ratings in memory. `cfsql/sums/aggregate.py` has the same in SQL, for one answer."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, ranges
from cfsql.method.kernels.compiling import compilable, loop_for
from cfsql.method.kernels.matrix import INDEX, Matrix, Vector


class Sums(NamedTuple):
    """Sums over the movies that the target and another user both rated, with x the target's rating and y the other's.

    Each field is a number, or an array with a number for each of several others.
    """

    n: Floats
    x: Floats
    y: Floats
    xy: Floats
    xx: Floats
    yy: Floats


POWERS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2))
"""For each field of `Sums`, the p and q of Σ x^p · y^q."""


class CoRated(NamedTuple):
    """Those who share a movie with the target, and the sums with each of them."""

    others: Ints
    sums: Sums


class Raters(NamedTuple):
    """Each movie's raters in order with their ratings, how many of them it offers, and which `Sums` are needed."""

    by_movie: Matrix
    limit: int
    needed: Bools


@compilable
def offered_raters(raters: Raters, movies: Ints, target: int) -> Ints:
    """Return the ranges of places in `raters.by_movie` that these movies offer to the target: two for each movie.

    A movie offers the `limit` raters just before the target. If there are fewer, the window wraps around, and it
    also offers the last `limit` after the target. So every part of the id range serves the users next to it.
    """
    by_movie = raters.by_movie
    windows = np.zeros((2 * len(movies), 2), np.int64)
    for position in range(len(movies)):
        start = by_movie.starts[movies[position]]
        stop = by_movie.starts[movies[position] + 1]
        own = start + np.searchsorted(by_movie.columns[start:stop], INDEX(target))
        windows[2 * position, 0] = max(start, own - raters.limit)
        windows[2 * position, 1] = own
        if own - start < raters.limit:
            windows[2 * position + 1, 0] = max(own + 1, stop - raters.limit)
            windows[2 * position + 1, 1] = stop
    return windows


def co_rated_sums(raters: Raters, mine: Vector, target: int, scratch: Floats) -> CoRated:
    """Return the needed sums between the target, who gave the ratings `mine`, and the raters that their movies offer.

    `scratch` has a row for each user and a column for each of `Sums`. It holds zeros before and after.
    """
    starts, stops = offered_raters(raters, mine.indexes, target).T
    places = ranges(starts, stops - starts)
    others = raters.by_movie.columns.take(places).astype(np.intp)
    x = mine.values.repeat(2).repeat(stops - starts)
    y = raters.by_movie.values.take(places)
    sums = np.zeros(scratch.shape[::-1])
    for field in np.flatnonzero(raters.needed):
        p, q = POWERS[field]
        np.add.at(sums[field], others, x**p * y**q)
    found = np.flatnonzero(sums[raters.needed].any(axis=0))
    return CoRated(found.astype(INDEX), Sums(*sums.take(found, axis=1)))


@loop_for(co_rated_sums)
def _co_rated_sums(raters: Raters, mine: Vector, target: int, scratch: Floats) -> CoRated:
    """Each user's sums lie side by side in `scratch`: the only one that is needed, or the first four, or all six."""
    windows = offered_raters(raters, mine.indexes, target)
    users = raters.by_movie.columns
    ratings = raters.by_movie.values
    needs_n, needs_x, _, needs_xy, needs_xx, needs_yy = raters.needed
    width = np.uint32(6 if needs_xx or needs_yy else 4 if needs_x or (needs_n and needs_xy) else 1)
    sums = scratch.reshape(-1)
    pairs = 0
    for window in range(len(windows)):
        own = mine.values[window // 2]
        places = range(np.uintp(windows[window, 0]), np.uintp(windows[window, 1]))
        pairs += windows[window, 1] - windows[window, 0]
        if width == 1:
            for place in places:
                sums[users[place]] += 1.0 if needs_n else own * ratings[place]
            continue
        for place in places:
            theirs = ratings[place]
            first = users[place] * width
            sums[first] += 1
            sums[first + np.uint32(1)] += own
            sums[first + np.uint32(2)] += theirs
            sums[first + np.uint32(3)] += own * theirs
            if width == 6:
                sums[first + np.uint32(4)] += own * own
                sums[first + np.uint32(5)] += theirs * theirs

    # Whoever has a first sum is a candidate. Setting it to 0 keeps them from being found twice.
    room = min(pairs, len(scratch)) + 1
    others = np.empty(room, INDEX)
    table = np.empty((np.intp(width), room))
    found = np.uintp(0)
    if pairs > len(scratch):
        for user in range(np.uintp(len(scratch))):
            others[found] = user
            table[0, found] = sums[user * width]
            found += np.uintp(sums[user * width] != 0)
            sums[user * width] = 0
    else:
        for window in range(len(windows)):
            for place in range(np.uintp(windows[window, 0]), np.uintp(windows[window, 1])):
                first = users[place] * width
                others[found] = users[place]
                table[0, found] = sums[first]
                found += np.uintp(sums[first] != 0)
                sums[first] = 0
    for position in range(found):
        for field in range(np.uint32(1), width):
            table[field, position] = sums[others[position] * width + field]
            sums[others[position] * width + field] = 0

    n, x, y, xy, xx, yy = [table[min(field, len(table) - 1), :found] for field in range(6)]  # unneeded ones repeat
    return CoRated(others[:found], Sums(n, x, y, xy, xx, yy))
