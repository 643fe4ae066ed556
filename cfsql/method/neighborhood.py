"""What scoring needs to know beyond the targets' own ratings."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Bools, Floats, ratio
from cfsql.method.history import interest
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.scale import Scale
from cfsql.method.sparse import Rows
from cfsql.method.trends import Trends


class Habits(NamedTuple):
    """How far above the movies' means each user rates, how widely, and each rating's surprise in that unit."""

    bias: Floats
    spread: Floats
    surprise: Floats


@dataclass(frozen=True)
class Neighborhood:
    """The ratings of users who may be neighbors. All else has an element, or a row, for each of `ratings.movies`.

    `totals` are over the whole database, and `allowed` marks the movies that may be listed.
    """

    scale: Scale
    ratings: Ratings
    totals: Totals
    allowed: Bools
    trends: Trends
    sequels: Rows

    @cached_property
    def appeal(self) -> Rows:
        """In place of each rating, interest · trend / (raters + 5)^0.2"""
        factor = self.trends.factor * (self.totals.count + tuned.RATERS_DAMPING) ** -tuned.VOTE_DISCOUNT
        return self.ratings.holding(interest(self.ratings.values, self.scale) * factor[self.ratings.columns])

    @cached_property
    def hot(self) -> Rows:
        return Rows.single(np.flatnonzero(self.trends.hot), self.trends.hot[self.trends.hot > 0])

    @cached_property
    def surprises(self) -> Rows:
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
