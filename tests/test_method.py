"""Each similarity and scoring, through both engines, against the naive version."""

from contextlib import closing

import naive
import numpy as np
import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_links import Fitted
from support import assert_same_list

from cfsql.method.settings import RECENCY, SCORINGS
from cfsql.method.similarity import SIMILARITIES

pytestmark = pytest.mark.migrated

SCALES = [[1, 2, 3, 4, 5], [0.5, 2, 3.5, 4.5], [-10, -2.5, 0, 7], [1], [0, 1], [1, 1, 1, 1, 2, 90], [0.125, 3.375]]


@st.composite
def ratings(draw):
    own = st.dictionaries(st.integers(0, 9), st.sampled_from(draw(st.sampled_from(SCALES))), min_size=1, max_size=7)
    return dict(enumerate(draw(st.lists(own, min_size=3, max_size=8))))


neighbor_rules = st.fixed_dictionaries(
    {
        "k": st.sampled_from([200, 2]),
        "min_overlap": st.sampled_from([1, 1, 2]),
        "shrinkage": st.sampled_from([0, 5]),
        "negative_neighbors": st.booleans(),
    }
)
link_rules = st.fixed_dictionaries(
    {"regularization": st.sampled_from([40, 0.5]), "trend": st.sampled_from(["auto", 0, 2])}
)
blend_rules = st.fixed_dictionaries({"blend": st.sampled_from([0.6, 3]), "recency": st.sampled_from(list(RECENCY))})


def times_of(data, moments=11):
    return {user: {movie: 10**9 + (movie * 7 + user) % moments * 86_400 for movie in own} for user, own in data.items()}


def load(api, data, times):
    rows = [(user, movie, rating, times[user][movie]) for user, own in data.items() for movie, rating in own.items()]
    values = naive.everything(data)
    api.configure(scale="counts")
    api.import_data(rows, columns="user,movie,rating,time", replace=True, force=True)
    api.configure(scale="counts" if naive.is_counts(data) else f"{min(values)}..{max(values)}")


def assert_the_memory_engine_agrees(place, listed):
    place.api.refresh(all=True, engine="memory")
    stored = place.sql("SELECT movie_id, score, predicted_rating FROM recommendations WHERE user_id = 0 ORDER BY rank")
    assert_same_list([row[:2] for row in stored], [(int(item.movie), item.score) for item in listed], floor=1e-6)
    predicted = {int(item.movie): item.predicted_rating for item in listed}
    assert {movie: rating for movie, _, rating in stored} == pytest.approx(predicted, abs=1e-6)


def assert_same_links(place, twin):
    stored = {(i, j): weight for i, j, weight in place.sql("SELECT * FROM movie_links")}
    expected = {(i, j): weight for i, own in twin.links.items() for j, weight in own.items()}
    for pair in stored.keys() | expected.keys():
        assert stored.get(pair, 0) == pytest.approx(expected.get(pair, 0), rel=1e-3, abs=1e-6), pair


def test_every_formula_has_a_naive_twin():
    assert list(SIMILARITIES) == list(naive.SIMILARITIES)


@settings(max_examples=40)
@given(data=ratings(), rules=neighbor_rules)
def test_similarities(place, data, rules):
    load(place.api, data, times_of(data))
    for name in SIMILARITIES:
        expected = naive.neighbors(data, 0, name, **rules)
        found = place.api.neighbors(0, similarity=name, scoring="votes", **rules)
        assert [int(neighbor.user) for neighbor in found] == list(expected), name
        assert [neighbor.similarity for neighbor in found] == pytest.approx(list(expected.values()), abs=1e-9)
        assert [neighbor.overlap for neighbor in found] == [len(naive.shared(data[0], data[v])) for v in expected]


