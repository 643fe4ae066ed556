"""How alike two users are, from the sums over their co-rated movies. x is the target's rating, and y the other's.

In the formulas Σco runs over the movies that both rated, and Σall over all that one of them rated. x̄ and ȳ are the
means of all of a user's ratings. Each function takes numbers, or arrays with a number for each of several others.
"""

from enum import IntEnum

import numpy as np

from cfsql.method.arrays import Floats, ratio
from cfsql.method.kernels.co_rated import Sums
from cfsql.method.kernels.compiling import compilable, inlined
from cfsql.method.ratings import NOISE, Totals, mean, variation

PEARSON_SHARE = 0.6
PEARSON_DAMPING = 30


class Formula(IntEnum):
    AUTO = 0
    AUTO_FOR_COUNTS = 1
    PEARSON = 2
    PEARSON_ASYMMETRIC = 3
    PEARSON_CORATED = 4
    COSINE = 5
    EUCLIDEAN = 6
    TANIMOTO = 7
    JACCARD = 8


SIMILARITIES = {
    formula.name.lower().replace("_", "-"): formula for formula in Formula if formula != Formula.AUTO_FOR_COUNTS
}
"""The values of the setting `similarity`, such as `pearson-corated`."""

SUMS_NEEDED = {
    Formula.AUTO: {"n", "x", "y", "xy"},
    Formula.AUTO_FOR_COUNTS: {"n"},
    Formula.PEARSON: {"n", "x", "y", "xy"},
    Formula.PEARSON_ASYMMETRIC: {"n", "x", "y", "xy", "yy"},
    Formula.PEARSON_CORATED: {"n", "x", "y", "xy", "xx", "yy"},
    Formula.COSINE: {"xy"},
    Formula.EUCLIDEAN: {"n", "xy", "xx", "yy"},
    Formula.TANIMOTO: {"xy"},
    Formula.JACCARD: {"n"},
}
"""The fields of `Sums` that each formula reads. It must give 0 where all of those are 0."""


@inlined
def similarity(formula: Formula, co: Sums, x: Totals, y: Totals, shift: float) -> Floats:
    """Apply a formula. `x` and `y` sum up all ratings of the two users, and `shift` is `Scale.shift`."""
    if formula == Formula.AUTO:
        return auto(co, x, y, shift)
    if formula == Formula.AUTO_FOR_COUNTS:
        return auto_for_counts(co, x, y)
    if formula == Formula.PEARSON:
        return pearson(co, x, y)
    if formula == Formula.PEARSON_ASYMMETRIC:
        return pearson_asymmetric(co, x, y)
    if formula == Formula.PEARSON_CORATED:
        return pearson_corated(co)
    if formula == Formula.COSINE:
        return cosine(co, x, y)
    if formula == Formula.EUCLIDEAN:
        return euclidean(co)
    if formula == Formula.TANIMOTO:
        return tanimoto(co, x, y)
    if formula == Formula.JACCARD:
        return jaccard(co, x, y)
    raise NotImplementedError("the formula has no branch in similarity()")


@inlined
def auto(co: Sums, x: Totals, y: Totals, shift: float) -> Floats:
    """a · pearson + (1 − a) · cosine, with a = 0.6 c / (c + 30) for a target with c ratings.

    Pearson has little to go on in a short history. The cosine is of the ratings plus `shift`, which are above 0.
    """
    pearson_share = PEARSON_SHARE * x.count / (x.count + PEARSON_DAMPING)
    shifted_products = covariance(co, -shift, -shift)
    shifted_cosine = _over_norms(shifted_products, shifted_squares(x, shift), shifted_squares(y, shift))
    return pearson_share * pearson(co, x, y) + (1 - pearson_share) * shifted_cosine


@compilable
def auto_for_counts(co: Sums, x: Totals, y: Totals) -> Floats:
    """n / √(count of x · count of y). This is `auto` where the ratings are counts, such as plays or purchases."""
    return _over_norms(co.n, x.count, y.count)


@compilable
def pearson(co: Sums, x: Totals, y: Totals) -> Floats:
    """Σco (x − x̄)(y − ȳ) / √(Σall (x − x̄)² · Σall (y − ȳ)²)"""
    return _over_norms(covariance(co, mean(x), mean(y)), variation(x), variation(y))


@compilable
def pearson_asymmetric(co: Sums, x: Totals, y: Totals) -> Floats:
    """Σco (x − x̄)(y − ȳ) / √(Σall (x − x̄)² · Σco (y − ȳ)²)"""
    y_variation = co.yy - mean(y) * (2 * co.y - co.n * mean(y))
    y_variation = y_variation * (y_variation > NOISE * co.yy)
    return _over_norms(covariance(co, mean(x), mean(y)), variation(x), y_variation)


@compilable
def pearson_corated(co: Sums) -> Floats:
    """The textbook coefficient: the means and the norms are over the co-rated movies only."""
    return pearson(co, Totals(co.n, co.x, co.xx), Totals(co.n, co.y, co.yy))


@compilable
def cosine(co: Sums, x: Totals, y: Totals) -> Floats:
    """Σco xy / √(Σall x² · Σall y²)"""
    return _over_norms(co.xy, x.squares, y.squares)


@compilable
def euclidean(co: Sums) -> Floats:
    """1 / (1 + √Σco (x − y)²)"""
    squares = co.xx + co.yy
    distance = squares - 2 * co.xy
    distance = distance * (distance > NOISE * squares)
    return (co.n > 0) / (1 + np.sqrt(distance))


@compilable
def tanimoto(co: Sums, x: Totals, y: Totals) -> Floats:
    """Σco xy / (Σall x² + Σall y² − Σco xy)"""
    return ratio(co.xy, x.squares + y.squares - co.xy)


@compilable
def jaccard(co: Sums, x: Totals, y: Totals) -> Floats:
    """n / (count of x + count of y − n)"""
    return ratio(co.n, x.count + y.count - co.n)


@compilable
def covariance(co: Sums, x_center: Floats | float, y_center: Floats | float) -> Floats:
    """Σco (x − x_center)(y − y_center)"""
    return co.xy - co.y * x_center + (co.n * x_center - co.x) * y_center


@compilable
def shifted_squares(totals: Totals, shift: float) -> Floats:
    """Σall (r + shift)². The totals may be SQL columns too."""
    return totals.squares + shift * (2 * totals.total + shift * totals.count)


@compilable
def _over_norms(products: Floats, x_squares: Floats, y_squares: Floats) -> Floats:
    return ratio(products, np.sqrt(x_squares * y_squares))
