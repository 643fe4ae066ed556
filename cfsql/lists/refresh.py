"""Recomputing the lists that are due, and committing them a batch at a time."""

import time
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, select

from cfsql.db.database import Database
from cfsql.lists.freshness import due_users
from cfsql.lists.storing import store_lists, store_popular, store_similar, storing_many
from cfsql.method.arrays import Floats, Ints
from cfsql.method.ranking import Lists
from cfsql.method.ratings import Ratings
from cfsql.models import SimilarMovie, User
from cfsql.results import Progress, RefreshSummary
from cfsql.store.catalog import barred_movies
from cfsql.store.changes import advance, read_clock, read_ids
from cfsql.store.config import read_settings
from cfsql.store.folding import fold
from cfsql.store.mending import check_and_mend
from cfsql.store.packed import read_ratings
from cfsql.store.statistics import MOVIES, current, read_scale
from cfsql.store.unhiding import similar_is_due, similar_was_stored
from cfsql.sums.choice import EngineName, batches, choose_engine
from cfsql.sums.engine import Engine, compute_lists
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SqlEngine
from cfsql.sums.threads import in_threads


def refresh(
    database: Database,
    everyone: bool,
    similar: bool,
    engine: EngineName,
    cluster: str | None,
    progress: Progress,
) -> RefreshSummary:
    started = time.perf_counter()
    with _connect(cluster, engine) as workers:
        if everyone:
            check_and_mend(database)
        with database.write() as connection:
            fold(connection)
            if everyone:  # marking them due first lets an interrupted run go on
                advance(connection, 1, stale=True)
            store_popular(connection)
            similar = similar or similar_is_due(connection)
        with database.read() as connection:
            due = read_ids(connection, due_users(connection).order_by(User.id))
            engine_used = choose_engine(connection, "memory" if workers else engine, len(due))

        stored = done = 0
        if len(due):
            progress("Refreshing", 0, len(due))
            computed = _by_sql(database, due) if engine_used == "sql" else _in_memory(database, due, workers)
            with closing(computed), storing_many(database, len(due)):
                for lists, clock in computed:
                    with database.write_batch() as connection:
                        stored += len(store_lists(connection, lists, clock))
                    progress("Refreshing", done := done + len(lists.targets), len(due))
    movies = _refresh_similar(database, engine, progress) if similar else 0
    return RefreshSummary(stored, round(time.perf_counter() - started, 3), engine_used, movies)


def _connect(cluster: str | None, engine: EngineName) -> AbstractContextManager[Any]:
    if cluster is None:
        return nullcontext()
    from cfsql.lists.cluster import connect

    return connect(cluster, engine)


def _by_sql(database: Database, users: Ints) -> Generator[tuple[Lists, int], None, None]:
    for batch in batches(users, "sql"):
        with database.read() as connection:
            clock = read_clock(connection)
            lists = compute_lists(SqlEngine(connection), batch, read_settings(connection))
        yield lists, clock


def _in_memory(database: Database, users: Ints, workers: Any) -> Generator[tuple[Lists, int], None, None]:
    with database.read() as connection:
        clock, settings = read_clock(connection), read_settings(connection)
        engine = _memory_engine(connection, users)
    if workers:
        computed = workers.compute(engine, batches(users, "memory"), settings)
    else:
        engine.prepare(settings, len(users))
        computed = in_threads(lambda batch: compute_lists(engine, batch, settings), batches(users, "memory"))
    with closing(computed):
        for lists in computed:
            yield lists, clock


def _memory_engine(connection: Connection, users: Ints | None = None, *, by_movie: bool = False) -> MemoryEngine:
    return MemoryEngine(
        Ratings.of(read_ratings(connection), users),
        barred_movies(connection),
        read_scale(connection),
        by_movie=by_movie,
    )


def _refresh_similar(database: Database, name: EngineName, progress: Progress) -> int:
    with database.read() as connection:
        clock, rated = read_clock(connection), select(current(connection, MOVIES).c.id)
        movies, settings = np.sort(read_ids(connection, rated)), read_settings(connection)
        name = choose_engine(connection, name, len(movies))
        memory = _memory_engine(connection, by_movie=True) if name == "memory" and len(movies) else None

    def find(engine: Engine, batch: Ints) -> tuple[Ints, Ints, Floats]:
        (neighbors,) = engine.neighbors(batch, [settings.for_similar_movies(settings.list_length)])
        return batch, engine.ids(neighbors), neighbors.similarity

    def find_by_sql(batch: Ints) -> tuple[Ints, Ints, Floats]:
        with database.read() as connection:
            return find(SqlEngine(connection, by_movie=True), batch)

    parts, done = batches(movies, name), 0
    for found in in_threads(lambda batch: find(memory, batch), parts) if memory else map(find_by_sql, parts):
        with database.write_batch() as connection:
            store_similar(connection, *found)
        progress("Similar movies", done := done + len(found[0]), len(movies))
    with database.write() as connection:
        connection.execute(delete(SimilarMovie).where(SimilarMovie.movie_id.not_in(rated)))
        similar_was_stored(connection, clock)
    return done
