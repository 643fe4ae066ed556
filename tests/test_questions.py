"""`predict`, `explain`, `similar`, `search`, visitors and filters."""

import naive
import pytest
from support import assert_fails, movies, refresh, run

pytestmark = pytest.mark.migrated


def test_the_json_fields(sample):
    expected = {
        (
            "recommend",
            1,
        ): "rank movie title release_date score predicted_rating source from_users because because_title",
        ("neighbors", 1): "rank user similarity overlap",
        ("predict", 1, 2): "user movie title predicted_rating support",
        ("explain", 1, 2): "user similarity rating contribution movie title words",
        ("similar", 1): "rank movie title score",
        ("popular",): "rank movie title score",
        ("search", "the"): "movie title",
        ("refresh",): "users seconds engine movies",
    }
    for command, fields in expected.items():
        assert list(sample.json(*command)[0]) == fields.split()
        assert sample.run(*command, "--format", "csv").stdout.splitlines()[0] == fields.replace(" ", ",")
        assert sample.run(*command).stdout.strip()


@pytest.mark.parametrize("scoring", ["fitted", "predicted"])
def test_explain_and_predict_agree_with_the_list(sample, scoring):
    item = sample.api.recommend(1, scoring=scoring)[0]
    shares = sample.json("explain", 1, item.title, "--scoring", scoring)
    voters = [share for share in shares if share["user"]]
    assert sum(share["contribution"] for share in shares) == pytest.approx(item.score)
    assert [share["user"] for share in voters[:3]] == item.from_users
    assert next((share["movie"] for share in shares if share["movie"]), None) == item.because
    (prediction,) = sample.api.predict(1, item.movie, scoring=scoring)
    assert (prediction.predicted_rating, prediction.support) == (pytest.approx(item.predicted_rating), len(voters))
    told = sample.run("explain", 1, item.movie, "--sql", "--scoring", scoring).stdout
    assert f"scores {item.score:.3f} for user 1" in told and "GROUP BY" in told


def test_a_movie_that_nobody_rated(sample):
    sample.api.import_data([{"movie": "new", "title": "Unseen", "genres": "Horror"}])
    (prediction,) = sample.api.predict(1, "Unseen")
    assert prediction.support == 0 and 1 < prediction.predicted_rating < 5
    assert sample.api.explain(1, "new").score > 0
    sample.api.import_data([{"movie": "blank", "title": "Wordless"}])
    assert "popular" in sample.api.explain(1, "blank").remark
    horror = movies(sample.api.popular(100, genre="Horror"))
    assert sorted(movies(sample.api.similar("new", 100))) == sorted(horror[:-1])
    assert movies(sample.api.recommend(1, 100, genre="Horror"))[-1] == "new"


def test_similar_is_the_same_sums_with_the_axes_swapped(sample):
    by_movie = {}
    for user, movie, rating, _ in sample.sql("SELECT * FROM ratings"):
        by_movie.setdefault(movie, {})[user] = rating
    expected = naive.neighbors(by_movie, 1, "pearson", 20, 1, 0, False)
    found = sample.api.similar(1, similarity="pearson")
    assert {int(item.movie): item.score for item in found} == pytest.approx(expected)
    sample.api.configure(similarity="pearson")
    sample.run("refresh", "--similar")
    stored = sample.sql("SELECT similar_movie_id FROM similar_movies WHERE movie_id = 1 ORDER BY rank")
    assert [movie for (movie,) in stored] == list(expected)


@pytest.mark.usefixtures("without_emphasis")
def test_a_visitor_is_served_like_a_user_and_leaves_no_trace(sample):
    sample.prepare(refresh)
    before = sample.api.status()
    listed = sample.json("recommend", "--rated", "The Shining=5", "Halloween=4", "--rated", "1=2", "--no-recency")
    assert sample.api.status() == before
    for movie, rating in {"The Shining": 5, "Halloween": 4, 1: 2}.items():
        sample.api.rate("visitor", movie, rating)
    as_user = sample.api.recommend("visitor", recency="off")
    assert [row["movie"] for row in listed[:5]] == movies(as_user[:5])
    assert_fails(sample.run("recommend", "--rated", "no such film=5"), "no such film", "search")
    assert sample.run("recommend", 1, 2, "--rated", "1=5").exit_code == 2


def test_filters_apply_before_the_cut(sample):
    whole = movies(sample.api.recommend(1, 100))
    comedies = set(movies(sample.api.popular(100, genre="Comedy")))
    assert movies(sample.api.recommend(1, 8, genre="comedy")) == [movie for movie in whole if movie in comedies][:8]
    assert movies(sample.api.recommend(1, exclude=whole[:2])) == whole[2:22]
    assert [row["movie"] for row in sample.json("recommend", 1, "--only", f"{whole[-1]},{whole[40]}")] == whole[
        40 :: len(whole) - 41
    ]
    assert sample.api.recommend(1, only=[]) == sample.json("recommend", 1, "--only", "") == []
    assert_fails(sample.run("recommend", 1, "--genre", "Opera"), "Opera", "Comedy")


def test_titles(place):
    titles = [
        "Alien (1979)",
        "Aliens (1986)",
        "Misérables, Les (1995)",
        "Thing, The (1982)",
        "2001 (1968)",
        "100% Wolf",
    ]
    place.api.import_data([{"movie": n, "title": title} for n, title in enumerate(titles)])
    assert movies(place.api.search("ALIEN")) == ["0", "1"]
    assert movies(place.api.search("miserables")) == ["2"]
    assert movies(place.api.search("%")) == ["5"]
    place.api.rate(1, 1, 5)
    assert movies(place.api.predict(1, "alien", "the thing", "misé", "2001", 3)) == ["0", "3", "2", "4", "3"]
    assert_fails(place.run("predict", 1, "ali"), "2 titles", "Aliens")
    assert_fails(place.run("predict", 1, 1979), "no movie 1979")


@pytest.mark.parametrize("option", ["--trend", "--regularization", "--max-history"])
def test_a_setting_of_the_stored_links_is_offered_only_where_it_works(option):
    offering = [name for name in ("recommend", "explain", "evaluate") if option in run(name, "--help").stdout]
    assert offering == ["evaluate"]
