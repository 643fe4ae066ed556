"""Links between the movies that are in one basket. A cart's score for a movie is the sum of the cart's links to it.

1. F(i → j) are the links of `links.py`, fitted with baskets in place of users.
2. C(i → j) = (the baskets that hold both) / (n(i) + 5), for the 100 movies j that i is with most. Here n counts
   baskets. It is scaled to the same sum as F. It suits small baskets that repeat,
   where the fit has little to untangle.
3. T(j) = (j's baskets among the latest tenth + 5) / (n(j) / 10 + 5) is above 1 for what is in season.
4. link(i → j) = ((1 − m) · F + m · C) · T(j)^t, of which each movie keeps its 100 strongest.

m and t are those that complete the latest tenth of the baskets best, when steps 1 to 3 see only the others.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from cfsql.method.arrays import Bools, Floats, Ints, steps
from cfsql.method.constants import RATERS_DAMPING
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel, Pruning, strongest_products, strongest_sums
from cfsql.method.links import LINKS_KEPT, fit_weights, strongest_links

REGULARIZATION = 40
RECENT = 0.1
HELD_OUT = 0.1
CART_SIZES = (1, 3)
CUTOFF = 10
COUNT_SHARES = (0.5, 0.25, 0.75, 0, 1)
TREND_POWERS = (0, 0.25, 0.5, 1)
"""Of equally good values the first is taken."""
FEWEST_CARTS = 50
"""Fewer held-out carts than this say too little to choose by."""
MOST_CARTS = 2000

_DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)


class Baskets(NamedTuple):
    movies: Ints
    """Their sorted ids."""
    contents: Matrix
    """A row of ones for each basket, the latest first."""

    def split(self) -> tuple[Baskets, Matrix]:
        """Return the earlier baskets, and the contents of the latest ones."""
        height = self.contents.height
        cut = round(HELD_OUT * height)
        return Baskets(self.movies, self.contents.part(slice(cut, height))), self.contents.part(slice(0, cut))

    def counts(self, share: float = 1) -> Floats:
        """Return how many baskets hold each movie, among the latest `share` of them."""
        latest = self.contents.part(slice(0, round(share * self.contents.height)))
        return np.bincount(latest.columns, minlength=len(self.movies)).astype(float)


class Mix(NamedTuple):
    """The m and the t of step 4."""

    count_share: float = COUNT_SHARES[0]
    trend_power: float = TREND_POWERS[0]


class Terms(NamedTuple):
    """F, C and T."""

    fitted: Matrix
    counted: Matrix
    trend: Floats


class Carts(NamedTuple):
    """Baskets to complete: a row of `given` movies for each, and a row of the others that it held."""

    given: Matrix
    wanted: Matrix


def fit_basket_links(baskets: Baskets, parallel: Parallel) -> tuple[Matrix, Mix]:
    """Return each movie's links, and the mix that they were made with."""
    mix = choose_mix(baskets, parallel)
    terms = fit_terms(baskets, parallel)
    factors = terms.trend**mix.trend_power
    shares = ((terms.fitted, 1 - mix.count_share), (terms.counted, mix.count_share))
    weighted = [links.holding(links.values * np.float32(share)) for links, share in shares]
    return strongest_sums(weighted, Pruning(LINKS_KEPT, factors), parallel).scaled(factors), mix


def fit_terms(baskets: Baskets, parallel: Parallel) -> Terms:
    """Steps 1 to 3."""
    counts = baskets.counts()
    alike = np.ones(len(counts))
    fitted = strongest_links(fit_weights(baskets.contents, counts, REGULARIZATION, parallel), counts, alike, parallel)
    shared = co_counts(baskets, parallel)
    counted = shared.values / (counts + RATERS_DAMPING)[shared.rows]
    if len(fitted.values):
        counted *= fitted.values.sum() / counted.sum()
    trend = (baskets.counts(RECENT) + RATERS_DAMPING) / (RECENT * counts + RATERS_DAMPING)
    return Terms(fitted, shared.holding(counted.astype(np.float32)), trend)


