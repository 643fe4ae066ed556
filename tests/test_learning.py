"""Each database learns its own blend."""

from contextlib import closing

import numpy as np
import pytest
from clients import stored_links, stored_lists
from support import Place, assert_same_list

from cfsql import Recommender
from cfsql.method.blend import FIRST_WEIGHTS, TERMS, Blend
from cfsql.method.candidates import Candidates
from cfsql.method.learning import learn_blend

pytestmark = pytest.mark.migrated

TOPICS = 150
MOVIES = 900


def ratings_by_topic(users=400):
    """Each user picks three movies of one topic and four at random, so the ratings alone blur the topics."""
    random = np.random.default_rng(0)
    rows = set()
    for user in range(users):
        of_topic = random.choice(MOVIES // TOPICS, 3, replace=False) * TOPICS + user % TOPICS
        rows |= {(user, int(movie), 1) for movie in [*of_topic, *random.choice(MOVIES, 4)]}
    return sorted(rows)


def catalog(truthful):
    topics = np.arange(MOVIES) % TOPICS
    return list(enumerate(f"topic{n}" for n in (topics if truthful else np.random.default_rng(1).permutation(topics))))


def loaded(api, truthful=True, users=400):
    api.import_data(ratings_by_topic(users), columns="user,movie,count")
    if truthful is not None:
        api.import_data(catalog(truthful), columns="movie,title")
    return api


def weights(api):
    return {one.term: one.weight for one in api.blend().terms}


def test_a_refresh_learns_what_an_answer_left_and_shows_it(place):
    api = loaded(place.api)
    api.recommend(1)
    assert "yet to learn" in api.status().blend and api.status().due == 400
    assert api.refresh().users == 400 and api.status().due == 0
    report = api.blend()
    assert report.learned and report.gain > 0 and report.users > 250
    assert weights(api)["words"] + weights(api)["borrowed"] > 2 * (FIRST_WEIGHTS["words"] + FIRST_WEIGHTS["borrowed"])
    assert all(f"rose by {report.gain:.1%}" in place.run(command).stdout for command in ("status", "config"))

    links, lists = stored_links(place), stored_lists(place)
    assert_same_list(lists[7], [(int(item.movie), item.score) for item in api.recommend(7)])
    explanation = api.explain(7, lists[7][0][0])
    assert sum(share.contribution for share in explanation.shares) == pytest.approx(explanation.score)
    api.refresh(all=True)
    assert (api.blend(), stored_links(place)) == (report, links)


def test_a_weight_that_the_user_has_set_stays(tmp_path):
    with closing(Place(tmp_path)) as place:
        api = loaded(place.api)
        api.configure(blend=0, recency="strong", trend=0)
        api.refresh()
        assert api.blend().learned and (weights(api)["neighbors"], weights(api)["next"], api.blend().trend) == (0, 7, 0)
        assert not any(item.from_users for item in api.recommend(1))
        api.configure(blend="auto")
        assert weights(api)["neighbors"] >= 0.1 and any(item.from_users for item in api.recommend(1))


def test_a_small_database_keeps_the_first_guess(place):
    loaded(place.api, users=100).refresh()
    assert "under 250 users" in place.api.blend().summary and weights(place.api) == FIRST_WEIGHTS | {"hot": 0}


@pytest.mark.usefixtures("every_job_compiled")
def test_a_true_catalog_helps_and_a_wrong_one_does_no_harm(tmp_path):
    quality = {}
    for truthful in (None, True, False):
        with Recommender(tmp_path / f"{truthful}.db") as api:
            quality[truthful] = loaded(api, truthful, users=700).evaluate().cfsql.ndcg
    assert quality[True] > 1.1 * quality[None] and quality[False] > 0.97 * quality[None]


def random_candidates(hit_of):
    """1,000 users with 30 candidates, all of whose terms are noise."""
    terms = np.random.default_rng(0).exponential(1, (len(TERMS) + 1, 1000, 30)).astype(np.float32)
    ones = np.ones((1000, 30), np.float32)
    return Candidates(terms, ones, ones, hit_of(terms)[:, None] == np.arange(30), np.ones(1000, int))


def test_the_term_that_finds_the_hits_gains_weight():
    candidates = random_candidates(lambda terms: terms[TERMS.index("two_steps")].argmax(axis=1))
    learned = learn_blend(candidates, Blend.first_guess(trust=1), trend_is_set=False)
    assert learned.weights["two_steps"] > 5 * FIRST_WEIGHTS["two_steps"] and learned.gain > 0.5
    assert learned.weights["neighbors"] >= 0.1


def test_weights_that_gain_nothing_are_not_kept():
    guess = Blend.first_guess(trust=1)
    learned = learn_blend(random_candidates(lambda terms: terms.sum(axis=0).argmax(axis=1)), guess, trend_is_set=False)
    assert (learned.origin, learned.weights) == ("no gain", guess.weights)


def test_a_large_database_learns_on_a_part_of_its_users(tmp_path, monkeypatch):
    monkeypatch.setattr("cfsql.method.holdout.ENOUGH_RATINGS", 3000)
    monkeypatch.setattr("cfsql.method.holdout.ENOUGH_FOR_A_MOVIE", 1)
    with Recommender(tmp_path / "large.db") as api:
        assert loaded(api, users=900).refresh().users == 900
        assert api.blend().learned and 250 < api.blend().users < 450
