"""The co-rated sums as matrix products. Σco x^p · y^q for all pairs is (X^p)(X^q)ᵀ, with unrated cells at 0."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfsql.method.arrays import Bools, Ints, slices
from cfsql.method.groups import Groups
from cfsql.method.neighbors import Candidates
from cfsql.method.ratings import Ratings
from cfsql.method.similarity import POWERS
from cfsql.sums.threads import in_threads

_PRODUCT_CELLS = 10_000_000
_PRODUCT_WIDTH = 128
_CACHED_CELLS = 130_000
_TABLE_BYTES = 256_000_000


class Products:
    """Sums between some rows and all rows, a few targets at a time."""

    def __init__(self, ratings: Ratings, barred: Bools) -> None:
        self._ratings, self._barred = ratings, barred
        self._matrices: dict[tuple[int, type], Any] = {}
        self._types: dict[int, type] = {}
        self._tables: dict[tuple[int, int], NDArray[Any]] = {}

    @cached_property
    def pairs(self) -> Ints:
        """For each row, how many ratings share a column with one of its own."""
        ratings = self._ratings
        return ratings.row_sums(ratings.movie_totals.count[ratings.columns]).astype(np.int64)

    def tabulate(self, name: str) -> NDArray[Any] | None:
        """Work out one sum for all pairs and keep it, if that fits a fixed budget and the rows are dense.

        By symmetry this takes half the work of going through all targets.
        """
        (p, q), size = POWERS[name], len(self._ratings.users) + 1
        kind, held = self._exact_type(p + q), sum(table.nbytes for table in self._tables.values())
        fits = held + size**2 * np.dtype(kind).itemsize <= _TABLE_BYTES
        if fits and (q, p) not in self._tables and self._is_dense(self.pairs, 1):
            table: NDArray[Any] = np.empty((size, size), kind)
            left, right = self._matrix(p, kind), self._matrix(q, kind)

            def fill(start: int) -> None:
                band = slice(start, start + _PRODUCT_WIDTH)
                if p == q:
                    table[: band.stop, band] = half = _dense_product(right[band], left[: band.stop])
                    table[band, :start] = half[:start].T
                else:
                    table[:, band] = _dense_product(right[band], left)

            list(in_threads(fill, range(0, size, _PRODUCT_WIDTH)))
            self._tables[p, q] = table
        return self._tables.get((p, q))

    def _is_dense(self, pairs: Ints, sums: int) -> bool:
        """By measured nanoseconds for each target. A dense product visits every rating and every row."""
        ratings = self._ratings
        dense = sums * len(ratings.values) * 0.05 + len(ratings.users) * 10
        return bool(dense < np.mean(sums * pairs * 4 + np.minimum(pairs, len(ratings.users)) * 30))

    def candidates(self, rows: Ints, names: Sequence[str]) -> Iterator[Candidates]:
        """Each of the rows once, in any order."""
        ratings, pairs = self._ratings, self.pairs[rows]
        if self._tables or self._is_dense(pairs, len(names)):
            width = np.clip(_PRODUCT_CELLS // max(len(ratings.users), len(ratings.movies)), 8, _PRODUCT_WIDTH)
            for start in range(0, len(rows), width):
                yield from self._dense(rows[start : start + width], names)
        else:
            order = np.argsort(pairs)  # rows of like length need little padding
            for part in slices(pairs[order], _CACHED_CELLS):
                yield self._sparse(rows[order[part]], names)

    def _dense(self, rows: Ints, names: Sequence[str]) -> Iterator[Candidates]:
        products = {name: self._product(rows, *POWERS[name])[:, :-1] for name in names}
        totals, others = self._ratings.totals, np.arange(len(self._ratings.users))
        step = max(1, _CACHED_CELLS // len(others))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            sums = {name: product[part].astype(float) for name, product in products.items()}
            barred = np.tile(self._barred, (len(rows[part]), 1))
            barred[np.arange(len(barred)), rows[part]] = True
            yield Candidates(rows[part], others, others, barred, sums, totals[rows[part], None], totals)

    def _product(self, rows: Ints, p: int, q: int) -> NDArray[Any]:
        if (p, q) in self._tables:
            return self._tables[p, q][rows]
        if (q, p) in self._tables:
            return _transposed(self._tables[q, p].take(rows, axis=1))
        kind = self._exact_type(p + q)
        return _transposed(_dense_product(self._matrix(p, kind)[rows], self._matrix(q, kind)))

    def _sparse(self, rows: Ints, names: Sequence[str]) -> Candidates:
        """As the SQL does it: join each rating to the others of its column, and group."""
        ratings, reverse = self._ratings, self._reverse
        mine = ratings.places(rows)
        columns = ratings.columns[mine]
        theirs = reverse.places(columns)
        groups = Groups(self.pairs[rows], reverse.columns[theirs], len(ratings.users))
        x, y = np.repeat(ratings.values[mine], reverse.lengths[columns]), reverse.values[theirs]
        factors = {name: [x] * POWERS[name][0] + [y] * POWERS[name][1] for name in names}
        sums = {name: groups.sums(reduce(mul, some) if some else None) for name, some in factors.items()}
        others, totals = groups.members, ratings.totals
        barred = self._barred[others] | (others == rows[:, None])
        return Candidates(rows, others, others, barred, sums, totals[rows, None], totals[others])

    @cached_property
    def _reverse(self) -> Ratings:
        return self._ratings.transposed()

    def _matrix(self, power: int, kind: type) -> Any:
        if (power, kind) not in self._matrices:
            self._matrices[power, kind] = self._ratings.sparse((self._ratings.values**power).astype(kind))
        return self._matrices[power, kind]

    def _exact_type(self, degree: int) -> type:
        """The narrowest type, and so the fastest, that holds every sum of this degree without rounding."""
        if degree not in self._types:
            powers = self._ratings.values**degree
            bound = self._ratings.row_sums(np.abs(powers)).max(initial=0)  # by Hölder's inequality
            values = self._ratings.values if degree else powers
            if bound < 2**16 and values.min(initial=0) >= 0 and (values == values.round()).all():
                self._types[degree] = np.uint16
            elif bound < 2**22 and (2 * values == (2 * values).round()).all():
                self._types[degree] = np.float32
            else:
                self._types[degree] = np.float64
        return self._types[degree]


def _dense_product(some: Any, everyone: Any) -> NDArray[Any]:
    """everyone · someᵀ for two sparse matrices. With one side dense the inner loop runs on vectors."""
    return everyone @ some.T.toarray(order="C")


def _transposed(tall: NDArray[Any]) -> NDArray[Any]:
    """A copy that is made in pieces which stay in the processor's cache."""
    wide = np.empty(tall.shape[::-1], tall.dtype)
    for start in range(0, len(tall), 1024):
        wide[:, start : start + 1024] = tall[start : start + 1024].T
    return wide
