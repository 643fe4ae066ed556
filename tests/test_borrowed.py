"""An app's own engine, however it is set up: cfsql's writes are saved, and the connection goes back as it came."""

import sqlite3
from contextlib import contextmanager

import psycopg
import pytest
import sqlalchemy as sa
from support import SAMPLE

from cfsql import InputError, NotFoundError, Recommender

ANYWHERE = {
    "plain": {},
    "AUTOCOMMIT": {"isolation_level": "AUTOCOMMIT"},
    "skip-rollback": {"isolation_level": "AUTOCOMMIT", "skip_autocommit_rollback": True},
    "autocommit": {"connect_args": {"autocommit": True}},
    "no-autocommit": {"connect_args": {"autocommit": False}},
}
POSTGRES_ONLY = {
    "ClientCursor": {"connect_args": {"cursor_factory": psycopg.ClientCursor}},
    "SERIALIZABLE": {"isolation_level": "SERIALIZABLE"},
}
CASES = [
    pytest.param(kind, options, id=f"{kind}-{name}")
    for kind, cases in (("sqlite", ANYWHERE), ("postgres", ANYWHERE | POSTGRES_ONLY))
    for name, options in cases.items()
]


@contextmanager
def engine_of(place, **options):
    url = place.target.replace("://", "+psycopg://", 1) if place.is_postgres else f"sqlite:///{place.target}"
    engine = sa.create_engine(url, **options)
    try:
        yield engine
    finally:
        engine.dispose()


def state(engine):
    with engine.connect() as connection:
        driver = connection.connection.driver_connection
        names = "autocommit isolation_level read_only in_transaction prepare_threshold cursor_factory"
        found = [driver, *(getattr(driver, name, None) for name in names.split())]
        asked = ["PRAGMA busy_timeout", "PRAGMA cache_size", "PRAGMA secure_delete"]
        if engine.name != "sqlite":
            asked = ["SELECT name, setting FROM pg_settings WHERE name !~ '^plpgsql'"]
        return found + [driver.execute(sql).fetchall() for sql in asked]


@pytest.mark.parametrize(("new_place", "options"), CASES, indirect=["new_place"])
def test_cfsql_works_and_changes_no_setting(place, options):
    if "skip_autocommit_rollback" in options:
        pytest.importorskip("sqlalchemy", "2.0.43")
    one_connection = {"pool_size": 1, "max_overflow": 0}  # `status` would take a second, in no fixed order
    with engine_of(place, **options, **one_connection) as engine, Recommender(engine, schema=place.schema) as api:
        if not place.is_postgres:
            sa.event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA secure_delete = FAST"))
        before = state(engine)
        assert api.import_data(SAMPLE).added == 5072
        api.rate(9999, 1, 5)
        assert api.recommend(9999) == place.api.recommend(9999, save=False)
        assert len(place.stored(9999)) == 20
        assert len(list(api.export("ratings").rows)) == 5073
        with pytest.raises(NotFoundError):
            api.hide(1, "no such movie")
        assert place.sql("DELETE FROM ratings WHERE user_id = 9999 RETURNING rating") == [(5,)]  # it holds no lock
        assert api.popular() and api.status().hidden == 0
        assert state(engine) == before


@pytest.mark.parametrize("new_place", ["postgres"], indirect=True)
def test_the_apps_next_statement_still_commits_itself(sample):
    with engine_of(sample, connect_args={"autocommit": True}) as engine:
        Recommender(engine, schema=sample.schema).popular()
        with engine.connect() as connection:
            connection.exec_driver_sql(f"INSERT INTO {sample.schema}.ratings VALUES (9999, 1, 5)")
    assert sample.sql("SELECT rating FROM ratings WHERE user_id = 9999") == [(5,)]


@pytest.mark.parametrize("new_place", ["postgres"], indirect=True)
@pytest.mark.parametrize("named_again", [False, True])
def test_an_engine_that_translates_the_schema(place, named_again):
    with engine_of(place) as engine:
        translating = engine.execution_options(schema_translate_map={None: place.schema})
        api = Recommender(translating, schema=place.schema if named_again else None)
        assert [api.import_data(SAMPLE).added for _ in range(2)] == [5072, 0]
        assert [int(item.movie) for item in api.recommend(1)] == place.stored(1)


def test_an_engine_with_one_shared_connection_is_refused(place):
    with engine_of(place, poolclass=sa.StaticPool) as engine:
        for shared in (engine, sa.create_engine("sqlite://")):
            with pytest.raises(InputError, match=":memory:"):
                Recommender(shared)
    with Recommender(":memory:") as api:
        assert api.import_data(SAMPLE).added == api.status().ratings == 5072


def test_forget_says_what_remains_if_the_file_is_busy_once_the_user_is_deleted(tmp_path):
    def refuse(*_):
        raise sqlite3.OperationalError("database is locked")

    engine = sa.create_engine(f"sqlite:///{tmp_path / 'app.db'}", poolclass=sa.NullPool)
    api = Recommender(engine)
    api.rate("ada", 1, 5)
    assert api.status().ratings == 1
    sa.event.listen(engine, "commit", lambda _: sa.event.listen(engine, "connect", refuse), once=True)
    assert "VACUUM" in api.forget("ada")
    with Recommender(tmp_path / "app.db") as reopened:
        assert reopened.status().ratings == 0
