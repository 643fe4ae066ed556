"""Statements of an app's own that the triggers must follow or refuse, and writes that they never saw."""

from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import psycopg
import pytest
from clients import FORBIDDEN, UPSERT, stored_lists
from sqlalchemy import select
from support import REFUSALS, SAMPLE, on_postgres, on_sqlite, refresh

from cfsql import Recommender
from cfsql.db.database import Database
from cfsql.store.statistics import MOVIES, current

pytestmark = pytest.mark.migrated

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


@pytest.fixture
def listed(sample):
    return sample.prepare(refresh)


def exported(place, table):
    return list(place.api.export(table).rows)


def test_deleted_lists_are_due(listed):
    before = stored_lists(listed)
    listed.sql("DELETE FROM recommendations WHERE user_id = 1 OR (user_id = 2 AND rank > 5)")
    assert listed.api.status().due == listed.api.refresh().users == 2
    listed.sql("TRUNCATE recommendations" if listed.is_postgres else "DELETE FROM recommendations")
    assert (listed.api.status().lists, listed.api.refresh().users) == (0, 200)
    assert stored_lists(listed) == before


def test_a_user_whose_ratings_are_all_gone_has_no_list(listed):
    listed.sql("DELETE FROM ratings WHERE user_id = 1")
    assert listed.stored(1) == []
    listed.api.refresh(all=True)
    assert (listed.api.recommend(1).stored, listed.stored(1), listed.api.status().due) == (False, [], 0)


def test_what_refers_to_a_movie_follows_it(listed):
    (first,), (second,) = listed.sql("SELECT movie_id FROM ratings WHERE user_id = 1 ORDER BY 1 LIMIT 2")
    listed.sql("DELETE FROM movie_links")
    listed.sql("DELETE FROM trending_movies")
    listed.sql(f"INSERT INTO movie_links VALUES ({first}, {second}, 1), ({second}, {first}, 1)")
    listed.sql(f"INSERT INTO trending_movies VALUES (1, {first}, 1), (2, {second}, 1)")
    for rank, movie in enumerate((first, second), 1):
        listed.sql(f"UPDATE recommendations SET because_movie_id = {movie} WHERE user_id = 1 AND rank = {rank}")
    reasons = "SELECT because_key FROM recommendation_details WHERE user_id = 1 AND rank < 3 ORDER BY rank"
    listed.api.hide(first)
    assert len(listed.sql("SELECT * FROM movie_links")) == 2
    assert listed.sql("SELECT movie_id FROM trending_movies") == [(second,)]
    listed.api.unrate(1, first)
    assert listed.sql(reasons) == [(None,), (str(second),)]
    listed.sql(f"DELETE FROM movies WHERE id = {second}")
    assert listed.sql(reasons) == [(None,), (None,)]
    assert (listed.sql("SELECT * FROM movie_links"), listed.sql("SELECT * FROM trending_movies")) == (
        [(first, second, 1)],
        [],
    )


@on_sqlite
@pytest.mark.parametrize("recursive", ["ON", "OFF"])
def test_replace_keeps_the_ratings_and_a_later_delete_does_not(listed, recursive):
    movie = listed.stored(1)[0]
    listed.api.hide(movie)
    listed.api.refresh()
    with listed.client() as client:
        client.execute(f"PRAGMA recursive_triggers = {recursive}")
        client.execute(f"INSERT OR REPLACE INTO movies (id, key, title) VALUES ({movie}, {movie}, 'New')")
        client.execute("REPLACE INTO users (id, key) VALUES (2, 2)")
        with pytest.raises(REFUSALS, match="UNIQUE"):
            client.execute("UPDATE OR REPLACE users SET key = '3' WHERE id = 2")
        client.execute("INSERT INTO movies (key, title) VALUES ('1', 'One') ON CONFLICT (key) DO UPDATE SET year = 1")
        listed.api.refresh()
        assert (listed.api.status().ratings, listed.stored(1)[0]) == (5072, movie)
        client.execute("INSERT OR IGNORE INTO users (id, key) VALUES (2, 2)")
        client.execute("DELETE FROM users WHERE id = 2")
    assert listed.sql("SELECT * FROM ratings WHERE user_id = 2") == []


def test_an_unhidden_movie_returns_to_the_similar_movies(sample):
    holders = "SELECT movie_id FROM similar_movies WHERE similar_movie_id = 5 ORDER BY 1"
    sample.api.refresh(similar=True)
    before = sample.sql(holders)
    sample.api.hide(5)
    sample.api.refresh(similar=True)
    sample.api.unhide(5)
    assert sample.sql(holders) == [] != before
    sample.api.refresh()
    assert (sample.sql(holders), sample.api.refresh().movies) == (before, 0)


