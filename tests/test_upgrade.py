"""A database that release 0.1.0 wrote, with that release's own code taken from git."""

import io
import os
import subprocess
import sys
import tarfile

import pytest
from clients import FORBIDDEN, finish, script, wait_for
from support import ROOT, SAMPLE, assert_fails
from test_schema import alembic

RELEASE = "698ad25"
WRITE = """
import sys, cfsql
with cfsql.Recommender(sys.argv[1], schema=sys.argv[2] or None) as api:
    api.import_data(sys.argv[3])
    api.rate("ada", "sku-1", 4)
    api.hide(3)
    api.configure(k=50)
    api.refresh(similar=True)
    api.rate("ada", 1, 999999)
"""
STALL = """
import pathlib, sys, time, cfsql.store.mending
def stall(connection):
    pathlib.Path(sys.argv[3]).touch()
    time.sleep(600)
cfsql.store.mending.drop_barred = stall  # after the tables, the triggers and the sums
cfsql.Recommender(sys.argv[1], schema=sys.argv[2] or None).migrate()
"""
KEPT = [
    "SELECT id, key FROM users",
    "SELECT id, key, title, year, hidden FROM movies",
    "SELECT * FROM movie_genres",
    "SELECT * FROM ratings",
    "SELECT user_id, rank, movie_id, score, computed_at FROM recommendations",
    "SELECT * FROM similar_movies",
    "SELECT * FROM cfsql_settings",
]


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE, "cfsql", "migrations"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this needs a clone that holds commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            file = (folder := tmp_path_factory.getbasetemp() / "release") / member.name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(tar.extractfile(member).read())
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return lambda *words: subprocess.check_output([sys.executable, *words], cwd=folder, env=environment, text=True)


@pytest.fixture
def old(place, release):
    release("-c", WRITE, place.target, place.schema or "", SAMPLE)
    return place


def contents(place):
    return [sorted(place.sql(query), key=str) for query in KEPT]


def test_it_opens_whole_after_migrate_even_if_a_first_try_was_killed(old, tmp_path):
    before = contents(old)
    for command in (["status"], ["recommend", 1], ["rate", 1, 1, 1], ["import", SAMPLE], ["refresh"]):
        assert_fails(old.run(*command), "run cfsql migrate")
    with script("-c", STALL, old.target, old.schema or "", tmp_path / "stalled") as process:
        wait_for((tmp_path / "stalled").exists, process)
        process.kill()
        assert finish(process)[0] == -9
    assert (old.sql("SELECT * FROM cfsql_version"), contents(old)) == ([("0001",)], before)

    assert old.run("migrate").exit_code == 0
    assert contents(old) == before
    status = old.api.status()
    assert (status.ratings, status.due, status.scale, status.problem) == (5074, 201, "1 to 5", None)
    assert (old.api.settings().k, old.api.refresh().users, old.sql(FORBIDDEN)) == (50, 201, [])
    assert max(item.predicted_rating for item in old.api.recommend("ada")) <= 5


def test_alembic_upgrades_it_with_its_odd_values_and_grants_and_goes_back(old, release):
    old.sql(f"UPDATE ratings SET rated_at = '{'infinity' if old.is_postgres else 'soon'}' WHERE user_id = 1")
    if old.is_postgres:
        old.sql("GRANT SELECT ON recommendation_details TO PUBLIC")
    else:
        old.sql("UPDATE ratings SET rated_at = 1714564800000 WHERE user_id = 2")
        old.sql("UPDATE movies SET release_date = 'spring' WHERE id = 1")
    alembic(old, "upgrade", "head")
    assert old.sql("SELECT DISTINCT rated_at FROM ratings WHERE user_id = 1") == [(None,)]
    if old.is_postgres:
        assert old.sql("SELECT has_table_privilege('public', 'recommendation_details', 'SELECT')") == [(True,)]
    else:
        assert old.sql("SELECT DISTINCT rated_at FROM ratings WHERE user_id = 2") == [("2024-05-01 12:00:00",)]
    assert (old.api.status().problem, len(list(old.api.export("movies").rows))) == (None, 101)

    alembic(old, "downgrade", "0001")
    assert "201 lists" in release("-m", "cfsql", *old.options, "refresh")


def test_a_taken_name_stops_the_upgrade(old):
    old.sql("CREATE TABLE dismissals (reason text)")
    assert_fails(old.run("migrate"), "its own dismissals")
    assert old.sql("SELECT * FROM cfsql_version") == [("0001",)]
