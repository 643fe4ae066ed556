"""Held-out ratings, and the nDCG of lists against them. Rows hold user, movie, rating and perhaps a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from math import log2
from statistics import fmean

import numpy as np


def hold_out(rows: np.ndarray, kind: str = "random") -> tuple[np.ndarray, np.ndarray]:
    """The training rows, and the test rows of users who have some. `kind` is dated, latest or else random."""
    if kind == "dated":
        held = rows[:, 3] > np.quantile(rows[:, 3], 0.9)
    elif kind == "latest":
        rows = rows[np.lexsort((np.random.default_rng(0).random(len(rows)), rows[:, 3], rows[:, 0]))]
        start, stop = (np.searchsorted(rows[:, 0], rows[:, 0], side) for side in ("left", "right"))
        held = stop - np.arange(len(rows)) <= np.round((stop - start) / 5)
    else:
        held = np.random.default_rng(0).permutation(len(rows)) < len(rows) // 5
    return rows[~held], rows[held & np.isin(rows[:, 0], rows[~held, 0])]


def hits(test: np.ndarray, liked: float) -> dict[int, set[int]]:
    """Each user's test movies with at least this rating."""
    found = defaultdict(set)
    for user, movie in test[test[:, 2] >= liked, :2].astype(int).tolist():
        found[user].add(movie)
    return found


def ndcg(lists: Mapping[int, Sequence[int]], wanted: Mapping[int, Set[int]], cutoff: int = 10) -> float:
    """Binary gain, averaged over the users with a hit to find. A user without a list scores 0."""
    discounts = [1 / log2(rank + 2) for rank in range(cutoff)]
    return fmean(
        sum(discount for discount, movie in zip(discounts, lists.get(user, ()), strict=False) if movie in theirs)
        / sum(discounts[: len(theirs)])
        for user, theirs in wanted.items()
    )
