"""The sums over the users who rated both one movie and another, from the packed ratings of the first one's raters.

The SQL aggregate gives the same with users and movies swapped. But a bestseller's raters hold half of all ratings,
and joining those row by row takes several times as long.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from sqlalchemy import BigInteger, bindparam, select

from cfsql.db.transaction import Transaction
from cfsql.method.arrays import Floats, Ints, batches, distinct, look_up, runs
from cfsql.method.kernels.co_rated import POWERS, CoRated, Sums
from cfsql.method.kernels.matrix import INDEX
from cfsql.method.ratings import Entries
from cfsql.method.scale import Scale
from cfsql.models import Rating
from cfsql.store import packed
from cfsql.store.statistics import MOVIES, read_totals
from cfsql.sums.aggregate import Candidates

_RATERS = select(Rating.user_id).where(Rating.movie_id == bindparam("movie", type_=BigInteger)).order_by(Rating.user_id)


class _Part(NamedTuple):
    """The sums over some of the raters."""

    movies: Ints
    sums: Floats
    """A row for each field of `Sums`, and a column for each of the movies."""


def read_co_rated_movies(db: Transaction, movie: int, needed: Collection[str], scale: Scale) -> Candidates:
    """Return the other movies that share a rater with this one, with the `needed` fields of `Sums`."""
    raters = db.ids(_RATERS, movie=movie)
    parts = [_Part(np.empty(0, np.int64), np.empty((len(POWERS), 0)))]
    for some in batches(raters, packed.USERS_AT_ONCE):
        parts.append(_sum_over(packed.read_ratings(db, some, scale), movie, needed))

    movies, numbers = distinct(np.concatenate([part.movies for part in parts]))
    partial_sums = np.hstack([part.sums for part in parts])
    is_other = movies != movie
    sums = Sums(*(np.bincount(numbers, row)[is_other] for row in partial_sums))
    others = movies[is_other]
    return Candidates(others, CoRated(np.arange(len(others), dtype=INDEX), sums), read_totals(db, MOVIES, others))


def _sum_over(rated: Entries, movie: int, needed: Collection[str]) -> _Part:
    """Return the sums over users who all rated the movie. `rated` holds all their ratings."""
    users, lengths = runs(rated["user"])
    of_movie = rated[rated["movie"] == movie]
    x = look_up(of_movie["user"], of_movie["rating"], users).repeat(lengths)
    y = rated["rating"]
    movies, numbers = distinct(rated["movie"])
    sums = np.zeros((len(POWERS), len(movies)))
    for field, (p, q) in enumerate(POWERS):
        if Sums._fields[field] in needed:
            sums[field] = np.bincount(numbers, x**p * y**q)
    return _Part(movies, sums)
