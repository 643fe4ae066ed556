"""The migration, the models and the indexes."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory
from sqlalchemy.orm import Session
from support import ROOT, SAMPLE, assert_fails

from cfsql import Recommender, models
from cfsql.db.migrate import MIGRATIONS, REVISION
from cfsql.keys import id_of


def alembic(place, *arguments):
    where = ["-x", f"db={place.target}", "-x", f"schema={place.schema or ''}"]
    command = [sys.executable, "-m", "alembic", "-c", ROOT / "alembic.ini", *where, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def engine(place):
    """An app's own engine."""
    url = place.target.replace("://", "+psycopg://", 1) if place.is_postgres else f"sqlite:///{place.target}"
    made = sa.create_engine(url)
    yield made
    made.dispose()


def test_the_models_name_the_newest_migration():
    assert ScriptDirectory(MIGRATIONS).get_heads() == [REVISION]


def test_plain_alembic_builds_what_the_models_declare_and_ignores_other_tables(place, engine):
    alembic(place, "upgrade", "head")
    place.sql("CREATE TABLE orders (id integer)")
    assert "No new upgrade operations" in alembic(place, "check")
    for table in models.Base.metadata.tables.values():
        key = sa.inspect(engine).get_pk_constraint(table.name, place.schema)["constrained_columns"]
        assert key == [column.name for column in table.primary_key]
    assert place.api.import_data(SAMPLE).added == 5072

    alembic(place, "downgrade", "base")
    assert sorted(sa.inspect(engine).get_table_names(place.schema)) == ["cfsql_version", "orders"]
    assert place.run("migrate").exit_code == 0
    assert place.api.status().ratings == 0


def test_a_database_from_a_newer_release_is_refused(sample):
    sample.sql("UPDATE cfsql_version SET version_num = '9999'")
    for command in (["status"], ["migrate"], ["rate", 1, 1, 1]):
        assert_fails(sample.run(*command), "9999", "upgrade cfsql")


def test_the_aggregate_runs_on_the_covering_indexes(place):
    place.load({user: {(user * 7 + n * n) % 900: 1 + n % 5 for n in range(30)} for user in range(1000)})
    plan = "\n".join(place.api.explain(1, 7).plan)
    if place.is_postgres:
        assert "Index Only Scan using ratings_pkey" in plan
        assert "Index Only Scan using cfsql_ratings_by_movie" in plan
    else:
        assert "mine USING PRIMARY KEY (user_id=?)" in plan
        assert "theirs USING COVERING INDEX cfsql_ratings_by_movie (movie_id=? AND user_id>? AND user_id<?)" in plan
    assert "SCAN theirs" not in plan and "SCAN raters" not in plan and "Seq Scan" not in plan


def test_an_app_uses_the_models_in_its_own_session_and_lends_its_engine(sample, engine):
    with Session(engine.execution_options(schema_translate_map={None: sample.schema})) as session:
        seen = [session.get(models.Movie, n) for n in (1, 2)]
        ada = models.User(key="ada", ratings=[models.Rating(movie=movie, rating=5) for movie in seen])
        session.add(ada)
        session.commit()
        with Recommender(engine, schema=sample.schema) as recommender:
            listed = recommender.recommend("ada")

        assert ada.id == id_of("ada") < 0
        assert [row.movie.title for row in ada.recommendations] == [item.title for item in listed]
        assert abs(ada.ratings[0].rated_at - datetime.now(UTC)).days == 0
        assert ada.ratings[0].movie.genres
        session.delete(ada)
        session.commit()
    assert sample.api.status().lists == 0


def test_the_stored_id_of_a_key_is_fixed(place):
    expected = {"0": 0, "196": 196, str(2**63 - 1): 2**63 - 1, "abc": 0xBA7816BF8F01CFEA - 2**64}
    keys = [*expected, "007", "-5", str(2**63), "张三", "u1"]
    place.load({key: {1: 1} for key in keys})
    stored = dict(place.sql("SELECT key, id FROM users"))
    assert expected.items() <= stored.items()
    assert all(stored[key] < 0 for key in keys[4:])
    if place.is_postgres:
        assert dict(place.sql("SELECT key, cfsql_id(key) FROM users")) == stored


@pytest.mark.parametrize("values", ["1, 1, 'NaN'", "1, 1, 9e999", "1, 1, NULL", "'x', 1, 1"])
def test_the_table_refuses_what_is_no_rating(place, values):
    place.api.migrate()
    with pytest.raises(Exception, match=r"finite_number|out of range|NULL|null|mismatch|invalid input"):
        place.sql(f"INSERT INTO ratings (user_id, movie_id, rating) VALUES ({values})")
    assert place.api.status().users == 0
