"""Ratings in memory: as a plain list, as rows, and summed up."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cfsql.method.arrays import Floats, Ints, distinct, find, grouping, pick, ranges, ratio, runs
from cfsql.method.sparse import Rows

ENTRY = np.dtype([("user", "<i8"), ("movie", "<i8"), ("rating", "<f8"), ("time", "<f8")])
"""One rating. The time is in epoch seconds, and NaN where it is unknown."""
Entries = NDArray[np.void]

NOISE = 1e-12
"""A difference of sums that is this small a part of them is rounding noise."""


def entries(users: Any, movies: Any, ratings: Any, times: Any) -> Entries:
    joined = np.empty(len(movies), ENTRY)
    joined["user"], joined["movie"], joined["rating"], joined["time"] = users, movies, ratings, times
    return joined


@dataclass(frozen=True)
class Totals:
    """The count, sum and sum of squares of some ratings, such as all those of each user."""

    count: Floats
    total: Floats
    squares: Floats

    @classmethod
    def of(cls, groups: Ints, values: Floats, size: int) -> Self:
        parts = (np.bincount(groups, weights, size).astype(float) for weights in (None, values, values**2))
        return cls(*parts)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.count[index], self.total[index], self.squares[index])

    def picked(self, places: Ints) -> Self:
        """With zeros where the place is -1."""
        return type(self)(pick(self.count, places), pick(self.total, places), pick(self.squares, places))

    @cached_property
    def mean(self) -> Floats:
        return ratio(self.total, self.count)

    @cached_property
    def spread(self) -> Floats:
        """Σ (r − mean)²"""
        spread = self.squares - self.total * self.mean
        return np.where(spread > NOISE * self.squares, spread, 0)


@dataclass(frozen=True)
class Ratings(Rows):
    """A row for each of `users` and a column for each of `movies`, which are sorted ids."""

    times: Floats
    users: Ints
    movies: Ints

    @classmethod
    def of(cls, rated: Entries, users: Ints | None = None) -> Self:
        """`rated` is sorted by user. `users` get a row even without a rating."""
        raters, lengths = runs(rated["user"])
        users = raters if users is None else np.union1d(raters, users)
        starts = np.r_[0, np.cumsum(pick(lengths, find(raters, users)))]
        movies, columns = distinct(rated["movie"])
        values, times = np.ascontiguousarray(rated["rating"]), np.ascontiguousarray(rated["time"])
        return cls(starts, columns.astype(np.int32), values, times, users, movies)

    @cached_property
    def totals(self) -> Totals:
        return Totals(self.lengths.astype(float), self.row_sums(self.values), self.row_sums(self.values**2))

    @cached_property
    def movie_totals(self) -> Totals:
        return Totals.of(self.columns, self.values, len(self.movies))

    def at(self, places: Ints, lengths: Ints, users: Ints) -> Self:
        """The ratings at these places, as rows of these lengths."""
        parts = self.columns[places], self.values[places], self.times[places]
        return type(self)(np.r_[0, np.cumsum(lengths)], *parts, users, self.movies)

    def of_users(self, users: Ints) -> Self:
        """These users' rows, which are empty for unknown ones."""
        rows = find(self.users, users)
        lengths = pick(self.lengths, rows)
        return self.at(ranges(self.starts[rows], lengths), lengths, users)

    def first(self, count: int) -> Self:
        """The start of each row."""
        lengths = np.minimum(self.lengths, count)
        return self.at(ranges(self.starts[:-1], lengths), lengths, self.users)

    def over(self, movies: Ints) -> Self:
        """The same ratings with a column for each of these movies, among which are all of theirs."""
        if movies is self.movies:
            return self
        return replace(self, columns=movies.searchsorted(self.movies).astype(np.int32)[self.columns], movies=movies)

    def transposed(self, limit: int | None = None) -> "Ratings":
        """A row for each movie. With a limit it holds only that many raters, those with the highest ids."""
        order = grouping(self.columns)
        lengths = kept = self.movie_totals.count.astype(np.int64)
        if limit is not None:
            kept = np.minimum(lengths, limit)
            order = order[ranges(np.cumsum(lengths) - kept, kept)]
        starts, raters = np.r_[0, np.cumsum(kept)], self.owners[order].astype(np.int32)
        return Ratings(starts, raters, self.values[order], self.times[order], self.movies, self.users)
