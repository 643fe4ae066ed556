"""What `status` shows without reading all ratings, and its check of them in several threads."""

import pytest
from clients import UPSERT
from support import on_sqlite

LOWEST_ID = -(2**63)
HIGHEST_ID = 2**63 - 1


@pytest.fixture
def _four_threads(monkeypatch):
    monkeypatch.setattr("cfsql.store.damage.USERS_PER_THREAD", 1)
    monkeypatch.setattr("os.process_cpu_count", lambda: 4)


def extremes(place):
    status = place.api.status()
    return status.lowest_rating, status.highest_rating


def test_the_lowest_and_highest_rating_follow_each_write(place):
    place.api.configure(scale="1-5")
    assert extremes(place) == (None, None)
    for statement, expected in [
        ("INSERT INTO ratings (user_id, movie_id, rating) VALUES (1, 1, 2), (1, 2, 7), (2, 1, 3), (2, 2, 4)", (2, 7)),
        ("DELETE FROM ratings WHERE rating = 7", (2, 4)),
        ("DELETE FROM users WHERE id = 1", (3, 4)),
        (UPSERT.format(3, 1, -1), (-1, 4)),
    ]:
        place.sql(statement)
        assert extremes(place) == expected
        place.api.recommend(2)  # which applies the change log
        assert (extremes(place), place.sql("SELECT * FROM cfsql_changes")) == (expected, [])


@pytest.mark.usefixtures("_four_threads")
def test_the_threads_leave_no_user_unchecked(place):
    users = [10, 20, 30, 40]
    place.api.import_data([(user, 1, 3) for user in users], columns="user,movie,rating")
    for user in [LOWEST_ID, 19, *users, HIGHEST_ID]:
        place.unseen(UPSERT.format(user, 2, 5))
        assert "refresh --all" in place.api.status().problem, user
        place.unseen("DELETE FROM ratings WHERE movie_id = 2")
        assert place.api.status().problem is None


@pytest.mark.usefixtures("_four_threads")
def test_the_threads_leave_no_event_unchecked(place):
    users = [10, 20, 30, 40]
    for user in users:
        place.api.track(user, 1, "view")
    place.api.refresh()
    for user in users:
        place.unseen(f"UPDATE events SET quantity = 2 WHERE user_id = {user}")
        assert "refresh --all" in place.api.status().problem, user
        place.unseen("UPDATE events SET quantity = 1")
        assert place.api.status().problem is None


def test_a_time_that_moved_by_seconds_is_noticed(place):
    place.api.import_data([(1, 1, 3, "2024-05-01 12:00:00.250"), (1, 2, 4, None)], columns="user,movie,rating,time")
    place.sql("UPDATE ratings SET rated_at = '2024-05-01 12:00:00' WHERE movie_id = 1")
    place.api.refresh()
    assert place.api.status().problem is None
    place.unseen("UPDATE ratings SET rated_at = '2024-05-01 12:00:02' WHERE movie_id = 1")
    assert "refresh --all" in place.api.status().problem


@on_sqlite
def test_times_that_were_written_as_numbers_or_nonsense_stay_mended(place):
    place.api.migrate()
    place.unseen("INSERT INTO ratings VALUES (1, 1, 5, 0), (2, 1, 4, 1714564800), (3, 1, 3, 'soon'), (4, 1, 2, '')")
    place.api.refresh(all=True)
    assert place.api.status().problem is None


@pytest.mark.parametrize(
    "missed",
    [
        "DELETE FROM ratings WHERE user_id = 7 AND movie_id = (SELECT min(movie_id) FROM ratings WHERE user_id = 7)",
        "UPDATE ratings SET rating = rating + 1",
    ],
)
def test_a_check_by_sample_notices_one_lost_rating_and_wide_damage(sample, monkeypatch, missed):
    monkeypatch.setattr("cfsql.store.damage.SAMPLED_RATINGS", 250)
    sample.sql(UPSERT.format(9000, 1, 4))
    assert sample.api.status().problem is None
    sample.unseen(missed)
    assert "refresh --all" in sample.api.status().problem


def test_a_repair_checks_every_user_however_small_the_sample(sample, monkeypatch):
    monkeypatch.setattr("cfsql.store.damage.SAMPLED_RATINGS", 1)
    sample.unseen("UPDATE ratings SET rating = 1 WHERE user_id = 7")
    sample.api.migrate()
    assert sample.sql("SELECT total / count FROM cfsql_user_stats WHERE id = 7") == [(1,)]
