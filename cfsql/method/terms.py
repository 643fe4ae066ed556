"""What is fitted on the ratings and the catalog, before any weight is applied.

    links(i → j)     = L(i → j), from `links.py`
    two_steps(i → j) = Σ over k of L(i → k) · L(k → j). It joins movies that have no rater in common.
    words(i → j)     = M(j, i) + Σ over k of L(i → k) · M(j, k). So j gets the links that lead to movies like it.
    borrowed(i → j)  = thin(i) · (0.3 · M(i, j) + Σ over k of M(i, k) · L(k → j)). So i leads where alike movies do.
    next(i → j)      is from `next_links.py`
    popular(j)       = j's interest / (all interest + 500). The 500 holds back a new site's first few ratings.

With the likeness from `words.py`, M(j, k) = likeness(j, k)² / (Σ over k of likeness(j, k)² + 0.5).
thin(i) = 1 − n(i) / 20, or 0 from 20 raters on. Each of the four kinds of links keeps 100 for each movie i, and `words`
keeps 25 more that lead to movies without ratings. `recommend.py` has the last term, the neighbors' votes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats
from cfsql.method.blend import Blend
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel, Pruning, strongest_products
from cfsql.method.links import LINKS_KEPT, fit_weights, strongest_links
from cfsql.method.newcomers import Newcomers, are_new, credited, find_newcomers
from cfsql.method.next_links import find_next_links
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale, interests
from cfsql.method.settings import Settings
from cfsql.method.trends import Trends, find_trends, has_times, past_times

POPULAR_DAMPING = 500
LIKENESS_DAMPING = 0.5
THIN_BELOW = 20
BORROWED_SELF = 0.3
NEW_LINKS_KEPT = 25


class LinkTerms(NamedTuple):
    by_name: dict[str, Matrix]
    """The terms `links`, `two_steps`, `words` and `borrowed`."""
    to_new: Matrix
    """The part of `words` that leads to movies without ratings."""


class Terms(NamedTuple):
    """The matrices have a row and a column for each movie, and the arrays a number for each."""

    links: LinkTerms
    next_links: Matrix
    popular: Floats
    raters: Floats
    factors: Floats
    hot: Floats
    trends: Trends | None
    newcomers: Newcomers
    scale: Scale
    blend: Blend
    """The blend by which the strongest entries were chosen."""

    def preference(self, term: str) -> Floats:
        return self.blend.preference(term, self.raters, self.factors)

    def multipliers(self, term: str) -> Floats:
        """Return what the blend multiplies a term by, for each movie that it leads to."""
        return self.blend.weights[term] * self.preference(term)


def fit_terms(
    ratings: Ratings,
    alike: Matrix,
    scale: Scale,
    settings: Settings,
    blend: Blend | None,
    now: float,
    parallel: Parallel,
) -> Terms:
    """`alike` is from `words.py`. Without a `blend` the first guess applies. A time after `now` counts as unknown."""
    scale = replace(scale, typical=_typical_count(ratings, scale))
    raters = ratings.movie_totals.count
    times = past_times(ratings, now)
    ordered_times = np.sort(times)
    newcomers = find_newcomers(ratings, ordered_times)
    is_new = are_new(ratings, newcomers.known_until)

    def credit(some: Ratings) -> Floats:
        return credited(np.ones(some.size, np.float32), some, is_new, newcomers.weights)

    def liking(some: Ratings) -> Floats:
        return np.maximum(interests(some.matrix.values, scale), 0) * credit(some)

    all_liking = liking(ratings)
    ever = np.bincount(ratings.matrix.columns, all_liking, len(raters))
    trends = find_trends(ratings, all_liking, ever, times, ordered_times) if has_times(ordered_times) else None
    del times, ordered_times
    trust = trends.trust if trends else 0
    factors = trends.factor if trends else np.ones(len(raters))
    blend = (blend or Blend.first_guess(trust)).with_trend(settings, trust)

    def preference(term: str) -> Floats:
        return blend.preference(term, raters, factors)

    history = ratings.latest(settings.max_history)
    history_liking = history.matrix.holding(all_liking if history is ratings else liking(history))
    weights = fit_weights(history_liking, raters, settings.regularization, parallel)
    links = strongest_links(weights, raters, preference("links"), parallel)
    next_links = Matrix.empty(len(raters))
    if trends:
        next_links = find_next_links(history, credit(history), weights, raters, preference("next"), parallel)

    return Terms(
        links=link_terms(links, alike, raters, factors, blend, parallel),
        next_links=next_links,
        popular=ever / (ever.sum() + POPULAR_DAMPING),
        raters=raters,
        factors=factors,
        hot=trends.hot if trends else np.zeros(len(raters)),
        trends=trends,
        newcomers=newcomers,
        scale=scale,
        blend=blend,
    )


def link_terms(
    links: Matrix,
    alike: Matrix,
    raters: Floats,
    factors: Floats,
    blend: Blend,
    parallel: Parallel,
    is_source: Bools | None = None,
) -> LinkTerms:
    """Return the terms that follow from L and the likeness. With `is_source`, the other movies' rows stay empty."""

    def of_sources(matrix: Matrix) -> Matrix:
        return matrix if is_source is None else matrix.where(is_source.repeat(matrix.lengths))

    def strongest(left: Matrix, right: Matrix, count: int, term: str) -> Matrix:
        pruning = Pruning(count, blend.preference(term, raters, factors))
        return strongest_products(of_sources(left), right, pruning, parallel)

    shares = likeness_shares(alike)
    leading_to_alike = shares.transposed(len(raters))
    to_rated = leading_to_alike.where(raters[leading_to_alike.columns] > 0)
    to_new = leading_to_alike.where(raters[leading_to_alike.columns] == 0)
    itself_and_links = links.with_diagonal(1)
    thin_shares = shares.scaled_rows(thinness(raters))
    by_name = {
        "links": of_sources(links),
        "two_steps": strongest(links, links, LINKS_KEPT, "two_steps"),
        "words": strongest(itself_and_links, to_rated, LINKS_KEPT, "words"),
        "borrowed": strongest(thin_shares, links.with_diagonal(BORROWED_SELF), LINKS_KEPT, "borrowed"),
    }
    return LinkTerms(by_name, strongest(itself_and_links, to_new, NEW_LINKS_KEPT, "words"))


def likeness_shares(alike: Matrix) -> Matrix:
    """Return M, with a row for each movie j."""
    squares = alike.holding(alike.values**2)
    return squares.scaled_rows(1 / (squares.row_sums() + LIKENESS_DAMPING))


def thinness(raters: Floats) -> Floats:
    """Return how far each movie has to go by its words, for lack of raters."""
    return np.maximum(1 - raters / THIN_BELOW, 0)


def _typical_count(ratings: Ratings, scale: Scale) -> float:
    if not scale.counts:
        return 1
    positive = ratings.matrix.values[ratings.matrix.values > 0]
    return float(np.median(positive)) if len(positive) else 1
