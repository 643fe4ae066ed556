"""Movies that are rated alike: neighbors, with the axes swapped."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import delete, exists

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.lists.linking import Snapshot
from cfsql.method.arrays import Ints, Records, batches, distinct, records, steps
from cfsql.method.links import Parallel
from cfsql.method.neighbors import ZERO, nearest, similarities, sums_needed
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.sparse import Sparse
from cfsql.models import Rating, SimilarMovie
from cfsql.results import Progress
from cfsql.store import barred, charts, state
from cfsql.store.statistics import MOVIES, read_scale, read_totals
from cfsql.sums.aggregate import aggregate
from cfsql.sums.memory import CoRated
from cfsql.sums.sql import SQL_BATCH, read_candidates

_MOVIES_AT_ONCE, _MOVIES_IN_A_BATCH = 64, 512


def similar(db: Transaction, movies: Ints, settings: Settings, wanted: charts.Wanted = None) -> Records:
    """The k movies with the highest mean similarity to these. If nobody rated these, those with the same genres."""
    db.prefer_indexes()
    movies = np.unique(movies)
    scale, totals = read_scale(db), read_totals(db, MOVIES, movies)
    if not totals.count.any():
        return charts.same_genres(db, movies, settings.k, wanted)
    others, values = [], []
    for place, movie in enumerate(movies.tolist()):
        candidates = read_candidates(
            db, aggregate(MOVIES, movie, sums_needed(settings), scale), MOVIES, totals[[place]]
        )
        others.append(candidates.others)
        values.append(similarities(candidates, scale, settings)[0].clip(0) / np.count_nonzero(totals.count))
    found, places = distinct(np.concatenate(others))
    listable = np.isin(found, charts.listable(db, wanted, found)) & ~np.isin(found, movies)
    means = np.bincount(places, np.concatenate(values)) * listable.astype(float)
    best = Sparse.best(found, means[None], settings.k, ZERO)
    return records(charts.SCORED, best.columns, best.values)


def refresh_similar(database: Database, snapshot: Snapshot, engine: str, parallel: Parallel, progress: Progress) -> int:
    """Fill `similar_movies`, and return for how many movies."""
    ratings, settings = snapshot.everyone.ratings, snapshot.settings.for_similar_movies(snapshot.settings.list_length)

    def by_sql(batch: Ints) -> tuple[Ints, Sparse]:
        with database.read() as db:
            found = [similar(db, movie, settings) for movie in batch[:, None]]
        return batch, Sparse.stacked([Sparse.single(each["movie"], each["score"]) for each in found])

    computed: Iterator[tuple[Ints, Sparse]] = map(by_sql, batches(ratings.movies, SQL_BATCH))
    if engine == "memory" and len(ratings.movies):
        by_movie = ratings.transposed()
        shared = CoRated(by_movie), snapshot.allowed, snapshot.scale, settings
        computed = parallel(_in_memory, shared, map(by_movie.of_users, batches(ratings.movies, _MOVIES_IN_A_BATCH)))
    done = 0
    for movies, found in computed:
        with database.write_batch() as db:
            _store(db, movies, found)
        progress("Similar movies", done := done + len(movies), len(ratings.movies))
    with database.write() as db:
        db.execute(delete(SimilarMovie).where(~exists().where(Rating.movie_id == SimilarMovie.movie_id)))
        state.set_state(db, similar_clock=snapshot.clock)
    return done


def _in_memory(shared: tuple[CoRated, Ints, Scale, Settings], by_movie: Ratings) -> tuple[Ints, Sparse]:
    co_rated, allowed, scale, settings = shared
    parts = []
    for some in map(by_movie.of_users, batches(by_movie.users, _MOVIES_AT_ONCE)):
        candidates = co_rated.candidates(some, some.totals)
        candidates.barred[:] |= ~np.isin(candidates.others, allowed)
        parts.append(nearest(candidates, scale, settings))
    return by_movie.users, Sparse.stacked(parts)


def _store(db: Transaction, movies: Ints, found: Sparse) -> None:
    """`found` has a row for each of the movies."""
    theirs = among(SimilarMovie.movie_id, movies)
    db.execute(delete(SimilarMovie).where(theirs))
    columns = movies[found.owners], steps(found.lengths) + 1, found.columns, found.values
    db.insert_columns(SimilarMovie.__table__, dict(zip(SimilarMovie.__table__.c.keys(), columns, strict=True)))
    db.execute(delete(SimilarMovie).where(theirs, barred.is_gone(SimilarMovie.similar_movie_id)))
