"""The quality of lists and predictions against held-out ratings, and the baselines to hold it against."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cfsql.errors import InputError
from cfsql.evaluation.serving import Server
from cfsql.evaluation.splits import Split
from cfsql.method.arrays import Bools, Floats, Ints, Records, find, look_up, pair_codes, records, runs, steps
from cfsql.method.prediction import MOVIE_DAMPING, USER_DAMPING
from cfsql.method.ratings import Entries
from cfsql.method.settings import Settings

CUTOFF = 10
Z_95 = 1.96
"""A 95% interval reaches this many standard errors to either side."""
SHOWN = np.dtype([("user", "i8"), ("movie", "i8")])
_DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)


class Outcome(NamedTuple):
    """One model's lists on one split. The first four arrays have an element for each user with a hit to find."""

    users: Ints
    ndcg: Floats
    precision: Floats
    recall: Floats
    coverage: float
    shown: Records
    """The first ten of every list, as SHOWN records by user and rank."""


class Variety(NamedTuple):
    """How varied and how popular one model's lists are. See `results.Quality`."""

    close_pairs: float
    popularity: float


class Gain(NamedTuple):
    """The mean gain in nDCG over a baseline, and its 95% interval, which takes at least two users."""

    mean: float
    low: float | None
    high: float | None


class _Pairs(NamedTuple):
    """Pairs of ids, as two arrays of the same length."""

    first: Ints
    second: Ints

    @staticmethod
    def of(rated: Entries) -> _Pairs:
        return _Pairs(rated["user"], rated["movie"])


class Judge:
    """Scores lists against the held-out ratings of one split.

    It leaves out users who would have no stored list, and movies that theirs could not show.
    """

    def __init__(self, split: Split, hidden: Ints, dismissed: Entries, liked: float | None) -> None:
        train, test = split
        self.train = train
        self._listable = np.setdiff1d(train["movie"], hidden)
        self._excluded = _Pairs(np.r_[train["user"], dismissed["user"]], np.r_[train["movie"], dismissed["movie"]])

        is_known_user = np.isin(test["user"], train["user"])
        is_excluded = _pairs_among(_Pairs.of(test), self._excluded) | np.isin(test["movie"], hidden)
        self.new_users = np.unique(test["user"][~is_known_user])
        self.barred = int((is_known_user & is_excluded).sum())
        self.test = test[is_known_user & ~is_excluded]

        is_liked = self.test["rating"] > 0 if liked is None else self.test["rating"] >= liked
        self._relevant = self.test[is_liked]
        self._require_relevant_ratings()

    def _require_relevant_ratings(self) -> None:
        """Raise an error that names the cause if no list could have a hit."""
        if not len(self.test) and self.barred:
            raise InputError(
                "no list could show a test rating, as each is in the database too, hidden or dismissed: "
                "import only the training ratings, or leave out --test"
            )
        if not len(self.test):
            raise InputError("too few users have both training and test ratings: try another --split or --test")
        if not len(self._relevant):
            raise InputError(f"none of the {len(self.test):,} held-out ratings is high enough for a hit: lower --liked")

    def lists(self, server: Server, settings: Settings) -> Outcome:
        """Return the outcome of the lists that the server makes under these settings."""
        listed = server.lists(np.unique(self.test["user"]), replace(settings, list_length=CUTOFF))
        return self._scored(listed["user"], listed["movie"])

    def ranking(self, movies: Ints) -> Outcome:
        """Return the outcome of giving everyone these movies in this order, less those excluded for each user."""
        users = np.unique(self.test["user"])
        ranked = movies[np.isin(movies, self._listable)]
        excluded_users, excluded_counts = runs(np.sort(self._excluded.first))
        depths = np.minimum(CUTOFF + look_up(excluded_users, excluded_counts, users), len(ranked))
        listed_users = np.repeat(users, depths)
        listed_movies = ranked[steps(depths)]
        is_allowed = ~_pairs_among(_Pairs(listed_users, listed_movies), self._excluded)
        return self._scored(listed_users[is_allowed], listed_movies[is_allowed])

    def _scored(self, users: Ints, movies: Ints) -> Outcome:
        """Return the outcome of lists that are given by user and rank.

        nDCG is Σ hit / log₂(rank + 1), over the most that the user's list could reach.
        """
        _, list_lengths = runs(users)
        places = steps(list_lengths)
        is_shown = places < CUTOFF
        is_hit = is_shown & _pairs_among(_Pairs(users, movies), _Pairs.of(self._relevant))

        judged_users, relevant_counts = runs(self._relevant["user"])
        hits = np.zeros((len(judged_users), CUTOFF))
        hits[find(judged_users, users[is_hit]), places[is_hit]] = 1
        ideal_dcg = np.cumsum(_DISCOUNTS)[np.minimum(relevant_counts, CUTOFF) - 1]

        shown = records(SHOWN, users, movies)[is_shown]
        return Outcome(
            users=judged_users,
            ndcg=hits @ _DISCOUNTS / ideal_dcg,
            precision=hits.mean(axis=1),
            recall=hits.sum(axis=1) / relevant_counts,
            coverage=len(np.unique(shown["movie"])) / max(len(self._listable), 1),
            shown=shown,
        )

    def variety(self, outcome: Outcome, close: Records) -> Variety:
        """Return how varied and how popular the shown movies are. `close` holds the closely linked pairs of movies."""
        users = outcome.shown["user"]
        movies = outcome.shown["movie"]
        pairs = 0
        for gap in range(1, CUTOFF):
            same_list = users[gap:] == users[:-gap]
            is_close = _pairs_among(_Pairs(movies[gap:], movies[:-gap]), _Pairs(close["movie"], close["other"]))
            pairs += int(np.count_nonzero(same_list & is_close))
        rated_movies, rater_counts = np.unique(self.train["movie"], return_counts=True)
        raters = look_up(rated_movies, rater_counts, movies)
        share = raters / len(np.unique(self.train["user"]))
        return Variety(pairs / len(np.unique(self.test["user"])), float(share.sum() / max(len(share), 1)))


