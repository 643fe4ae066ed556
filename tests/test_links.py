"""When the links are built and due, and what is answered without them."""

import random
from contextlib import closing

import pytest
from clients import UPSERT, stored_links, stored_lists
from support import SAMPLE, Place, assert_same_list, movies, on_sqlite, refresh

from cfsql import Recommender

pytestmark = pytest.mark.migrated


def assert_from_neighbors(place, api, **how):
    listed = api.recommend(1, **how)
    assert len(listed) == 20 and not listed.stored
    assert all(item.from_users and item.score > 0 and item.because is None for item in listed)
    assert (stored_links(place), place.stored(1)) == ({}, [])
    return listed


def test_the_first_recommend_builds_the_links_unless_it_is_told_not_to_write(sample):
    steps = []
    with Recommender(sample.target, schema=sample.schema, progress=lambda step, *_: steps.append(step)) as api:
        assert_from_neighbors(sample, api, save=False)
        assert steps == []
        assert api.recommend(1)[0].because and set(steps) == {"Linking"}
        assert len(stored_links(sample)) == 100
        steps.clear()
        api.recommend(2)
        assert steps == []


@on_sqlite
def test_a_file_opened_for_reading_answers_from_neighbors(sample):
    with Recommender(f"sqlite:///file:{sample.target}?mode=ro&uri=true") as api:
        assert "only be read" in assert_from_neighbors(sample, api).not_stored_because


def test_a_role_that_may_only_read_answers_from_neighbors(own_server, tmp_path):
    with closing(Place(tmp_path, own_server.url)) as place:
        place.api.import_data(SAMPLE)
        place.sql(f"CREATE ROLE reader LOGIN PASSWORD '{own_server.password}'")
        place.sql(f"GRANT USAGE ON SCHEMA {place.schema} TO reader")
        place.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA {place.schema} TO reader")
        with Recommender(own_server.url.replace("//cfsql", "//reader"), schema=place.schema) as api:
            assert "only be read" in assert_from_neighbors(place, api).not_stored_because


def test_the_links_are_due_after_two_percent_of_the_ratings_changed(sample):
    sample.prepare(refresh)
    before = stored_links(sample)
    sample.sql("INSERT INTO ratings (user_id, movie_id, rating) SELECT 900, id, 5 FROM movies")
    sample.sql(UPSERT.format(901, 1, 5))
    assert sample.api.refresh().users == 2 and stored_links(sample) == before
    sample.sql(UPSERT.format(901, 2, 5))  # the 102nd change to 5,072 ratings
    sample.api.recommend(1)
    assert sample.api.status().due == 202 and stored_links(sample) == before
    assert sample.api.refresh().users == 202 and stored_links(sample) != before
    assert sample.api.status().due == 0


@pytest.mark.parametrize("job", [["refresh"], ["recommend", 1]], ids=["refresh", "recommend"])
def test_deleted_links_come_back(sample, job):
    sample.prepare(refresh)
    before = stored_links(sample)
    sample.sql("DELETE FROM movie_links")
    assert sample.api.status().due == 200
    sample.run(*job)
    assert stored_links(sample) == before


def test_only_a_setting_that_shapes_the_links_makes_them_due(sample):
    sample.prepare(refresh)
    sample.sql(UPSERT.format(1, 2, 1))
    for name, value in {"blend": 2, "regularization": 5, "trend": 0, "max_history": 10, "scale": "1-10"}.items():
        before = stored_links(sample)
        sample.api.configure(**{name: value})
        assert sample.api.refresh().users == 200
        assert (stored_links(sample) == before) == (name in ("blend", "trend")), name  # the sample has no trends


def test_after_refresh_all_a_database_with_a_history_equals_a_fresh_one(sample, new_place):
    api = sample.api
    api.refresh()
    api.configure(regularization=5, scale="1-10")
    api.hide(3, 4)
    api.dismiss(1, sample.stored(1)[0])
    api.recommend(2, k=3, save=True)
    api.refresh()
    api.forget(7)
    api.rate(900, 900, 5)
    api.rate(900, 1, 2)
    sample.sql("DELETE FROM movies WHERE id IN (9, 100)")
    sample.sql("UPDATE ratings SET rating = 6 - rating, rated_at = '2030-01-01' WHERE user_id = 11")
    api.configure(regularization=None, scale=None)
    api.unhide(4)
    api.refresh()
    sample.unseen("DELETE FROM ratings WHERE user_id = 12 AND movie_id < 50")
    sample.sql("DELETE FROM movie_links WHERE movie_id = 1")
    api.refresh(all=True)
    with closing(new_place()) as fresh:
        ratings = sample.sql("SELECT user_id, movie_id, rating, rated_at FROM ratings")
        fresh.api.import_data(ratings, columns="user,movie,rating,time")
        columns, catalog = api.export("movies")
        fresh.api.import_data([dict(zip(columns, row, strict=True)) for row in catalog])
        fresh.api.dismiss(*sample.sql("SELECT user_id, movie_id FROM dismissals")[0])
        fresh.api.refresh()
        assert stored_links(sample) == {movie: pytest.approx(own) for movie, own in stored_links(fresh).items()}
        ours, theirs = stored_lists(sample), stored_lists(fresh)
        assert ours.keys() == theirs.keys() and len(ours) == 200
        for user in ours:
            assert_same_list(ours[user], theirs[user])
        for view in ("trending_movies", "popular_movies", "repeat_recommendations WHERE user_id = 1"):
            query = f"SELECT movie_id, score FROM {view}"
            assert dict(sample.sql(query)) == pytest.approx(dict(fresh.sql(query)))


