"""Movies that are rated alike: neighbors, with the axes swapped."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import delete, exists

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.lists.by_sql import SQL_BATCH
from cfsql.lists.in_memory import Snapshot
from cfsql.method.arrays import Ints, Records, batches, distinct, records, steps
from cfsql.method.everyone import Community
from cfsql.method.kernels.accumulator import top
from cfsql.method.kernels.matrix import Matrix, Vector
from cfsql.method.kernels.products import Parallel
from cfsql.method.neighbors import ZERO, NeighborRules, similarities
from cfsql.method.picking import ListRules
from cfsql.method.ratings import totals_at
from cfsql.method.settings import Settings
from cfsql.method.similar_movies import AllMovies, similar_movies
from cfsql.method.variety import NO_PAIRS
from cfsql.models import Rating, SimilarMovie
from cfsql.results import Progress
from cfsql.store import barred, charts, state
from cfsql.store.list_rules import outside_groups_of, pick_from, read_close_pairs
from cfsql.store.statistics import MOVIES, read_totals, scale_for_sums
from cfsql.sums.aggregate import aggregate, read_candidates

_MOVIES_AT_ONCE = 256


def similar(db: Transaction, movies: Ints, settings: Settings, wanted: charts.Wanted = None) -> Records:
    """Return the k movies outside these movies' groups that have the highest mean similarity to them.

    If nobody rated these, it goes by their genres.
    """
    db.prefer_indexes()
    movies = np.unique(movies)
    wanted = outside_groups_of(db, movies, wanted)
    scale = scale_for_sums(db)
    rules = NeighborRules.of(settings, scale)
    totals = read_totals(db, MOVIES, movies)
    if not totals.count.any():
        return pick_from(db, lambda depth: charts.same_genres(db, movies, depth, wanted), settings.k, settings)
    others = []
    values = []
    for place, movie in enumerate(movies.tolist()):
        candidates = read_candidates(db, aggregate(MOVIES, movie, rules.sums_needed(), scale), MOVIES)
        others.append(candidates.ids)
        values.append(similarities(candidates.co_rated, totals_at(totals, place), candidates.totals, rules).clip(0))
    found, numbers = distinct(np.concatenate(others))
    means = np.bincount(numbers, np.concatenate(values)) / np.count_nonzero(totals.count)
    listable = np.isin(found, charts.listable(db, wanted, found)) & ~np.isin(found, movies)

    def most_similar(count: int) -> Records:
        best = top(Vector(np.arange(len(found)), means), count, ZERO, listable)
        return records(charts.SCORED, found[best], means[best])

    return pick_from(db, most_similar, settings.k, settings)


def refresh_similar(database: Database, snapshot: Snapshot, engine: str, parallel: Parallel, progress: Progress) -> int:
    """Fill `similar_movies`, and return for how many movies."""
    movies = snapshot.ratings.movies
    settings = snapshot.settings.for_similar_movies(snapshot.settings.list_length)
    if engine == "memory":
        computed = _in_memory(database, snapshot, settings, parallel)
    else:
        computed = _by_sql(database, movies, settings)
    done = 0
    for found in computed:
        with database.write_batch() as db:
            _store(db, movies[done : done + found.height], found)
        done += found.height
        progress("Similar movies", done, len(movies))
    with database.write() as db:
        db.execute(delete(SimilarMovie).where(~exists().where(Rating.movie_id == SimilarMovie.movie_id)))
        state.set_state(db, similar_clock=snapshot.clock)
    return done


def _by_sql(database: Database, movies: Ints, settings: Settings) -> Iterator[Matrix]:
    """Yield a row of similar movies' ids for each movie, batch by batch."""
    for batch in batches(movies, SQL_BATCH):
        with database.read() as db:
            rows = [similar(db, movie, settings) for movie in batch[:, None]]
        found = np.concatenate(rows)
        yield Matrix(np.cumsum([0, *map(len, rows)]), found["movie"], found["score"])


def _in_memory(database: Database, snapshot: Snapshot, settings: Settings, parallel: Parallel) -> Iterator[Matrix]:
    """Yield a row of similar movies' ids for each movie, batch by batch."""
    ratings = snapshot.ratings
    by_movie = ratings.matrix.transposed(len(ratings.movies))
    community = Community.of(by_movie, len(ratings.users), ratings.movie_totals, snapshot.scale, settings)
    community = community._replace(allowed=np.isin(ratings.movies, snapshot.listable))
    with database.read() as db:
        close = read_close_pairs(db) if settings.varied else NO_PAIRS
    all_movies = AllMovies(community, ListRules.of(ratings.movies, snapshot.grouped, settings.per_group, close))
    for found in parallel(similar_movies, all_movies, batches(np.arange(by_movie.height), _MOVIES_AT_ONCE)):
        yield found._replace(columns=ratings.movies[found.columns])


def _store(db: Transaction, movies: Ints, found: Matrix) -> None:
    """Replace the similar movies of these movies by their rows of `found`."""
    theirs = among(SimilarMovie.movie_id, movies)
    db.execute(delete(SimilarMovie).where(theirs))
    columns = {
        "movie_id": movies[found.rows],
        "rank": steps(found.lengths) + 1,
        "similar_movie_id": found.columns,
        "score": found.values,
    }
    db.insert_columns(SimilarMovie.__table__, columns)
    db.execute(delete(SimilarMovie).where(theirs, barred.is_gone(SimilarMovie.similar_movie_id)))
