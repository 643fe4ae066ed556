"""What a web request asks of the API and the commands: carts, pages, strangers, reasons and charts."""

from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from support import assert_fails, movies

from cfsql import InputError, NotFoundError

pytestmark = pytest.mark.migrated


def scored(listed):
    return {item.movie: item.score for item in listed}


@pytest.mark.usefixtures("without_emphasis")
def test_a_cart_counts_as_the_users_latest_ratings_and_leaves_no_trace(sample):
    own = sample.api.recommend(1)
    cart, before = own[-1].movie, (sample.api.status(), sample.stored(1))
    with_cart = sample.api.recommend(1, rated={cart: 5})
    assert cart not in movies(with_cart) and cart in [item.because for item in with_cart]
    assert [row["movie"] for row in sample.json("recommend", 1, "--rated", f"{cart}=5")] == movies(with_cart)
    assert sample.api.recommend("stranger", rated={cart: 5}) == sample.api.recommend(rated={cart: 5})
    assert (sample.api.status(), sample.stored(1)) == before and not with_cart.stored
    assert_fails(sample.run("recommend", 1, "--rated", f"{cart}=5", "--save"), "own list")
    sample.api.rate(1, cart, 5)
    assert movies(sample.api.recommend(1, 5)) == movies(with_cart[:5])


def test_a_cart_overrules_a_stored_rating_and_keeps_to_dismissals(sample):
    best, *_ = listed = sample.api.recommend(1)
    assert best.because not in [item.because for item in sample.api.recommend(1, rated={best.because: 1})]
    sample.api.dismiss(1, best.movie)
    assert best.movie not in movies(sample.api.recommend(1, 100, rated={listed[1].movie: 5}))


@pytest.mark.parametrize("how", [{"user": 1}, {"user": 1, "again": True}, {"or_trending": True}, {"rated": {1: 5}}])
def test_pages_join_up(sample, how):
    pages = [sample.api.recommend(n=9, offset=offset, **how) for offset in (0, 9, 18)]
    whole = sample.api.recommend(n=27, **how)
    assert len(whole) > 9 and [(item.rank, item.movie) for page in pages for item in page] == [
        (item.rank, item.movie) for item in whole
    ]
    assert sample.api.recommend(offset=500, **how) == []


def test_a_later_page_stores_the_first(sample):
    assert sample.json("recommend", 1, "--offset", 25, "-n", 2)[0]["rank"] == 26
    assert sample.stored(1) == list(map(int, movies(sample.api.recommend(1, save=False))))
    assert "--offset" in sample.run("recommend", 1, "--offset", 500).stderr
    for offset in (-1, 10_000):
        with pytest.raises(InputError, match="offset"):
            sample.api.recommend(1, offset=offset)


def test_an_unknown_user_may_get_the_trending_movies(sample):
    with pytest.raises(NotFoundError):
        sample.api.recommend("stranger")
    listed = sample.api.recommend("stranger", or_trending=True)
    assert scored(listed) == scored(sample.api.popular(trending=True))
    assert {item.source for item in listed} == {"popular"} and not listed.stored
    horror = movies(sample.api.popular(4, genre="Horror", trending=True))
    filters = "--genre", "Horror", "--exclude", horror[0], "-n", 3
    assert [row["movie"] for row in sample.json("recommend", "stranger", "--or-trending", *filters)] == horror[1:]
    assert sample.api.recommend(1, or_trending=True) == sample.api.recommend(1)
    assert sample.api.status().users == 200


def test_or_trending_leaves_out_what_is_unknown(sample):
    recommend, similar = (partial(ask, or_trending=True) for ask in (sample.api.recommend, sample.api.similar))
    assert recommend(rated={"new-sku": 5, 7: 4, "blade": 5}) == sample.api.recommend(rated={7: 4})
    assert recommend(1, rated={"new-sku": 5}) == sample.api.recommend(1)
    trending = sample.api.popular(trending=True)
    assert movies(recommend("stranger", rated={"new-sku": 5})) == movies(trending)
    assert recommend("stranger", again=True) == []
    assert movies(recommend(only=["new-sku", 7])) == ["7"]
    assert recommend(1, genre="No such") == recommend(1, tag="No such") == []
    assert similar(["new-sku", 7]) == sample.api.similar(7)
    assert similar("new-sku", 5, offset=5) == trending[5:10]
    assert [row["movie"] for row in sample.json("similar", 4242, "--or-trending")] == movies(trending)


def test_arguments_as_an_app_has_them(sample):
    api, cart = sample.api, {7: 5, 9: 4}
    assert api.recommend(rated=pd.Series(cart)) == api.recommend(rated=cart)
    assert api.explain(None, 1, rated=pd.Series(cart)).score == api.explain(None, 1, rated=cart).score
    assert api.recommend(1, None, offset=None) == api.recommend(1)
    assert api.similar(pd.Series([7, 9]), None, offset=None) == api.similar([7, 9])
    assert (api.popular(None), api.search("the", None)) == (api.popular(), api.search("the"))
    for wrong in ({"rated": [7, 9]}, {"n": "5"}, {"offset": 1.5}):
        with pytest.raises(InputError, match=next(iter(wrong))):
            api.recommend(1, **wrong)


def test_unknown_movies_are_ignored_only_in_exclude(sample):
    whole = movies(sample.api.recommend(1, 21))
    assert movies(sample.api.recommend(1, exclude=["no-such-sku", 10**30, whole[0], 4242])) == whole[1:]
    assert sample.api.similar(1, exclude="no-such-sku") == sample.api.similar(1)
    with pytest.raises(NotFoundError):
        sample.api.recommend(1, only=["no-such-sku"])