TINY = {
    "one rating": ({1: {1: 5}}, []),
    "one user": ({1: {1: 5, 2: 4, 3: 1}}, []),
    "one movie": ({1: {1: 5}, 2: {1: 3}}, []),
    "no overlap": ({1: {1: 5}, 2: {2: 3}, 3: {3: 5}}, [3, 2]),
    "one overlap": ({1: {1: 5}, 2: {1: 5, 2: 4}, 3: {3: 5}}, [2, 3]),
}


@pytest.mark.parametrize("shape", TINY)
def test_a_tiny_database(place, shape):
    ratings, expected = TINY[shape]
    api = place.load(ratings)
    assert list(map(int, movies(api.recommend(1)))) == expected
    assert api.refresh(all=True, similar=True).users == len(ratings)
    assert (place.stored(1), api.status().due) == (expected, 0)
    live = place.sql("SELECT movie_id FROM live_recommendations WHERE user_id = 1")
    assert live == ([(2,)] if shape == "one overlap" else [])
    assert api.recommend(1, again=True)[0].movie == "1"
    assert "1" in movies(api.recommend(or_trending=True))
    assert "rated it" in api.explain(1, 1).remark


@pytest.mark.parametrize("emptied", [False, True])
def test_an_empty_database(place, emptied):
    place.api.migrate()
    if emptied:
        place.load(TINY["one overlap"][0]).refresh()
        place.sql("DELETE FROM ratings")
    assert place.api.refresh().users == place.api.status().due == 0
    assert place.api.recommend("stranger", or_trending=True) == place.api.popular(trending=True) == []
    for table in ("movie_links", "trending_movies", "live_recommendations", "repeat_recommendations"):
        assert place.sql(f"SELECT * FROM {table}") == []
    assert movies(place.load(TINY["one overlap"][0]).recommend(1)) == ["2", "3"]
    assert stored_links(place)


def test_a_movie_first_rated_since_the_last_refresh_comes_through_the_neighbors(sample):
    sample.prepare(refresh)
    fans = [neighbor.user for neighbor in sample.api.neighbors(1, 10)]
    for user in fans:
        sample.api.rate(user, 900, 5)
    (item,) = sample.api.recommend(1, only=900)
    assert item.score > 0 and item.because is None and set(item.from_users) <= set(fans)
    assert sample.api.explain(1, 900).score == pytest.approx(item.score)
    assert sample.api.recommend(rated={900: 5})[0].from_users and sample.api.similar(900)
    assert "900" in movies(sample.api.recommend(fans[0], 100, again=True))
    assert sample.api.refresh(engine="memory").users == 10 and 900 not in stored_links(sample)
    for user in fans:
        stored = stored_lists(sample)[int(user)]
        assert_same_list(stored, [(int(one.movie), one.score) for one in sample.api.recommend(user, save=False)])
    sample.api.refresh(all=True)
    assert 900 in stored_links(sample)


@pytest.mark.parametrize("lasting", [True, False])
def test_a_trend_counts_only_where_trends_last(place, lasting):
    """Movies 0 to 9 are picked often at the end, or else everything is picked at random."""
    chance = random.Random(0)
    picks = [chance.randrange(10 if lasting and step > 5600 and step % 2 else 200) for step in range(6000)]
    rows = [(chance.randrange(600), movie, 10**9 + 600 * step) for step, movie in enumerate(picks)]
    place.api.import_data(rows, columns="user,movie,time")
    lists = []
    for trend in (0, 1):
        place.api.configure(trend=trend)
        lists.append([int(item.movie) for item in place.api.recommend(rated={150: 1}, n=10)])
    if lasting:
        assert sum(movie < 10 for movie in lists[1]) >= 8 > sum(movie < 10 for movie in lists[0])
    else:
        assert lists[0] == lists[1]


def test_one_answer_builds_many_links_and_the_others_do_without(sample, monkeypatch):
    monkeypatch.setattr("cfsql.lists.linking._QUICKLY_LINKED", 1000)
    meanwhile = []

    def interrupt(*_):
        raise KeyboardInterrupt

    def answer(step, done, total):
        if total is None:
            meanwhile.extend(sample.api.recommend(2))
            assert not stored_links(sample)

    with Recommender(sample.target, schema=sample.schema, progress=interrupt) as api, pytest.raises(KeyboardInterrupt):
        api.recommend(1)
    with Recommender(sample.target, schema=sample.schema, progress=answer) as api:
        assert api.recommend(1)[0].because
    assert len(meanwhile) == 20 and not any(item.because for item in meanwhile)
    assert sample.api.status().due == 199


def test_movies_beyond_the_dense_ones_get_their_products_from_the_nearest_lists(sample, monkeypatch):
    """The sample has no more movies than a list of the nearest holds, so nothing is lost."""
    sample.api.refresh()
    dense = stored_links(sample)
    monkeypatch.setattr("cfsql.method.links.DENSE_MOVIES", 7)
    sample.api.refresh(all=True)
    assert stored_links(sample) == {movie: pytest.approx(links, abs=1e-5) for movie, links in dense.items()}
