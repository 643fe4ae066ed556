"""Which ratings to hold out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import owners, pairs_in, ranges, runs
from cfsql.method.ratings import Entries


class Split(NamedTuple):
    """Both parts are sorted by user."""

    train: Entries
    test: Entries


def has_order(rated: Entries) -> bool:
    """Whether most ratings have a time, and the times tell some user's ratings apart."""
    times, same_user = rated["time"], rated["user"][1:] == rated["user"][:-1]
    return bool(np.isnan(times).mean() < 0.5 and (np.abs(np.diff(times))[same_user] > 0).any())


def by_time(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """Each user's latest fifth. Each further fold drops that and holds out the part before it."""
    lengths = runs(rated["user"])[1]
    chance = np.random.default_rng(seed).random(len(rated))  # decides among equal times
    latest_first = np.lexsort((chance, -np.nan_to_num(rated["time"], nan=-np.inf), owners(lengths)))
    age = np.empty(len(rated), int)
    age[latest_first] = ranges(np.zeros_like(lengths), lengths)
    count = np.repeat(lengths, lengths)
    part = np.maximum(1, np.round(count / max(5, folds + 1)))
    for fold in range(folds):
        stop = np.minimum((fold + 1) * part, count - 1)  # everyone keeps a rating to go by
        yield Split(rated[age >= stop], rated[(age >= fold * part) & (age < stop)])


def at_random(rated: Entries, folds: int, seed: int) -> Iterator[Split]:
    """A fifth of the ratings or, with several folds, each rating once."""
    part = np.random.default_rng(seed).permutation(len(rated)) % (folds if folds > 1 else 5)
    for fold in range(folds):
        yield Split(rated[part != fold], rated[part == fold])


def against(rated: Entries, test: Entries) -> Split:
    """A given test set. Its pairs leave the training set, if they are in it."""
    return Split(rated[~pairs_in((rated["user"], rated["movie"]), (test["user"], test["movie"]))], test)
