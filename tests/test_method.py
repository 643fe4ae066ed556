"""Each similarity and scoring, through both engines, against the naive version."""

from contextlib import closing

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same_list

from cfsql.method.arrays import distinct, top
from cfsql.method.scoring import SCORINGS
from cfsql.method.similarity import SIMILARITIES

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
fit_rules = st.fixed_dictionaries(
    {"regularization": st.sampled_from([600, 2]), "recency": st.sampled_from(["mild", "off", "strong"])}
)


def time_of(movie):
    return 10**9 + movie * 7 % 4


def load(api, data):
    rows = [(user, movie, rating, time_of(movie)) for user, own in data.items() for movie, rating in own.items()]
    api.import_data(rows, columns="user,movie,rating,time", replace=True)


def test_every_formula_has_a_naive_twin():
    assert list(SIMILARITIES) == list(naive.SIMILARITIES)


@settings(max_examples=40)
@given(data=ratings(), rules=neighbor_rules)
def test_similarities(place, data, rules):
    load(place.api, data)
    for name in SIMILARITIES:
        expected = naive.neighbors(data, 0, name, **rules)
        found = place.api.neighbors(0, similarity=name, **rules)
        assert [int(neighbor.user) for neighbor in found] == list(expected), name
        assert [neighbor.similarity for neighbor in found] == pytest.approx(list(expected.values()), abs=1e-9)
        assert [neighbor.overlap for neighbor in found] == [len(naive.shared(data[0], data[v])) for v in expected]


@pytest.mark.parametrize("scoring", SCORINGS)
@settings(max_examples=20)
@given(data=ratings(), similarity=st.sampled_from(list(SIMILARITIES)), rules=neighbor_rules, fit=fit_rules)
def test_scores_and_predictions(place, scoring, data, similarity, rules, fit):
    load(place.api, data)
    place.api.configure(similarity=similarity, scoring=scoring, **rules, **fit)
    near = naive.neighbors(data, 0, similarity, **rules)
    expected = naive.scores(data, 0, near, {movie: time_of(movie) for movie in data[0]}, scoring, **fit)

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

    place.api.refresh(all=True, engine="memory")
    stored = place.sql("SELECT movie_id, score FROM recommendations WHERE user_id = 0 ORDER BY rank")
    assert_same_list(stored, [(int(item.movie), item.score) for item in listed], floor=1e-5)


def test_where_neighbors_are_chance_popular_movies_outrank_their_rare_ones(place):
    random = np.random.default_rng(0)
    data = {user: dict.fromkeys(random.zipf(1.2, 3) % 300, 1) for user in range(250)}
    user = next(
        user
        for user, own in data.items()
        if min(own) > 20 and len(naive.neighbors(data, user, "jaccard", 9, 1, 0, 0)) > 3
    )
    near = naive.neighbors(data, user, "auto", 200, 1, 0, False)
    expected = naive.scores(data, user, near, dict.fromkeys(data[user], 0), "fitted", 600, "mild")
    listed = place.load(data).recommend(user)
    assert {int(item.movie): item.score for item in listed if item.from_users} == pytest.approx(expected, rel=1e-4)
    assert 0 < len(expected) < len({movie for other in near for movie in data[other]} - set(data[user]))


@pytest.mark.parametrize(
    ("users", "catalog", "each", "scale", "options"),
    [
        (60, 40, 15, [1, 2, 3, 4, 5], {}),
        (60, 40, 15, [0.1, 0.7, 3.3], {"similarity": "pearson"}),
        (60, 40, 15, [1, 1, 1, 2, 5, 40_000], {}),
        (300, 1500, 6, [1, 2, 3, 4, 5], {}),
        (300, 1500, 6, [-2, 0, 1.5], {"similarity": "euclidean", "scoring": "weighted"}),
    ],
    ids=["dense", "inexact", "counts", "sparse", "sparse with zeros"],
)
def test_the_engines_agree_on_each_shape(new_place, users, catalog, each, scale, options):
    random = np.random.default_rng(0)
    data = {f"u{n}": {int(m): random.choice(scale) for m in random.choice(catalog, each)} for n in range(users)}
    tables = []
    with closing(new_place()) as place:
        place.load(data).configure(**options, k=30)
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


@given(st.lists(st.sampled_from([-np.inf, -2.5, -0.0, 0.0, 1e-20, 0.1 + 0.2, 0.3, 7]), min_size=1), st.integers(1, 9))
def test_top_gives_ties_to_the_smaller_id(values, count):
    ids = np.arange(len(values))[::-1]
    expected = sorted(range(len(values)), key=lambda place: (-np.float32(values[place]), ids[place]))
    assert top(np.array([values], float), count, ids)[0].tolist() == expected[:count]


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**31) | st.integers(-(2**63), 2**63 - 1)))
def test_distinct_is_unique(values):
    found, inverse = distinct(np.array(values, np.int64))
    assert (found.tolist(), found[inverse].tolist()) == (sorted(set(values)), values)