@pytest.mark.parametrize("scoring", SCORINGS[1:])
@settings(max_examples=15)
@given(data=ratings(), similarity=st.sampled_from(list(SIMILARITIES)), rules=neighbor_rules)
def test_plain_scores_and_predictions(place, scoring, data, similarity, rules):
    load(place.api, data, times_of(data))
    place.api.configure(similarity=similarity, scoring=scoring, **rules)
    near = naive.neighbors(data, 0, similarity, **rules)
    expected = naive.scores(data, 0, near, scoring)

    listed = place.api.recommend(0)
    personal = {int(item.movie): item for item in listed if item.source == "neighbors"}
    assert {movie: item.score for movie, item in personal.items()} == pytest.approx(expected, rel=1e-4, abs=1e-7)
    for movie, item in personal.items():
        clipped = min(max(item.score, min(naive.everything(data))), max(naive.everything(data)))
        rating = clipped if scoring == "predicted" else naive.predicted_rating(data, 0, near, movie)
        assert item.predicted_rating == pytest.approx(rating, abs=1e-6)
        assert place.api.explain(0, movie).score == pytest.approx(item.score, abs=1e-9)

    fill = [movie for movie in naive.popularity(data) if movie not in data[0] | personal]
    assert [int(item.movie) for item in listed[len(personal) :]] == fill
    order = [(-np.float32(item.score), movie) for movie, item in personal.items()]
    assert order == sorted(order)
    assert_the_memory_engine_agrees(place, listed)


@settings(max_examples=40)
@given(
    data=ratings(),
    moments=st.sampled_from([11, 3, 1]),
    similarity=st.sampled_from(["auto", *SIMILARITIES]),
    rules=neighbor_rules,
    linking=link_rules,
    blending=blend_rules,
)
def test_links_and_fitted_scores(place, data, moments, similarity, rules, linking, blending):
    load(place.api, data, times := times_of(data, moments))
    place.api.configure(similarity=similarity, **rules, **linking, **blending)
    place.api.refresh(engine="sql")
    twin = Fitted(data, times, **linking)
    assert_same_links(place, twin)
    live = {movie: twin.link_score(0, movie) for movie in twin.movies if movie not in data[0]}
    found = dict(place.sql("SELECT movie_id, score FROM live_recommendations WHERE user_id = 0"))
    assert found == pytest.approx({movie: score for movie, score in live.items() if score > 0}, abs=1e-6)

    near = twin.neighbors(0, similarity, **rules)
    expected, listed = twin.scores(0, near, **blending), place.api.recommend(0)
    scores = {int(item.movie): item.score for item in listed}
    assert scores == pytest.approx({movie: max(score, 0) for movie, score in expected.items()}, rel=1e-4, abs=1e-6)
    for movie, item in zip(scores, listed, strict=True):
        links = {i: own[movie] for i, own in twin.links.items() if movie in own}
        assert item.predicted_rating == pytest.approx(naive.predicted_rating(data, 0, near, movie, links), abs=1e-5)
        assert place.api.explain(0, movie).score == pytest.approx(expected[movie], rel=1e-4, abs=1e-6)
    assert_the_memory_engine_agrees(place, listed)


def long_histories():
    """Return ratings and their times, in which the last users have just appeared and the first movies trend."""
    random = np.random.default_rng(0)
    data = {}
    times = {}
    for user in range(150):
        movies = random.choice(210, random.integers(10, 70), replace=False, p=np.arange(210, 0, -1) / 22_155).tolist()
        data[user] = {movie: round(random.uniform(1, 5), 3) for movie in movies}
        ages = {movie: random.random() ** (4 if movie < 15 else 1) * (0.01 if user > 145 else 1) for movie in movies}
        times[user] = {movie: 10**9 - int(age * 10**8) for movie, age in ages.items()}
    return data, times


def descriptions():
    """Return the words of 250 movies, of which the last have no ratings and the first is wordy."""
    random = np.random.default_rng(0)
    lengths = [350, *random.integers(8, 25, 249)]
    return {movie: [f"w{word}" for word in random.integers(0, 300, length)] for movie, length in enumerate(lengths)}


