"""Recomputing the links and the lists that are due, once or for as long as the process runs."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import chain
from threading import Event
from typing import NamedTuple

import numpy as np

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.errors import UnavailableError
from cfsql.lists import workers
from cfsql.lists.linking import Snapshot, begin_linking, store_links
from cfsql.lists.making import batch_lists
from cfsql.lists.similar import refresh_similar
from cfsql.lists.storing import Batch, store_many
from cfsql.lists.workers import in_threads
from cfsql.method.arrays import Ints, batches
from cfsql.method.links import Parallel
from cfsql.method.model import Model, build_model
from cfsql.models import User
from cfsql.results import Progress, RefreshSummary
from cfsql.store import charts, due, links, mending, summing
from cfsql.store.state import read_settings, read_state
from cfsql.store.statistics import read_scale
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SQL_BATCH, SqlEngine


class _Job(NamedTuple):
    """What is due. It has a `snapshot` if it needs all the ratings, and a `model` if it goes by the stored links."""

    users: Ints
    links: bool
    similar: bool
    engine: str
    snapshot: Snapshot | None
    model: Model | None


def refresh(
    database: Database, everyone: bool, similar: bool, engine: str, address: str | None, progress: Progress
) -> RefreshSummary:
    started = time.perf_counter()
    with nullcontext(in_threads) if address is None else workers.connect(address, engine) as parallel:
        with ThreadPoolExecutor(1) as beside:
            mended = beside.submit(mending.check_and_mend, database) if everyone else None
            job = _plan(database, everyone, similar, "memory" if address else engine)
        if mended and mended.result():
            job = _plan(database, everyone, similar, job.engine)

        snapshot, model, lists = job.snapshot, job.model, _by_sql(database, job.users)
        if snapshot and job.links:
            progress("Linking", 0, None)
            model = build_model(snapshot.everyone, snapshot.scale, snapshot.settings, parallel)
        if snapshot and model and job.engine == "memory" and len(job.users):
            lists = _in_memory(snapshot, model, job.users, parallel)
        if snapshot and model and job.links:
            store_links(database, snapshot, model, progress)
        stored = store_many(database, lists, len(job.users), progress)
        movies = refresh_similar(database, snapshot, job.engine, parallel, progress) if snapshot and job.similar else 0
    return RefreshSummary(stored, round(time.perf_counter() - started, 3), job.engine, movies)


def _plan(database: Database, everyone: bool, similar: bool, engine: str) -> _Job:
    with database.write() as db:
        summing.apply_changes(db)
        if linking := everyone or due.links_behind(db) >= due.DRIFT:
            begin_linking(db)
        charts.store_popular(db)
        similar = similar or due.similar_is_due(db)
    with database.read() as db:
        users = db.ids(due.due_users(db).order_by(User.id))
        if engine == "auto":
            engine = "memory" if linking or similar or _are_many(db, len(users)) else "sql"
        in_memory = engine == "memory" and len(users) > 0
        snapshot, model = Snapshot.read(db) if linking or similar or in_memory else None, None
        if snapshot and in_memory and not linking:
            rated = snapshot.everyone.ratings.movies
            model = links.read_model(db, rated) if snapshot.settings.fitted else Model.blank(rated)
    return _Job(users, linking, similar, engine, snapshot, model)


def _are_many(db: Transaction, users: int) -> bool:
    """Whether reading all ratings is faster than asking for each user. Only a fitted answer has a bounded cost."""
    return users > (5 + read_scale(db).count / 30_000 if read_settings(db).fitted else 10)


def _by_sql(database: Database, users: Ints) -> Iterator[Batch]:
    for batch in batches(users, SQL_BATCH):
        with database.read() as db:
            engine = SqlEngine(db, read_settings(db))
            computed = *batch_lists(engine, engine.targets(*batch)), read_state(db).clock
        yield computed


def _in_memory(snapshot: Snapshot, model: Model, users: Ints, parallel: Parallel) -> Iterator[Batch]:
    """The work begins at once, so that it goes on while the links are stored."""
    engine = MemoryEngine(snapshot.everyone, model, snapshot.allowed, snapshot.scale, snapshot.settings)
    parts = snapshot.everyone.batches(users, int(np.clip(len(users) // 512, 4, 48)) * 32)
    computed = ((some, lists, snapshot.clock) for some, lists in parallel(batch_lists, engine, parts))
    return chain([next(computed)], computed)


def watch(
    database: Database, refresh: Callable[[bool], RefreshSummary], interval: float, stop: Event
) -> Iterator[RefreshSummary | UnavailableError]:
    """Call `refresh(first)` whenever there is work. An outage is reported once, and then waited out."""
    first, down = True, False
    while not stop.is_set():
        try:
            with database.read() as db:
                has_work = first or read_state(db).logged or db.rows(due.due_users(db).limit(1))
            if has_work:
                yield refresh(first)
            first = down = False
        except UnavailableError as error:
            if not down:
                yield error
            down = True
        stop.wait(interval)
