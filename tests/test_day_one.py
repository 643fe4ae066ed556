"""Titles that have few ratings or none: in a new catalog, and added to a running site."""

from threading import Event

import pytest
from support import assert_same_list, movies, on_sqlite

from cfsql.lists import new_titles
from cfsql.store import texts

pytestmark = pytest.mark.migrated

CATALOG = [
    {"movie": 1, "title": "Green tea", "description": "Loose leaves from Japan", "year": 2020},
    {"movie": 2, "title": "Black tea", "description": "Loose leaves from India", "year": 2024},
    {"movie": 3, "title": "Steel hammer", "description": "A tool for nails", "year": 2022},
    {"movie": 4, "title": "Steel pliers", "description": "A tool for wire", "year": None},
]
ZEPPELIN = "A zeppelin drifts over the glacier"


def describe_and_link(place):
    place.sql(f"UPDATE movies SET description = '{ZEPPELIN}' WHERE id IN (1, 2)")
    place.api.refresh(similar=True)


@pytest.fixture
def running(sample):
    """The sample, linked, in which movies 1 and 2 are about a zeppelin."""
    return sample.prepare(describe_and_link)


def add_zeppelin(place):
    place.sql(f"INSERT INTO movies (id, key, title, description) VALUES (500, '500', 'Aloft', '{ZEPPELIN}')")


def links(place, condition):
    rows = place.sql(f"SELECT movie_id, linked_movie_id, weight FROM movie_links WHERE {condition}")
    return {(source, target): weight for source, target, weight in rows}


def fitted_at(place):
    return place.sql("SELECT stale_before FROM cfsql_state")


def test_a_catalog_answers_without_ratings_or_a_refresh(place):
    place.api.import_data(CATALOG[:1])
    assert place.api.similar(1) == []
    place.api.import_data(CATALOG)
    assert movies(place.api.similar(1)) == ["2"]
    first = place.api.recommend(rated={3: 5})[0]
    assert (first.movie, first.because) == ("4", "3")


def test_without_ratings_the_newest_are_popular(place):
    place.api.import_data(CATALOG)
    assert movies(place.api.popular()) == ["2", "3", "1", "4"]
    assert movies(place.api.recommend("stranger", or_trending=True)) == ["2", "3", "1", "4"]
    assert "newest" in place.run("popular").stderr
    place.api.rate("ann", 4, 5)
    assert movies(place.api.popular()) == ["4"]
    assert "newest" not in place.run("popular").stderr


def test_the_first_rating_does_not_empty_a_visitors_home_page(place):
    place.api.import_data(CATALOG)
    place.api.rate("ann", 4, 5)
    place.api.hide(3)
    place.api.refresh()
    assert movies(place.api.recommend("stranger", or_trending=True)) == ["4", "2", "1"]
    assert place.sql("SELECT movie_id FROM trending_movies ORDER BY rank") == [(4,), (2,), (1,)]


def test_a_new_title_gets_the_links_of_a_fit_without_one(running):
    before = fitted_at(running)
    add_zeppelin(running)
    status = running.api.status()
    assert (status.movies_to_link, status.due) == (1, status.lists)
    running.api.refresh()
    status = running.api.status()
    assert (status.movies_to_link, status.due, fitted_at(running)) == (0, 0, before)
    assert set(movies(running.api.similar(500, 2))) == {"1", "2"}
    assert sorted(running.sql("SELECT similar_movie_id FROM similar_movies WHERE movie_id = 500 AND rank < 3")) == [
        (1,),
        (2,),
    ]
    assert running.api.explain(None, 500, rated={1: 5}).score > 0

    linked = links(running, "500 IN (movie_id, linked_movie_id)")
    assert {(1, 500), (500, 1)} <= linked.keys()
    running.api.refresh(all=True)
    assert linked == pytest.approx(links(running, "500 IN (movie_id, linked_movie_id)"), rel=0.01)


def test_the_lists_that_want_a_new_title_get_it(running):
    running.api.configure(list_length=95)
    running.api.refresh()
    add_zeppelin(running)
    running.api.refresh()
    query = "SELECT user_id FROM recommendations WHERE movie_id = 500 ORDER BY user_id"
    offered = running.sql(query)
    running.api.refresh(all=True)
    assert offered == running.sql(query) != []


