"""cfsql in someone else's database, and databases that it cannot use."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import psycopg
import pytest
from servers import free_port
from support import SAMPLE, assert_fails, run

from cfsql import CfsqlError, DatabaseError, Recommender
from cfsql.db.postgres import Postgres
from cfsql.db.sqlite import SQLite


def test_a_taken_name_changes_nothing(place):
    if place.is_postgres:
        place.sql(f"CREATE SCHEMA {place.schema}")
    place.sql("CREATE TABLE Ratings (stars integer)")
    listing = "SELECT name FROM sqlite_master"
    if place.is_postgres:
        listing = f"SELECT relname FROM pg_class WHERE relnamespace = '{place.schema}'::regnamespace"
    for command in (["import", SAMPLE], ["rate", 1, 1, 1], ["migrate"]):
        assert_fails(place.run(*command), "ratings", "--schema" if place.is_postgres else "--db")
    assert len(place.sql(listing)) == 1
    assert place.is_postgres or place.sql("PRAGMA journal_mode") == [("delete",)]


def test_a_schema_works_beside_an_apps_tables(own_server):
    with psycopg.connect(own_server.url, autocommit=True) as app:
        app.execute("CREATE TABLE users (name text); CREATE TABLE alembic_version (version_num text)")
        assert_fails(run("--db", own_server.url, "import", SAMPLE), "users", "--schema")
        where = ["--db", own_server.url.replace("postgresql:", "postgres:"), "--schema", 'My "recs" %s']
        assert run("import", SAMPLE, *where).exit_code == run(*where, "refresh").exit_code == 0
        app.execute('INSERT INTO "My ""recs"" %s".ratings (user_id, movie_id, rating) VALUES (999, 1, 5)')
        assert run("recommend", 999, *where).exit_code == 0
        assert app.execute("SELECT (SELECT count(*) FROM users), count(*) FROM alembic_version").fetchone() == (0, 0)


@pytest.mark.parametrize(
    "command", ["recommend 1", "refresh", "status", "config", "config set k 5", "evaluate", "export ratings", "hide 1"]
)
def test_a_missing_database_is_not_created(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert_fails(run(*command.split()), "cfsql.db does not exist", "cfsql import")
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text(text := "Dear diary\n" * 100)
    for command in (["import", SAMPLE], ["status"]):
        assert_fails(run(*command, env={"CFSQL_DB": str(file)}), "notes.txt", "not a database")
    assert (file.read_text(), list(tmp_path.iterdir())) == (text, [file])


def test_a_database_that_is_too_old_is_refused(place, monkeypatch):
    monkeypatch.setattr(Postgres if place.is_postgres else SQLite, "oldest_version", (99, 1))
    assert_fails(
        place.run("import", SAMPLE), "this is PostgreSQL" if place.is_postgres else "SQLite 3.", "99.1 or later"
    )
    assert place.contents() == {}


def test_an_sqlite_without_json_is_named_as_the_cause():
    _, cure = SQLite.diagnose(sqlite3.OperationalError("no such table: json_each"))
    assert "3.38" in cure


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:hunter2@127.0.0.1:{port}/shop",
        "postgresql://app@127.0.0.1:{port}/shop?password=hunter2",
        "postgresql://app:x@hunter2@127.0.0.1:{port}/shop",
        "postgresql://app:hunter2/shop",
        "postgresql:/app:hunter2@127.0.0.1:{port}/shop",
        "mysql://app:hunter2@127.0.0.1:{port}/shop",
        "host=127.0.0.1 port={port} password=hunter2",
        "host=127.0.0.1 port={port} password = 'my hunter2'",
        "postgresql://app@127.0.0.1:{port}/shop&password=hunter2",
        "postgresql://app@127.0.0.1:{port}/shop;password=hunter2",
        "postgresql://app@127.0.0.1:{port};Password=hunter2",
        "postgresql://app@127.0.0.1:{port}/shop?sslmode=require;password=hunter2",
        "postgresql://app@127.0.0.1:{port}/shop?Pwd=hunter2",
        "postgresql://app:hunter2,127.0.0.1:{port}/shop",
        "Server=127.0.0.1;Port={port};Uid=app;Pwd=a&b hunter2;",
    ],
)
def test_no_message_shows_a_password(tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    url = url.format(port=free_port())
    assert_fails(result := run("--db", url, "status"))
    assert_fails(source := run("--db", tmp_path / "a.db", "import", url, "--query", "SELECT 1"))
    assert (misplaced := run("status", url)).exit_code == 2
    with pytest.raises(CfsqlError) as raised, Recommender(url) as api:
        api.migrate()
    assert "hunter2" not in result.output + source.output + misplaced.output + str(raised.value)
    assert not list(tmp_path.iterdir())


def test_libpqs_forms_of_host(own_server):
    place = f"127.0.0.1:{own_server.port}"
    socket = f"{quote(str(own_server.folder), safe='')}:{own_server.port}"
    run("--db", own_server.url, "import", SAMPLE)
    for hosts in (f"127.0.0.1:{free_port()},{place}", f"[::1]:{free_port()},{socket}", socket):
        url = own_server.url.replace(place, hosts) + "?target_session_attrs=read-write"
        assert run("--db", url, "recommend", 1).exit_code == 0
        assert (
            run("--db", url, "import", url, "--query", "SELECT user_id, movie_id, rating FROM ratings").exit_code == 0
        )


def test_watch_does_not_wait_for_what_will_not_come(own_server):
    wrong = {"/postgres": "/shop", "//cfsql": "//nobody", "correct": "wrong"}
    for url in (own_server.url.replace(right, typo) for right, typo in wrong.items()):
        with Recommender(url) as api, pytest.raises(DatabaseError, match=r"does not exist|authentication failed"):
            next(api.watch())
        assert_fails(run("--db", url, "refresh", "--watch"), "cannot use")


def test_behind_a_pooler_in_transaction_mode(own_server, pgbouncer):
    with own_server.pooled(pgbouncer) as url, psycopg.connect(url, prepare_threshold=None) as app:
        with Recommender(url, schema="cfsql") as one, Recommender(url, schema="cfsql") as other:
            assert one.import_data(SAMPLE).added == 5072
            for user in range(1, 9):
                for api in (one, other):
                    api.rate(user, api.recommend(user)[0].movie, 5)
                app.commit()
                app.execute("SELECT")  # holds one of the sessions, so that cfsql gets the other
            app.commit()
            assert other.refresh(similar=True).users > 0
            one.import_data(url, query="SELECT 9999 AS user_id, id AS movie_id, 5 AS rating FROM cfsql.movies LIMIT 1")
            assert len(list(one.export("ratings").rows)) == 5072 + 17
        assert app.execute("SHOW search_path").fetchone() == ('"$user", public',)
        assert app.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (0,)


def test_a_restart_between_two_calls_goes_unnoticed(own_server):
    with Recommender(own_server.url) as api:
        api.import_data(SAMPLE)
        with closing(api.export("ratings").rows) as rows:
            next(rows)
            before = api.popular()  # so that the pool holds two connections
        own_server.stop()
        own_server.start()
        assert api.popular() == api.popular() == before


def test_a_wrong_password_and_a_right_one_stay_unseen(own_server):
    assert_fails(wrong := run("--db", own_server.url.replace("correct", "wrong"), "status"), "authentication failed")
    run("--db", own_server.url, "migrate")
    assert "horse" not in wrong.output + run("--db", own_server.url, "status").output


def test_a_closed_pipe_is_no_error_message(tmp_path):
    run("--db", db := tmp_path / "a.db", "import", SAMPLE)
    command = [sys.executable, "-m", "cfsql", "--db", db, "export", "ratings"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"user,movie")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_that_lacks_a_titles_letters(tmp_path):
    run("--db", db := tmp_path / "a.db", "import", "-", input="id,title\n1,茶 tea\n".encode())
    command = [sys.executable, "-m", "cfsql", "--db", db, "search", "tea"]
    assert b"? tea" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "latin-1"})


@pytest.mark.parametrize(
    "url", ["sqlite+aiosqlite:///a.db", "postgresql+psycopg_async:///a", "postgresql+asyncpg:///a"]
)
def test_the_url_of_an_asynchronous_driver_is_refused(url):
    with pytest.raises(CfsqlError, match="start the URL with"):
        Recommender(url)


def test_what_is_no_address_is_refused():
    with closing(sqlite3.connect(":memory:")) as connection, pytest.raises(CfsqlError, match="not Connection"):
        Recommender(connection)


def test_running_out_of_memory_names_a_cure_that_works(tmp_path, monkeypatch):
    monkeypatch.setattr(Recommender, "refresh", lambda *_, **__: bytearray(2**62))
    assert_fails(run("--db", tmp_path / "a.db", "refresh"), "out of memory", "a machine that has more")
