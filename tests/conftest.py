import gc
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from clients import random_ratings
from hypothesis import HealthCheck, settings
from servers import PostgresServer, postgres_binaries
from statement_cache import share_statements
from support import ROOT, Place, import_sample, migrate
from templates import PostgresTemplates, SQLiteTemplates

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ["NUMBA_BOUNDSCHECK"] = "1"  # or an index out of range would pass unnoticed in compiled code
share_statements()

SLOW_FIXTURES = {"compiled", "chromium", "movielens"}
SLOW_FILES = {"test_concurrency", "test_faults", "test_forks", "test_live_edits", "test_upgrade"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests, and give one process all that run compiled code, so that no two compile the same at once."""
    for item in items:
        if item.path.stem in SLOW_FILES or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if "compiled" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("compiled"))


def pytest_collection_finish():
    """Let the garbage collector walk the imported modules less often."""
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _apart_from_the_users_database(monkeypatch):
    monkeypatch.delenv("CFSQL_DB", raising=False)
    monkeypatch.delenv("CFSQL_SCHEMA", raising=False)


@pytest.fixture(scope="session")
def binaries():
    return postgres_binaries() or _give_up("no PostgreSQL: install its server, or set CFSQL_TEST_POSTGRES to a URL")


@pytest.fixture(scope="session")
def pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer") or _give_up("no PgBouncer: install it")


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or _give_up("no Chromium: install it, and put it on the PATH as chromium")


@pytest.fixture(scope="session")
def node():
    """The command that runs SQL through Node.js's drivers."""
    if not (ROOT / "tests/node/node_modules").is_dir():
        _give_up("no drivers for Node.js 26: run npm install --prefix tests/node")
    return ["node", ROOT / "tests/node/run_sql.js"]


def _give_up(reason):
    (pytest.fail if os.environ.get("CFSQL_TEST_REQUIRE_POSTGRES") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres(request):
    """The URL of a PostgreSQL database in which the tests may create schemas."""
    if url := os.environ.get("CFSQL_TEST_POSTGRES"):
        yield url.replace("+psycopg", "", 1)
    else:
        with PostgresServer(request.getfixturevalue("binaries")) as server:
            yield server.url


@pytest.fixture
def own_server(binaries):
    """A server that a test may stop, or give new roles and databases."""
    with PostgresServer(binaries) as server:
        yield server


@pytest.fixture(scope="session")
def sqlite_templates(tmp_path_factory):
    return SQLiteTemplates(tmp_path_factory.mktemp("templates"))


@pytest.fixture(scope="session")
def postgres_templates(postgres, tmp_path_factory):
    """None on the user's own server, where the tests may create no database."""
    if os.environ.get("CFSQL_TEST_POSTGRES"):
        yield None
    else:
        with closing(PostgresTemplates(tmp_path_factory.mktemp("templates"), postgres)) as templates:
            yield templates


@pytest.fixture(params=["sqlite", "postgres"])
def new_place(request, tmp_path):
    """Makes places in each kind of database. The caller closes them."""
    url = request.getfixturevalue("postgres") if request.param == "postgres" else None
    templates = request.getfixturevalue(f"{request.param}_templates")
    marker = request.node.get_closest_marker("migrated")
    is_migrated = marker is not None and marker.args != (False,)

    def make():
        place = Place(tmp_path, url, templates)
        return place.prepare(migrate) if is_migrated else place

    return make


@pytest.fixture
def place(new_place):
    with closing(new_place()) as made:
        yield made


@pytest.fixture
def sample(place):
    """A place that holds the sample ratings and titles."""
    return place.prepare(import_sample)


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Compile the method, and so fill Numba's cache. Every test that runs a large job asks for this."""
    with pytest.MonkeyPatch.context() as patch, closing(Place(tmp_path_factory.mktemp("compiled"))) as place:
        patch.setattr("cfsql.lists.workers.LARGE_JOB", 0)
        rows = [(*row, 10**9 + n * 7919 % 10**4 * 600) for n, row in enumerate(random_ratings(600, 100, 15))]
        place.api.import_data(rows, columns="user,movie,rating,time")
        place.api.refresh(similar=True)
        assert place.api.blend().users > 0


@pytest.fixture
def every_job_compiled(compiled, monkeypatch):
    """For a test that makes many thousands of lists, and is not about how they are made."""
    monkeypatch.setattr("cfsql.lists.workers.LARGE_JOB", 0)


@pytest.fixture(scope="session")
def movielens():
    if folder := os.environ.get("CFSQL_TEST_DATA"):
        return Path(folder).resolve()
    pytest.skip("set CFSQL_TEST_DATA to a folder that holds MovieLens's ml-100k and ml-latest-small")


@pytest.fixture
def without_emphasis(monkeypatch):
    """Let the movies of a cart count just as stored ratings do, so that the two can be compared."""
    monkeypatch.setattr("cfsql.lists.by_sql.find_emphasis", lambda *_: {})
