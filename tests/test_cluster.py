"""`refresh --cluster`, with a real scheduler and workers on loopback."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

import psutil
import pytest
from clients import assert_one_line, finish, random_ratings, running, stored_lists, wait_for
from servers import free_port
from support import Place, assert_same_list

pytestmark = pytest.mark.usefixtures("compiled")  # so that no worker has to compile against a test's deadline

USERS = 2500
"""Enough for more batches than are handed out at once."""
NOTE_TASKS = """
from distributed import WorkerPlugin

class NoteTasks(WorkerPlugin):
    def setup(self, worker):
        self.name = worker.name
        open(self.name, "w").close()

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory"):
            with open(self.name, "a") as file:
                print(key, file=file)

async def dask_setup(worker):
    await worker.plugin_add(NoteTasks(), name="note-tasks")
"""


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    """Dask tries a dead worker for this long."""
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "5s")


@pytest.fixture(scope="module")
def refreshed(tmp_path_factory):
    with closing(Place(tmp_path_factory.mktemp("cluster"))) as place:
        place.api.import_data(random_ratings(USERS, 200, 15), columns="user,movie,rating")
        place.api.configure(k=30)
        place.api.hide(1)
        place.api.refresh()
        yield place, stored_lists(place)


@pytest.fixture
def job(refreshed):
    """A database in which every list is missing."""
    return empty(refreshed[0])


def empty(place):
    place.sql("DELETE FROM recommendations")
    place.sql("UPDATE users SET listed_clock = NULL")
    return place


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self._folder, port = stack, folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        (folder / "note_tasks.py").write_text(NOTE_TASKS)
        self.scheduler = self._start("scheduler", "scheduler", "--port", port)
        wait_for(lambda: ("127.0.0.1", port) in listening(self.scheduler.pid), self.scheduler)

    def add_workers(self, *names):
        options = "--nthreads", 1, "--no-nanny", "--preload", "note_tasks.py", "--local-directory", self._folder
        workers = [self._start(name, "worker", self.address, "--name", name, *options) for name in names]
        wait_for(lambda: all("Registered to" in self._log(name) for name in names), *workers)
        return workers

    def tasks(self, name):
        return (self._folder / name).read_text().splitlines()

    def _log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def _start(self, name, role, *options):
        private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", role, *map(str, options), *private]
        with (self._folder / f"{name}.log").open("a") as log:
            return self._stack.enter_context(
                running(subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log))
            )


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path)


def listening(pid):
    """The addresses on which the process and its children listen."""
    found = set()
    with suppress(psutil.Error):
        for process in psutil.Process(pid), *psutil.Process(pid).children(recursive=True):
            found |= {tuple(each.laddr) for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    return found


def assert_done(process, refreshed):
    code, out, err = finish(process)
    assert (code, err) == (0, "")
    assert out.startswith(f"Refreshed {USERS:,} lists")
    assert_same_lists(*refreshed)


def assert_same_lists(place, expected):
    lists = stored_lists(place)
    assert lists.keys() == expected.keys()
    for user in expected:
        if lists[user] != expected[user]:
            assert_same_list(lists[user], expected[user])


@contextmanager
def half_way(place, address, *arguments, **options):
    """A refresh that has stored some lists, and is held there until the block ends."""
    with (
        running(place.start("refresh", "--cluster", address, *arguments, **options)) as process,
        place.client() as writer,
    ):
        writer.execute("PRAGMA busy_timeout = 0")

        def hold():
            with suppress(sqlite3.OperationalError):
                writer.execute("BEGIN IMMEDIATE")
                if stored := writer.execute("SELECT count(listed_clock) FROM users").fetchone()[0]:
                    return stored
                writer.execute("ROLLBACK")

        assert wait_for(hold, process) < USERS
        yield process, partial(writer.execute, "ROLLBACK")


def test_two_workers_share_the_job_and_one_may_be_killed(cluster, job, refreshed):
    first, _ = cluster.add_workers("first", "second")
    with running(job.start("refresh", "--cluster", cluster.address)) as process:
        assert_done(process, refreshed)
    shares = [len(cluster.tasks(name)) for name in ("first", "second")]
    assert min(shares) >= sum(shares) / 10 > 0

    empty(job)
    with half_way(job, cluster.address) as (process, release):
        first.kill()
        release()
        assert_done(process, refreshed)


def test_links_and_similar_movies_are_those_of_one_machine_though_a_worker_is_killed(cluster, tmp_path):
    first, _ = cluster.add_workers("first", "second")
    with closing(Place(tmp_path)) as place:
        rows = [(*row, 10**9 + 600 * n) for n, row in enumerate(random_ratings(600, 1500, 20))]
        place.api.import_data(rows, columns="user,movie,rating,time")
        with running(place.start("refresh", "--similar", "--cluster", cluster.address)) as process:
            wait_for(lambda: len(cluster.tasks("first")) > 2, process)
            first.kill()
            assert finish(process)[::2] == (0, "")
        tables = ["movie_links", "cfsql_packed_links", "similar_movies"]
        spread, lists = [place.sql(f"SELECT * FROM {table}") for table in tables], stored_lists(place)
        place.api.refresh(all=True, similar=True)
        assert all(spread) and spread == [place.sql(f"SELECT * FROM {table}") for table in tables]
        assert_same_lists(place, lists)


def test_a_new_worker_takes_over_from_the_only_one(cluster, job, refreshed):
    (first,) = cluster.add_workers("first")
    with half_way(job, cluster.address) as (process, release):
        first.kill()
        cluster.add_workers("second")
        release()
        assert_done(process, refreshed)
    assert cluster.tasks("second")


def test_a_scheduler_that_has_no_workers_or_dies(cluster, job, refreshed):
    with running(job.start("refresh", "--cluster", cluster.address)) as process:
        assert_one_line(finish(process), cluster.address, "no workers", "dask worker")
    cluster.add_workers("first")
    with half_way(job, cluster.address) as (process, release):
        cluster.scheduler.kill()
        release()
        assert_one_line(finish(process), cluster.address, "has gone")
    assert 0 < job.api.refresh().users < USERS
    assert_same_lists(*refreshed)


def test_an_unreachable_scheduler(job, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.2s")
    address = f"tcp://127.0.0.1:{free_port()}"
    with running(job.start("refresh", "--cluster", address)) as process:
        assert_one_line(finish(process), address, "no Dask scheduler", "--cluster local")


def test_local_workers_are_quiet_and_listen_on_loopback_only(job, refreshed, monkeypatch):
    monkeypatch.delenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT")
    with half_way(job, "local") as (process, release):
        assert {host for host, _ in listening(process.pid)} == {"127.0.0.1"}
        release()
        assert_done(process, refreshed)


def test_ctrl_c_ends_the_local_workers_quietly(job, monkeypatch):
    monkeypatch.delenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT")
    with half_way(job, "local", "--watch", start_new_session=True) as (process, _):
        os.killpg(process.pid, signal.SIGINT)
        assert finish(process) == (0, "", "Stopped.\n")  # the workers hold its pipes until they end
