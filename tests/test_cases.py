"""Small inputs with results that can be checked on paper."""

import math
import tracemalloc
from decimal import Decimal

import pandas as pd
import pytest
from support import assert_fails, movies

from cfsql import Recommender

pytestmark = pytest.mark.migrated

WORKED = {"u1": {"a": 4, "b": 3, "c": 5, "d": 5}, "u2": {"a": 3, "b": 4, "d": 3}, "u3": {"b": 4, "e": 2}}


def similarities(api, user, **options):
    return {found.user: found.similarity for found in api.neighbors(user, negative_neighbors=True, **options)}


def test_the_worked_example(place):
    api = place.load(WORKED)
    assert similarities(api, "u1", similarity="pearson") == pytest.approx({"u2": -0.7385489459, "u3": -0.5330017909})
    assert similarities(api, "u2", similarity="pearson")["u3"] == pytest.approx(0.5773502692)
    options = ["--similarity", "pearson", "--scoring", "predicted", "-k", 1, "--negative-neighbors"]
    (only,) = place.json("recommend", "u1", *options)
    assert (only["movie"], only["score"], only["predicted_rating"]) == ("e", pytest.approx(5.25), 5)

    api.unrate("u3", "e")
    api.rate("u3", "c", 2)
    assert similarities(api, "u1", similarity="pearson")["u3"] == pytest.approx(-0.8528028654)


def test_votes_add_up_the_similarities(place):
    # Jaccard with the target's 24 movies: A shares 6 of 30 and B 21 of 30. Each has some movies to spare.
    a, b = [*range(6), 101, 102, 103, 110, 111, 112], [*range(21), 103, 104, 113, 114, 115, 116]
    api = place.load({"T": dict.fromkeys(range(24), 1), "A": dict.fromkeys(a, 1), "B": dict.fromkeys(b, 1)})
    listed = api.recommend("T", similarity="jaccard", scoring="votes", only=[101, 102, 103, 104])
    assert movies(listed) == ["103", "104", "101", "102"]
    assert [item.score for item in listed] == pytest.approx([0.9, 0.7, 0.2, 0.2])
    assert listed[0].from_users == ["B", "A"]


def test_zero_is_a_rating(place):
    api = place.load({"A": {1: 0}, "B": {1: 3, 2: 4}})
    assert similarities(api, "A", similarity="cosine") == {}
    assert sorted(place.sql("SELECT rating FROM ratings")) == [(0,), (3,), (4,)]
    assert movies(api.recommend("A")) == movies(api.recommend("A", similarity="cosine")) == ["2"]


@pytest.mark.parametrize("rating", [4, 3.1])
def test_a_user_who_rates_everything_alike(place, rating):
    crowd = {n: {8: 5, 9: 4} for n in range(3)}
    api = place.load({"A": dict.fromkeys([1, 2, 3], rating), "B": {1: 5, 2: 1, 3: 4, 4: 5}, **crowd})
    for name in ("pearson", "pearson-asymmetric", "pearson-corated"):
        assert similarities(api, "A", similarity=name) == similarities(api, "B", similarity=name) == {}
    assert [(item.movie, item.source) for item in api.recommend("A", n=2)] == [("4", "neighbors"), ("8", "popular")]


def test_much_agreement_beats_one_shared_movie(place):
    mine = {movie: 1 + movie % 5 for movie in range(20)}
    much = {movie: mine[movie] for movie in range(15)} | {0: 2, 4: 4}
    assert list(similarities(place.load({"A": mine, "B": {4: 5}, "C": much}), "A")) == ["C", "B"]


def test_three_close_users_outweigh_one_enthusiast(place):
    close = {n: {1: 5, 2: 1, "X": 4} for n in range(3)}
    api = place.load({"A": {1: 5, 2: 1}, **close, "E": {1: 3, 2: 2, "Y": 5}})
    assert movies(api.recommend("A")) == ["X", "Y"]


