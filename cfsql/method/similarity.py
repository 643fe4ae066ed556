"""Similarities, from the sums over co-rated movies of the target's ratings x and another user's y.

In the formulas Σco runs over the movies that both rated, and Σall over all that one of them rated.
"""

from collections.abc import Callable, Mapping

import numpy as np

from cfsql.method.arrays import Floats, ratio
from cfsql.method.constants import PEARSON_DAMPING, PEARSON_SHARE
from cfsql.method.ratings import NOISE, Totals
from cfsql.method.scale import Scale

POWERS = {"n": (0, 0), "x": (1, 0), "y": (0, 1), "xy": (1, 1), "xx": (2, 0), "yy": (0, 2)}
"""Each sum is Σco x^p · y^q."""

type Sums = Mapping[str, Floats]


def auto(co: Sums, x: Totals, y: Totals, scale: Scale) -> Floats:
    """a · pearson + (1 − a) · cosine, with a = 0.6 c / (c + 30) for a target with c ratings.

    The cosine is taken on the scale moved above 0. For counts it is n / √(count of x · count of y) alone.
    """
    if scale.counts:
        return _over_norms(co["n"], x.count, y.count)
    products, x_squares, y_squares = co["xy"], x.squares, y.squares
    if shift := scale.shift:
        products = products + shift * (co["x"] + co["y"] + shift * co["n"])
        x_squares, y_squares = scale.shifted_squares(x), scale.shifted_squares(y)
    trust = PEARSON_SHARE * x.count / (x.count + PEARSON_DAMPING)
    blend = _over_norms(covariance(co, x.mean, y.mean), x.variation, y.variation, trust)
    blend += _over_norms(products, x_squares, y_squares, 1 - trust)
    return blend


def pearson(co: Sums, x: Totals, y: Totals, _: Scale) -> Floats:
    """Σco (x − x̄)(y − ȳ) / √(Σall (x − x̄)² · Σall (y − ȳ)²)"""
    return _over_norms(covariance(co, x.mean, y.mean), x.variation, y.variation)


def pearson_asymmetric(co: Sums, x: Totals, y: Totals, _: Scale) -> Floats:
    """Σco (x − x̄)(y − ȳ) / √(Σall (x − x̄)² · Σco (y − ȳ)²)"""
    variation = co["yy"] - y.mean * (2 * co["y"] - co["n"] * y.mean)
    return _over_norms(
        covariance(co, x.mean, y.mean), x.variation, np.where(variation > NOISE * co["yy"], variation, 0)
    )


def pearson_corated(co: Sums, *_: object) -> Floats:
    """The textbook coefficient: the means and the norms are over co-rated movies only."""
    x, y = Totals(co["n"], co["x"], co["xx"]), Totals(co["n"], co["y"], co["yy"])
    return _over_norms(covariance(co, x.mean, y.mean), x.variation, y.variation)


def cosine(co: Sums, x: Totals, y: Totals, _: Scale) -> Floats:
    """Σco xy / √(Σall x² · Σall y²)"""
    return _over_norms(co["xy"], x.squares, y.squares)


def euclidean(co: Sums, *_: object) -> Floats:
    """1 / (1 + √Σco (x − y)²)"""
    squares = co["xx"] + co["yy"]
    distance = squares - 2 * co["xy"]
    return ratio(co["n"] > 0, 1 + np.sqrt(np.where(distance > NOISE * squares, distance, 0)))


def tanimoto(co: Sums, x: Totals, y: Totals, _: Scale) -> Floats:
    """Σco xy / (Σall x² + Σall y² − Σco xy)"""
    return ratio(co["xy"], x.squares + y.squares - co["xy"])


def jaccard(co: Sums, x: Totals, y: Totals, _: Scale) -> Floats:
    """n / (count of x + count of y − n)"""
    return ratio(co["n"], x.count + y.count - co["n"])


def covariance(co: Sums, x_mean: Floats | float, y_mean: Floats | float) -> Floats:
    """Σco (x − x̄)(y − ȳ)"""
    total = co["n"] * x_mean
    total -= co["x"]
    total *= y_mean
    total -= co["y"] * x_mean
    total += co["xy"]
    return total


def _over_norms(products: Floats, x_squares: Floats, y_squares: Floats, weight: Floats | int = 1) -> Floats:
    quotient = products * ratio(weight, np.sqrt(x_squares))
    quotient *= ratio(1, np.sqrt(y_squares))
    return quotient


SIMILARITIES: dict[str, tuple[Callable[[Sums, Totals, Totals, Scale], Floats], str]] = {
    "auto": (auto, "n x y xy"),
    "pearson": (pearson, "n x y xy"),
    "pearson-asymmetric": (pearson_asymmetric, "n x y xy yy"),
    "pearson-corated": (pearson_corated, "n x y xy xx yy"),
    "cosine": (cosine, "xy"),
    "euclidean": (euclidean, "n xy xx yy"),
    "tanimoto": (tanimoto, "xy"),
    "jaccard": (jaccard, "n"),
}
"""Each formula, and the sums that it needs. It must give 0 where all of those are 0."""