def co_counts(baskets: Baskets, parallel: Parallel) -> Matrix:
    """Return, for each movie, the 100 others that share the most baskets with it, and how many."""
    size = len(baskets.movies)
    by_movie = baskets.contents.transposed(size)
    return strongest_products(by_movie, baskets.contents, Pruning(LINKS_KEPT, np.ones(size)), parallel)


def choose_mix(baskets: Baskets, parallel: Parallel) -> Mix:
    earlier, latest = baskets.split()
    if np.count_nonzero(latest.lengths > 1) < FEWEST_CARTS:
        return Mix()
    terms = fit_terms(earlier, parallel)
    mixes = [Mix(*values) for values in product(COUNT_SHARES, TREND_POWERS)]
    quality = np.zeros(len(mixes))
    for size in CART_SIZES:
        carts = carts_from(latest, size, seed=0)
        judge = CartJudge(carts, [terms.fitted, terms.counted])
        fitted, counted = judge.scores
        trend = terms.trend[judge.candidates]
        for place, (share, power) in enumerate(mixes):
            quality[place] += judge.ndcg(((1 - share) * fitted + share * counted) * trend**power).sum()
    return mixes[int(np.argmax(quality))]


def carts_from(contents: Matrix, size: int, seed: int) -> Carts:
    """Make carts of `size` random movies, from up to 2,000 of the baskets that hold more than that."""
    chance = np.random.default_rng(seed)
    rows = np.flatnonzero(contents.lengths > size)
    chosen = contents.picked(np.sort(chance.permutation(rows)[:MOST_CARTS]))
    shuffled = chosen._replace(columns=chosen.columns[np.lexsort((chance.random(len(chosen.columns)), chosen.rows))])
    is_given = steps(shuffled.lengths) < size
    return Carts(shuffled.where(is_given), shuffled.where(~is_given))


class CartJudge:
    """Scores the carts by each of several matrices of links, and tells how well any scores complete them.

    `candidates` has a row for each cart, with the movies that any links lead to, padded to one width.
    Each of `scores` has that shape too, and is 0 in the padding.
    """

    def __init__(self, carts: Carts, all_links: list[Matrix]) -> None:
        size = all_links[0].height
        given = _in_scipy(carts.given, size)
        sums = [given @ _in_scipy(links, size) for links in all_links]
        sums = [scores - scores.multiply(given) for scores in sums]
        reached = sum(sums[1:], sums[0])
        reached.sort_indices()
        lengths = np.diff(reached.indptr)
        rows = np.repeat(np.arange(len(lengths)), lengths)

        def padded(values: Floats) -> Floats:
            table = np.zeros((len(lengths), max(lengths.max(initial=0), CUTOFF)), values.dtype)
            table[rows, steps(lengths)] = values
            return table

        def looked_up(matrix: csr_array) -> Floats:
            return padded(matrix[rows, reached.indices] if len(rows) else np.zeros(0))

        self.candidates = padded(reached.indices)
        self.scores = [looked_up(scores) for scores in sums]
        self._is_hit: Bools = looked_up(_in_scipy(carts.wanted, size)) > 0
        self._best = np.cumsum(_DISCOUNTS)[np.minimum(carts.wanted.lengths, CUTOFF) - 1]

    def ndcg(self, scores: Floats) -> Floats:
        """Return each cart's nDCG@10."""
        first = np.argsort(-scores, axis=1, kind="stable")[:, :CUTOFF]
        hits = np.take_along_axis(self._is_hit & (scores > 0), first, axis=1)
        return hits @ _DISCOUNTS / self._best


def _in_scipy(matrix: Matrix, width: int) -> csr_array:
    arrays = matrix.values.copy(), matrix.columns.astype(np.int32), matrix.starts.astype(np.int32)
    return csr_array(arrays, (matrix.height, width))
