"""What scoring needs to know beyond the targets' own ratings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Bools, Floats, Ints, ratio
from cfsql.method.model import Model
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.scale import Scale, interest
from cfsql.method.sparse import Sparse


class Habits(NamedTuple):
    """How far above the movies' means each user rates, how widely, and each rating's surprise in that unit."""

    bias: Floats
    spread: Floats
    surprise: Floats


class SummedLinks(NamedTuple):
    """One target's link scores as the database summed them up, and how to get the links into some movies."""

    scores: Sparse
    into: Callable[[Ints], Sparse]


@dataclass(frozen=True)
class Neighborhood:
    """The ratings of users who may be neighbors. All else has an element, or a row, for each of the model's movies.

    `totals` are over the whole database, and `allowed` marks the movies that may be listed.
    """

    scale: Scale
    model: Model
    ratings: Ratings
    totals: Totals
    allowed: Bools
    summed: SummedLinks | None = None
    """It stands in for the model's links."""

    @cached_property
    def appeal(self) -> Sparse:
        """In place of each rating, interest · trend / (raters + 5)^0.2"""
        factor = self.model.trends["factor"] * (self.totals.count + tuned.RATERS_DAMPING) ** -tuned.VOTE_DISCOUNT
        return self.ratings.holding(interest(self.ratings.values, self.scale) * factor[self.ratings.columns])

    @cached_property
    def hot(self) -> Sparse:
        hot = self.model.trends["hot"]
        return Sparse.single(np.flatnonzero(hot), hot[hot > 0])

    @cached_property
    def surprises(self) -> Sparse:
        return self.ratings.holding(self.habits(self.ratings).surprise)

    def habits(self, ratings: Ratings) -> Habits:
        residuals = ratings.values - self._baselines[ratings.columns]
        bias = ratings.row_sums(residuals) / (ratings.lengths + tuned.USER_DAMPING)
        residuals -= np.repeat(bias, ratings.lengths)
        usual = tuned.SPREAD_DAMPING * (tuned.USUAL_SPREAD * self.scale.deviation) ** 2
        spread = np.sqrt((ratings.row_sums(residuals**2) + usual) / (ratings.lengths + tuned.SPREAD_DAMPING))
        residuals *= np.repeat(ratio(1, spread), ratings.lengths)
        return Habits(bias, spread, residuals)

    @cached_property
    def _baselines(self) -> Floats:
        return baselines(self.totals, self.scale)


def baselines(movies: Totals, scale: Scale) -> Floats:
    """Each movie's mean rating, drawn towards the mean of all."""
    return scale.mean + (movies.total - movies.count * scale.mean) / (movies.count + tuned.MOVIE_DAMPING)
