"""Ratings in memory: as a plain list, as a matrix, and summed up."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, Records, distinct, look_up, ranges, ratio, records, runs, slices, steps
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.matrix import INDEX, Matrix

ENTRY = np.dtype([("user", "<i8"), ("movie", "<i8"), ("rating", "<f8"), ("time", "<f8")])
"""One rating. The time is in epoch seconds, and NaN where it is unknown."""
type Entries = Records
NO_ENTRIES = np.empty(0, ENTRY)

NOISE = 1e-12
"""A difference of sums that is this small a part of them is rounding noise."""
_SORTED_AT_ONCE = 4000


def entries(users: Any, movies: Any, ratings: Any, times: Any) -> Entries:
    return records(ENTRY, users, movies, ratings, times)


class Totals(NamedTuple):
    """The count, sum and sum of squares of some ratings. Each is a number, or an array for several users or movies."""

    count: Floats  # type: ignore[assignment]
    total: Floats
    squares: Floats

    @staticmethod
    def of(groups: Ints, values: Floats, size: int) -> Totals:
        """Sum up the values in each of `size` groups."""
        groups = groups.astype(np.intp, copy=False)
        return Totals(*(np.bincount(groups, weights, size).astype(float) for weights in (None, values, values**2)))

    def summed(self) -> Totals:
        """Return the totals of all groups together."""
        return Totals(*(sums.sum() for sums in self))

    def looked_up(self, ids: Ints, wanted: Ints) -> Totals:
        """Take these as the totals of the sorted `ids`, and return those of the `wanted` ids. Others have zeros."""
        return Totals(*(look_up(ids, sums, wanted) for sums in self))


@compilable
def totals_at(totals: Totals, index: int) -> Totals:
    return Totals(totals.count[index], totals.total[index], totals.squares[index])


@compilable
def mean(totals: Totals) -> Floats:
    return ratio(totals.total, totals.count)


@compilable
def variation(totals: Totals) -> Floats:
    """Return Σ (r − mean)²."""
    difference = totals.squares - totals.total * mean(totals)
    return difference * (difference > NOISE * totals.squares)


@dataclass(frozen=True)
class Ratings:
    """A row for each of `users` and a column for each of `movies`, which are sorted ids, with each rating's time.

    A row starts with the user's latest rating. Among equal or unknown times the higher rating comes first.
    """

    users: Ints
    movies: Ints
    matrix: Matrix
    times: Floats

    @staticmethod
    def of(rated: Entries) -> Ratings:
        """Arrange ratings that are sorted by user and movie."""
        users, lengths = runs(rated["user"])
        movies, columns = distinct(rated["movie"])
        columns = columns.astype(INDEX)
        order = _latest_first(rated, lengths)
        matrix = Matrix.of_rows(lengths, columns[order], rated["rating"][order])
        return Ratings(users, movies, matrix, rated["time"][order])

    @property
    def size(self) -> int:
        """The number of ratings."""
        return len(self.times)

    @cached_property
    def user_totals(self) -> Totals:
        squares = self.matrix.holding(self.matrix.values**2)
        return Totals(self.matrix.lengths.astype(float), self.matrix.row_sums(), squares.row_sums())

    @cached_property
    def movie_totals(self) -> Totals:
        return Totals.of(self.matrix.columns, self.matrix.values, len(self.movies))

    def latest(self, count: int) -> Ratings:
        """Return each user's latest `count` ratings."""
        lengths = self.matrix.lengths
        if lengths.max(initial=0) <= count:
            return self
        lengths = np.minimum(lengths, count)
        return self._at(ranges(self.matrix.starts[:-1], lengths), lengths, self.users)

    def older(self, count: int) -> Ratings:
        """Return what `latest(count)` leaves out."""
        lengths = np.maximum(self.matrix.lengths - count, 0)
        return self._at(ranges(self.matrix.starts[1:] - lengths, lengths), lengths, self.users)

    def of_users(self, users: Ints) -> Ratings:
        """Return the rows of these sorted ids. An unknown user's row is empty."""
        lengths = look_up(self.users, self.matrix.lengths, users)
        starts = self.matrix.starts[self.users.searchsorted(users)]
        return self._at(ranges(starts, lengths), lengths, users)

    def over(self, movies: Ints) -> Ratings:
        """Return the same ratings with a column for each of these sorted ids, which include all that have one now."""
        if len(movies) == len(self.movies):
            return self
        numbers = movies.searchsorted(self.movies).astype(self.matrix.columns.dtype)
        return replace(self, movies=movies, matrix=self.matrix._replace(columns=numbers.take(self.matrix.columns)))

    def _at(self, places: Ints, lengths: Ints, users: Ints) -> Ratings:
        matrix = Matrix.of_rows(lengths, self.matrix.columns.take(places), self.matrix.values.take(places))
        return Ratings(users, self.movies, matrix, self.times.take(places))


def _latest_first(rated: Entries, lengths: Ints) -> Ints:
    """Return the order in which `Ratings` holds these ratings. `lengths` says how many each user has."""
    order = np.empty(len(rated), np.intp)
    start = 0
    for part in slices(lengths, _SORTED_AT_ONCE):
        stop = start + int(lengths[part].sum())
        times = np.fmax(rated["time"][start:stop], -np.inf)
        later_users = np.arange(len(lengths[part]), 0, -1, dtype=np.uint16).repeat(lengths[part])
        earliest_first = np.argsort(times)
        if (times[earliest_first[1:]] == times[earliest_first[:-1]]).any():  # only a tie needs the slower sort
            earliest_first = np.lexsort((rated["rating"][start:stop], times))
        by_user = np.argsort(later_users[earliest_first], kind="stable")
        order[start:stop] = start + earliest_first[by_user[::-1]]
        start = stop
    return order


def ages(ratings: Ratings) -> Floats:
    """Return how many of its user's ratings are later than each.

    Ratings of one moment share the mean of their positions, and a rating without a time is infinitely old.
    """
    positions = steps(ratings.matrix.lengths)
    starts_moment = (positions == 0) | (np.diff(ratings.times, prepend=np.nan) != 0)
    sizes = np.diff(np.flatnonzero(starts_moment), append=ratings.size)
    middles = positions[starts_moment] + (sizes - 1) / 2
    return np.where(np.isnan(ratings.times), np.inf, middles.repeat(sizes))