def test_again_ranks_what_the_user_had_and_liked(sample):
    sample.api.recommend(1)
    stored, own = sample.stored(1), dict(sample.sql("SELECT movie_id, rating FROM ratings WHERE user_id = 1"))
    again = sample.api.recommend(1, 100, again=True)
    assert {int(item.movie): item.predicted_rating for item in again} == {m: r for m, r in own.items() if r > 2}
    assert [item.score for item in again] == sorted(scored(again).values(), reverse=True)
    assert movies(sample.api.recommend(1, 100, again=True, exclude=again[0].movie)) == movies(again[1:])
    shown = sample.run("recommend", 1, "--again")
    assert (shown.stdout.splitlines()[0].split()[-1], shown.stderr, sample.stored(1)) == ("rated", "", stored)
    sample.api.rate("grump", 1, 1)
    assert "again" in sample.run("recommend", "grump", "--again").stderr


def test_similar_to_several_movies_is_the_mean_and_takes_filters(sample):
    first, second = (scored(sample.api.similar(movie, 100)) for movie in (1, 2))
    both = sample.api.similar([1, 2], 100)
    expected = {
        movie: (first.get(movie, 0) + second.get(movie, 0)) / 2 for movie in (first | second).keys() - {"1", "2"}
    }
    assert scored(both) == pytest.approx(expected)
    assert sample.api.similar([1, 2], 5, offset=5) == both[5:10]
    comedies = [movie for movie in movies(both) if movie in movies(sample.api.popular(100, genre="Comedy"))]
    found = sample.json("similar", 1, 2, "--genre", "Comedy", "--exclude", comedies[0], "-n", 3)
    assert [row["movie"] for row in found] == comedies[1:4]
    assert sample.api.similar([1, 2], only=both[30].movie) == [replace(both[30], rank=1)]


def test_similar_to_an_unrated_movie_goes_by_genres(place):
    genres = {"new": "Horror|Comedy", "same": "Horror|Comedy", "half": "Horror", "third": "Comedy|War", "none": "War"}
    place.api.import_data([{"movie": key, "title": key, "genres": names} for key, names in genres.items()])
    assert movies(place.api.similar("new")) == ["same", "half", "third"]
    assert place.api.similar("new")[0].score == pytest.approx(1)
    place.api.hide("same")
    assert movies(place.api.similar("new")) == ["half", "third"]
    assert movies(place.api.similar("new", genre="War")) == ["third"]


@pytest.mark.parametrize("user", [[], [1]], ids=["visitor", "cart"])
def test_explain_takes_ratings(sample, user):
    rated = "--rated", "The Shining=5", "Halloween=4"
    best = sample.json("recommend", *user, *rated)[0]
    shares = sample.json("explain", *user, best["movie"], *rated)
    assert sum(share["contribution"] for share in shares) == pytest.approx(best["score"])
    assert next(share["movie"] for share in shares if share["movie"]) == best["because"]
    told = sample.run("explain", *user, *rated, best["title"]).stdout
    assert f"scores {best['score']:.3f} for {'user 1' if user else 'the visitor'}" in told


def test_the_reason_is_shown_and_stored_and_goes_with_its_rating(sample):
    query = "SELECT because_key, because_title FROM recommendation_details WHERE user_id = 1 ORDER BY rank"
    sample.api.refresh()
    listed = sample.api.recommend(1, save=False)
    assert sample.sql(query) == [(item.because, item.because_title) for item in listed]
    own = {str(movie) for (movie,) in sample.sql("SELECT movie_id FROM ratings WHERE user_id = 1")}
    assert {item.because for item in listed} - {None} <= own
    heading, first, *_ = sample.run("recommend", 1).stdout.splitlines()
    assert heading.endswith("because") and first.endswith(listed[0].because_title)
    sample.api.unrate(1, listed[0].because)
    assert sample.sql(query)[0] == (None, None)


def test_a_hidden_movie_is_no_reason_until_it_is_back(sample):
    query = "SELECT because_movie_id, because_key, because_title FROM recommendation_details WHERE rank = 1"
    first = sample.api.recommend(1)[0]
    stored = sample.sql(query)
    assert stored == [(int(first.because), first.because, first.because_title)]

    sample.api.hide(first.because)
    assert sample.sql(query) == [(None, None, None)]
    assert sample.api.recommend(1)[0] == replace(first, because=None, because_title=None)
    sample.api.unhide(first.because)
    assert sample.sql(query) == stored


@pytest.mark.parametrize("timed", [True, False])
def test_trending_is_what_is_rated_lately_or_else_what_is_popular(place, timed):
    rated = [(user, 1, 4, 1e9 + user) for user in range(300)] + [(user, 2, 4, 1.5e9 + user) for user in range(100)]
    columns = ["user", "movie", "rating", "time"][: 3 + timed]
    place.api.import_data([row[: len(columns)] for row in rated], columns=columns)
    assert [row["movie"] for row in place.json("popular", "--trending")] == (["2", "1"] if timed else ["1", "2"])
    assert movies(place.api.popular()) == ["1", "2"]
    place.api.refresh()
    trending, popular = (place.sql(f"SELECT * FROM {name}_movies ORDER BY rank") for name in ("trending", "popular"))
    assert trending == [(item.rank, int(item.movie), item.score) for item in place.api.popular(trending=True)]
    assert (trending == popular) != timed
