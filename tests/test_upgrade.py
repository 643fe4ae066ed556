"""Databases that earlier releases wrote, with those releases' own code taken from git."""

import io
import os
import subprocess
import sys
import tarfile
from contextlib import closing
from functools import cache
from typing import NamedTuple

import pytest
from alembic.config import main as run_alembic
from clients import FORBIDDEN, finish, script, wait_for
from support import ROOT, SAMPLE, assert_fails

COMMITS = {"0001": "698ad25", "0002": "805eea9"}
from_0001 = pytest.mark.parametrize("release", ["0001"], indirect=True)
from_0002 = pytest.mark.parametrize("release", ["0002"], indirect=True)
WRITE = """
import sys, cfsql
with cfsql.Recommender(sys.argv[1], schema=sys.argv[2] or None) as api:
    api.import_data(sys.argv[3])
    api.rate("ada", "sku-1", 4)
    api.hide(3)
    api.configure(k=50)
    api.refresh(similar=True)
    api.rate("ada", 1, 6)
"""
STALL = """
import pathlib, sys, time, cfsql.store.repair
def stall(connection):
    pathlib.Path(sys.argv[3]).touch()
    time.sleep(600)
cfsql.store.repair.drop_excluded = stall  # after the tables, the triggers and the sums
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
POSTGRES_SCHEMA = """
    WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema()),
        relations AS (SELECT c.* FROM pg_class c JOIN here ON here.oid = relnamespace)
    SELECT 'column', table_name || '.' || column_name, concat_ws(' ', ordinal_position, data_type, is_nullable,
        column_default) FROM information_schema.columns JOIN relations ON relname = table_name AND relkind = 'r'
        WHERE table_schema = current_schema()
    UNION ALL SELECT 'table', relname, concat(relreplident, reloptions) FROM relations WHERE relkind = 'r'
    UNION ALL SELECT 'index', relname, pg_get_indexdef(oid) FROM relations WHERE relkind = 'i'
    UNION ALL SELECT 'view', relname, pg_get_viewdef(oid) FROM relations WHERE relkind = 'v'
    UNION ALL SELECT 'constraint', relname || '.' || conname, pg_get_constraintdef(c.oid)
        FROM pg_constraint c JOIN relations r ON r.oid = conrelid
    UNION ALL SELECT 'trigger', relname || '.' || tgname, pg_get_triggerdef(t.oid)
        FROM pg_trigger t JOIN relations r ON r.oid = tgrelid
    UNION ALL SELECT 'function', proname, pg_get_functiondef(p.oid) FROM pg_proc p JOIN here ON here.oid = pronamespace
