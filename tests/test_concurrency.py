"""What an app may count on while others read, write and refresh."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Barrier, Event

import clients
import numpy as np
import psycopg
import pytest
from clients import (
    DEADLINE,
    DISMISS,
    FORBIDDEN,
    RATINGS,
    UPSERT,
    finish,
    is_waiting,
    running,
    stored_links,
    stored_lists,
    wait_for,
)
from sqlalchemy import Engine, event
from support import SAMPLE, assert_same_list, on_postgres, on_sqlite, refresh

from cfsql import Recommender
from cfsql.ingest.spool import Spool
from cfsql.method.ratings import ENTRY

pytestmark = pytest.mark.migrated


def import_30_users(place):
    place.api.import_data(clients.random_ratings(30, 60, 12), columns="user,movie,rating")


def import_60_users(place):
    """Their lists make two batches."""
    place.api.import_data(clients.random_ratings(60, 60, 12), columns="user,movie,rating")


@pytest.fixture
def small(place):
    return place.prepare(import_30_users)


@pytest.fixture
def listed(small):
    return small.prepare(refresh)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as threads:
        yield threads


def assert_as_if_built_afresh(place, new_place):
    """No statistic missed a change."""
    with closing(new_place()) as fresh:
        ratings = place.sql("SELECT user_id, movie_id, rating, rated_at FROM ratings")
        fresh.api.import_data(ratings, columns="user,movie,rating,time")
        fresh.api.hide(*(movie for (movie,) in place.sql("SELECT id FROM movies WHERE hidden")))
        assert place.api.status().problem is None
        place.sql("DELETE FROM dismissals")
        for each in (place, fresh):
            each.api.configure(recency=False)
            each.api.refresh(all=True)
        ours = stored_lists(place)
        for user, theirs in stored_lists(fresh).items():
            assert_same_list(ours[user], theirs)


def test_a_reader_two_writers_and_two_refreshes(listed, new_place, tmp_path):
    expected = {(user, movie): rating for user, movie, rating in listed.sql(RATINGS)}
    with ExitStack() as stack:
        where = listed.target, listed.schema or "", tmp_path
        processes = [stack.enter_context(clients.script(clients.__file__, role, *where)) for role in clients.GOALS]
        wait_for(lambda: all(clients.has_reached_its_goal(tmp_path, role) for role in clients.GOALS), *processes)
        (tmp_path / "stop").touch()
        for code, out, err in map(finish, processes):
            assert (code, err) == (0, "")
            expected |= {(user, movie): rating for user, movie, rating in json.loads(out) or []}
    assert set(listed.sql(RATINGS)) == {(*pair, rating) for pair, rating in expected.items() if rating}
    assert listed.sql(FORBIDDEN) == []
    listed.api.refresh()
    assert listed.api.status().due == 0
    assert_as_if_built_afresh(listed, new_place)


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize("change", ["rate", "hide", "delete", "dismiss"])
def test_a_change_during_a_refresh_stays_out_of_the_list_and_the_user_stays_due(place, change, applied):
    place.prepare(import_60_users)
    movie = place.api.recommend(60, save=False)[0].movie
    statement = {
        "rate": UPSERT.format(60, movie, 5),
        "hide": f"UPDATE movies SET hidden = TRUE WHERE id = {movie}",
        "delete": f"DELETE FROM movies WHERE id = {movie}",
        "dismiss": DISMISS.format(60, movie),
    }[change]

    def after_the_first_batch(step, done, total):
        if 0 < done < total:
            assert place.stored(60) == []
            place.sql(statement)
            if applied:
                place.api.recommend(1)

    with Recommender(place.target, schema=place.schema, progress=after_the_first_batch) as api:
        api.refresh(engine="memory")
    assert len(place.stored(60)) == 19
    assert place.sql(FORBIDDEN) == []
    place.api.refresh()
    assert len(place.stored(60)) == 20
    assert place.sql(FORBIDDEN) == []


def test_a_slow_refresh_keeps_a_newer_list_and_does_not_bring_back_a_forgotten_user(place):
    place.prepare(import_60_users)
    newer = []

    def after_the_first_batch(step, done, total):
        if 0 < done < total and not newer:
            place.api.forget(59)
            for item in place.api.recommend(60)[:5]:
                place.api.rate(60, item.movie, 5)
            newer.extend(int(item.movie) for item in place.api.recommend(60))

    with Recommender(place.target, schema=place.schema, progress=after_the_first_batch) as api:
        assert api.refresh(engine="memory").users == 58
    assert (place.stored(59), place.stored(60)) == ([], newer)


def test_an_open_reader_keeps_its_lists_and_holds_up_no_refresh(listed):
    query = "SELECT * FROM recommendations ORDER BY user_id, rank"
    with listed.client() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if listed.is_postgres else "BEGIN")
        before = reader.execute(query).fetchall()
        listed.api.configure(k=2)
        assert listed.api.refresh().users == 30
        assert reader.execute(query).fetchall() == before != listed.sql(query)


def test_a_reader_sees_all_of_a_movies_old_links_or_all_of_its_new_ones(listed, pool, monkeypatch):
    """It looks between the statements of a refresh, and all the while from another thread."""
    monkeypatch.setattr("cfsql.lists.linking._ROWS_AT_ONCE", 1000)
    old, seen, done = stored_links(listed), [], Event()
    listed.api.configure(regularization=5)

    def look(*_):
        seen.append(stored_links(listed))

    def keep_looking():
        while not done.wait(0.01):
            look()

    def before_a_statement(connection, cursor, statement, *_):
        if statement.startswith(("DELETE", "UPDATE")):
            look()

    looking = pool.submit(keep_looking)
    event.listen(Engine, "before_cursor_execute", before_a_statement)
    try:
        listed.api.refresh()
    finally:
        event.remove(Engine, "before_cursor_execute", before_a_statement)
        done.set()
    looking.result(DEADLINE)
    new = stored_links(listed)
    assert any(links not in (old, new) for links in seen), "no look fell between two batches"
    for links in seen:
        assert all(links.get(movie) in (old.get(movie), new.get(movie)) for movie in old | new)


def test_an_open_writer_holds_up_no_reader(listed):
    before = listed.stored(1)
    with listed.client() as writer:
        writer.execute("BEGIN")
        writer.execute(f"UPDATE movies SET hidden = TRUE WHERE id = {before[0]}")
        assert [int(item.movie) for item in listed.api.recommend(1, save=False)] == listed.stored(1) == before
        unstored = listed.api.recommend(1)
        assert [int(item.movie) for item in unstored] == before
        assert "another client" in unstored.not_stored_because


@on_postgres
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
@pytest.mark.parametrize("statement", [UPSERT, DISMISS], ids=["rate", "dismiss"])
def test_a_refresh_passes_over_a_user_in_an_open_transaction(small, ending, statement):
    movie = int(small.api.recommend(1, save=False)[0].movie)
    with small.client() as writer:
        writer.execute("BEGIN")
        writer.execute(statement.format(1, movie, 5))
        assert small.api.refresh().users == 29
        assert not small.api.recommend(1).stored
        writer.execute(ending)
    assert small.api.refresh().users == 1
    assert (movie in small.stored(1)) == (ending == "ROLLBACK")


@on_postgres
def test_a_refresh_waits_for_a_movie_that_is_being_hidden(small, pool):
    movie = small.api.popular()[0].movie
    with small.client() as writer:
        writer.execute("BEGIN")
        writer.execute(f"UPDATE movies SET hidden = TRUE WHERE id = {movie}")
        refreshing = pool.submit(small.api.refresh)
        wait_for(lambda: is_waiting(small))
        writer.execute("COMMIT")
    assert refreshing.result(DEADLINE).users == 30
    assert small.sql(FORBIDDEN) == []


@on_postgres
@pytest.mark.parametrize(
    "statement", [UPSERT.format(1, "{}", 5), "UPDATE movies SET hidden = TRUE WHERE id = {}"], ids=["rate", "hide"]
)
def test_a_writer_whose_snapshot_misses_a_list_is_told_to_try_again(small, statement):
    with small.client() as writer:
        writer.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        writer.execute("SELECT FROM movies")
        small.api.recommend(1)
        with pytest.raises(psycopg.errors.SerializationFailure):
            writer.execute(statement.format(small.stored(1)[0]))


HIDE_7 = "UPDATE movies SET hidden = TRUE WHERE id = 7"
CROSSINGS = {
    "hide": ("UPDATE movies SET title = 'Seven' WHERE id = 7", lambda api: api.hide(7), HIDE_7),
    "forget": (UPSERT.format(1, 500, 5), lambda api: api.forget(1), HIDE_7),
    "rate": (UPSERT.format(1, 500, 5), lambda api: api.rate(500, 500, 3), UPSERT.format(500, 1, 5)),
    "import": (
        UPSERT.format(1, 500, 5),
        lambda api: api.import_data([(1, 500, 2), (1, 500, 3)], columns="user,movie,rating"),
        HIDE_7,
    ),
}
OUTCOMES = {
    "hide": "SELECT 1 FROM movies WHERE id = 7 AND hidden",
    "forget": "SELECT 1 WHERE NOT EXISTS (SELECT FROM ratings WHERE user_id = 1)",
    "rate": "SELECT 1 FROM ratings WHERE (user_id, movie_id, rating) = (500, 500, 3)",
    "import": "SELECT 1 FROM ratings WHERE (user_id, movie_id, rating) = (1, 500, 3)",
}


@on_postgres
@pytest.mark.parametrize("job", CROSSINGS)
def test_cfsql_gives_way_to_a_transaction_that_takes_its_locks_in_the_other_order(listed, pool, job):
    first, call, second = CROSSINGS[job]
    with listed.client() as writer:
        writer.execute("BEGIN")
        writer.execute(first)
        calling = pool.submit(call, listed.api)
        wait_for(lambda: is_waiting(listed))
        writer.execute(second)
        writer.execute("COMMIT")
    calling.result(DEADLINE)
    assert listed.sql(OUTCOMES[job])


@pytest.mark.parametrize("rows_in_memory", [50, 1000])
def test_an_import_that_gives_way_finds_its_ratings_again(rows_in_memory, tmp_path):
    with (tmp_path / "spool").open("w+b", buffering=0) as file:
        rated = np.array([(*row, 0) for row in clients.random_ratings(10, 20, 6)], ENTRY)
        spool = Spool(file, [rated, rated], rows_in_memory)
        for _ in range(2):
            assert sum(len(part) for part, _ in spool.parts(summed=False)) == 60


@on_postgres
@pytest.mark.parametrize("table", ["users", "movies"])
def test_a_rating_that_crosses_a_deletion_has_its_user_and_movie(small, pool, table):
    small.sql("DELETE FROM ratings WHERE user_id = 7 AND movie_id = 7")
    with small.client() as deleter:
        deleter.execute("BEGIN")
        deleter.execute(f"DELETE FROM {table} WHERE id = 7")
        rating = pool.submit(small.sql, UPSERT.format(7, 7, 5))
        wait_for(lambda: rating.done() or is_waiting(small))
        deleter.execute("COMMIT")
    rating.result(DEADLINE)
    assert small.sql(f"SELECT key FROM {table} WHERE id = 7") == [("7",)]


@pytest.mark.migrated(False)
def test_processes_create_one_database_at_once(place):
    commands = [("rate", 9001, 9001, 5), ("import", SAMPLE), ("rate", 9002, 9001, 4), ("import", SAMPLE)]
    with ExitStack() as stack:
        for code, _, err in map(finish, [stack.enter_context(running(place.start(*each))) for each in commands]):
            assert code == 0, err
    assert place.api.status().ratings == len(SAMPLE.read_text().splitlines()) + 2


def at_once(pool, work, items):
    barrier = Barrier(len(items), timeout=DEADLINE)
    return list(pool.map(lambda item: (barrier.wait(), work(item))[1], items))


@pytest.mark.migrated(False)
def test_threads_create_several_databases_at_once(new_place, pool):
    with ExitStack() as stack:
        places = [stack.enter_context(closing(new_place())) for _ in range(4)]
        apis = [each.api for each in places]
        at_once(pool, lambda n: apis[n % 4].rate("ann", "dune", n), range(8))
        assert [api.status().ratings for api in apis] == [1] * 4


@on_sqlite
@pytest.mark.migrated(False)
def test_creating_the_tables_outwaits_a_reader_of_the_file(place):
    place.sql("CREATE TABLE notes (text)")
    with place.client() as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM notes").fetchall()
        with running(place.start("rate", 1, 1, 5)) as process:
            wait_for(lambda: keeps_new_readers_out(place), process)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1.5)  # beyond SQLite's own patience
            reader.execute("COMMIT")
            assert finish(process)[0] == 0


def keeps_new_readers_out(place):
    """As a waiting writer does. Connections of one process share their locks, so another process asks."""
    probe = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('SELECT * FROM notes')"
    return b"locked" in subprocess.run([sys.executable, "-c", probe, place.target], capture_output=True).stderr


def share(api, pool):
    def work(thread):
        for step in range(5):
            api.rate(f"user {thread}", f"movie{step}", 1 + thread % 5)
            api.rate("everyone", 100 + 5 * thread + step, 3)
            rated = {f"movie{earlier}" for earlier in range(step + 1)}
            assert not rated & {item.movie for item in api.recommend(f"user {thread}")}
        api.refresh()

    at_once(pool, work, range(8))
    assert api.status().ratings == 80


@pytest.mark.migrated(False)
def test_threads_share_a_recommender(place, pool):
    share(place.api, pool)
    assert place.sql(FORBIDDEN) == []


def test_threads_share_a_database_in_memory(pool):
    with Recommender(":memory:") as api:
        share(api, pool)
