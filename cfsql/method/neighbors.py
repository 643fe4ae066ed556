"""From co-rated sums to each target's most similar others."""

from dataclasses import dataclass

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.ratings import Totals
from cfsql.method.scale import Scale, dislike_line
from cfsql.method.settings import Settings
from cfsql.method.similarity import POWERS, SIMILARITIES, Sums, covariance
from cfsql.method.sparse import Sparse

ZERO = 1e-10
"""A similarity below this is a zero with rounding noise."""


@dataclass(frozen=True)
class Candidates:
    """Sums with a row for each target, and in it a column for each of `others`: ids in order.

    `x` and `y` are over all the ratings of the targets and of the others. `barred` marks who cannot be a neighbor.
    """

    others: Ints
    barred: Bools
    sums: Sums
    x: Totals
    y: Totals


def sums_needed(settings: Settings) -> list[str]:
    """Fitted scoring always takes Pearson's, to tell opposite tastes."""
    needed = f"n {SIMILARITIES[settings.similarity][1]} {SIMILARITIES['pearson'][1] if settings.fitted else ''}".split()
    return [name for name in POWERS if name in needed]


def similarities(candidates: Candidates, scale: Scale, settings: Settings) -> Floats:
    """For each candidate, and 0 for those who cannot be neighbors."""
    sums, barred, (formula, _) = candidates.sums, candidates.barred, SIMILARITIES[settings.similarity]
    similarity = formula(sums, candidates.x, candidates.y, scale)
    if settings.shrinkage:
        similarity *= sums["n"] / (sums["n"] + settings.shrinkage)
    if settings.min_overlap > 1:
        barred = barred | (sums["n"] < settings.min_overlap)
    if settings.fitted and scale.low < (line := dislike_line(scale)):
        # Σco (x − line)(y − line) is negative where one likes what the other dislikes.
        barred = barred | (covariance(sums, line, line) < -ZERO)
    np.copyto(similarity, 0, where=barred)
    return similarity


def nearest(candidates: Candidates, scale: Scale, settings: Settings) -> Sparse:
    """A row for each target, with its neighbors' ids as columns, the most similar first."""
    count = min(settings.k, settings.voters) if settings.fitted else settings.k
    similarity = similarities(candidates, scale, settings)
    if settings.negative_neighbors:
        return Sparse.best(candidates.others, np.where(np.abs(similarity) > ZERO, similarity, -np.inf), count)
    return Sparse.best(candidates.others, similarity, count, ZERO)