def test_a_movie_that_no_list_ever_held_makes_due_those_whose_ratings_link_to_it(sample):
    sample.sql("INSERT INTO movies (id, key, hidden) VALUES (500, '500', TRUE)")
    sample.api.rate(1, 400, 5)
    sample.api.refresh()
    sample.sql("INSERT INTO movie_links VALUES (400, 500, 1)")
    sample.api.unhide(500)
    assert sample.api.status().due == 1


@on_sqlite
def test_hiding_finds_the_lists_by_an_index(listed):
    for query in ("recommendations WHERE movie_id = 1", "similar_movies WHERE similar_movie_id = 1"):
        assert listed.sql(f"EXPLAIN QUERY PLAN SELECT * FROM {query}")[0][-1].startswith("SEARCH")


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO ratings SELECT user_id, movie_id, 5, NULL FROM recommendations WHERE rank = 1",
        "INSERT INTO ratings VALUES (900, 900, 5, NULL)",
        "UPDATE ratings SET rating = 6 - rating WHERE user_id = 1",
        "UPDATE ratings SET movie_id = movie_id + 200 WHERE user_id = 1",
        "UPDATE ratings SET rated_at = '2020-01-01 00:00:00' WHERE user_id = 2 AND movie_id < 30",
        "DELETE FROM ratings WHERE user_id = 1",
        "DELETE FROM movies WHERE id = 1",
        "DELETE FROM cfsql_movie_stats WHERE id = 1",
        "DELETE FROM cfsql_packed_ratings WHERE id = 1",
    ],
)
def test_writes_that_no_trigger_saw_are_told_and_mended(listed, statement):
    listed.unseen(statement, "UPDATE movies SET title = NULL", "DELETE FROM movie_genres")  # the fresh one has no words
    assert "refresh --all" in listed.api.status().problem
    ratings = exported(listed, "ratings")
    assert [(len(ratings),)] == listed.sql("SELECT count(*) FROM ratings")
    listed.api.refresh(all=True)
    assert (listed.api.status().problem, listed.sql(FORBIDDEN)) == (None, [])
    with Recommender(":memory:") as fresh:
        fresh.import_data(ratings, columns="user,movie,rating,time")
        assert [(m.movie, m.score) for m in listed.api.popular(200)] == [(m.movie, m.score) for m in fresh.popular(200)]
        assert listed.stored(2) == [int(item.movie) for item in fresh.recommend(2)]


@on_postgres
def test_a_long_log_is_not_searched_once_for_each_row(listed):
    listed.sql("UPDATE ratings SET rating = 6 - rating WHERE user_id < 100")
    with closing(Database(listed.target, listed.schema)) as database, database.read() as db:
        db.sql("SET LOCAL work_mem = 64")
        query = select(current(db, MOVIES)).compile(db.connection, compile_kwargs={"literal_binds": True})
        assert "SubPlan" not in "".join(db.sql(f"EXPLAIN {query}"))


def test_an_unseen_write_is_mended_although_the_log_names_its_user(listed):
    listed.sql(UPSERT.format(1, 1, 1))
    listed.unseen(UPSERT.format(1, 900, 5), UPSERT.format(1, listed.stored(1)[0], 5))
    listed.api.migrate()
    assert (listed.sql("SELECT key FROM movies WHERE id = 900"), listed.sql(FORBIDDEN)) == ([("900",)], [])


def test_migrate_puts_back_what_a_restored_table_lost(listed):
    listed.sql("CREATE TABLE dump AS SELECT * FROM ratings")
    listed.sql("DROP TABLE ratings" + " CASCADE" * listed.is_postgres)
    if listed.is_postgres:  # as pg_restore --table does
        listed.sql("CREATE TABLE ratings AS SELECT * FROM dump")
    else:
        listed.sql(
            "CREATE TABLE ratings (user_id INT, movie_id INT, rating REAL, rated_at, PRIMARY KEY (user_id, movie_id))"
        )
        listed.sql("INSERT INTO ratings SELECT * FROM dump")
    listed.sql("INSERT INTO ratings SELECT user_id, movie_id, 5, NULL FROM recommendations WHERE rank = 1")
    assert "cfsql migrate" in listed.run("status").stdout
    listed.run("migrate")
    assert "problem" not in listed.run("status").stdout
    listed.sql(UPSERT.format(1, listed.stored(1)[0], 5))
    assert (listed.sql(FORBIDDEN), listed.api.status().ratings, listed.api.status().due) == ([], 5072 + 201, 200)


