"""Ratings in memory: as a plain list, as rows, and summed up."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cfsql.method.arrays import (
    Floats,
    Ints,
    Records,
    distinct,
    grouping,
    look_up,
    ranges,
    ratio,
    records,
    runs,
    starts_of,
)
from cfsql.method.sparse import Sparse

ENTRY = np.dtype([("user", "<i8"), ("movie", "<i8"), ("rating", "<f8"), ("time", "<f8")])
"""One rating. The time is in epoch seconds, and NaN where it is unknown."""
type Entries = Records

NOISE = 1e-12
"""A difference of sums that is this small a part of them is rounding noise."""


def entries(users: Any, movies: Any, ratings: Any, times: Any) -> Entries:
    return records(ENTRY, users, movies, ratings, times)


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

    def looked_up(self, ids: Ints, wanted: Ints) -> Self:
        """These are the totals of the sorted `ids`. Others have zeros."""
        return type(self)(*(look_up(ids, sums, wanted) for sums in (self.count, self.total, self.squares)))

    @cached_property
    def mean(self) -> Floats:
        return ratio(self.total, self.count)

    @cached_property
    def variation(self) -> Floats:
        """Σ (r − mean)²"""
        variation = self.squares - self.total * self.mean
        return np.where(variation > NOISE * self.squares, variation, 0)


@dataclass(frozen=True)
class Ratings(Sparse):
    """A row for each of `users` and a column for each of `movies`, which are sorted ids."""

    times: Floats
    users: Ints
    movies: Ints

    @classmethod
    def of(cls, rated: Entries) -> Self:
        """`rated` is sorted by user."""
        users, lengths = runs(rated["user"])
        movies, columns = distinct(rated["movie"])
        values, times = np.ascontiguousarray(rated["rating"]), np.ascontiguousarray(rated["time"])
        return cls(starts_of(lengths), columns.astype(np.int32), values, times, users, movies)

    @property
    def rated(self) -> Ints:
        """The movie of each rating."""
        return self.movies[self.columns]

    @cached_property
    def totals(self) -> Totals:
        return Totals(self.lengths.astype(float), self.row_sums(self.values), self.row_sums(self.values**2))

    @cached_property
    def movie_totals(self) -> Totals:
        return Totals.of(self.columns, self.values, len(self.movies))

    def at(self, places: Ints, lengths: Ints, users: Ints) -> Self:
        """The ratings at these places, as rows of these lengths."""
        parts = self.columns[places], self.values[places], self.times[places]
        return type(self)(starts_of(lengths), *parts, users, self.movies)

    def of_users(self, users: Ints) -> Self:
        """These users' rows, which are empty for unknown ones."""
        lengths = look_up(self.users, self.lengths, users)
        return self.at(ranges(self.starts[self.users.searchsorted(users)], lengths), lengths, users)

    def first(self, count: int) -> Self:
        """The start of each row."""
        lengths = np.minimum(self.lengths, count)
        return self.at(ranges(self.starts[:-1], lengths), lengths, self.users)

    def over(self, movies: Ints) -> Self:
        """The same ratings with a column for each of these movies, among which are all that have one now."""
        if len(movies) == len(self.movies):
            return self
        return replace(self, columns=movies.searchsorted(self.movies).astype(np.int32)[self.columns], movies=movies)

    def transposed(self, limit: int | None = None) -> Ratings:
        """A row for each movie. With a limit it holds only that many raters, those with the highest ids."""
        order = grouping(self.columns)
        lengths = kept = self.movie_totals.count.astype(np.int64)
        if limit is not None:
            kept = np.minimum(lengths, limit)
            order = order[ranges(np.cumsum(lengths) - kept, kept)]
        starts, raters = starts_of(kept), self.owners[order].astype(np.int32)
        return Ratings(starts, raters, self.values[order], self.times[order], self.movies, self.users)
