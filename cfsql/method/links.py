"""Links between movies: one small regression for each movie, on the movies that share most of its raters.

G = Xᵀ D X, where X holds the roots of the interests, and D weighs a user with c ratings by ((c + 5) / mean)^−0.35.
With N the 100 movies nearest to j, the links into j are (G(N, N) + Λ)⁻¹ G(N, j), where Λ(i) = λ + 3 · G(i, i)^0.7.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Floats, Ints, slices, steps
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale, interest
from cfsql.method.sparse import Grid, Join, Sparse

type Parallel = Callable[[Callable[[Any, Any], Any], Any, Iterable[Any]], Iterator[Any]]
"""`parallel(work, shared, items)` gives `work(shared, item)` for each item in order, from threads or from a cluster."""

_PRODUCTS_AT_ONCE, _FITS_AT_ONCE = 1_000_000, 32


@dataclass(frozen=True)
class Gram:
    """As much of G as a catalog of any size allows. A last movie, with no raters, fills up short rows.

    Each movie has its `nearest` movies and its `products` with them. The most rated ones have a `place` in
    `dense`, which holds all their products. The others' place is its last, which holds zeros.
    """

    diagonal: Floats
    nearest: Ints
    products: Floats
    place: Ints
    dense: Floats


def fit_links(history: Ratings, scale: Scale, regularization: float, parallel: Parallel) -> Sparse:
    """For each movie, the weights above 0 that it has in other movies' regressions, to be summed by column.

    A weight from i to j is evidence for the way back too: 0.3 of it, times ((raters of i + 5) / (of j + 5))^0.75.
    """
    gram, size = _gram(history, scale, parallel), len(history.movies)
    parts = [slice(start, min(start + _FITS_AT_ONCE, size)) for start in range(0, size, _FITS_AT_ONCE)]
    weights = np.concatenate(list(parallel(_fit, (gram, regularization), parts)))
    fitted = weights > 0
    source, target, weights = gram.nearest[:-1][fitted], np.nonzero(fitted)[0].astype(np.int32), weights[fitted]
    size_of = (history.movie_totals.count + tuned.RATERS_DAMPING) ** tuned.BACKWARDS_POWER
    backwards = tuned.BACKWARDS * weights * size_of[source] / size_of[target]
    return Sparse.grouped(np.r_[source, target], np.r_[target, source], np.r_[weights, backwards], size)


def _gram(history: Ratings, scale: Scale, parallel: Parallel) -> Gram:
    size, raters = len(history.movies), history.movie_totals.count
    load = history.lengths + tuned.RATERS_DAMPING
    squares = np.maximum(interest(history.values, scale), 0)
    squares *= np.repeat((load / load.mean()) ** -tuned.HEAVY_USER_DISCOUNT, history.lengths)
    by_user = history.holding(np.sqrt(squares, dtype=np.float32))
    diagonal = np.bincount(history.columns, squares, size + 1)
    del squares

    most_rated = np.argsort(-raters, kind="stable")
    width, k = min(size, tuned.DENSE_MOVIES), min(size, tuned.NEAREST_MOVIES)
    place = np.full(size + 1, width, np.int32)
    place[most_rated[:width]] = np.arange(width)
    nearest, products = np.full((size + 1, k), size, np.int32), np.zeros((size + 1, k), np.float32)
    gram = Gram(diagonal, nearest, products, place, np.zeros((width + 1, width + 1), np.float32))

    by_movie = by_user.scipy(size).T.tocsr()
    work = np.maximum(by_movie.astype(bool) @ history.lengths.astype(np.float32), size / 500)
    parts = [most_rated[part] for part in slices(work[most_rated], _PRODUCTS_AT_ONCE)]
    shared = by_user, np.sqrt(raters + tuned.NEAREST_DAMPING, dtype=np.float32), place
    for movies, (near, dense) in zip(
        parts, parallel(_rows_of_g, shared, ((m, by_movie[m]) for m in parts)), strict=True
    ):
        cells = movies[near.owners], steps(near.lengths)
        nearest[cells], products[cells] = near.columns, near.values
        gram.dense[place[movies[: len(dense)]], :width] = dense
    return gram


def _rows_of_g(shared: tuple[Sparse, Floats, Ints], part: tuple[Ints, Any]) -> tuple[Sparse, Floats]:
    """These movies' nearest, by G(j, i) / √(raters of i + 20), with their products. And their part of `dense`."""
    (by_user, norms, place), (movies, raters) = shared, part
    join = Join(Sparse(raters.indptr, raters.indices, raters.data), by_user, len(norms))
    grid, width = Grid(len(movies), len(norms), join.keys), place[-1]
    table = join.total(grid, grid.cells[0])

    dense = np.zeros((np.count_nonzero(place[movies] < width), width + 1), np.float32)  # those movies come first
    places = np.where(table[: len(dense)] > 0, place[grid.columns[: len(dense)]], width)
    np.put_along_axis(dense, places, table[: len(dense)], axis=1)
    table /= norms[grid.columns]
    table[grid.columns == movies[:, None]] = 0
    near = Sparse.best(grid.columns, table, tuned.NEAREST_MOVIES, 0)
    return near.holding(near.values * norms[near.columns]), dense[:, :width]


def _fit(shared: tuple[Gram, float], movies: slice) -> Floats:
    """The weight of each of these movies' nearest."""
    gram, regularization = shared
    used = np.count_nonzero(gram.products[movies], axis=1).max(initial=1)
    nearest, weights = gram.nearest[movies, :used], np.zeros_like(gram.products[movies])
    system, own, each = _among(gram, nearest), gram.diagonal[nearest], np.arange(used)
    system[:, each, each] = own + regularization + tuned.PENALTY_FACTOR * own**tuned.PENALTY_POWER
    weights[:, :used] = np.linalg.solve(system, gram.products[movies, :used, None])[:, :, 0]
    return np.minimum(weights, 1)  # where G has gaps, a weight could grow without bound


def _among(gram: Gram, nearest: Ints) -> Floats:
    """G(N, N) for each row N. A product that is neither dense nor one with a nearest movie is taken as 0."""
    place, (count, k), width = gram.place[nearest].astype(np.intp), nearest.shape, len(gram.dense)
    known = gram.dense.take(place[:, :, None] * width + place[:, None, :])
    if width == len(gram.place):
        return known
    position = np.full((count, len(gram.place)), -1, np.int8)  # of each movie in each N
    position[np.arange(count)[:, None], nearest] = np.arange(k)
    position[:, -1] = -1
    found = np.stack([own.take(theirs) for own, theirs in zip(position, gram.nearest[nearest], strict=True)])
    cells = np.flatnonzero(found >= 0)
    rows, columns, products = cells // found.shape[2], found.take(cells), gram.products[nearest].take(cells)
    known.ravel()[rows * k + columns] = products
    known.ravel()[(rows - rows % k + columns) * k + rows % k] = products
    return known
