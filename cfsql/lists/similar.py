"""Movies that are rated alike: neighbors, with the axes swapped."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, exists

from cfsql.db.database import Database, backend_of
from cfsql.lists.linking import Snapshot
from cfsql.lists.storing import store_similar
from cfsql.method.arrays import Floats, Ints, batches, distinct, top
from cfsql.method.links import Spread
from cfsql.method.neighbors import ZERO, nearest, similarities, sums_needed
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.sparse import Rows
from cfsql.models import Rating, SimilarMovie
from cfsql.results import Progress
from cfsql.store.charts import listable_movies, same_genres
from cfsql.store.due import similar_was_stored
from cfsql.store.statistics import MOVIES, read_scale, read_totals
from cfsql.sums.aggregate import aggregate
from cfsql.sums.engine import EngineName
from cfsql.sums.memory import CoRated
from cfsql.sums.sql import SQL_BATCH, read_candidates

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
        values.append(similarities(candidates, scale, settings)[0].clip(0) / np.count_nonzero(totals.count))
    found, places = distinct(np.concatenate(others))
    listable = np.isin(found, listable_movies(connection, wanted, found)) & ~np.isin(found, movies)
    means = np.bincount(places, np.concatenate(values)) * listable.astype(float)
    _, best = top(means[None], settings.k, ZERO)
    return found[best], means[best]


def refresh_similar(
    database: Database, snapshot: Snapshot, engine: EngineName, spread: Spread, progress: Progress
) -> int:
    """Fill `similar_movies`, and return for how many movies."""
    ratings, settings = snapshot.everyone.ratings, snapshot.settings.for_similar_movies(snapshot.settings.list_length)

    def by_sql(batch: Ints) -> tuple[Ints, Rows]:
        with database.read() as connection:
            found = [similar(connection, movie, settings) for movie in batch[:, None]]
        return batch, Rows.stacked([Rows.single(*each) for each in found])

    computed: Iterator[tuple[Ints, Rows]] = map(by_sql, batches(ratings.movies, SQL_BATCH))
    if engine == "memory" and len(ratings.movies):
        by_movie = ratings.transposed()
        shared = CoRated(by_movie), snapshot.allowed, snapshot.scale, settings
        computed = spread(_in_memory, shared, map(by_movie.of_users, batches(ratings.movies, _MOVIES_IN_A_BATCH)))
    done = 0
    for movies, found in computed:
        with database.write_batch() as connection:
            store_similar(connection, movies, found)
        progress("Similar movies", done := done + len(movies), len(ratings.movies))
    with database.write() as connection:
        connection.execute(delete(SimilarMovie).where(~exists().where(Rating.movie_id == SimilarMovie.movie_id)))
        similar_was_stored(connection, snapshot.clock)
    return done


def _in_memory(shared: tuple[CoRated, Ints, Scale, Settings], by_movie: Ratings) -> tuple[Ints, Rows]:
    co_rated, allowed, scale, settings = shared
    parts = []
    for some in map(by_movie.of_users, batches(by_movie.users, _MOVIES_AT_ONCE)):
        candidates = co_rated.candidates(some, some.totals)
        candidates.barred[:] |= ~np.isin(candidates.others, allowed)
        parts.append(nearest(candidates, scale, settings))
    return by_movie.users, Rows.stacked(parts)
