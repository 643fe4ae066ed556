"""Nothing stays stale while `status` says that nothing is due, and nothing of an erased user stays at all."""

import pytest
from clients import stored_links, stored_lists
from support import assert_same_list, refresh, refresh_with_similar

from cfsql import Recommender

SECRET = 777
"""A movie that only the user who is erased has rated."""


def with_progress(place, progress):
    return Recommender(place.target, schema=place.schema, progress=progress)


def similar_movies(place):
    return {(movie, other): score for movie, _, other, score in place.sql("SELECT * FROM similar_movies")}


def assert_same_lists(ours, theirs):
    assert ours.keys() == theirs.keys()
    for user in ours:
        assert_same_list(ours[user], theirs[user])


@pytest.mark.parametrize(
    "erase",
    [
        lambda place: place.api.forget(900),
        lambda place: place.sql("DELETE FROM users WHERE id = 900"),
        lambda place: place.sql("DELETE FROM ratings WHERE user_id = 900"),
    ],
    ids=["forget", "delete the user", "delete the ratings"],
)
def test_after_a_plain_refresh_all_is_as_if_an_erased_user_had_never_been(sample, erase):
    sample.prepare(refresh_with_similar)
    links, lists, similar = stored_links(sample), stored_lists(sample), similar_movies(sample)
    trending = sample.sql("SELECT * FROM trending_movies")
    sample.load({900: dict.fromkeys([*range(1, 9), SECRET], 5)}).refresh(all=True, similar=True)
    assert set(stored_links(sample)[SECRET]) >= set(range(1, 9))

    erase(sample)
    assert sample.api.status().due == 200
    sample.api.refresh()
    assert stored_links(sample) == links and similar_movies(sample) == similar
    assert sample.sql("SELECT * FROM trending_movies") == trending
    assert sample.sql(f"SELECT id FROM cfsql_packed_links WHERE id = {SECRET}") == []
    assert_same_lists(stored_lists(sample), lists)


def test_a_list_that_is_made_from_outdated_links_stays_due(sample):
    sample.prepare(refresh)
    sample.api.forget(7)

    def answer(step, done, total):
        if (step, total) == ("Linking", None):
            sample.api.rate(1, 100, 5)
            assert sample.api.recommend(1).stored

    with with_progress(sample, answer) as api:
        api.refresh()
    assert sample.api.status().due == 1


def test_a_refresh_of_all_that_dies_while_it_links_leaves_the_links_due(sample):
    sample.prepare(refresh)
    before = stored_links(sample)
    sample.api.rate(1, 100, 5)

    def die(*_):
        raise KeyboardInterrupt

    with with_progress(sample, die) as api, pytest.raises(KeyboardInterrupt):
        api.refresh(all=True)
    assert sample.api.refresh().users == 200 and stored_links(sample) != before


def test_older_links_never_replace_newer_ones(sample):
    newer = []

    def overtake(step, done, total):
        if step == "Linking" and total and not newer:
            sample.api.forget(7)
            sample.api.refresh()
            newer.extend([stored_links(sample), stored_lists(sample)])

    with with_progress(sample, overtake) as api:
        api.refresh(all=True)
    assert [stored_links(sample), stored_lists(sample)] == newer
    assert sample.api.status().due == 0


@pytest.mark.parametrize(
    ("deletion", "due"),
    [
        ("recommendations WHERE rank <= 10", 200),
        ("recommendations WHERE rank = 7 AND user_id = 3", 1),
        ("movie_links WHERE movie_id > 10", 200),
    ],
)
def test_deleted_rows_are_noticed_and_come_back(sample, deletion, due):
    sample.prepare(refresh)
    links, lists = stored_links(sample), stored_lists(sample)
    sample.sql(f"DELETE FROM {deletion}")
    assert sample.api.status().due == sample.api.refresh().users == due
    assert stored_links(sample) == links
    assert_same_lists(stored_lists(sample), lists)
