"""Writes that are refused or would have to wait, and the reads that go on beside them."""

from contextlib import closing

import pytest
from support import SAMPLE, Place, assert_fails, run

from cfsql import ReadOnlyError, Recommender, UnavailableError
from cfsql.db.database import Database


def assert_only_reads(place, target):
    before = place.api.status().ratings
    place.sql("INSERT INTO ratings (user_id, movie_id, rating) VALUES (9999, 1, 5)")
    with Recommender(target, schema=place.schema) as api:
        assert api.recommend(1, save=False) == place.api.recommend(1, save=False)
        for write in (lambda: api.forget(1), lambda: api.rate(1, 1, 2), api.refresh, lambda: api.import_data(SAMPLE)):
            with pytest.raises(ReadOnlyError):
                write()
        assert api.status().ratings == before + 1
    assert_fails(run(*place.options, "forget", 1, "--db", target), "cannot use")


@pytest.mark.parametrize("new_place", ["sqlite"], indirect=True)
@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_file_opened_for_reading(sample, journal):
    sample.api.close()
    sample.sql(f"PRAGMA journal_mode = {journal}")
    assert_only_reads(sample, f"sqlite:///file:{sample.target}?mode=ro&uri=true")


def test_roles_and_a_replica_that_may_only_read(own_server, tmp_path):
    with closing(Place(tmp_path, own_server.url)) as place:
        place.api.import_data(SAMPLE)
        for role, rights in ("careful", "SUPERUSER"), ("reader", ""):
            place.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{own_server.password}' {rights}")
        place.sql(f'GRANT USAGE ON SCHEMA "{place.schema}" TO reader')
        place.sql(f'GRANT SELECT ON ALL TABLES IN SCHEMA "{place.schema}" TO reader')
        place.sql("ALTER ROLE careful SET default_transaction_read_only = on")
        for role in ("careful", "reader"):
            place.sql("DELETE FROM ratings WHERE user_id = 9999")
            assert_only_reads(place, own_server.url.replace("//cfsql", f"//{role}"))

        own_server.stop()
        (signal := own_server.folder / "data" / "standby.signal").touch()
        own_server.start()
        assert place.api.recommend(1, save=False)
        with pytest.raises(ReadOnlyError, match="primary"):
            place.api.rate(1, 1, 2)
        own_server.stop()
        signal.unlink()
        own_server.start()


def test_a_write_that_may_not_wait(sample):
    with closing(Database(sample.target, sample.schema)) as database, sample.client() as other:
        other.execute("BEGIN")
        other.execute("UPDATE movies SET hidden = TRUE WHERE id = 1")
        with pytest.raises(UnavailableError), database.write(wait=False):
            pass
        other.execute("COMMIT")
        with database.write(wait=False) as db:
            db.sql("UPDATE movies SET hidden = FALSE")
    assert sample.sql("SELECT id FROM movies WHERE hidden") == []
