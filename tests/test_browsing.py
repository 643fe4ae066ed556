"""The reads for looking around: histories, details, activity, keys and facets."""

from datetime import UTC, date, datetime

import pytest

from cfsql import NotFoundError
from cfsql.results import DayActivity, Facets, FoundKey, MovieDetails, PastRating

pytestmark = pytest.mark.migrated


@pytest.fixture
def shop(place, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    place.api.import_data(
        [
            {"user": "ann", "movie": "1", "rating": 5, "time": "2024-05-01T23:30:00Z"},
            {"user": "ann", "movie": "2", "rating": 2, "time": "2024-05-03T08:00:00Z"},
            {"user": "ann", "movie": "12", "rating": 3, "time": "2024-05-03T09:00:00Z"},
            {"user": "an", "movie": "1", "rating": 4, "time": "2024-05-01T00:00:00Z"},
            {"user": "a%", "movie": "2", "rating": 1, "time": "2024-05-03T00:00:00Z"},
        ]
    )
    place.sql("UPDATE ratings SET rated_at = NULL WHERE movie_id = 12")
    place.sql("UPDATE movies SET title = 'Tea', year = 1999, description = 'Green', group_key = 'teas' WHERE id = 1")
    place.sql("UPDATE movies SET release_date = '2005-03-04' WHERE id = 2")
    place.sql("INSERT INTO movie_genres VALUES (1, 'Food'), (1, 'Drink'), (2, 'Food')")
    place.sql("INSERT INTO movie_tags VALUES (1, 'loose')")
    return place.api


def test_a_history_starts_with_the_latest_and_ends_with_the_undated(shop):
    assert [past.movie for past in shop.history("ann")] == ["2", "1", "12"]
    assert shop.history("ann", 1, offset=1) == [PastRating("1", "Tea", 5, datetime(2024, 5, 1, 23, 30, tzinfo=UTC))]
    with pytest.raises(NotFoundError):
        shop.history("nobody")


def test_a_movies_details(shop):
    assert shop.movie(1) == MovieDetails("1", "Tea", 1999, "Green", "teas", False, ["Drink", "Food"], ["loose"], 2, 4.5)


def test_activity_goes_by_days_in_utc(shop):
    assert shop.activity() == [DayActivity(date(2024, 5, 1), 2), DayActivity(date(2024, 5, 3), 2)]


def test_keys_are_found_by_their_start(shop):
    assert shop.find_users("AN") == [FoundKey("an", None, 1), FoundKey("ann", None, 3)]
    assert shop.find_users("a%") == [FoundKey("a%", None, 1)]
    assert len(shop.find_users(n=2)) == 2
    assert shop.find_movies("1") == [FoundKey("1", "Tea", 2), FoundKey("12", None, 1)]


def test_facets(shop):
    assert shop.facets() == Facets(["Food", "Drink"], ["loose"], [2005, 1999])
