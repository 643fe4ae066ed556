"""Recomputing the links and the lists that are due, and committing them a batch at a time."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain
from threading import Event

import numpy as np
from sqlalchemy import Connection

from cfsql.db.database import Database, read_ids
from cfsql.errors import UnavailableError
from cfsql.lists.linking import Snapshot, build_links, store_links
from cfsql.lists.making import batch_lists
from cfsql.lists.similar import refresh_similar
from cfsql.lists.storing import store_lists, store_popular, storing_many
from cfsql.lists.threads import in_threads
from cfsql.method.arrays import Ints, batches
from cfsql.method.history import Targets
from cfsql.method.links import Spread
from cfsql.method.model import Model
from cfsql.method.ranking import Lists
from cfsql.method.ratings import Ratings
from cfsql.models import User
from cfsql.results import Progress, RefreshSummary
from cfsql.store.barred import read_dismissed
from cfsql.store.due import due_users, links_are_due, similar_is_due
from cfsql.store.folding import fold
from cfsql.store.links import claim_missing_links, read_model
from cfsql.store.mending import check_and_mend
from cfsql.store.packed import read_ratings
from cfsql.store.state import advance, has_changes, read_clock, read_settings
from cfsql.store.statistics import read_scale
from cfsql.sums.engine import EngineName
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SQL_BATCH, SqlEngine


@dataclass(frozen=True)
class _Job:
    """What is due. It has a `snapshot` if it needs all the ratings, and a `model` if it goes by the stored links."""

    users: Ints
    links: bool
    similar: bool
    engine: EngineName
    snapshot: Snapshot | None
    model: Model | None


def refresh(
    database: Database, everyone: bool, similar: bool, engine: EngineName, cluster: str | None, progress: Progress
) -> RefreshSummary:
    started = time.perf_counter()
    with _workers(cluster, engine) as spread:
        with ThreadPoolExecutor(1) as beside:
            mended = beside.submit(check_and_mend, database) if everyone else None
            job = _plan(database, everyone, similar, "memory" if cluster else engine)
        if mended and mended.result():
            job = _plan(database, everyone, similar, job.engine)

        snapshot, model, lists = job.snapshot, job.model, _by_sql(database, job.users)
        if snapshot and job.links:
            model = build_links(snapshot, spread, progress)
        if snapshot and model and job.engine == "memory" and len(job.users):
            lists = _in_memory(snapshot, model, job.users, spread)
            lists = chain([next(lists)], lists)  # the workers go on while the links are stored
        if snapshot and model and job.links:
            store_links(database, snapshot, model, progress)
        stored = _store(database, lists, len(job.users), progress)
        movies = refresh_similar(database, snapshot, job.engine, spread, progress) if snapshot and job.similar else 0
    return RefreshSummary(stored, round(time.perf_counter() - started, 3), job.engine, movies)


def _workers(cluster: str | None, engine: EngineName) -> AbstractContextManager[Spread]:
    if cluster is None:
        return nullcontext(in_threads)
    from cfsql.lists.cluster import connect

    return connect(cluster, engine)


def _plan(database: Database, everyone: bool, similar: bool, engine: EngineName) -> _Job:
    with database.write() as connection:
        fold(connection)
        if links := everyone or links_are_due(connection):
            advance(connection, 1, stale=True)  # marking the lists due first lets an interrupted run go on
            claim_missing_links(connection)
        store_popular(connection)
        similar = similar or similar_is_due(connection)
    with database.read() as connection:
        users = read_ids(connection, due_users(connection).order_by(User.id))
        if engine == "auto":
            engine = "memory" if links or similar or _are_many(connection, len(users)) else "sql"
        in_memory = engine == "memory" and len(users) > 0
        snapshot, model = Snapshot.read(connection) if links or similar or in_memory else None, None
        if snapshot and in_memory and not links:
            rated = snapshot.everyone.ratings.movies
            model = read_model(connection, rated) if snapshot.settings.fitted else Model.blank(rated)
    return _Job(users, links, similar, engine, snapshot, model)


def _are_many(connection: Connection, users: int) -> bool:
    """Whether reading all ratings and links is faster than asking for each user. The numbers are measured seconds."""
    scale, fitted = read_scale(connection), read_settings(connection).fitted
    each = 0.02 if fitted else 0.01 + 2.5e-5 * scale.pairs / max(scale.count, 1)
    return users * each > 0.1 + 6e-7 * scale.count


def _by_sql(database: Database, users: Ints) -> Iterator[tuple[Lists, int]]:
    for batch in batches(users, SQL_BATCH):
        with database.read() as connection:
            engine, clock = SqlEngine(connection, read_settings(connection)), read_clock(connection)
            ratings = Ratings.of(read_ratings(connection, batch, engine.scale), batch)
            lists = batch_lists(engine, Targets.of(ratings, engine.settings, read_dismissed(connection, batch)))
        yield lists, clock


def _in_memory(snapshot: Snapshot, model: Model, users: Ints, spread: Spread) -> Iterator[tuple[Lists, int]]:
    everyone = snapshot.everyone.over(model.movies)
    engine = MemoryEngine(everyone, model, snapshot.allowed, snapshot.scale, snapshot.settings)
    parts = map(everyone.of_users, batches(users, int(np.clip(len(users) // 512, 4, 48)) * 32))
    return ((lists, snapshot.clock) for lists in spread(batch_lists, engine, parts))


def _store(database: Database, computed: Iterator[tuple[Lists, int]], total: int, progress: Progress) -> int:
    stored = done = 0
    progress("Refreshing", 0, total)
    with storing_many(database, total):
        for lists, clock in computed:
            with database.write_batch() as connection:
                stored += len(store_lists(connection, lists, clock))
            progress("Refreshing", done := done + len(lists.targets), total)
    return stored


def watch(
    database: Database, refresh: Callable[[bool], RefreshSummary], interval: float, stop: Event
) -> Iterator[RefreshSummary | UnavailableError]:
    """Call `refresh(first)` whenever there is work. An outage is reported once, and then waited out."""
    first, down = True, False
    while not stop.is_set():
        try:
            if first or _has_work(database):
                yield refresh(first)
            first = down = False
        except UnavailableError as error:
            if not down:
                yield error
            down = True
        stop.wait(interval)


def _has_work(database: Database) -> bool:
    with database.read() as connection:
        return has_changes(connection) or connection.scalar(due_users(connection).limit(1)) is not None
