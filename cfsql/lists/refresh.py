"""Recomputing the links and the lists that are due, and committing them a batch at a time."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain

import numpy as np
from sqlalchemy import Connection, delete, exists

from cfsql.db.database import Database
from cfsql.lists.freshness import due_users, links_are_due
from cfsql.lists.linking import Snapshot, build_links, store_links
from cfsql.lists.making import batch_lists
from cfsql.lists.similar import all_similar, similar
from cfsql.lists.storing import store_lists, store_popular, store_similar, storing_many
from cfsql.lists.threads import in_threads
from cfsql.method.arrays import Ints
from cfsql.method.history import Targets
from cfsql.method.links import Spread
from cfsql.method.model import Model
from cfsql.method.ranking import Lists
from cfsql.method.ratings import Ratings
from cfsql.method.sparse import Rows
from cfsql.models import Rating, SimilarMovie, User
from cfsql.results import Progress, RefreshSummary
from cfsql.store.changes import advance, read_clock, read_ids
from cfsql.store.config import read_settings
from cfsql.store.dismissals import read_dismissed
from cfsql.store.folding import fold
from cfsql.store.links import read_model
from cfsql.store.mending import check_and_mend
from cfsql.store.packed import read_ratings
from cfsql.store.statistics import read_scale
from cfsql.store.unhiding import similar_is_due, similar_was_stored
from cfsql.sums.engine import EngineName
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SqlEngine

_SQL_BATCH = 25


def refresh(
    database: Database, everyone: bool, similar: bool, engine: EngineName, cluster: str | None, progress: Progress
) -> RefreshSummary:
    started = time.perf_counter()
    with _workers(cluster, engine) as spread:
        if everyone:
            check_and_mend(database)
        with database.write() as connection:
            fold(connection)
            if relink := everyone or links_are_due(connection):
                advance(connection, 1, stale=True)  # marking the lists due first lets an interrupted run go on
            store_popular(connection)
            similar = similar or similar_is_due(connection)

        with database.read() as connection:
            due = read_ids(connection, due_users(connection).order_by(User.id))
            if engine == "auto":
                engine = "memory" if relink or similar or cluster or _are_many(connection, len(due)) else "sql"
            in_memory = engine == "memory" and len(due) > 0
            snapshot = Snapshot.read(connection) if relink or similar or in_memory else None
            model = _stored_model(connection, snapshot) if snapshot and in_memory and not relink else None
        if snapshot and relink:
            model = build_links(snapshot, spread, progress)
        batches = _by_sql(database, due)
        if snapshot and model and in_memory:
            batches = _in_memory(snapshot, model, due, spread)
            batches = chain([next(batches)], batches)  # the workers go on while the links are stored
        if snapshot and model and relink:
            store_links(database, snapshot, model, progress)

        stored = done = 0
        progress("Refreshing", 0, len(due))
        with storing_many(database, len(due)):
            for lists, clock in batches:
                with database.write_batch() as connection:
                    stored += len(store_lists(connection, lists, clock))
                progress("Refreshing", done := done + len(lists.targets), len(due))
        movies = _refresh_similar(database, snapshot, engine, spread, progress) if snapshot and similar else 0
    return RefreshSummary(stored, round(time.perf_counter() - started, 3), engine, movies)


def _workers(cluster: str | None, engine: EngineName) -> AbstractContextManager[Spread]:
    if cluster is None:
        return nullcontext(in_threads)
    from cfsql.lists.cluster import connect

    return connect(cluster, engine)


def _are_many(connection: Connection, users: int) -> bool:
    """Whether reading all ratings and links is faster than asking for each user. The numbers are measured seconds."""
    scale, fitted = read_scale(connection), read_settings(connection).fitted
    each = 0.02 if fitted else 0.01 + 2.5e-5 * scale.pairs / max(scale.count, 1)
    return users * each > 0.1 + 6e-7 * scale.count


def _stored_model(connection: Connection, snapshot: Snapshot) -> Model:
    rated = snapshot.everyone.ratings.movies
    return read_model(connection, rated) if snapshot.settings.fitted else Model.blank(rated)


def _by_sql(database: Database, users: Ints) -> Iterator[tuple[Lists, int]]:
    for start in range(0, len(users), _SQL_BATCH):
        batch = users[start : start + _SQL_BATCH]
        with database.read() as connection:
            engine, clock = SqlEngine(connection, read_settings(connection)), read_clock(connection)
            ratings = Ratings.of(read_ratings(connection, batch, engine.scale), batch)
            lists = batch_lists(engine, Targets.of(ratings, engine.settings, read_dismissed(connection, batch)))
        yield lists, clock


def _in_memory(snapshot: Snapshot, model: Model, users: Ints, spread: Spread) -> Iterator[tuple[Lists, int]]:
    everyone = snapshot.everyone.over(model.movies)
    engine = MemoryEngine(everyone, model, snapshot.allowed, snapshot.scale, snapshot.settings)
    size = int(np.clip(len(users) // 512, 4, 32)) * 32
    batches = (everyone.of_users(users[start : start + size]) for start in range(0, len(users), size))
    return ((lists, snapshot.clock) for lists in spread(batch_lists, engine, batches))


def _refresh_similar(
    database: Database, snapshot: Snapshot, engine: EngineName, spread: Spread, progress: Progress
) -> int:
    ratings, settings = snapshot.everyone.ratings, snapshot.settings.for_similar_movies(snapshot.settings.list_length)

    def by_sql(batch: Ints) -> tuple[Ints, Rows]:
        with database.read() as connection:
            found = [similar(connection, movie, settings) for movie in batch[:, None]]
        return batch, Rows.stacked([Rows(np.array([0, len(others)]), others, values) for others, values in found])

    batches: Iterator[tuple[Ints, Rows]]
    if engine == "sql":
        batches = map(by_sql, np.split(ratings.movies, range(_SQL_BATCH, len(ratings.movies), _SQL_BATCH)))
    else:
        batches = all_similar(ratings, snapshot.allowed, snapshot.scale, settings, spread)
    done = 0
    for movies, found in batches if len(ratings.movies) else ():
        with database.write_batch() as connection:
            store_similar(connection, movies, found)
        progress("Similar movies", done := done + len(movies), len(ratings.movies))
    with database.write() as connection:
        connection.execute(delete(SimilarMovie).where(~exists().where(Rating.movie_id == SimilarMovie.movie_id)))
        similar_was_stored(connection, snapshot.clock)
    return done
