"""Movies that are rated alike, which are neighbors with the axes swapped, or described alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, exists, select

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.lists.by_sql import SQL_BATCH
from cfsql.lists.in_memory import Snapshot
from cfsql.lists.workers import batch_size
from cfsql.method.arrays import Ints, Records, batches, distinct, records, steps
from cfsql.method.everyone import Community
from cfsql.method.kernels.accumulator import top
from cfsql.method.kernels.matrix import Matrix, Vector
from cfsql.method.kernels.products import Parallel
from cfsql.method.model import Model
from cfsql.method.neighbors import ZERO, NeighborRules, similarities
from cfsql.method.picking import ListRules
from cfsql.method.ratings import totals_at
from cfsql.method.settings import AUTO, Settings
from cfsql.method.similar_movies import AllMovies, mixed, similar_movies, word_share
from cfsql.method.terms import thinness
from cfsql.method.variety import NO_PAIRS
from cfsql.models import Movie, Rating, SimilarMovie
from cfsql.results import Progress
from cfsql.store import exclusions, links, rankings, state
from cfsql.store.list_rules import outside_groups_of, pick_from, read_close_pairs
from cfsql.store.statistics import MOVIES, read_totals, scale_for_sums
from cfsql.sums.between_movies import read_co_rated_movies

_SMALLEST_BATCH = 256
_LARGEST_BATCH = 2500
"""Each batch is stored in one transaction, which rewrites much of an index. So a large catalog gets large batches."""
_NO_ROW = Vector(np.empty(0, np.int64), np.empty(0))


class _Batch(NamedTuple):
    movies: Ints
    found: Matrix
    """A row of similar movies' ids for each of those."""


def goes_by_words(db: Transaction, movies: Ints, settings: Settings) -> bool:
    """Return whether any of these movies has so few ratings that its similar movies go by its words too."""
    return settings.similarity == AUTO and bool(thinness(read_totals(db, MOVIES, movies).count).any())


def find_similar(db: Transaction, movies: Ints, settings: Settings, wanted: rankings.Wanted = None) -> Records:
    """Return the k movies outside these movies' groups that have the highest mean similarity to them."""
    db.prefer_indexes()
    movies = np.unique(movies)
    wanted = outside_groups_of(db, movies, wanted)
    rows = _similarity_rows(db, movies, settings)
    found, numbers = distinct(np.concatenate([_NO_ROW.indexes, *(row.indexes for row in rows)]))
    sums = np.bincount(numbers, np.concatenate([_NO_ROW.values, *(row.values for row in rows)]))
    means = sums / max(len(rows), 1)
    listable = np.isin(found, rankings.listable(db, wanted, found)) & ~np.isin(found, movies)

    def most_similar(count: int) -> Records:
        best = top(Vector(np.arange(len(found)), means), count, ZERO, listable)
        return records(rankings.SCORED, found[best], means[best])

    return pick_from(db, most_similar, settings.k, settings)


def _similarity_rows(db: Transaction, movies: Ints, settings: Settings) -> list[Vector]:
    """Return the ids of other movies with their similarities, for each of these that has ratings or words.

    An id may occur twice in a row, and its values then add up.
    """
    scale = scale_for_sums(db)
    rules = NeighborRules.of(settings, scale)
    totals = read_totals(db, MOVIES, movies)
    alike = links.read_alike(db, movies[thinness(totals.count) > 0]) if settings.similarity == AUTO else {}
    rows = []
    for place, movie in enumerate(movies.tolist()):
        raters = totals.count[place]
        candidates = read_co_rated_movies(db, movie, rules.sums_needed(), scale)
        values = similarities(candidates.co_rated, totals_at(totals, place), candidates.totals, rules)
        by_ratings = Vector(candidates.ids, values.clip(0))
        if movie in alike:
            rows.append(mixed(by_ratings, alike[movie], float(word_share(raters))))
        elif raters:
            rows.append(by_ratings)
    return rows


