"""From the co-rated sums to a user's neighbors: the k others who are most similar.

Under fitted scoring the sums are bounded, so that an answer costs the same in a database of any size. They run over
the user's latest `max_movies` movies, and each of those offers the `max_raters` raters whose ids come just before the
user's. If those are fewer, it also offers its last `max_raters` raters.
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats
from cfsql.method.kernels.accumulator import top
from cfsql.method.kernels.co_rated import CoRated, Sums
from cfsql.method.kernels.compiling import compilable, inlined, loop_for
from cfsql.method.kernels.lookup import pick
from cfsql.method.kernels.matrix import Vector
from cfsql.method.ratings import Totals
from cfsql.method.scale import Scale, dislike_line
from cfsql.method.settings import Settings
from cfsql.method.similarity import SIMILARITIES, SUMS_NEEDED, Formula, covariance, similarity

ZERO = 1e-10
"""A similarity below this is a zero with rounding noise."""


class NeighborRules(NamedTuple):
    """The settings that choose neighbors, and what they need of the scale, as numbers that compiled code can take."""

    formula: Formula
    k: int
    min_overlap: int
    shrinkage: float
    negative_neighbors: bool
    shift: float
    bars_opposites: bool
    """Whether someone who on balance likes what the user dislikes, or the reverse, is no neighbor."""
    dislike_line: float

    @staticmethod
    def of(settings: Settings, scale: Scale) -> NeighborRules:
        formula = SIMILARITIES[settings.similarity]
        return NeighborRules(
            formula=Formula.AUTO_FOR_COUNTS if formula == Formula.AUTO and scale.counts else formula,
            k=settings.k,
            min_overlap=settings.min_overlap,
            shrinkage=settings.shrinkage,
            negative_neighbors=settings.negative_neighbors,
            shift=float(scale.shift),
            bars_opposites=bool(settings.fitted and scale.low < dislike_line(scale)),
            dislike_line=float(dislike_line(scale)),
        )

    def sums_needed(self) -> set[str]:
        needed = set(SUMS_NEEDED[self.formula])
        if self.min_overlap > 1 or self.shrinkage:
            needed.add("n")
        if self.bars_opposites:
            needed |= SUMS_NEEDED[Formula.PEARSON]
        return needed


@compilable
def nearest(co_rated: CoRated, mine: Totals, everyone: Totals, allowed: Bools, rules: NeighborRules) -> Vector:
    """Return the neighbors and their similarities, the most similar first. Only `allowed` users can be neighbors."""
    values = similarities(co_rated, mine, everyone, rules)
    floor = -np.inf if rules.negative_neighbors else 0.0
    candidates = Vector(co_rated.others, np.where(values == 0, -np.inf, values) if floor < 0 else values)
    best = top(candidates, rules.k, floor, allowed)
    return Vector(pick(co_rated.others, best), pick(values, best))


@inlined
def _adjusted_similarity(formula: Formula, co: Sums, mine: Totals, theirs: Totals, rules: NeighborRules) -> Floats:
    """Return similarity · n / (n + shrinkage), or 0 for someone who cannot be a neighbor."""
    value = similarity(formula, co, mine, theirs, rules.shift)
    if rules.shrinkage > 0:
        value = value * co.n / (co.n + rules.shrinkage)
    if rules.min_overlap > 1:
        value = value * (co.n >= rules.min_overlap)
    if rules.bars_opposites:
        value = value * (covariance(co, rules.dislike_line, rules.dislike_line) >= -ZERO)
    return value * (np.abs(value) > ZERO)


def similarities(co_rated: CoRated, mine: Totals, everyone: Totals, rules: NeighborRules) -> Floats:
    """Return the adjusted similarity of each of `co_rated.others`."""
    theirs = Totals(*(sums.take(co_rated.others) for sums in everyone))
    return _adjusted_similarity(rules.formula, co_rated.sums, mine, theirs, rules)


@loop_for(similarities)
def _similarities(co_rated: CoRated, mine: Totals, everyone: Totals, rules: NeighborRules) -> Floats:
    """The usual formulas are named as constants, so that their loops have no branches and run on vectors."""
    others = co_rated.others
    theirs = Totals(pick(everyone.count, others), pick(everyone.total, others), pick(everyone.squares, others))
    if rules.formula == Formula.AUTO:
        return _each_similarity(Formula.AUTO, co_rated.sums, mine, theirs, rules)
    if rules.formula == Formula.AUTO_FOR_COUNTS:
        return _each_similarity(Formula.AUTO_FOR_COUNTS, co_rated.sums, mine, theirs, rules)
    return _each_similarity(rules.formula, co_rated.sums, mine, theirs, rules)


@inlined
def _each_similarity(formula: Formula, sums: Sums, mine: Totals, theirs: Totals, rules: NeighborRules) -> Floats:
    n, x, y, xy, xx, yy = sums
    count, total, squares = theirs
    values = np.empty(len(count))
    for one in range(len(values)):
        co = Sums(n[one], x[one], y[one], xy[one], xx[one], yy[one])
        values[one] = _adjusted_similarity(formula, co, mine, Totals(count[one], total[one], squares[one]), rules)
    return values
