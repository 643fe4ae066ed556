"""The co-rated sums as matrix products. Σco x^p · y^q for all pairs is (X^p)(X^q)ᵀ, with unrated cells at 0."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfsql.method.arrays import Bools, Ints, owners, padded, slices
from cfsql.method.neighbors import Candidates
from cfsql.method.ratings import Ratings
from cfsql.method.similarity import POWERS

_PRODUCT_CELLS = 10_000_000
_PRODUCT_WIDTH = 128
_CACHED_CELLS = 130_000


class Products:
    """Sums between some rows and all rows, a few targets at a time."""

    def __init__(self, ratings: Ratings, barred: Bools) -> None:
        self._ratings, self._barred = ratings, barred
        self._matrices: dict[tuple[int, type, bool], Any] = {}
        self._types: dict[int, type] = {}

    @cached_property
    def pairs(self) -> Ints:
        """For each row, how many ratings share a column with one of its own."""
        ratings = self._ratings
        return ratings.row_sums(ratings.movie_totals.count[ratings.columns]).astype(np.int64)

    def candidates(self, rows: Ints, names: Sequence[str]) -> Iterator[Candidates]:
        """Each of the rows once, in any order."""
        # Measured nanoseconds for each target: a dense product visits every rating and every row.
        ratings, pairs = self._ratings, self.pairs[rows]
        dense = len(names) * len(ratings.values) * 0.05 + len(ratings.users) * 10
        sparse = len(names) * pairs * 4 + np.minimum(pairs, len(ratings.users)) * 30
        if dense < sparse.mean():
            width = np.clip(_PRODUCT_CELLS // max(len(ratings.users), len(ratings.movies)), 8, _PRODUCT_WIDTH)
            for start in range(0, len(rows), width):
                yield from self._dense(rows[start : start + width], names)
        else:
            order = np.argsort(pairs)  # rows of like length need little padding
            for part in slices(pairs[order], _CACHED_CELLS * 4):
                yield self._sparse(rows[order[part]], names)

    def _dense(self, rows: Ints, names: Sequence[str]) -> Iterator[Candidates]:
        products = {}
        for name in names:
            p, q = POWERS[name]
            kind = self._exact_type(p + q)
            products[name] = dense_product(self._matrix(p, kind)[rows], self._matrix(q, kind))[:, :-1]
        totals, others = self._ratings.totals, np.arange(len(self._ratings.users))
        step = max(1, _CACHED_CELLS // len(others))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            sums = {name: product[part].astype(float, order="C") for name, product in products.items()}
            barred = np.tile(self._barred, (len(rows[part]), 1))
            barred[np.arange(len(barred)), rows[part]] = True
            yield Candidates(rows[part], others, others, barred, sums, totals[rows[part], None], totals)

    def _sparse(self, rows: Ints, names: Sequence[str]) -> Candidates:
        products = {}
        for name in dict.fromkeys(["n", *names]):
            p, q = POWERS[name]
            kind = self._exact_type(p + q)
            products[name] = self._matrix(p, kind)[rows] @ self._matrix(q, kind, transposed=True)
        overlap = products["n"]
        lengths, sums = np.diff(overlap.indptr), {}
        for name in names:
            product, values = products[name], products[name].data
            if product.nnz < overlap.nnz:  # SciPy left out the sums that are 0
                product.sum_duplicates()
                values = product[owners(lengths), overlap.indices]
            sums[name] = padded(values, lengths, float)
        others, totals = padded(overlap.indices, lengths, np.int64), self._ratings.totals
        barred = self._barred[others] | (others == rows[:, None])
        return Candidates(rows, others, others, barred, sums, totals[rows, None], totals[others])

    def _matrix(self, power: int, kind: type, transposed: bool = False) -> Any:
        key = power, kind, transposed
        if key not in self._matrices:
            if transposed:
                self._matrices[key] = self._matrix(power, kind).T.tocsr()
            else:
                self._matrices[key] = self._ratings.sparse((self._ratings.values**power).astype(kind))
        return self._matrices[key]

    def _exact_type(self, degree: int) -> type:
        """The narrowest type, and so the fastest, that holds every sum of this degree without rounding."""
        if degree not in self._types:
            powers = self._ratings.values**degree
            bound = self._ratings.row_sums(np.abs(powers)).max()  # by Hölder's inequality
            values = self._ratings.values if degree else powers
            if bound < 2**16 and values.min() >= 0 and (values == values.round()).all():
                self._types[degree] = np.uint16
            elif bound < 2**22 and (2 * values == (2 * values).round()).all():
                self._types[degree] = np.float32
            else:
                self._types[degree] = np.float64
        return self._types[degree]


def dense_product(some: Any, everyone: Any) -> NDArray[Any]:
    """some · everyoneᵀ for two sparse matrices. With one side dense the inner loop runs on vectors."""
    product: NDArray[Any] = everyone @ some.T.toarray(order="C")
    return product.T
