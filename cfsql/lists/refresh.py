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
from cfsql.lists import by_sql, linking
from cfsql.lists.basket_links import refresh_basket_links
from cfsql.lists.in_memory import Snapshot, lists_in_memory
from cfsql.lists.listed import UserLists
from cfsql.lists.new_titles import link_new_titles
from cfsql.lists.similar import refresh_similar
from cfsql.lists.storing import store_many
from cfsql.lists.workers import in_turn
from cfsql.method.arrays import Ints, batches
from cfsql.method.kernels.products import Parallel
from cfsql.method.model import Model
from cfsql.models import User
from cfsql.results import Progress, RefreshSummary
from cfsql.store import baskets, due, links, rankings, repair, summing, texts
from cfsql.store.state import read_settings, read_state
from cfsql.store.statistics import read_scale
lazy from cfsql.lists.cluster import connect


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
    """Recompute what is due or, for `everyone`, all. `address` is that of a Dask scheduler."""
    started = time.perf_counter()
    with nullcontext() if address is None else connect(address, engine) as cluster:
        if not everyone:
            link_new_titles(database, progress)
        with ThreadPoolExecutor(1) as beside:
            repaired = beside.submit(repair.check_and_repair, database) if everyone else None
            job = _plan(database, everyone, similar, "memory" if address else engine)
        if repaired and repaired.result():
            job = _plan(database, everyone, similar, job.engine)

        parallel = cluster or (job.snapshot.parallel(len(job.users)) if job.snapshot else in_turn)
        stored = _refresh_lists(database, job, parallel, progress)
        movies = 0
        if job.snapshot and job.similar:
            movies = refresh_similar(database, job.snapshot, job.engine, parallel, progress)
    refresh_basket_links(database, everyone, progress)
    return RefreshSummary(stored, round(time.perf_counter() - started, 3), job.engine, movies)


def _plan(database: Database, everyone: bool, similar: bool, engine: str) -> _Job:
    with database.write() as db:
        summing.apply_changes(db)
        relinking = everyone or due.links_are_due(db)
        if relinking:
            due.make_links_due(db)
        rankings.store_popular(db)
        similar = similar or due.similar_is_due(db)
    with database.read() as db:
        users = db.ids(due.due_users(db).order_by(User.id))
        if engine == "auto":
            engine = "memory" if relinking or similar or _are_many(db, len(users)) else "sql"
        in_memory = engine == "memory" and len(users) > 0
        snapshot = Snapshot.read(db, with_words=relinking) if relinking or similar or in_memory else None
        model = None
        if snapshot and in_memory and not relinking:
            snapshot = snapshot._replace(clock=due.clock_for_lists(db))
            model = links.read_model(db, links.FOR_SCORING)
    return _Job(users, relinking, similar, engine, snapshot, model)


def _are_many(db: Transaction, users: int) -> bool:
    """Whether reading all ratings is faster than asking for each user. Only a fitted answer has a bounded cost."""
    return users > (5 + read_scale(db).count / 30_000 if read_settings(db).fitted else 10)


def _refresh_lists(database: Database, job: _Job, parallel: Parallel, progress: Progress) -> int:
    """Store the links if they are due, and the lists. Return how many lists were stored."""
    snapshot = job.snapshot
    model = job.model
    if snapshot and job.links:
        progress("Linking", 0, None)
        model = linking.fit(snapshot, "date", parallel)
    lists = _lists_by_sql(database, job.users)
    if snapshot and job.engine == "memory" and len(job.users):
        lists = lists_in_memory(snapshot, model, job.users, parallel)
        lists = chain([next(lists)], lists)  # the work begins, so that it goes on while the links are stored
    if snapshot and model and job.links:
        linking.store_model(database, snapshot, model, progress)
    return store_many(database, lists, len(job.users), progress)


def _lists_by_sql(database: Database, users: Ints) -> Iterator[UserLists]:
    for batch in batches(users, by_sql.SQL_BATCH):
        with database.read() as db:
            settings = read_settings(db)
            lists = [by_sql.recommend(db, by_sql.Target(user), settings).places for user in batch.tolist()]
            clock = due.clock_for_lists(db)
        yield UserLists(batch, np.concatenate(lists), clock)


def watch(
    database: Database, refresh: Callable[[bool], RefreshSummary], interval: float, stop: Event
) -> Iterator[RefreshSummary | UnavailableError]:
    """Call `refresh(first)` whenever there is work. An outage is reported once, and then waited out."""
    first = True
    down = False
    while not stop.is_set():
        try:
            with database.read() as db:
                has_work = first or read_state(db).logged or texts.count_changed(db)
                has_work = has_work or db.rows(due.due_users(db).limit(1))
                has_work = has_work or baskets.have_changed_much(db)
            if has_work:
                yield refresh(first)
            first = down = False
        except UnavailableError as error:
            if not down:
                yield error
            down = True
        stop.wait(interval)
