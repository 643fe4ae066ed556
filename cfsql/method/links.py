"""Links between movies: how much liking one movie says for another. They are fitted by a small regression for each.

1. G(i, j) = Σ over the users of √(interest in i · interest in j) · ((c + 5) / (mean c + 5))^−0.35, for a user with c
   ratings in their history. Dislikes count 0. The last factor lets a heavy user's pairs say less.
2. N(j) holds the 100 movies i with the largest G(j, i) / √(n(i) + 20).
3. The weights w(i → j) ≥ 0 minimize ½ wᵀ (G(N, N) + Λ) w − wᵀ G(N, j), with Λ(i) = λ + 3 · G(i, i)^0.7 and λ the
   setting `regularization`. The fit keeps movies that repeat each other from counting twice. It takes eight rounds
   of coordinate descent.
4. A weight is evidence for the way back too: u(i → j) = w(i → j) + 0.3 · w(j → i) · ((n(j) + 5) / (n(i) + 5))^0.75.
5. link(i → j) = 0.04 · (u / 0.04)^1.15 · (n(j) + 5)^−0.05. One strong link says more than many weak ones.

G is held whole for the 4,096 most rated movies. Any other entry comes from the lists of step 2, or else is 0.
"""

import numpy as np

from cfsql.method.arrays import Floats, batches, ratio
from cfsql.method.constants import RATERS_DAMPING
from cfsql.method.kernels.matrix import INDEX, Matrix
from cfsql.method.kernels.products import Parallel, Pruning, product_with_corner, strongest_sums
from cfsql.method.kernels.regression import Gram, regress

HEAVY_USER_DISCOUNT = 0.35
NEAREST_MOVIES = 100
NEAREST_DAMPING = 20
DENSE_MOVIES = 4096
PENALTY_FACTOR = 3
PENALTY_POWER = 0.7
BACKWARDS = 0.3
BACKWARDS_POWER = 0.75
USUAL_LINK = 0.04
LINK_POWER = 1.15
LINK_DISCOUNT = 0.05
LINKS_KEPT = 100

_FITS_AT_ONCE = 128


def fit_weights(liking: Matrix, raters: Floats, regularization: float, parallel: Parallel) -> Matrix:
    """Steps 1 to 4: return u, with a row for each movie i.

    `liking` has a row of interests for each user's history, and `raters` is n.
    """
    size = len(raters)
    most_rated = np.argsort(-raters, kind="stable").astype(INDEX)
    by_popularity = np.argsort(most_rated).astype(INDEX)  # so that the dense part of G is its first rows and columns
    renumbered = liking._replace(columns=by_popularity.take(liking.columns))
    gram = _gram(renumbered, raters[most_rated], regularization, parallel)
    parts = parallel(regress, gram, batches(np.arange(size), _FITS_AT_ONCE))
    weights = np.concatenate([np.empty(0, np.float32), *parts])

    fitted = gram.nearest.holding(weights).where(weights > 0)
    sources = most_rated[fitted.columns]
    targets = most_rated[fitted.rows]
    sizes = ((raters + RATERS_DAMPING) ** BACKWARDS_POWER).astype(np.float32)
    backwards = BACKWARDS * fitted.values * sizes[sources] / sizes[targets]
    return Matrix.of_entries(np.r_[sources, targets], np.r_[targets, sources], np.r_[fitted.values, backwards], size)


def _gram(liking: Matrix, raters: Floats, regularization: float, parallel: Parallel) -> Gram:
    """Steps 1 and 2, with Λ added to the diagonal."""
    size = len(raters)
    load = liking.lengths + RATERS_DAMPING
    usual_load = ratio(load.sum(), len(load))
    user_weights = ((load / usual_load) ** -HEAVY_USER_DISCOUNT).astype(np.float32)
    by_user = liking.holding(np.sqrt(liking.values * user_weights.repeat(liking.lengths)))
    by_user = by_user.where(by_user.values > 0)
    by_movie = by_user.transposed(size)
    pruning = Pruning(NEAREST_MOVIES, (raters + NEAREST_DAMPING) ** -0.5)
    nearest, dense = product_with_corner(by_movie, by_user, pruning, min(size, DENSE_MOVIES), parallel)
    diagonal = by_movie.holding(by_movie.values**2).row_sums()
    penalty = regularization + PENALTY_FACTOR * diagonal**PENALTY_POWER
    return Gram(dense, nearest, (diagonal + penalty).astype(np.float32))


def strongest_links(weights: Matrix, raters: Floats, preference: Floats, parallel: Parallel) -> Matrix:
    """Step 5: return each movie's 100 links that are strongest once multiplied by their targets' `preference`."""
    discounts = (raters + RATERS_DAMPING) ** -LINK_DISCOUNT
    pruning = Pruning(LINKS_KEPT, (discounts * preference) ** (1 / LINK_POWER))
    kept = strongest_sums([weights], pruning, parallel)
    return kept.holding(USUAL_LINK * (kept.values / USUAL_LINK) ** LINK_POWER).scaled(discounts)