"""


class Release(NamedTuple):
    revision: str
    folder: os.PathLike

    def python(self, *words):
        environment = os.environ | {"PYTHONPATH": str(self.folder)}
        return subprocess.check_output([sys.executable, *words], cwd=self.folder, env=environment, text=True)

    def cfsql(self, place, *words):
        return self.python("-m", "cfsql", *place.options, *words)

    def write(self, place):
        self.python("-c", WRITE, place.target, place.schema or "", SAMPLE)


@pytest.fixture(params=COMMITS)
def release(request, tmp_path_factory):
    return unpacked(request.param, tmp_path_factory.getbasetemp())


@cache
def unpacked(revision, parent):
    commit = COMMITS[revision]
    archive = subprocess.run(["git", "archive", commit, "cfsql", "migrations"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this needs a clone that holds commit {commit}")
    folder = parent / f"release-{revision}"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder)
    return Release(revision, folder)


@pytest.fixture
def old(place, release):
    return place.prepare(release.write)


def alembic(place, *arguments):
    """Run the `alembic` command in this process."""
    where = ["-x", f"db={place.target}", "-x", f"schema={place.schema or ''}"]
    run_alembic(["-c", str(ROOT / "alembic.ini"), "--raiseerr", *where, *arguments])


def contents(place):
    return [sorted(place.sql(query), key=str) for query in KEPT]


def test_it_opens_whole_after_migrate_even_if_a_first_try_was_killed(old, release, tmp_path):
    old.sql("UPDATE ratings SET rating = 999999 WHERE rating = 6")
    before = contents(old)
    for command in (["status"], ["recommend", 1], ["rate", 1, 1, 1], ["import", SAMPLE], ["refresh"]):
        assert_fails(old.run(*command), "run cfsql migrate")
    with script("-c", STALL, old.target, old.schema or "", tmp_path / "stalled") as process:
        wait_for((tmp_path / "stalled").exists, process)
        process.kill()
        assert finish(process)[0] == -9
    assert (old.sql("SELECT * FROM cfsql_version"), contents(old)) == ([(release.revision,)], before)

    assert old.run("migrate").exit_code == 0
    assert contents(old) == before
    status = old.api.status()
    assert (status.ratings, status.due, status.scale, status.problem) == (5074, 201, "1 to 5", None)
    assert (old.api.settings().k, old.api.refresh().users, old.sql(FORBIDDEN)) == (50, 201, [])
    assert max(item.predicted_rating for item in old.api.recommend("ada")) <= 5


def test_alembic_upgrades_it_with_its_odd_values_and_grants_and_goes_back(old, release):
    if old.is_postgres:
        old.sql("GRANT SELECT ON recommendation_details TO PUBLIC")
        old.sql("ALTER VIEW recommendation_details SET (security_barrier = true)")
    else:
        old.sql("UPDATE ratings SET rated_at = 1714564800000 WHERE user_id = 2")
        old.sql("INSERT INTO users (id, key) VALUES (77777.0, 77777.0)")
    alembic(old, "upgrade", "head")
    if old.is_postgres:
        assert old.sql("SELECT has_table_privilege('public', 'recommendation_details', 'SELECT')") == [(True,)]
        options = old.sql("SELECT reloptions FROM pg_class WHERE oid = 'recommendation_details'::regclass")
        assert options == [(["security_barrier=true"],)]
    else:
        assert old.sql("SELECT DISTINCT rated_at FROM ratings WHERE user_id = 2") == [("2024-05-01 12:00:00",)]
        assert old.sql("SELECT key FROM users WHERE id = 77777") == [("77777",)]
        old.api.forget(77777)
    assert (old.api.status().problem, len(list(old.api.export("movies").rows))) == (None, 101)

    # The trigger has its old name, so only its effect shows that it is the current one.
    old.sql("INSERT INTO movie_tags VALUES (5, 'heist')")
    old.sql("DELETE FROM movies WHERE id = 5")
    assert old.sql("SELECT * FROM movie_tags") == []

    alembic(old, "downgrade", release.revision)
    release.cfsql(old, "migrate")
    assert "201 lists" in release.cfsql(old, "refresh")


@from_0002
def test_dismissals_links_and_the_scale_are_kept(old, release):
    release.cfsql(old, "config", "set", "scale", "0-10")
    old.sql("INSERT INTO dismissals VALUES (1, 2, '2999-01-01 00:00:00'), (1, 4, NULL)")
    queries = ["SELECT * FROM dismissals ORDER BY 1, 2", "SELECT * FROM movie_links ORDER BY 1, 2"]
    before = [old.sql(query) for query in queries]
    old.api.migrate()
    assert all(before) and [old.sql(query) for query in queries] == before
    assert old.api.scale() == "0 to 10"


@from_0001
def test_times_that_cannot_be_read_stop_the_upgrade_and_are_counted(old):
    odd = ["'infinity'"] if old.is_postgres else ["'2024/05/01 12:00:00'", "20240501", "1714564800000000"]
    for movie, time in enumerate(odd, 1):
        old.sql(f"INSERT INTO ratings VALUES (9000, {movie}, 5, {time})")
    findings = [f"{len(odd)} in ratings.rated_at"]
    if not old.is_postgres:
        old.sql("UPDATE movies SET release_date = '01-Jan-1995' WHERE id = 1")
        findings.append("1 in movies.release_date, such as '01-Jan-1995'")
    times = "SELECT CAST(rated_at AS text) FROM ratings WHERE user_id = 9000 ORDER BY movie_id"
    before = old.sql(times)
    assert_fails(old.run("migrate"), *findings)
    assert (old.sql("SELECT * FROM cfsql_version"), old.sql(times)) == ([("0001",)], before)

    old.sql("UPDATE ratings SET rated_at = NULL WHERE user_id = 9000")
    old.sql("UPDATE movies SET release_date = '1995-01-01' WHERE id = 1")
    assert old.run("migrate").exit_code == 0


def test_a_taken_name_stops_the_upgrade(old, release):
    name = {"0001": "dismissals", "0002": "user_keys"}[release.revision]
    old.sql(f"CREATE VIEW {name} AS SELECT 1 AS mine")
    assert_fails(old.run("migrate"), f"its own {name}")
    assert old.sql("SELECT * FROM cfsql_version") == [(release.revision,)]


def schema_of(place):
    """The definition of everything in the database, by its kind and name."""
    rows = place.sql(POSTGRES_SCHEMA if place.is_postgres else "SELECT type, name, sql FROM sqlite_master")
    return {(kind, name): str(text).replace(place.schema or "main", "") for kind, name, text in rows}


def test_a_released_revision_makes_what_its_release_made_whatever_came_later(place, new_place, release):
    release.cfsql(place, "migrate")
    with closing(new_place()) as rebuilt:
        alembic(rebuilt, "upgrade", "0001")
        rebuilt.sql("CREATE VIEW user_keys AS SELECT 1 AS mine")  # a name that only a later revision takes
        alembic(rebuilt, "upgrade", release.revision)
        release.cfsql(rebuilt, "migrate")  # 0002 leaves the triggers and views to its release
        made = schema_of(rebuilt)
        del made["view", "user_keys"]
        assert made == schema_of(place)
        assert rebuilt.sql("SELECT * FROM cfsql_state") == place.sql("SELECT * FROM cfsql_state")
        alembic(rebuilt, "downgrade", "base")
        assert rebuilt.sql("SELECT mine FROM user_keys") == [(1,)]


def test_the_downgrades_name_all_that_this_release_makes(place):
    place.api.migrate()
    alembic(place, "downgrade", "base")
    assert [name for _, name in schema_of(place) if "cfsql_version" not in name] == []


def test_revisions_import_only_the_transaction_and_the_error_from_the_package():
    sources = [path.read_text("utf-8") for path in ROOT.glob("migrations/versions/*.py")]
    imports = {line.strip() for source in sources for line in source.splitlines() if "import " in line}
    assert {line for line in imports if "cfsql" in line} == {
        "from cfsql.db.database import backend_of",
        "from cfsql.errors import DatabaseError",
    }


@from_0002
@pytest.mark.parametrize(("saved", "k"), [("voters 25", 25), ("voters 80", 50), ("scoring votes", 50)])
def test_the_number_of_neighbors_that_counted_is_kept(release, old, saved, k):
    release.cfsql(old, "config", "set", *saved.split())
    old.api.migrate()
    assert old.api.settings().k == k


@from_0002
@pytest.mark.parametrize("options", [[], ["--replace"], ["--add"]])
def test_the_sums_of_a_log_survive_and_its_lines_do_not_double_them(place, release, tmp_path, options):
    header = "user,item,event,quantity,time\n"
    first = "1,1,buy,10,2024-01-01\n1,2,dislike,1,2024-01-01\n2,1,view,1,2024-01-01\n"
    second = "1,1,buy,-4,2024-01-02\n1,2,view,1,2024-01-02\n"
    weights = ["--events", "view=1,buy=2,dislike=-5"]

    def load(lines, *options):
        assert place.run("import", "-", *weights, *options, input=header + lines).exit_code == 0
        return sorted(place.sql("SELECT user_id, movie_id, rating FROM ratings"))

    (tmp_path / "log.csv").write_text(header + first + second)
    release.cfsql(place, "import", tmp_path / "log.csv", *weights)
    place.api.migrate()
    assert place.api.track(2, 1, "look").rating == 2
    today = "1,1,buy,1,2024-01-03\n"
    sums = [(1, 1, 14), (1, 2, -4), (2, 1, 2)]
    if "--add" not in options:
        assert load(second + today) == sums
    assert load(first + second + today, *options) == sums
    assert place.sql("SELECT kind FROM events WHERE kind LIKE '(direct%'") == []