def test_tags_that_come_and_go_later_are_followed(running):
    running.sql("INSERT INTO movies (id, key) VALUES (500, '500')")
    running.api.refresh()
    before = fitted_at(running)
    running.sql("INSERT INTO movie_tags VALUES (500, 'airships'), (3, 'airships')")
    running.api.refresh()
    assert {(3, 500), (500, 3)} <= links(running, "TRUE").keys()
    running.sql("DELETE FROM movie_tags")
    running.api.refresh()
    assert (links(running, "500 IN (movie_id, linked_movie_id)"), fitted_at(running)) == ({}, before)


@on_sqlite
def test_watch_links_a_new_title(running):
    watching = running.api.watch(0.01, Event())
    next(watching)
    add_zeppelin(running)
    next(watching)
    assert (500, 1) in links(running, "movie_id = 500")


@on_sqlite
def test_many_changes_and_a_first_catalog_are_fitted(place):
    place.load({user: dict.fromkeys(range(1, 5), 4) for user in range(100)}).refresh()
    many = [{"movie": movie, "title": "Green tea"} for movie in range(10, 11 + texts.MOST_RELINKED)]
    for catalog in (CATALOG, many):
        before = fitted_at(place)
        place.api.import_data(catalog)
        place.api.refresh()
        assert fitted_at(place) > before
        assert place.api.status().movies_to_link == 0


def test_a_change_during_the_linking_is_not_lost(running, monkeypatch):
    relink = new_titles.relink

    def relink_while_it_changes(*arguments):
        running.sql("UPDATE movies SET description = NULL WHERE id = 500")
        return relink(*arguments)

    add_zeppelin(running)
    with monkeypatch.context() as patched:
        patched.setattr(new_titles, "relink", relink_while_it_changes)
        running.api.refresh()
    assert links(running, "movie_id = 500")
    running.api.refresh()
    assert not links(running, "movie_id = 500")


@on_sqlite
def test_a_first_rating_leaves_the_similar_movies_to_the_words(running):
    add_zeppelin(running)
    running.api.rate(7, 500, 5)
    stored = []
    for engine in ("sql", "memory"):
        running.api.refresh(similar=True, engine=engine)
        query = "SELECT movie_id * 1000 + similar_movie_id, score FROM similar_movies ORDER BY movie_id, rank"
        stored.append(running.sql(query))
    assert_same_list(*stored)
    found = movies(running.api.similar(500))
    assert (set(found[:2]), len(found)) == ({"1", "2"}, 20)


def test_explain_names_the_words_behind_a_link(place):
    place.api.import_data(CATALOG)
    place.sql("INSERT INTO movie_tags VALUES (3, 'Hand Tools'), (4, 'Hand Tools')")
    (share,) = place.api.explain(None, 4, rated={3: 5}).shares
    assert (share.movie, share.words) == ("3", ["steel", "a", "tool", "for"])
    assert "tag:hand tools" in place.api.movie(4).words
    assert "by these words: steel, a" in place.run("explain", 4, "--rated", "3=5").stdout


@on_sqlite
def test_explain_names_the_words_of_a_link_through_a_third_movie(running):
    add_zeppelin(running)
    running.api.refresh()
    third = max(links(running, "linked_movie_id = 500 AND movie_id > 2").items(), key=lambda link: link[1])[0][0]
    for pick, movie in ((third, 500), (500, third)):
        (share,) = [share for share in running.api.explain(None, movie, rated={pick: 5}).shares if share.movie]
        assert "zeppelin" in share.words
    assert not any(share.words for share in running.api.explain(None, 2, rated={1: 5}).shares)


@on_sqlite
def test_the_last_picks_are_reasons_among_the_first_six(running):
    busiest = running.sql("SELECT user_id FROM ratings GROUP BY user_id ORDER BY count(*) DESC, user_id LIMIT 3")
    for (user,) in busiest:
        picks = [item.movie for item in running.api.recommend(user, 40)[-3:]]
        rated = dict.fromkeys(picks, 5)
        listed = running.api.recommend(user, 6, rated=rated)
        assert set(picks) <= {item.because for item in listed}
        for item in listed:
            explained = running.api.explain(user, item.movie, rated=rated)
            assert explained.score == pytest.approx(item.score)
            assert sum(share.contribution for share in explained.shares) == pytest.approx(item.score)
