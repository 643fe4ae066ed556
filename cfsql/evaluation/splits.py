"""Which ratings to hold out. What a user rated at one moment, such as the lines of an order, stays together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Ints, find, pair_codes, runs
from cfsql.method.ratings import Entries

ENOUGH_USERS = 100


class Split(NamedTuple):
    """The training ratings and the held-out ones. Both are sorted by user and movie."""

    train: Entries
    test: Entries

    @property
    def users(self) -> Ints:
        """The users who have both training and test ratings."""
        return np.intersect1d(self.train["user"], self.test["user"])


def moments(rated: Entries) -> Ints:
    """Number the moments, by user and then by time. Ratings less than a second apart share one."""
    order = np.lexsort((np.nan_to_num(rated["time"], nan=-np.inf), rated["user"]))
    is_same_moment = (np.diff(rated["user"]) == 0) & (np.diff(rated["time"][order]) < 1)
    numbers = np.empty(len(rated), int)
    numbers[order] = np.cumsum(np.r_[0, ~is_same_moment])
    return numbers


def has_order(rated: Entries) -> bool:
    """Return whether most ratings have a time, and a tenth of the users with several rated at more than one moment."""
    users = rated["user"][1:]
    is_same_user = users == rated["user"][:-1]
    is_other_moment = is_same_user & (np.abs(np.diff(rated["time"])) >= 1)
    with_several_moments = len(np.unique(users[is_other_moment]))
    with_several_ratings = len(np.unique(users[is_same_user]))
    return bool(np.isnan(rated["time"]).mean() < 0.5 and with_several_moments > with_several_ratings / 10)


def by_date(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """Hold out the latest tenth of all ratings."""
    moment = moments(rated)
    moment_starts = np.full(len(rated), np.inf)
    np.minimum.at(moment_starts, moment, np.nan_to_num(rated["time"], nan=-np.inf))
    times = moment_starts[moment]
    later_ratings = len(rated) - np.searchsorted(np.sort(times), times, "right")
    age = later_ratings * max(10, folds + 1) // len(rated)
    return _going_back(rated, age, times == times.min(), folds)


def by_time(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """Hold out each user's latest fifth."""
    moment = moments(rated)
    user_start = np.searchsorted(rated["user"], rated["user"], "left")
    user_stop = np.searchsorted(rated["user"], rated["user"], "right")
    moment_stops = np.cumsum(np.bincount(moment))
    later_ratings = user_stop - moment_stops[moment]
    part_size = np.maximum(1, np.round((user_stop - user_start) / max(5, folds + 1)))
    is_first = moment == np.sort(moment)[user_start]
    return _going_back(rated, later_ratings // part_size, is_first, folds)


def _going_back(rated: Entries, age: Ints, is_first: Bools, folds: int) -> Iterator[Split]:
    """Hold out the ratings of age 0, then those of age 1, and so on. `age` numbers the parts from the latest one.

    Each further fold drops the part that the last one held out. The first moment is always left to train on.
    """
    return (Split(rated[(age > fold) | is_first], rated[(age == fold) & ~is_first]) for fold in range(folds))


def at_random(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """Hold out a random fifth or, with several folds, each rating once.

    The times are removed, because what is held out is not the future.
    """
    moment = moments(rated) if has_order(rated) else np.arange(len(rated))
    shuffled = np.random.default_rng(seed).permutation(moment.max() + 1)
    part_count = folds if folds > 1 else 5
    part = shuffled[moment] % part_count
    rated = rated.copy()
    rated["time"] = np.nan
    return (Split(rated[part != fold], rated[part == fold]) for fold in range(folds))


def against(rated: Entries, test: Entries) -> Split:
    """Return the split for a given test set.

    If it is a copy of some of the ratings, those are held out. If it seems random, the training times are removed.
    """
    codes = pair_codes(np.r_[rated["user"], test["user"]], np.r_[rated["movie"], test["movie"]])
    places = find(codes[: len(rated)], codes[len(rated) :])
    is_later = test["time"] > rated["time"][places] + 1
    is_copy = (places >= 0) & (test["rating"] == rated["rating"][places]) & ~is_later
    train = np.delete(rated, places[is_copy]) if is_copy.mean() > 0.95 else rated.copy()
    split = Split(train, test)
    if has_order(split.train) and kind_of(split) == "random":
        split.train["time"] = np.nan
    return split


def with_repeats(split: Split) -> Split:
    """Return the split with the held-out counts that are probably repeats added to the training ratings.

    A count has only its latest time. One above the movie's median most likely began before the cut.
    """
    train, test = split
    ordered = train[np.lexsort((train["rating"], train["movie"]))]
    movies, lengths = runs(ordered["movie"])
    middles = np.cumsum(lengths) - (lengths + 1) // 2
    medians = np.r_[ordered["rating"][middles], np.inf]  # an unknown movie is found at -1, and so is never a repeat
    is_above_median = test["rating"] > medians[find(movies, test["movie"])]
    repeats = test[is_above_median & np.isin(test["user"], train["user"])]
    repeats["time"] = np.nan
    train = np.r_[train, repeats]
    return Split(train[np.argsort(pair_codes(train["user"], train["movie"]))], test)


def best_kind(rated: Entries) -> str:
    """Return the kind of split that is closest to real use, of those that the ratings allow."""
    if not has_order(rated):
        return "random"
    date_split = next(by_date(rated, folds=1, seed=0))
    return "date" if len(date_split.users) >= ENOUGH_USERS else "time"


def kind_of(split: Split) -> str:
    """Return the kind of split by which a given test set seems to have been cut."""
    train, test = split
    if not has_order(train) or (test["time"] < np.nanmax(train["time"])).mean() < 0.5:
        return best_kind(train)
    users, lengths = runs(train["user"])
    latest = np.fmax.reduceat(train["time"], np.cumsum(lengths) - lengths)
    is_in_users_past = test["time"] < latest[find(users, test["user"])]
    return "random" if is_in_users_past.mean() > 0.5 else "time"


SPLITS = {"date": by_date, "time": by_time, "random": at_random}
