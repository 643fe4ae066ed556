"""The catalog's words link movies that nobody has rated."""

import pytest
from support import movies

from cfsql.method.words import MovieText, words_of

pytestmark = pytest.mark.migrated


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<p>Red&nbsp;ＭＵＧ, red_mug!</p>", {"red": 2, "mug": 2}),
        ("Straße STRASSE Ёлка", {"strasse": 2, "ёлка": 1}),
        ("हिंदी फ़िल्म", {"हिंदी": 1, "फ़िल्म": 1}),
        ("東京物語 2", {"東京": 1, "京物": 1, "物語": 1, "2": 1}),
        (" … ", {}),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of(MovieText(1, None, text, [], [])) == words


def test_genres_and_tags_are_whole_and_apart():
    found = words_of(MovieText(1, "Noir", None, ["Film Noir"], ["noir"]))
    assert found == {"noir": 1, "genre:film noir": 1, "tag:noir": 1}


def test_a_catalog_without_ratings_is_linked(place):
    titles = ["red coffee mug", "blue coffee mug", "coffee grinder", "garden hose", "garden rake", "unique"]
    place.api.import_data(list(enumerate(titles, 1)), columns="movie,title")
    place.api.refresh()
    assert movies(place.api.recommend(rated={1: 5}))[:2] == ["2", "3"]
    place.sql("INSERT INTO ratings (user_id, movie_id, rating) VALUES (1, 4, 5)")
    assert place.sql("SELECT movie_id FROM live_recommendations WHERE user_id = 1") == [(5,)]


def test_an_unrated_movie_gets_the_links_of_those_like_it(sample):
    sample.sql("UPDATE movies SET description = 'xenomorph nostromo ripley' WHERE id IN (5, 11)")
    sample.sql("INSERT INTO movies (id, key, title, description) VALUES (900, '900', 'Romulus', 'xenomorph ripley')")
    sample.api.refresh()
    leading = [
        movie
        for (movie,) in sample.sql("SELECT movie_id FROM movie_links WHERE linked_movie_id = 900 ORDER BY weight DESC")
    ]
    assert set(leading[:2]) == {5, 11} and 4 in leading
    assert sample.api.recommend(1, only=900)[0].score > 0


def test_a_new_sites_first_ratings_do_not_outrank_the_words(place):
    titles = ["red coffee mug", "blue coffee mug", "garden hose", "garden rake"]
    place.api.import_data(list(enumerate(titles, 1)), columns="movie,title")
    place.load({"stranger": {3: 5}}).refresh()
    assert movies(place.api.recommend(rated={1: 5}, n=1)) == ["2"]
