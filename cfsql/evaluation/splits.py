"""Which ratings to hold out. What a user rated at one moment, such as the lines of an order, stays together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Ints, find, pair_codes, runs
from cfsql.method.ratings import Entries

ENOUGH_USERS = 100


class Split(NamedTuple):
    """Both parts are sorted by user and movie."""

    train: Entries
    test: Entries

    @property
    def users(self) -> Ints:
        """Those in both."""
        return np.intersect1d(self.train["user"], self.test["user"])


def moments(rated: Entries) -> Ints:
    """Number the moments, by user and then by time. Ratings less than a second apart share one."""
    order = np.lexsort((np.nan_to_num(rated["time"], nan=-np.inf), rated["user"]))
    same = (np.diff(rated["user"]) == 0) & (np.diff(rated["time"][order]) < 1)
    numbers = np.empty(len(rated), int)
    numbers[order] = np.cumsum(np.r_[0, ~same])
    return numbers


def has_order(rated: Entries) -> bool:
    """Whether most ratings have a time, and a tenth of the users with several rated at more than one moment."""
    users = rated["user"][1:]
    again = users == rated["user"][:-1]
    later = again & (np.abs(np.diff(rated["time"])) >= 1)
    ordered, several = len(np.unique(users[later])), len(np.unique(users[again]))
    return bool(np.isnan(rated["time"]).mean() < 0.5 and ordered > several / 10)


def by_date(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """The latest tenth of all ratings."""
    moment, starts = moments(rated), np.full(len(rated), np.inf)
    np.minimum.at(starts, moment, np.nan_to_num(rated["time"], nan=-np.inf))
    times = starts[moment]
    later = len(rated) - np.searchsorted(np.sort(times), times, "right")
    return _going_back(rated, later * max(10, folds + 1) // len(rated), times == times.min(), folds)


def by_time(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """Each user's latest fifth."""
    moment = moments(rated)
    start, stop = (np.searchsorted(rated["user"], rated["user"], side) for side in ("left", "right"))
    ends, part = np.cumsum(np.bincount(moment)), np.maximum(1, np.round((stop - start) / max(5, folds + 1)))
    return _going_back(rated, (stop - ends[moment]) // part, moment == np.sort(moment)[start], folds)


def _going_back(rated: Entries, age: Ints, first: Bools, folds: int) -> Iterator[Split]:
    """Each further fold drops the part that the last one held out. The first moment is always left to go by."""
    return (Split(rated[(age > fold) | first], rated[(age == fold) & ~first]) for fold in range(folds))


def at_random(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """A fifth or, with several folds, each rating once. The times go, as what is held out is not the future."""
    moment = moments(rated) if has_order(rated) else np.arange(len(rated))
    part = np.random.default_rng(seed).permutation(moment.max() + 1)[moment] % (folds if folds > 1 else 5)
    rated = rated.copy()
    rated["time"] = np.nan
    return (Split(rated[part != fold], rated[part == fold]) for fold in range(folds))


def against(rated: Entries, test: Entries) -> Split:
    """A given test set. If it is a copy of some of the ratings, those are held out. If it is random, the times go."""
    codes = pair_codes(np.r_[rated["user"], test["user"]], np.r_[rated["movie"], test["movie"]])
    places = find(codes[: len(rated)], codes[len(rated) :])
    copied = (places >= 0) & (test["rating"] == rated["rating"][places]) & ~(test["time"] > rated["time"][places] + 1)
    split = Split(np.delete(rated, places[copied]) if copied.mean() > 0.95 else rated.copy(), test)
    if has_order(split.train) and kind_of(split) == "random":
        split.train["time"] = np.nan
    return split


def with_repeats(split: Split) -> Split:
    """A count has only its latest time. One above the movie's median most likely began before, so it is trained on."""
    train, test = split
    ordered = train[np.lexsort((train["rating"], train["movie"]))]
    movies, lengths = runs(ordered["movie"])
    medians = np.r_[ordered["rating"][np.cumsum(lengths) - (lengths + 1) // 2], np.inf]
    repeats = test[(test["rating"] > medians[find(movies, test["movie"])]) & np.isin(test["user"], train["user"])]
    repeats["time"] = np.nan
    train = np.r_[train, repeats]
    return Split(train[np.argsort(pair_codes(train["user"], train["movie"]))], test)


def best_kind(rated: Entries) -> str:
    """The split that is closest to real use, of those that the ratings allow."""
    if not has_order(rated):
        return "random"
    return "date" if len(next(by_date(rated, 1, 0)).users) >= ENOUGH_USERS else "time"


def kind_of(split: Split) -> str:
    """How a given test set seems to have been cut."""
    train, test = split
    if not has_order(train) or (test["time"] < np.nanmax(train["time"])).mean() < 0.5:
        return best_kind(train)
    users, lengths = runs(train["user"])
    latest = np.fmax.reduceat(train["time"], np.cumsum(lengths) - lengths)
    return "random" if (test["time"] < latest[find(users, test["user"])]).mean() > 0.5 else "time"


SPLITS = {"date": by_date, "time": by_time, "random": at_random}
