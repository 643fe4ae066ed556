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

_RATINGS_LIKE_AN_ANSWER = 30_000
"""Reading this many ratings takes about as long as one fitted answer by SQL."""
_FEWEST_FOR_MEMORY = 5
_MOST_PLAIN_ANSWERS = 10


class _Job(NamedTuple):
    """What one refresh has to do."""

    users: Ints
    """Those whose lists are due."""
    fits_links: bool
    fills_similar: bool
    engine: str
    snapshot: Snapshot | None
    """All ratings, if any step needs them."""
    model: Model | None
    """The stored model, if lists are made in memory without a new fit."""


def refresh(
    database: Database, everyone: bool, similar: bool, engine: str, address: str | None, progress: Progress
) -> RefreshSummary:
    """Recompute what is due or, for `everyone`, all. `address` is that of a Dask scheduler."""
    started = time.perf_counter()
    with nullcontext() if address is None else connect(address, engine) as cluster:
        if cluster:
            engine = "memory"
        if everyone:
            job = _check_and_plan(database, similar, engine)
        else:
            link_new_titles(database, progress)
            job = _plan(database, False, similar, engine)

        parallel = cluster or (job.snapshot.parallel(len(job.users)) if job.snapshot else in_turn)
        stored = _refresh_lists(database, job, parallel, progress)
        movies = 0
        if job.snapshot and job.fills_similar:
            movies = refresh_similar(database, job.snapshot, job.engine, parallel, progress)
    refresh_basket_links(database, everyone, progress)
    return RefreshSummary(stored, round(time.perf_counter() - started, 3), job.engine, movies)


def _check_and_plan(database: Database, similar: bool, engine: str) -> _Job:
    """Plan to recompute all, while another thread checks the stored sums. If it repairs any, plan again."""
    with ThreadPoolExecutor(1) as beside:
        repaired = beside.submit(repair.check_and_repair, database)
        job = _plan(database, True, similar, engine)
    return _plan(database, True, similar, engine) if repaired.result() else job


def _plan(database: Database, everyone: bool, similar: bool, engine: str) -> _Job:
    """Apply the change log, store the popular movies, and read all that the due work needs from one snapshot."""
    with database.write() as db:
        summing.apply_changes(db)
        fits_links = everyone or due.links_are_due(db)
        if fits_links:
            due.make_links_due(db)
        rankings.store_popular(db)
        fills_similar = similar or due.similar_is_due(db)

    with database.read() as db:
        users = db.ids(due.due_users(db).order_by(User.id))
        needs_all_ratings = fits_links or fills_similar
        if engine == "auto":
            engine = "memory" if needs_all_ratings or _are_many(db, len(users)) else "sql"
        lists_are_in_memory = engine == "memory" and len(users) > 0
        snapshot = None
        model = None
        if needs_all_ratings or lists_are_in_memory:
            snapshot = Snapshot.read(db, with_words=fits_links)
            if lists_are_in_memory and not fits_links:
                snapshot = snapshot._replace(clock=due.clock_for_lists(db))
                model = links.read_model(db, links.FOR_SCORING)
    return _Job(users, fits_links, fills_similar, engine, snapshot, model)


def _are_many(db: Transaction, users: int) -> bool:
    """Return whether reading all ratings is faster than running the aggregate for each of so many users."""
    if not read_settings(db).fitted:  # then an answer's cost grows with the ratings too
        return users > _MOST_PLAIN_ANSWERS
    return users > _FEWEST_FOR_MEMORY + read_scale(db).count / _RATINGS_LIKE_AN_ANSWER


def _refresh_lists(database: Database, job: _Job, parallel: Parallel, progress: Progress) -> int:
    """Store the links if they are due, and the lists. Return how many lists were stored."""
    snapshot = job.snapshot
    model = job.model
    if snapshot and job.fits_links:
        progress("Linking", 0, None)
        model = linking.fit(snapshot, "date", parallel)
    if snapshot and job.engine == "memory" and len(job.users):
        lists = lists_in_memory(snapshot, model, job.users, parallel)
        lists = chain([next(lists)], lists)  # the work begins, so that it goes on while the links are stored
    else:
        lists = _lists_by_sql(database, job.users)
    if snapshot and model and job.fits_links:
        linking.store_model(database, snapshot, model, progress)
    return store_many(database, lists, len(job.users), progress)


def _lists_by_sql(database: Database, users: Ints) -> Iterator[UserLists]:
    """Yield these users' lists in batches, each from a snapshot of its own."""
    for batch in batches(users, by_sql.SQL_BATCH):
        with database.read() as db:
            settings = read_settings(db)
            lists = [by_sql.recommend(db, by_sql.Target(user), settings).places for user in batch.tolist()]
            clock = due.clock_for_lists(db)
        yield UserLists(batch, np.concatenate(lists), clock)


def watch(
    database: Database, refresh: Callable[[bool], RefreshSummary], interval: float, stop: Event
) -> Iterator[RefreshSummary | UnavailableError]:
    """Call `refresh(is_first)` whenever there is work. An outage is reported once, and then waited out."""
    is_first = True
    is_down = False
    while not stop.is_set():
        try:
            if is_first or _has_work(database):
                yield refresh(is_first)
            is_first = False
            is_down = False
        except UnavailableError as error:
            if not is_down:
                yield error
            is_down = True
        stop.wait(interval)


def _has_work(database: Database) -> bool:
    """Return whether the change log holds anything, or new titles, lists or the links of baskets are due."""
    with database.read() as db:
        if read_state(db).logged or texts.count_changed(db):
            return True
        return bool(db.rows(due.due_users(db).limit(1))) or baskets.have_changed_much(db)
