"""`evaluate` and `tune`."""

from dataclasses import astuple

import numpy as np
import pytest
from sklearn import metrics
from support import SAMPLE, assert_fails, movies

from cfsql import Recommender
from cfsql.evaluation import splits
from cfsql.evaluation.metrics import liked_from
from cfsql.method.ratings import ENTRY, Ratings, entries
from cfsql.method.scale import Histogram

ROWS = sorted(tuple(map(int, line.split())) for line in SAMPLE.read_text().splitlines())
TRAIN, TEST = [row for n, row in enumerate(ROWS) if n % 5], [*ROWS[::5], (999, 1, 5, 0), (1, 999, 5, 0)]
TEST = [row[:3] for row in TEST]


@pytest.fixture
def api(tmp_path):
    with Recommender(tmp_path / "train.db") as recommender:
        recommender.import_data(TRAIN)
        yield recommender


def figures(quality):
    return astuple(quality)[1:7]


def test_the_metrics_are_scikit_learns_on_the_lists_that_are_served(api):
    test = TEST[:-2]
    users = sorted({user for user, _, _ in test})
    liked, ranked = np.zeros((2, len(users), 101))
    predicted = []
    for row, user in enumerate(users):
        own = [(movie, rating) for other, movie, rating in test if other == user]
        liked[row, [movie for movie, rating in own if rating >= 4]] = 1
        ranked[row, list(map(int, movies(api.recommend(user, 10, save=False))))] = range(10, 0, -1)
        predicted += [found.predicted_rating for found in api.predict(user, [movie for movie, _ in own])]
    scored, actual = liked.any(axis=1), [rating for *_, rating in test]
    expected = (
        metrics.ndcg_score(liked[scored], ranked[scored], k=10),
        metrics.precision_score(liked[scored], ranked[scored] > 0, average="samples"),
        metrics.recall_score(liked[scored], ranked[scored] > 0, average="samples"),
        ranked.any(axis=0).sum() / 100,
        metrics.root_mean_squared_error(actual, predicted),
        metrics.mean_absolute_error(actual, predicted),
    )
    assert figures(api.evaluate(test=test).cfsql) == pytest.approx(expected, rel=1e-5)


def test_both_engines_agree_also_on_unknown_users_and_hidden_movies(api):
    api.hide(1, 2, 3)
    by_sql, in_memory = (api.evaluate(test=TEST, engine=engine) for engine in ("sql", "memory"))
    assert figures(by_sql.cfsql) == pytest.approx(figures(in_memory.cfsql), rel=1e-4)
    assert figures(by_sql.popularity) == pytest.approx(figures(in_memory.popularity), rel=1e-4)


def test_nothing_held_out_reaches_the_model(api):
    apart = api.evaluate(test=TEST)
    api.import_data(TEST)
    assert api.evaluate(test=TEST) == apart


def test_the_command_changes_nothing_and_gives_a_verdict(sample, tmp_path):
    sample.sql("DELETE FROM ratings WHERE user_id = 7")
    before = sample.api.status(), sample.sql("SELECT * FROM cfsql_changes")
    ours, popularity = sample.json("evaluate", "--folds", 3)
    assert (ours["model"], popularity["model"]) == ("cfsql", "popularity")
    assert 0 < ours["gain_low"] < ours["gain"] < ours["gain_high"]
    assert ours["gain"] == pytest.approx(ours["ndcg"] - popularity["ndcg"])
    told = sample.run("evaluate", "--plot", tmp_path / "chart.png").stdout
    assert "Better than popularity" in told and "latest" in told and "█" in told
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert (sample.api.status(), sample.sql("SELECT * FROM cfsql_changes")) == before


def test_the_time_split_holds_out_each_users_latest_fifth():
    rated = np.array([(1, n, 1, 100 - n) for n in range(10)] + [(2, 0, 1, 5), (3, 0, 1, np.nan), (3, 1, 1, 1)], ENTRY)
    first, second = splits.by_time(rated, 2, 0)
    assert first.test[["user", "movie"]].tolist() == [(1, 0), (1, 1), (3, 1)]
    assert second.test[["user", "movie"]].tolist() == [(1, 2), (1, 3)]
    assert (len(first.train), len(second.train)) == (10, 8)


def test_random_folds_test_each_rating_once():
    rated = np.array(ROWS, ENTRY)
    folds = list(splits.at_random(rated, 3, 0))
    assert sorted(row for fold in folds for row in fold.test.tolist()) == rated.tolist()
    assert all(sorted(fold.train.tolist() + fold.test.tolist()) == rated.tolist() for fold in folds)


@pytest.mark.parametrize(
    ("values", "liked"),
    [([1, 3, 5], 4), ([0.5, 3, 5], 4), ([1, 7, 10], 8), ([-10, 2, 10], 5), ([1], -np.inf), ([1] * 9 + [80], -np.inf)],
)
def test_what_counts_as_liked(values, liked):
    ratings = Ratings.of(entries(range(len(values)), [1] * len(values), values, 0))
    assert liked_from(ratings.values, Histogram(values).scale()) == liked


def test_what_cannot_be_evaluated_is_said(place):
    place.load({1: {1: 1}})
    assert_fails(place.run("evaluate"), "too few")
    assert_fails(place.run("evaluate", "--split", "time"), "--split random")
    place.load({user: dict.fromkeys(range(user, user + 5), 1) for user in range(30)})
    assert_fails(place.run("evaluate", "--liked", 2), "--liked")
    assert (place.api.evaluate().split, place.api.evaluate().liked) == ("random", None)


def test_tune_chooses_without_the_test_split_and_saves_on_request(api, tmp_path):
    bad = api.configure(scoring="predicted")
    tuning = api.tune(test=TEST)
    assert api.settings() == bad != tuning.settings == tuning.trials[0].settings
    assert tuning.tuned.cfsql.ndcg > tuning.current.cfsql.ndcg == api.evaluate(test=TEST).cfsql.ndcg
    assert api.tune(test=TEST[:300], save=True).trials == tuning.trials
    assert api.settings() == tuning.settings


def test_the_tune_command(sample, tmp_path):
    assert [row["model"] for row in sample.json("tune")] == ["tuned", "current", "popularity"]
    assert "Test nDCG@10" in sample.run("tune", "--plot", tmp_path / "chart.svg").stdout
    assert "<svg" in (tmp_path / "chart.svg").read_text()