@pytest.fixture(scope="module")
def twin_at_the_limits():
    return Fitted(*long_histories(), regularization=400, max_history=50, dense_movies=60, words=descriptions())


def test_every_limit_cuts_off_what_the_docs_say(place, twin_at_the_limits, monkeypatch):
    monkeypatch.setattr("cfsql.method.links.DENSE_MOVIES", 60)
    twin = twin_at_the_limits
    limits = {"k": 15, "max_raters": 9, "max_movies": 20}
    load(place.api, twin.data, twin.times)
    place.api.import_data([(movie, " ".join(words)) for movie, words in descriptions().items()], columns="movie,title")
    place.api.configure(regularization=400, max_history=50, **limits)
    place.api.refresh(engine="memory")
    assert_same_links(place, twin)
    for user in (0, 5, 20, 75, 149):
        near = twin.neighbors(user, **limits)
        assert {int(one.user): one.similarity for one in place.api.neighbors(user)} == pytest.approx(near)
        expected = sorted(twin.scores(user, near).items(), key=lambda item: -item[1])[:20]
        stored = place.sql(f"SELECT movie_id, score FROM recommendations WHERE user_id = {user} ORDER BY rank")
        assert_same_list(stored, expected)
        assert_same_list([(int(item.movie), item.score) for item in place.api.recommend(user)], expected)
    every_limit = "history, newcomers, dense, nearest, links, counts, next links, movies, raters, wrapped raters"
    every_limit += ", neighbors, latest, words, alike, summed links, new links, base scores"
    assert twin.reached == set(every_limit.split(", ")) and twin.trend > 0


@pytest.mark.parametrize(
    ("users", "catalog", "each", "scale", "options"),
    [
        (60, 40, 15, [1, 2, 3, 4, 5], {}),
        (60, 40, 15, [0.1, 0.7, 3.3], {"similarity": "pearson"}),
        (60, 40, 15, [1, 1, 1, 2, 5, 40_000], {}),
        (60, 40, 15, [1, 2, 3, 4, 5], {"max_raters": 7, "max_movies": 5, "max_history": 9}),
        (90, 40, 25, [0.5, 2, 3, 4.5], {"scoring": "predicted", "similarity": "pearson-corated"}),
        (120, 1500, 9, [1, 2, 3, 4, 5], {}),
        (120, 1500, 9, [-2, 0, 1.5], {"similarity": "euclidean", "scoring": "weighted"}),
    ],
    ids=["dense", "inexact", "counts", "bounded", "products", "sparse", "sparse with zeros"],
)
def test_the_engines_agree_on_each_shape(new_place, users, catalog, each, scale, options):
    random = np.random.default_rng(0)
    data = {f"u{n}": {int(m): random.choice(scale) for m in random.choice(catalog, each)} for n in range(users)}
    tables = []
    with closing(new_place()) as place:
        rows = [(*row, 10**9 + random.integers(50) * 86_400) for row in support.rows(data)]
        place.api.import_data(rows, columns="user,movie,rating,time")
        place.api.configure(**options, k=30)
        place.api.dismiss("u1", list(data["u2"]))
        place.api.hide(*list(data["u0"])[:2])
        for engine in ("sql", "memory"):
            assert place.api.refresh(all=True, similar=catalog < 100, engine=engine).users == users
            lists = {}
            for user, movie, score in place.sql("SELECT user_id, movie_id, score FROM recommendations ORDER BY rank"):
                lists.setdefault(user, []).append((movie, score))
            for movie, _, other, score in place.sql("SELECT * FROM similar_movies ORDER BY rank"):
                lists.setdefault(movie, []).append((other, score))
            tables.append(lists)
    assert tables[0].keys() == tables[1].keys()
    for owner, listed in tables[0].items():
        assert_same_list(listed, tables[1][owner])
