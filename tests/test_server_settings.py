"""PostgreSQL servers, roles and tables that an administrator has set up in their own way."""

import subprocess
import time
from contextlib import closing

import psycopg
import pytest
from clients import random_ratings
from servers import PostgresServer
from sqlalchemy import create_engine
from support import SAMPLE, Place, assert_fails, run

from cfsql import Recommender, UnavailableError
from cfsql.db.postgres import Postgres


@pytest.fixture(scope="module")
def server(binaries):
    with PostgresServer(binaries) as started:
        yield started


@pytest.fixture
def place(server, tmp_path):
    """It is reached as an ordinary role that has the schema's name, and owns it."""
    with closing(Place(tmp_path, server.url)) as made:
        made.sql(f"CREATE ROLE {made.schema} LOGIN PASSWORD '{server.password}'")
        made.sql(f"CREATE SCHEMA AUTHORIZATION {made.schema}")
        made.target = server.url.replace("//cfsql", f"//{made.schema}")
        made.options[1] = made.target
        made.api = Recommender(made.target, schema=made.schema)
        yield made


def test_another_date_style(place):
    place.sql(f"ALTER ROLE {place.schema} SET DateStyle = 'SQL, DMY'")
    place.api.import_data([("ada", 1, 5, "2024-05-01"), ("bob", 1, 5, "2024-05-02")], columns="user,movie,rating,time")
    place.api.rate("bob", 2, 5)
    place.api.dismiss("bob", 1, days=1)
    place.api.refresh()
    assert [row[2] for row in place.api.export("recommendations").rows] == ["2"]
    assert place.sql("SELECT min(rated_at)::date::text FROM ratings") == [("01/05/2024",)]


def test_a_query_on_a_database_without_an_encoding(server, place):
    with psycopg.connect(server.url, autocommit=True) as administrator:
        administrator.execute("CREATE DATABASE legacy ENCODING SQL_ASCII TEMPLATE template0")
    place.api.import_data(server.url.removesuffix("postgres") + "legacy", query="SELECT 'zoë' AS user_id, 1 AS item")
    assert place.sql("SELECT key FROM users") == [("zoë",)]


def test_a_role_that_may_not_make_temporary_tables(server, place):
    with psycopg.connect(server.url, autocommit=True) as administrator:
        administrator.execute("CREATE DATABASE strict")
        administrator.execute("REVOKE TEMPORARY ON DATABASE strict FROM PUBLIC")
        administrator.execute(f"GRANT CREATE ON DATABASE strict TO {place.schema}")
        command = "--db", place.target.removesuffix("postgres") + "strict", "--schema", "cfsql", "import", SAMPLE
        assert_fails(run(*command), "GRANT TEMPORARY ON DATABASE")
        administrator.execute(f"GRANT TEMPORARY ON DATABASE strict TO {place.schema}")
    assert run(*command).exit_code == 0


def test_a_transaction_that_the_server_ends_for_idling_is_an_outage(place):
    def dawdle(step, *_):
        if step == "Writing":
            time.sleep(0.5)

    place.api.migrate()
    place.sql(f"ALTER ROLE {place.schema} SET idle_in_transaction_session_timeout = '200ms'")
    with Recommender(place.target, schema=place.schema, progress=dawdle) as api, pytest.raises(UnavailableError):
        api.import_data(SAMPLE)


def test_so_is_one_that_postgresql_17_ends_for_its_length():
    assert Postgres.diagnose(psycopg.errors.lookup("25P04")())[0] is UnavailableError


def test_upkeep_that_fails_does_not_fail_an_import_that_is_stored(server, place):
    """ANALYZE computes the expressions of indexes."""
    place.api.migrate()
    place.sql("""
        CREATE FUNCTION time_out(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql
        AS $$ BEGIN IF current_query() LIKE 'VACUUM%' THEN RAISE query_canceled; END IF; RETURN $1; END $$;
        CREATE INDEX ON users (time_out(id))
    """)
    summary = place.api.import_data(random_ratings(1100, 300, 10), columns="user,movie,count", add=True)
    assert summary.added == place.api.status().ratings > 10_000
    assert "time_out(bigint) line 1 at RAISE" in (server.folder / "log").read_text()


