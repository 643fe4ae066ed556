"""`evaluate` and `tune`."""

from contextlib import closing
from dataclasses import astuple, replace

import numpy as np
import pytest
from sklearn import metrics
from support import SAMPLE, Place, assert_fails, movies

from cfsql import Recommender
from cfsql.errors import InputError
from cfsql.evaluation import splits
from cfsql.method.ratings import ENTRY

pytestmark = pytest.mark.migrated

ROWS = sorted(tuple(map(int, line.split())) for line in SAMPLE.read_text().splitlines())
TRAIN, TEST = [row for n, row in enumerate(ROWS) if n % 5], [*ROWS[::5], (999, 1, 5, 0), (1, 999, 5, 0)]
TEST = [row[:3] for row in TEST]


def import_training_set(place):
    place.api.import_data(TRAIN)


@pytest.fixture
def api(tmp_path, sqlite_templates):
    with closing(Place(tmp_path, templates=sqlite_templates)) as place:
        yield place.prepare(import_training_set).api


def pairs(rated):
    return rated[["user", "movie"]].tolist()


def figures(quality):
    return astuple(quality)[1:7]


def test_the_metrics_are_scikit_learns_on_the_lists_that_are_served(api):
    test = TEST[:-2]
    api.refresh()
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


def test_a_test_set_that_the_database_holds_too_is_held_out(api):
    apart = api.evaluate(test=TEST)
    api.import_data(TEST)
    assert api.evaluate(test=TEST) == replace(apart, split="copied")
    assert (apart.split, apart.new_users) == ("given", 1)


def test_a_random_test_set_is_judged_without_times_and_a_later_one_with_them(api):
    later = [(*row, 1_900_000_000) for row in TEST]
    with Recommender(":memory:") as untimed:
        untimed.import_data([row[:3] for row in TRAIN])
        assert api.evaluate(test=ROWS[::5]) == untimed.evaluate(test=ROWS[::5])
        assert api.evaluate(test=later).cfsql.ndcg != untimed.evaluate(test=later).cfsql.ndcg


def test_a_movie_that_is_rated_again_stays_in_training_and_is_no_hit(api):
    again = [(user, movie, rating, time + 86400) for user, movie, rating, time in TRAIN[::3]]
    timed = [(*row, 1_700_000_000) for row in TEST]
    assert api.evaluate(test=timed + again) == replace(api.evaluate(test=timed), barred=len(again))
    with pytest.raises(InputError, match="in the database too"):
        api.evaluate(test=again)


def test_hidden_and_dismissed_movies_are_neither_listed_nor_hits(place):
    place.load({user: dict.fromkeys(range(1, user + 1), 1) for user in range(1, 15)})  # 1 is the most popular
    test = [(1, 2, 1), (1, 3, 1), (1, 13, 1)]
    place.api.configure(scoring="votes")
    assert place.api.evaluate(test=test).popularity.recall == pytest.approx(2 / 3)
    place.api.hide(2)
    place.sql("INSERT INTO dismissals (user_id, movie_id) VALUES (1, 3)")
    result = place.api.evaluate(test=test)
    assert result.barred == 2
    assert result.cfsql.ndcg == result.popularity.ndcg == pytest.approx(1 / np.log2(11))


