"""Ratings in memory: as a plain list, as rows, and summed up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cfsql.method.arrays import Floats, Ints, distinct, find, owners, pick, ranges, ratio, runs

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

    @cached_property
    def mean(self) -> Floats:
        return ratio(self.total, self.count)

    @cached_property
    def spread(self) -> Floats:
        """Σ (r − mean)²"""
        spread = self.squares - self.total * self.mean
        return np.where(spread > NOISE * self.squares, spread, 0)


@dataclass(frozen=True)
class Ratings:
    """A sparse matrix with a row for each of `users` and a column for each of `movies`, both sorted ids."""

    users: Ints
    movies: Ints
    starts: Ints
    columns: Ints
    values: Floats
    times: Floats

    @classmethod
    def of(cls, rated: Entries, users: Ints | None = None, movies: Ints | None = None) -> Self:
        """`rated` is sorted by user. `users` and `movies` get a row or column even without a rating."""
        raters, lengths = runs(rated["user"])
        users = raters if users is None else distinct(np.r_[raters, users])[0]
        starts = np.r_[0, np.cumsum(pick(lengths, find(raters, users)))]
        named = rated["movie"] if movies is None else np.r_[rated["movie"], movies]
        movies, columns = distinct(named)
        values, times = np.ascontiguousarray(rated["rating"]), np.ascontiguousarray(rated["time"])
        return cls(users, movies, starts, columns[: len(rated)].astype(np.int32), values, times)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def rows(self) -> Ints:
        """The row of each rating."""
        return owners(self.lengths)

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.rows, self.values, len(self.users))

    @cached_property
    def movie_totals(self) -> Totals:
        return Totals.of(self.columns, self.values, len(self.movies))

    def row_sums(self, values: Floats) -> Floats:
        sums, filled = np.zeros(len(self.users)), self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.starts[:-1][filled])
        return sums

    def places(self, rows: Ints) -> Ints:
        """Where the ratings of these rows are."""
        return ranges(self.starts[rows], self.lengths[rows])

    def transposed(self) -> "Ratings":
        """The same ratings with a row for each movie."""
        order = np.argsort(self.columns, kind="stable")
        starts = np.r_[0, np.cumsum(self.movie_totals.count, dtype=np.int64)]
        columns = self.rows[order].astype(np.int32)
        return Ratings(self.movies, self.users, starts, columns, self.values[order], self.times[order])

    def sparse(self, values: NDArray[Any]) -> Any:
        """A SciPy matrix with these values in place of the ratings, and an empty last row for padding."""
        from scipy.sparse import csr_array

        starts = np.r_[self.starts, len(values)].astype(np.int32 if len(values) < 2**31 else np.int64)
        return csr_array((values, self.columns, starts), shape=(len(self.users) + 1, len(self.movies)))
