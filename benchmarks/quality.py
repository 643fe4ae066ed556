"""Held-out ratings, and the nDCG@10 of lists against them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import log2
from statistics import fmean

import numpy as np
from generate import Ints

LIKED = 4
DISCOUNTS = [1 / log2(rank + 1) for rank in range(1, 11)]


def hold_out_fifth(rows: Ints) -> tuple[Ints, Ints]:
    """A seeded random split into training and test rows."""
    held_out = np.random.default_rng(0).permutation(len(rows)) < len(rows) // 5
    return rows[~held_out], rows[held_out]


def ndcg(lists: Mapping[int, Sequence[int]], test: Ints) -> float:
    """Binary gain, averaged over users with a liked test rating. A user without a list scores 0."""
    liked = defaultdict(set)
    for user, movie in test[test[:, 2] >= LIKED, :2].tolist():
        liked[user].add(movie)
    return fmean(
        sum(discount for discount, movie in zip(DISCOUNTS, lists.get(user, ()), strict=False) if movie in hits)
        / sum(DISCOUNTS[: len(hits)])
        for user, hits in liked.items()
    )