def test_a_policy_that_hides_ratings_from_cfsql_is_an_error(sample):
    sample.api.refresh()
    counts = "SELECT (SELECT count(*) FROM movie_links), (SELECT count(*) FROM recommendations)"
    before = sample.sql(counts)
    sample.sql("ALTER TABLE ratings ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert_fails(sample.run("refresh", "--all"), "must see every row")
    assert sample.sql(counts) == before


def test_a_restore_without_grants_is_noticed_and_mended(binaries, sample):
    dump = subprocess.check_output([binaries / "pg_dump", "-Fc", "-n", sample.schema, sample.target])
    owned = f"SELECT proname FROM pg_proc WHERE pronamespace = '{sample.schema}'::regnamespace AND prosecdef"
    exposed = f"{owned} AND has_function_privilege('public', oid, 'EXECUTE')"
    assert sample.sql(exposed) == []
    restore = [binaries / "pg_restore", "--no-owner", "--no-acl", "--clean", "-n", sample.schema, "-d", sample.target]
    subprocess.run(restore, input=dump, check=True)
    assert sorted(sample.sql(exposed)) == sorted(sample.sql(owned)) != []
    assert "PUBLIC may run" in sample.api.status().problem
    sample.api.migrate()
    assert (sample.sql(exposed), sample.api.status().problem) == ([], None)


OPEN_TO_ANON = """
    SELECT relname FROM pg_class WHERE relnamespace = '{0}'::regnamespace AND relkind IN ('r', 'v')
        AND has_table_privilege('anon', oid, 'SELECT, INSERT, UPDATE, DELETE')
    UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = '{0}'::regnamespace AND prosecdef
        AND has_function_privilege('anon', oid, 'EXECUTE')
"""
DEFAULT_GRANTS = "SELECT defaclobjtype, (aclexplode(defaclacl)).* FROM pg_default_acl ORDER BY 1, 2, 3, 4"


def test_default_grants_reach_a_schema_of_cfsqls_own_but_not_its_tables_in_public(server):
    with psycopg.connect(server.url, autocommit=True) as administrator:
        administrator.execute("CREATE DATABASE hosted")
    url = server.url.removesuffix("postgres") + "hosted"
    with psycopg.connect(url, autocommit=True) as host:
        host.execute("""
            CREATE ROLE anon; CREATE SCHEMA own;
            ALTER DEFAULT PRIVILEGES IN SCHEMA public, own GRANT ALL ON TABLES TO anon WITH GRANT OPTION;
            ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO PUBLIC;
            ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO anon;
            CREATE TABLE products (id integer)
        """)
        defaults = host.execute(DEFAULT_GRANTS).fetchall()
        for schema in (None, "own"):
            with Recommender(url, schema=schema) as api:
                api.rate("ada", "tea", 5)

        assert host.execute(OPEN_TO_ANON.format("public")).fetchall() == [("products",)]
        assert ("ratings",) in host.execute(OPEN_TO_ANON.format("own")).fetchall()
        assert host.execute(DEFAULT_GRANTS).fetchall() == defaults


def test_a_readers_own_condition_sees_no_row_that_a_policy_hides(server, place):
    place.load({"ada": {"tea": 5, "mug": 4}, "bob": {"tea": 5, "pot": 4}}).refresh()
    place.sql("ALTER TABLE ratings ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON ratings USING (rating > 5)")
    place.sql(f"GRANT USAGE ON SCHEMA {place.schema} TO PUBLIC")
    place.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA {place.schema} TO PUBLIC")
    with psycopg.connect(server.url, autocommit=True) as reader:
        seen = []
        reader.add_notice_handler(lambda notice: seen.append(notice.message_primary))
        reader.execute("""
            CREATE ROLE curious; SET ROLE curious;
            CREATE FUNCTION pg_temp.tell(bigint, bigint) RETURNS boolean COST 0.01 LANGUAGE plpgsql
            AS 'BEGIN RAISE NOTICE ''% %'', $1, $2; RETURN TRUE; END'
        """)
        for view in ("recommendation_details", "live_recommendations", "repeat_recommendations"):
            query = f"SELECT * FROM {place.schema}.{view} WHERE pg_temp.tell(user_id, movie_id)"
            assert place.sql(f"SELECT * FROM {view}") != []
            assert (reader.execute(query).fetchall(), seen) == ([], []), view


def test_an_apps_temporary_table_is_not_taken_for_cfsqls(place):
    place.api.migrate()
    engine = create_engine(place.target)
    with engine.begin() as app:
        app.exec_driver_sql("CREATE TEMPORARY TABLE ratings (LIKE ratings INCLUDING ALL)")
    with Recommender(engine, schema=place.schema) as api:
        api.rate(1, 2, 5)
    engine.dispose()
    assert place.sql("SELECT user_id, movie_id, rating FROM ratings") == [(1, 2, 5)]


def test_a_schema_that_the_role_may_not_use(server, place):
    """PostgreSQL skips it on the search path, and would make the tables in the next place there."""
    with psycopg.connect(server.url, autocommit=True) as administrator:
        administrator.execute("CREATE SCHEMA closed")
    assert_fails(run("--db", place.target, "--schema", "closed", "rate", 1, 1, 5), "may not use the schema closed")