def test_no_rating_column(place):
    place.run("import", "-", input="user,item\nA,1\nA,2\nB,2\nB,3\n")
    assert movies(place.api.recommend("A", n=10)) == ["3"]


def test_spellings_of_a_key(place):
    place.run("import", "-", input="user,movie,rating\n1,1,5\n007,1,4\n7,1,3\n7,2,3\n")
    place.api.import_data(pd.DataFrame({"user": [1.0], "movie": [3.0], "rating": [2.0]}))
    assert sorted(place.sql("SELECT key FROM users")) == [("007",), ("1",), ("7",)]
    assert movies(place.api.recommend(1)) == movies(place.api.recommend("1")) == ["2"]


def test_an_unknown_user(sample):
    assert_fails(sample.run("recommend", 999), "999", "popular", "--rated")


@pytest.mark.parametrize(
    ("name", "line"), [("u.item", "1|{}|01-Jan-1995||" + "|0" * 19), ("movies.dat", "1::{}::Drama")]
)
def test_a_latin_1_title(place, tmp_path, name, line):
    (tmp_path / name).write_bytes(line.format("Les Misérables (1995)").encode("latin-1"))
    place.api.import_data(tmp_path / name)
    assert place.sql("SELECT title, year FROM movies") == [("Les Misérables (1995)", 1995)]


def test_odd_dates_in_u_item(place, tmp_path):
    lines = ["267|unknown||||1" + "|0" * 18, "1373|Morning (1971)|4-Feb-1971||" + "|0" * 19]
    (tmp_path / "u.item").write_text("\n".join(lines))
    place.api.import_data(tmp_path / "u.item")
    found = place.sql("SELECT id, title, CAST(release_date AS text) FROM movies ORDER BY id")
    assert found == [(267, "unknown", None), (1373, "Morning (1971)", "1971-02-04")]


def test_a_header_and_one_row(place):
    place.run("import", "-", input="userId,movieId,rating\n1,2,3.5\n")
    assert place.sql("SELECT * FROM ratings") == [(1, 2, 3.5, None)]


def test_a_numeric_rating_from_postgres(place, postgres):
    query = "SELECT * FROM (VALUES (1, 2, 3.5::numeric), (2::numeric, 2, 4)) AS t(user_id, movie_id, rating)"
    place.api.import_data(postgres, query=query)
    place.api.import_data([(3, 2, Decimal("0.5"))])
    assert sorted(place.sql("SELECT * FROM ratings")) == [(1, 2, 3.5, None), (2, 2, 4, None), (3, 2, 0.5, None)]


@pytest.mark.parametrize(("low", "high"), [(1, 10), (-10, 10)])
def test_other_scales(place, low, high):
    fans = {n: {1: high, 2: high, 3: low, "loved": high, "hated": low} for n in range(10)}
    others = {n: {1: low, 2: low, 3: high, "loved": low, "hated": high} for n in range(10, 20)}
    loved, hated = place.load({"A": {1: high, 2: high, 3: low}, **fans, **others}).recommend("A")
    assert (loved.movie, hated.movie) == ("loved", "hated")
    assert low <= hated.predicted_rating < (low + high) / 2 < loved.predicted_rating <= high


def test_a_new_user_gets_a_personal_list_at_once(sample):
    for movie in ("The Shining", "Halloween"):
        sample.api.rate("new", movie, 5)
    listed = sample.api.recommend("new", n=5)
    horror = movies(sample.api.popular(100, genre="horror"))
    assert all(item.source == "neighbors" and math.isfinite(item.score) for item in listed)
    assert sum(movie in horror for movie in movies(listed)) >= 3


def test_memory_follows_the_ratings_and_not_the_users_squared(tmp_path, compiled):
    with Recommender(tmp_path / "many.db") as api:
        api.import_data([(user, (user * step) % 9973, 4) for user in range(20_000) for step in (1, 7)])
        api.configure(list_length=1)
        tracemalloc.start()
        assert api.refresh().users == 20_000
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 20_000**2 / 2