@on_postgres
def test_migrate_mends_a_renamed_schema(sample):
    sample.sql(f"ALTER SCHEMA {sample.schema} RENAME TO {sample.schema}_live")
    sample.schema += "_live"
    with Recommender(sample.target, schema=sample.schema) as api:
        assert "cfsql migrate" in api.status().problem
        api.migrate()
        api.rate(900, 900, 5)
        assert (api.status().ratings, api.status().problem) == (5073, None)


def test_all_tables_may_be_published(own_server):
    with psycopg.connect(own_server.url, autocommit=True) as client, Recommender(own_server.url) as api:
        client.execute("CREATE PUBLICATION p FOR ALL TABLES")
        api.import_data(SAMPLE)
        api.rate(1, 1, 5)
        api.hide(2)
        api.dismiss(1, 3)
        api.unhide(2)
        api.forget(2)
        assert (api.refresh().users, api.recommend(1).stored) == (199, True)


@on_sqlite
@pytest.mark.parametrize("recursive", ["ON", "OFF"])
def test_times_become_utc_text(place, recursive):
    place.api.migrate()
    times = [
        1714564800,
        1714564800000,
        "1714564800",
        "2024-05-01T13:00:00+0100",
        "2024-05-01 10:00-02",
        "2024-05-01T12:00Z",
    ]
    with place.client() as client:
        client.execute(f"PRAGMA recursive_triggers = {recursive}")
        for movie, time in enumerate([*times, "2024-05-01 14:00:00.25+02:00", ""]):
            client.execute("INSERT OR REPLACE INTO ratings VALUES (1, ?, 5, ?)", (movie, time))
            client.execute("INSERT INTO dismissals VALUES (1, ?, NULL)", (movie,))
            client.execute("UPDATE dismissals SET until = ? WHERE movie_id = ?", (time, movie))
    expected = [("2024-05-01 12:00:00",)] * len(times) + [("2024-05-01 12:00:00.250",), (None,)]
    assert place.sql("SELECT rated_at FROM ratings ORDER BY movie_id") == expected
    assert place.sql("SELECT until FROM dismissals ORDER BY movie_id") == expected
    assert exported(place, "ratings")[0][-1] == NOON


@on_sqlite
@pytest.mark.parametrize("odd", ["julianday('2027-03-01')", "'20270301'", "20270301120000", "253402300799"])
def test_a_number_that_is_no_unix_time_is_rejected(place, odd):
    place.api.rate(1, 1, 5)
    for statement in ("UPDATE ratings SET rated_at = {}", "INSERT INTO dismissals VALUES (1, 2, {})"):
        with pytest.raises(REFUSALS, match="must be an ISO time"):
            place.sql(statement.format(odd))


@on_sqlite
def test_release_dates_are_understood(place):
    place.api.migrate()
    for movie, given in enumerate(["", "1982", "1982-06-25T23:00:00-05:00"]):
        place.sql(f"INSERT INTO movies (id, key, release_date) VALUES ({movie}, {movie}, '{given}')")
    assert [row[2:4] for row in exported(place, "movies")] == [(None, None), (None, 1982), (date(1982, 6, 25), None)]


@pytest.mark.parametrize("odd", ["'infinity'", "'soon'", "'0000-01-01 00:00:00'", "'12345-01-01'", "1e18"])
def test_what_is_no_time_is_rejected(place, odd):
    place.api.rate(1, 1, 5)
    for statement in (
        "INSERT INTO ratings VALUES (2, 2, 5, {})",
        "UPDATE ratings SET rated_at = {}",
        "INSERT INTO dismissals VALUES (1, 2, {})",
        "INSERT INTO movies (id, key, release_date) VALUES (2, '2', {})",
        "UPDATE movies SET release_date = {}",
    ):
        with pytest.raises(REFUSALS, match=r"must be|is_finite|invalid input|out of range|is of type"):
            place.sql(statement.format(odd))


@on_sqlite
def test_forget_clears_the_copies_that_another_client_left_or_says_what_remains(place):
    def in_file(key):
        return any(key.encode() in file.read_bytes() for file in Path(place.target).parent.glob("*.db*"))

    place.api.migrate()
    keys = [f"someone-{n * 7919 % 1000:03}@example.org" for n in range(1000)]
    with place.client() as client:
        client.execute("PRAGMA secure_delete = OFF")
        client.execute("BEGIN")
        client.executemany("INSERT INTO users (id, key) VALUES (?, ?)", enumerate(keys))
        client.execute("COMMIT")
    for key in keys[:20]:
        assert (place.api.forget(key), in_file(key)) == (None, False)
    with place.client() as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM users").fetchall()
        assert "wal_checkpoint" in place.run("forget", keys[20]).stderr
    place.sql("CREATE TABLE notes (text)")
    assert "VACUUM" in place.api.forget(keys[21])
