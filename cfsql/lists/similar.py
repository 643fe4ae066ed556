"""Movies that are rated alike: neighbors, with the axes swapped."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import ColumnElement, Connection

from cfsql.db.database import backend_of
from cfsql.method.arrays import Floats, Ints, distinct, find, top
from cfsql.method.links import Spread
from cfsql.method.neighbors import nearest, similarities, sums_needed
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.sparse import Rows
from cfsql.store.charts import same_genres
from cfsql.store.links import read_facts
from cfsql.store.statistics import MOVIES, read_scale, read_totals
from cfsql.sums.aggregate import aggregate
from cfsql.sums.matrix import CoRated
from cfsql.sums.sql import read_candidates

_MOVIES_AT_ONCE, _MOVIES_IN_A_BATCH = 64, 512


def similar(
    connection: Connection, movies: Ints, settings: Settings, wanted: ColumnElement[bool] | None = None
) -> tuple[Ints, Floats]:
    """The k movies with the highest mean similarity to these. If nobody rated these, those with the same genres."""
    backend_of(connection).prefer_indexes(connection)
    movies = np.unique(movies)
    scale, totals = read_scale(connection), read_totals(connection, MOVIES, movies)
    if not totals.count.any():
        return same_genres(connection, movies, settings.k, wanted)
    others, values = [], []
    for place, movie in enumerate(movies.tolist()):
        query = aggregate(MOVIES, movie, sums_needed(settings), scale)
        candidates = read_candidates(connection, query, MOVIES, totals[place : place + 1])
        others.append(candidates.others)
        values.append(np.maximum(similarities(candidates, scale, settings)[0], 0) / np.count_nonzero(totals.count))
    found, places = distinct(np.concatenate(others))
    listable = read_facts(connection, wanted, found)[0] & ~np.isin(found, movies)
    means = np.bincount(places, np.concatenate(values)) * listable.astype(float)
    _, best = top(means[None], settings.k, 0)
    return found[best], means[best]


def all_similar(
    ratings: Ratings, allowed: Ints, scale: Scale, settings: Settings, spread: Spread
) -> Iterator[tuple[Ints, Rows]]:
    """For a batch of movies at a time: the batch, and each movie's most similar ones."""
    by_movie = ratings.transposed()
    starts = range(0, len(by_movie.users), _MOVIES_IN_A_BATCH)
    batches = (by_movie.of_users(by_movie.users[start : start + _MOVIES_IN_A_BATCH]) for start in starts)
    return spread(_batch, (CoRated(by_movie), allowed, scale, settings), batches)


def _batch(shared: tuple[CoRated, Ints, Scale, Settings], by_movie: Ratings) -> tuple[Ints, Rows]:
    co_rated, allowed, scale, settings = shared
    parts = []
    for start in range(0, len(by_movie.users), _MOVIES_AT_ONCE):
        some = by_movie.of_users(by_movie.users[start : start + _MOVIES_AT_ONCE])
        candidates = co_rated.candidates(some, some.totals)
        candidates.barred[:] |= find(allowed, candidates.others) < 0
        parts.append(nearest(candidates, scale, settings))
    return by_movie.users, Rows.stacked(parts)
