"""What comes next: links from a movie to those that users rate soon after it.

Two timed ratings of one history that are g ≤ 4 places apart count e^(−g/2) from the earlier movie to the later one,
and half of that the other way, times the target's newcomer weight if the account is new. With u from `links.py`:

    next(i → j) = Σ those counts / ((n(i) + 20)^0.7 · (n(j) + 20)^0.3) + 0.25 · u(i → j)

Each movie keeps the 50 that are strongest once multiplied by their targets' preference in the blend.
"""

import numpy as np

from cfsql.method.arrays import Floats
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel, Pruning, strongest_sums
from cfsql.method.kernels.sequences import strongest_nearby
from cfsql.method.ratings import Ratings

WINDOW = 4
GAP_SPAN = 2
BACKWARDS = 0.5
DAMPING = 20
SOURCE_POWER = 0.7
FITTED_SHARE = 0.25
NEXT_KEPT = 50
COUNTS_KEPT = 100
"""Only so many of a movie's summed counts go into the formula."""


def find_next_links(
    history: Ratings, credit: Floats, weights: Matrix, raters: Floats, preference: Floats, parallel: Parallel
) -> Matrix:
    """`credit` is each rating's newcomer weight, or 1. `weights` is u, and `raters` is n."""
    gaps = np.arange(-WINDOW, WINDOW + 1)  # a history starts with the latest, so what came next stands before
    nearness = np.exp(-np.abs(gaps) / GAP_SPAN) * np.where(gaps < 0, 1, BACKWARDS)
    target_discounts = (raters + DAMPING) ** (SOURCE_POWER - 1)
    source_discounts = ((raters + DAMPING) ** -SOURCE_POWER).astype(np.float32)

    timed = history.matrix.holding(credit).where(~np.isnan(history.times))
    counts = strongest_nearby(timed, nearness, Pruning(COUNTS_KEPT, target_discounts * preference), parallel)
    counts = counts.holding(counts.values * source_discounts.repeat(counts.lengths)).scaled(target_discounts)
    fitted = weights.holding(FITTED_SHARE * weights.values)
    return strongest_sums([counts, fitted], Pruning(NEXT_KEPT, preference), parallel)
