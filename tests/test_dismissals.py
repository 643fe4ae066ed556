"""Movies that one user does not want to see."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from clients import wait_for
from support import SAMPLE, assert_fails, refresh

from cfsql.db.database import Database
from cfsql.store.exclusions import read_dismissed


@pytest.fixture
def listed(sample):
    return sample.prepare(refresh)


def test_a_dismissed_movie_leaves_one_list_and_returns_when_undismissed(listed):
    first, second, *rest = before = listed.stored(1)
    assert listed.run("dismiss", 1, first, second).stdout == "Dismissed 2 movies for user 1.\n"
    assert listed.stored(1) == rest
    assert (listed.api.refresh().users, listed.api.status().due) == (1, 0)
    listed.api.recommend(1)
    assert not {first, second} & set(listed.stored(1))
    listed.run("undismiss", 1, first, second)
    assert (listed.api.status().due, listed.api.refresh().users, listed.stored(1)) == (1, 1, before)


def test_a_dismissal_that_runs_out_makes_its_user_due_once(listed):
    before = listed.stored(1)
    listed.api.dismiss(1, before[0], days=1)
    listed.api.refresh()
    soon = datetime.now(UTC) + timedelta(seconds=0.3)
    listed.unseen(f"UPDATE dismissals SET until = '{soon:%Y-%m-%d %H:%M:%S.%f}{'+00' * listed.is_postgres}'")
    wait_for(lambda: listed.api.status().due == 1)
    assert (listed.api.refresh().users, listed.api.refresh().users, listed.stored(1)) == (1, 0, before)


def test_dismissals_outlast_an_import_are_exported_and_go_with_their_user(sample):
    sample.api.dismiss("ada", 7, "Blade Runner")
    sample.run("dismiss", 1, 7, "--days", 30)
    sample.api.import_data(SAMPLE, replace=True)
    columns, rows = sample.api.export("dismissals")
    until = {(user, movie): until for user, movie, until in rows}
    assert (columns, len(until), until["ada", "7"]) == (["user", "movie", "until"], 3, None)
    assert (until["1", "7"] - datetime.now(UTC)).days == 29
    sample.api.forget("ada")
    assert sample.sql("SELECT user_id, movie_id FROM dismissals") == [(1, 7)]


def test_only_those_in_force_are_read(sample):
    sample.sql("INSERT INTO dismissals VALUES (2, 5, NULL), (1, 6, '2999-01-01'), (1, 7, '2001-01-01')")
    with closing(Database(sample.target, sample.schema)) as database, database.read() as db:
        every, some = read_dismissed(db), read_dismissed(db, [2, 3])
        assert sorted(every[["user", "movie"]].tolist()) == [(1, 6), (2, 5)]
        assert some[["user", "movie"]].tolist() == [(2, 5)]


def test_a_mistake_dismisses_nothing(sample):
    assert_fails(sample.run("dismiss", 1, 7, 9999), "no movie 9999")
    for days in (0, "nan", 1e9):
        assert_fails(sample.run("dismiss", 1, 7, "--days", days), "days must be")
    assert sample.sql("SELECT * FROM dismissals") == []