def refresh_similar(database: Database, snapshot: Snapshot, engine: str, parallel: Parallel, progress: Progress) -> int:
    """Fill `similar_movies`, and return for how many movies."""
    settings = snapshot.settings.for_similar_movies(snapshot.settings.list_length)
    with database.read() as db:
        model = links.read_model(db, ("alike",)) if settings.similarity == AUTO else None
        known = db.ids(select(Movie.id))
    have_alike = model.movies[model.alike.lengths > 0] if model else np.empty(0, np.int64)
    with_words = np.intersect1d(have_alike, known)
    movies = np.union1d(snapshot.ratings.movies, with_words)
    if engine == "memory":
        computed = _in_memory(database, snapshot, model, movies, settings, parallel)
    else:
        computed = _by_sql(database, movies, settings)
    done = 0
    for some, found in computed:
        with database.write_batch() as db:
            _store(db, some, found)
        done += len(some)
        progress("Similar movies", done, len(movies))
    with database.write() as db:
        unrated = db.ids(select(Movie.id).where(~exists().where(Rating.movie_id == Movie.id)))
        db.execute(delete(SimilarMovie).where(among(SimilarMovie.movie_id, np.setdiff1d(unrated, with_words))))
        db.execute(delete(SimilarMovie).where(~exists().where(Movie.id == SimilarMovie.movie_id)))
        state.set_state(db, similar_clock=snapshot.clock)
    return done


def refresh_similar_of(database: Database, movies: Ints) -> None:
    """Replace the rows of `similar_movies` for these movies, if the table is in use."""
    with database.read() as db:
        if not db.scalar(select(exists(SimilarMovie.rank.label("any")))):
            return
        settings = state.read_settings(db)
        movies = db.ids(select(Movie.id).where(among(Movie.id, movies)))
    for some, found in _by_sql(database, movies, settings.for_similar_movies(settings.list_length)):
        with database.write_batch() as db:
            _store(db, some, found)


def _by_sql(database: Database, movies: Ints, settings: Settings) -> Iterator[_Batch]:
    """Yield the similar movies of these movies, reading the sums of one after another."""
    for batch in batches(movies, SQL_BATCH):
        with database.read() as db:
            rows = [find_similar(db, movie, settings) for movie in batch[:, None]]
        found = np.concatenate(rows)
        yield _Batch(batch, Matrix(np.cumsum([0, *map(len, rows)]), found["movie"], found["score"]))


def _in_memory(
    database: Database, snapshot: Snapshot, model: Model | None, movies: Ints, settings: Settings, parallel: Parallel
) -> Iterator[_Batch]:
    """Yield the similar movies of these movies from a snapshot. Without a `model`, none goes by its words."""
    ratings = snapshot.ratings
    model = model.including(ratings.movies) if model else None
    ids = model.movies if model else ratings.movies
    alike = model.alike if model else Matrix.empty(len(ids))
    totals = ratings.movie_totals.looked_up(ratings.movies, ids)
    by_movie = ratings.over(ids).matrix.transposed(len(ids))
    community = Community.of(by_movie, len(ratings.users), totals, snapshot.scale, settings)
    community = community._replace(allowed=np.isin(ids, snapshot.listable))
    with database.read() as db:
        close = read_close_pairs(db) if settings.varied else NO_PAIRS
    rules = ListRules.of(ids, snapshot.grouped, settings.per_group, close)
    all_movies = AllMovies(community, rules, alike, np.where(alike.lengths > 0, word_share(totals.count), 0))

    size = batch_size(len(movies), _SMALLEST_BATCH, _LARGEST_BATCH)
    parts = list(batches(ids.searchsorted(movies), size))
    for part, found in zip(parts, parallel(similar_movies, all_movies, parts), strict=True):
        yield _Batch(ids[part], found._replace(columns=ids[found.columns]))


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
    db.execute(delete(SimilarMovie).where(theirs, exclusions.is_gone(SimilarMovie.similar_movie_id)))