def _pairs_among(pairs: _Pairs, others: _Pairs) -> Bools:
    """Return whether each pair is among the others."""
    codes = pair_codes(np.r_[pairs.first, others.first], np.r_[pairs.second, others.second])
    count = len(pairs.first)
    return np.isin(codes[:count], codes[count:])


def gain(folds: Sequence[Outcome], baseline: Sequence[Outcome]) -> Gain:
    """Return the gain in nDCG over the baseline. A user counts as one observation, in however many folds."""
    gains = [ours.ndcg - theirs.ndcg for ours, theirs in zip(folds, baseline, strict=True)]
    mean = fmean(fold.mean() for fold in gains)
    _, user_numbers = np.unique(np.concatenate([fold.users for fold in folds]), return_inverse=True)
    deviations = np.concatenate([(fold - fold.mean()) / len(fold) / len(gains) for fold in gains])
    user_deviations = np.bincount(user_numbers, deviations)
    user_count = len(user_deviations)
    if user_count < 2:
        return Gain(mean, None, None)
    standard_error = float(np.sqrt(user_deviations @ user_deviations * user_count / (user_count - 1)))
    margin = Z_95 * standard_error
    return Gain(mean, mean - margin, mean + margin)


def bestsellers(train: Entries, share: float = 1) -> Ints:
    """Return every movie, ordered by its number of ratings in the latest `share` of them all, and then in all."""
    movies, columns = np.unique(train["movie"], return_inverse=True)
    times = np.nan_to_num(train["time"], nan=-np.inf)
    recent_counts = np.bincount(columns, times >= np.quantile(times, 1 - share, method="lower"))
    return movies[np.lexsort((-np.bincount(columns), -recent_counts))]


def biases(train: Entries, test: Entries) -> Floats:
    """Predict each test rating as the mean rating, plus the movie's and the user's damped departures from it."""
    mean = train["rating"].mean()
    residuals = train["rating"] - mean
    predicted = np.full(len(test), mean)
    for side, damping in (("movie", MOVIE_DAMPING), ("user", USER_DAMPING)):
        ids, places = np.unique(train[side], return_inverse=True)
        bias = np.bincount(places, residuals) / (np.bincount(places) + damping)
        residuals -= bias[places]
        predicted += look_up(ids, bias, test[side])
    return np.clip(predicted, train["rating"].min(), train["rating"].max())
