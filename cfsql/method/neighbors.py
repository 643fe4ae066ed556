"""From co-rated sums to each target's most similar others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, along, top
from cfsql.method.ratings import Totals
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.similarity import POWERS, SIMILARITIES, Sums

ZERO = 1e-10
"""A similarity below this is a zero with rounding noise."""


@dataclass(frozen=True)
class Neighbors:
    """A row for each target, most similar first. Rows are filled up with a similarity of 0.

    `targets` are ids. `others` are numbered as the engine numbers them.
    """

    targets: Ints
    others: Ints
    similarity: Floats

    def __getitem__(self, rows: slice | Ints) -> Self:
        return type(self)(self.targets[rows], self.others[rows], self.similarity[rows])

    def first(self, k: int) -> Self:
        """At most k for each target, and no more padding than is needed."""
        width = min(k, np.count_nonzero(self.similarity, axis=1).max(initial=1))
        return type(self)(self.targets, self.others[:, :width], self.similarity[:, :width])

    @classmethod
    def nobody(cls, targets: Ints) -> Self:
        return cls(targets, np.zeros((len(targets), 1), np.int64), np.zeros((len(targets), 1)))

    @classmethod
    def joined(cls, parts: Sequence["Neighbors"]) -> Self:
        targets = np.concatenate([part.targets for part in parts])
        shape = len(targets), max(1, *(part.others.shape[1] for part in parts))
        others, similarity, start = np.zeros(shape, np.int64), np.zeros(shape), 0
        for part in parts:
            place = slice(start, start := start + len(part.targets)), slice(part.others.shape[1])
            others[place], similarity[place] = part.others, part.similarity
        return cls(targets, others, similarity)


@dataclass(frozen=True)
class Candidates:
    """Sums with a row for each target and a column for each other. `others` and `y` may be one shared row.

    `ties` are small numbers in the order of the others' ids. `barred` marks those who cannot be neighbors.
    """

    targets: Ints
    others: Ints
    ties: Ints
    barred: Bools
    sums: Sums
    x: Totals
    y: Totals


def sums_needed(choices: Sequence[Settings]) -> list[str]:
    needed = {name for settings in choices for name in SIMILARITIES[settings.similarity].sums}
    if any(settings.shrinkage or settings.min_overlap > 1 for settings in choices):
        needed.add("n")
    return [name for name in POWERS if name in needed]


def nearest(candidates: Candidates, scale: Scale, settings: Settings) -> Neighbors:
    sums = candidates.sums
    similarity = SIMILARITIES[settings.similarity].formula(sums, candidates.x, candidates.y, scale)
    if settings.shrinkage:
        similarity *= sums["n"] / (sums["n"] + settings.shrinkage)
    barred = candidates.barred
    if settings.min_overlap > 1:
        barred = barred | (sums["n"] < settings.min_overlap)
    if settings.negative_neighbors:
        barred = barred | (np.abs(similarity) < ZERO)
    np.copyto(similarity, -np.inf, where=barred)

    best = top(similarity, settings.k, candidates.ties)
    chosen = along(similarity, best)
    chosen[chosen == -np.inf if settings.negative_neighbors else chosen < ZERO] = 0
    return Neighbors(candidates.targets, along(np.broadcast_to(candidates.others, barred.shape), best), chosen)
