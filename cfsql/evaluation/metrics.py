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


class Judge:
    """Leaves out users who would have no stored list, and movies that theirs could not show."""

    def __init__(self, split: Split, hidden: Ints, dismissed: Entries, liked: float | None) -> None:
        self.train, test = split
        self._shown = np.setdiff1d(self.train["movie"], hidden)
        self._barred = np.r_[self.train["user"], dismissed["user"]], np.r_[self.train["movie"], dismissed["movie"]]
        known = np.isin(test["user"], self.train["user"])
        barred = _among((test["user"], test["movie"]), self._barred) | np.isin(test["movie"], hidden)
        self.new_users, self.barred = np.unique(test["user"][~known]), int((known & barred).sum())
        self.test = test = test[known & ~barred]
        self._wanted = test[test["rating"] > 0 if liked is None else test["rating"] >= liked]
        if not len(test) and self.barred:
            raise InputError(
                "no list could show a test rating, as each is in the database too, hidden or dismissed: "
                "import only the training ratings, or leave out --test"
            )
        if not len(test):
            raise InputError("too few users have both training and test ratings: try another --split or --test")
        if not len(self._wanted):
            raise InputError(f"none of the {len(test):,} held-out ratings is high enough for a hit: lower --liked")

    def lists(self, server: Server, settings: Settings) -> Outcome:
        listed = server.lists(np.unique(self.test["user"]), replace(settings, list_length=CUTOFF))
        return self._scored(listed["user"], listed["movie"])

    def ranking(self, movies: Ints) -> Outcome:
        """The same order for everyone."""
        users, movies = np.unique(self.test["user"]), movies[np.isin(movies, self._shown)]
        depths = np.minimum(CUTOFF + look_up(*runs(np.sort(self._barred[0])), users), len(movies))
        users, movies = np.repeat(users, depths), movies[steps(depths)]
        kept = ~_among((users, movies), self._barred)
        return self._scored(users[kept], movies[kept])

    def _scored(self, users: Ints, movies: Ints) -> Outcome:
        """nDCG is Σ hit / log₂(rank + 1), over the most that the user's list could reach."""
        places, (judged, wanted) = steps(runs(users)[1]), runs(self._wanted["user"])
        hit = (places < CUTOFF) & _among((users, movies), (self._wanted["user"], self._wanted["movie"]))
        hits = np.zeros((len(judged), CUTOFF))
        hits[find(judged, users[hit]), places[hit]] = 1
        ndcg = hits @ _DISCOUNTS / np.cumsum(_DISCOUNTS)[np.minimum(wanted, CUTOFF) - 1]
        shown = records(SHOWN, users, movies)[places < CUTOFF]
        coverage = len(np.unique(shown["movie"])) / max(len(self._shown), 1)
        return Outcome(judged, ndcg, hits.mean(axis=1), hits.sum(axis=1) / wanted, coverage, shown)

    def variety(self, outcome: Outcome, close: Records) -> Variety:
        """`close` holds the closely linked pairs of movies."""
        users = outcome.shown["user"]
        movies = outcome.shown["movie"]
        pairs = 0
        for gap in range(1, CUTOFF):
            same_list = users[gap:] == users[:-gap]
            is_close = _among((movies[gap:], movies[:-gap]), (close["movie"], close["other"]))
            pairs += int(np.count_nonzero(same_list & is_close))
        raters = look_up(*np.unique(self.train["movie"], return_counts=True), movies)
        share = raters / len(np.unique(self.train["user"]))
        return Variety(pairs / len(np.unique(self.test["user"])), float(share.sum() / max(len(share), 1)))


def _among(pairs: tuple[Ints, Ints], others: tuple[Ints, Ints]) -> Bools:
    """Whether each pair is among the others. Both are given as their first and their second halves."""
    codes = pair_codes(np.r_[pairs[0], others[0]], np.r_[pairs[1], others[1]])
    return np.isin(codes[: len(pairs[0])], codes[len(pairs[0]) :])


def gain(folds: Sequence[Outcome], baseline: Sequence[Outcome]) -> tuple[float, float | None, float | None]:
    """The gain in nDCG and its 95% interval. A user counts as one observation, in however many folds."""
    gains = [mine.ndcg - theirs.ndcg for mine, theirs in zip(folds, baseline, strict=True)]
    mean = fmean(fold.mean() for fold in gains)
    user = np.unique(np.concatenate([fold.users for fold in folds]), return_inverse=True)[1]
    pulls = np.bincount(user, np.concatenate([(fold - fold.mean()) / len(fold) / len(gains) for fold in gains]))
    if len(pulls) < 2:
        return mean, None, None
    margin = 1.96 * float(np.sqrt(pulls @ pulls * len(pulls) / (len(pulls) - 1)))
    return mean, mean - margin, mean + margin


def bestsellers(train: Entries, share: float = 1) -> Ints:
    """Every movie, by its number of ratings among the latest `share` of them all, and then among all."""
    movies, columns = np.unique(train["movie"], return_inverse=True)
    times = np.nan_to_num(train["time"], nan=-np.inf)
    lately = np.bincount(columns, times >= np.quantile(times, 1 - share, method="lower"))
    return movies[np.lexsort((-np.bincount(columns), -lately))]


def biases(train: Entries, test: Entries) -> Floats:
    """Predictions: the mean rating, plus the movie's and the user's damped departures from it."""
    mean = train["rating"].mean()
    left, predicted = train["rating"] - mean, np.full(len(test), mean)
    for side, damping in (("movie", MOVIE_DAMPING), ("user", USER_DAMPING)):
        ids, places = np.unique(train[side], return_inverse=True)
        bias = np.bincount(places, left) / (np.bincount(places) + damping)
        left -= bias[places]
        predicted += look_up(ids, bias, test[side])
    return np.clip(predicted, train["rating"].min(), train["rating"].max())