def test_the_date_split_is_the_default_where_it_leaves_enough_users():
    def history(users):  # everyone ends on movie 99, which a few others bought a day earlier
        rows = [(user, (user + day) % 10, day) for user in range(users) for day in range(8)]
        rows += [(user, 99, 10) for user in range(users)] + [(1000, 99, 10)]
        rows += [(2000 + user, 99, 9) for user in range(users // 2)]
        return [(user, movie, 1, 86400 * (19000 + day)) for user, movie, day in rows]

    with Recommender(":memory:") as api:
        api.import_data(history(60))
        assert api.evaluate().split == "time"
        api.import_data(history(200))
        result = api.evaluate()
    assert (result.split, result.users, result.new_users) == ("date", 200, 1)
    assert result.recent.ndcg > result.popularity.ndcg == pytest.approx(0.5)


@pytest.mark.usefixtures("every_job_compiled")
def test_the_command_changes_nothing_and_gives_a_verdict(sample, tmp_path):
    sample.sql("DELETE FROM ratings WHERE user_id = 7")
    before = sample.api.status(), sample.sql("SELECT * FROM cfsql_changes")
    ours, popularity = sample.json("evaluate", "--folds", 3)
    assert (ours["model"], popularity["model"]) == ("cfsql", "popularity")
    assert 0 < ours["gain_low"] < ours["gain"] < ours["gain_high"]
    assert ours["gain"] == pytest.approx(ours["ndcg"] - popularity["ndcg"])
    told = sample.run("evaluate", "--plot", tmp_path / "chart.png").stdout
    assert "Better than popularity" in told and "recent bestsellers" in told and "latest" in told and "█" in told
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
    assert sorted(row for fold in folds for row in pairs(fold.test)) == pairs(rated)
    assert all(sorted(pairs(fold.train) + pairs(fold.test)) == pairs(rated) for fold in folds)


@pytest.mark.parametrize("kind", splits.SPLITS)
def test_no_split_cuts_inside_an_order(kind):
    days = np.random.default_rng(0).integers(0, 6, (40, 30))
    rated = np.array(
        [(*pair, 1, 86400 * day + 60 * pair[0] + pair[1] / 100) for pair, day in np.ndenumerate(days)], ENTRY
    )
    for split in splits.SPLITS[kind](rated, 2, 0):
        before, after = ({(user, days[user, movie]) for user, movie in pairs(part)} for part in split)
        assert before and not before & after
    train, test = next(splits.SPLITS[kind](rated, 1, 0))
    assert len(test) and len(train) + len(test) == len(rated)
    assert (train["time"].max() < test["time"].min()) == (kind == "date")


@pytest.mark.parametrize(("scale", "liked"), [("1-5", 4), ("0-10", 8), ("-10..10", 5), ("counts", None)])
def test_what_counts_as_liked_follows_the_scale(api, scale, liked):
    api.configure(scale=scale)
    assert api.evaluate(test=[(1, 998, 10), (2, 998, -1)]).liked == liked


def test_on_counts_everything_but_a_return_is_a_hit(place):
    bought = {user: {item: 1 + user * item % 3 for item in range(5)} for user in range(8)}
    place.load(bought | {9: {1: 60, 2: 30, 3: -1}})
    assert "A hit is any rating above 0" in place.run("evaluate").stdout
    assert place.api.evaluate(test=[(1, 7, 1), (2, 7, 50), (3, 7, -1)]).users == 2


def test_what_cannot_be_evaluated_is_said(place):
    place.load({user: {user % 3: 1} for user in range(12)} | {0: {0: 1, 1: 1}})
    assert_fails(place.run("evaluate"), "too few users have two ratings")
    assert_fails(place.run("evaluate", "--split", "time"), "--split random")
    place.load({user: dict.fromkeys(range(user, user + 5), 1) for user in range(30)})
    assert_fails(place.run("evaluate", "--liked", 2), "--liked")
    assert (place.api.evaluate().split, place.api.evaluate().liked) == ("random", None)


@pytest.mark.usefixtures("every_job_compiled")
def test_tune_chooses_without_the_test_split_and_saves_on_request(api, tmp_path):
    bad = api.configure(scoring="predicted", similarity="euclidean")
    tuning = api.tune(test=TEST)
    assert api.settings() == bad != tuning.settings
    assert tuning.tuned.cfsql.ndcg > tuning.current.cfsql.ndcg == api.evaluate(test=TEST).cfsql.ndcg
    assert api.tune(test=TEST[:300], save=True).trials == tuning.trials
    assert api.settings() == tuning.settings


def test_tune_stays_put_where_no_setting_can_help():
    """Everyone picks at random, so whichever trial leads does so by chance."""
    random = np.random.default_rng(0)
    with Recommender(":memory:") as api:
        api.import_data([(user, int(movie)) for user in range(150) for movie in random.permutation(100)[:15]])
        tuning = api.tune()
        assert tuning.settings == api.settings() != tuning.trials[0].settings


@pytest.mark.parametrize("kind", splits.SPLITS)
def test_the_kind_of_a_given_split_is_recognized(kind):
    days = np.random.default_rng(0).permutation(6000).reshape(300, 20) + 20 * np.arange(300)[:, None]
    rated = np.array([(*pair, 1, 86400 * day) for pair, day in np.ndenumerate(days)], ENTRY)
    held = np.isin(rated[["user", "movie"]], next(splits.SPLITS[kind](rated, 1, 0)).test[["user", "movie"]])
    assert splits.kind_of(splits.Split(rated[~held], rated[held])) == kind


def test_a_count_that_began_before_the_cut_is_no_hit():
    def day(number):
        return 86400 * (19000 + number)

    log = [(user, item, 1, day(item)) for user in range(30) for item in range(10) if item != user % 10]
    log += [(user, user % 10, 1, day(20)) for user in range(30)]  # new to them
    log += [(user, (user + 1) % 10, 1, day(20)) for user in range(12)]  # bought again
    with Recommender(":memory:") as api:
        api.import_data(log, columns="user,movie,count,time")
        result = api.evaluate(split="date")
    assert (result.barred, result.users, result.cfsql.precision) == (12, 30, pytest.approx(0.1))


@pytest.mark.usefixtures("every_job_compiled")
def test_the_tune_command(sample, tmp_path):
    assert [row["model"] for row in sample.json("tune")] == ["tuned", "current", "popularity"]
    assert "Test nDCG@10" in sample.run("tune", "--plot", tmp_path / "chart.svg").stdout
    assert "<svg" in (tmp_path / "chart.svg").read_text()
