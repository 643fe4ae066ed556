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

    `scratch` has a row for each of `Sums` and a column for each user. It holds zeros before and after.
    """
    starts, stops = offered_raters(raters, mine.indexes, target).T
    places = ranges(starts, stops - starts)
    others = raters.by_movie.columns.take(places).astype(np.intp)
    x = mine.values.repeat(2).repeat(stops - starts)
    y = raters.by_movie.values.take(places)
    sums = np.zeros_like(scratch)
    for field in np.flatnonzero(raters.needed):
        p, q = POWERS[field]
        np.add.at(sums[field], others, x**p * y**q)
    found = np.flatnonzero(sums[raters.needed].any(axis=0))
    return CoRated(found.astype(INDEX), Sums(*sums.take(found, axis=1)))


@loop_for(co_rated_sums)
def _co_rated_sums(raters: Raters, mine: Vector, target: int, scratch: Floats) -> CoRated:
    windows = offered_raters(raters, mine.indexes, target)
    users = raters.by_movie.columns
    ratings = raters.by_movie.values
    n, x, y, xy, xx, yy = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5]
    needs_n, needs_x, _, needs_xy, needs_xx, needs_yy = raters.needed
    pairs = 0
    for window in range(len(windows)):
        own = mine.values[window // 2]
        places = range(np.uintp(windows[window, 0]), np.uintp(windows[window, 1]))
        pairs += windows[window, 1] - windows[window, 0]
        if needs_x:  # no formula needs x without n, y and xy
            for place in places:
                other = users[place]
                theirs = ratings[place]
                n[other] += 1
                x[other] += own
                y[other] += theirs
                xy[other] += own * theirs
        if needs_n and not needs_x:
            for place in places:
                n[users[place]] += 1
        if needs_xy and not needs_x:
            for place in places:
                xy[users[place]] += own * ratings[place]
        if needs_xx or needs_yy:
            for place in places:
                xx[users[place]] += own * own
                yy[users[place]] += ratings[place] * ratings[place]

    # Whoever has a count, or else a product, is a candidate. Setting it to 0 keeps them from being found twice.
    telltale = n if needs_n else xy
    others = np.empty(min(pairs, len(n)) + 1, INDEX)
    told = np.empty(len(others))
    found = np.uintp(0)
    if pairs > len(n):
        for user in range(len(n)):
            others[found] = user
            told[found] = telltale[user]
            found += np.uintp(telltale[user] != 0)
            telltale[user] = 0
    else:
        for window in range(len(windows)):
            for place in range(np.uintp(windows[window, 0]), np.uintp(windows[window, 1])):
                other = users[place]
                others[found] = other
                told[found] = telltale[other]
                found += np.uintp(telltale[other] != 0)
                telltale[other] = 0
    others = others[:found]
    told = told[:found]
    squares = needs_xx or needs_yy
    sums = Sums(
        told,
        _taken(x, others) if needs_x else told,
        _taken(y, others) if needs_x else told,
        _taken(xy, others) if needs_xy and needs_n else told,
        _taken(xx, others) if squares else told,
        _taken(yy, others) if squares else told,
    )
    return CoRated(others, sums)


@compilable
def _taken(sums: Floats, users: Ints) -> Floats:
    """Return these users' sums and set them to 0, in a compiled loop."""
    taken = np.empty(len(users))
    for position in range(len(users)):
        taken[position] = sums[users[position]]
        sums[users[position]] = 0
    return taken
