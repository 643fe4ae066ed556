"""All that is fitted ahead and stored. With factor and hot from `trends.py`, and t = the setting `trend` · the trust:

    links(i → j)      = link(i → j) · factor(j)^t          link is from `links.py`
    next_links(i → j) = next(i → j) · factor(j)^t          next is from `next_links.py`
    vote_factor(j)    = factor(j)^t / (n(j) + 5)^0.2       which keeps bestsellers from winning every vote
    base_score(j)     = t · hot(j)

Where most ratings have no time, the factor is 1, and nothing is hot or comes next.
"""

from dataclasses import dataclass, replace

import numpy as np

from cfsql.method.arrays import Floats, Ints, Records
from cfsql.method.constants import RATERS_DAMPING
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel
from cfsql.method.links import fit_weights, strongest_links
from cfsql.method.newcomers import UNKNOWN_MOVIE_WEIGHT, are_new, credited, find_newcomers
from cfsql.method.next_links import find_next_links
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.scale import Scale, interest
from cfsql.method.settings import Settings
from cfsql.method.trends import Trends, find_trends, has_times, past_times

VOTE_DISCOUNT = 0.2

FIGURES = np.dtype(
    [
        ("movie", "<i8"),
        ("count", "<f8"),
        ("total", "<f8"),
        ("squares", "<f8"),
        ("vote_factor", "<f4"),
        ("base_score", "<f4"),
        ("newcomer_weight", "<f4"),
    ]
)
"""What the model holds for one movie: its id, the `Totals` of its ratings at the fit, and its fitted numbers."""


@dataclass(frozen=True)
class Model:
    """`links` and `next_links` have a row and a column for each of `figures`, which are in the order of their ids."""

    figures: Records
    links: Matrix
    next_links: Matrix
    overall: Totals
    """Sums up all ratings at the fit."""
    known_until: float = np.inf
    """An account whose first rating is later than this is new."""
    typical_count: float = 1
    """See `Scale.typical`."""
    trends: Trends | None = None
    """Only a model that was just fitted on timed ratings has them."""

    @staticmethod
    def unfitted(movies: Ints, totals: Totals, overall: Totals) -> Model:
        """Return a model without links, for the plain scorings and for a database that has not been fitted yet."""
        figures = np.zeros(len(movies), FIGURES)
        figures["movie"] = movies
        figures["count"], figures["total"], figures["squares"] = totals
        figures["vote_factor"] = (totals.count + RATERS_DAMPING) ** -VOTE_DISCOUNT
        figures["newcomer_weight"] = UNKNOWN_MOVIE_WEIGHT
        return Model(figures, Matrix.empty(len(movies)), Matrix.empty(len(movies)), overall)

    @property
    def movies(self) -> Ints:
        return np.ascontiguousarray(self.figures["movie"])

    @property
    def totals(self) -> Totals:
        return Totals(self.figures["count"], self.figures["total"], self.figures["squares"])

    def including(self, movies: Ints) -> Model:
        """Return the model with these movies too. Those that it lacked have no ratings and no links in it."""
        known = self.movies
        missing = movies[~np.isin(movies, known)]
        if not len(missing):
            return self
        together = np.union1d(known, missing)
        numbers = together.searchsorted(known)
        figures = Model.unfitted(together, Totals(*np.zeros((3, len(together)))), self.overall).figures
        figures[numbers] = self.figures
        links = self.links.renumbered(numbers, len(together))
        next_links = self.next_links.renumbered(numbers, len(together))
        return replace(self, figures=figures, links=links, next_links=next_links, trends=None)


def fit_model(ratings: Ratings, scale: Scale, settings: Settings, now: float, parallel: Parallel) -> Model:
    """Fit everything on these ratings. A time after `now` counts as unknown."""
    model = Model.unfitted(ratings.movies, ratings.movie_totals, ratings.movie_totals.summed())
    if not ratings.size:
        return model
    scale = replace(scale, typical=_typical_count(ratings, scale))
    raters = ratings.movie_totals.count
    times = past_times(ratings, now)
    ordered_times = np.sort(times)
    newcomers = find_newcomers(ratings, ordered_times)
    is_new = are_new(ratings, newcomers.known_until)

    def credit(some: Ratings) -> Floats:
        return credited(np.ones(some.size, np.float32), some, is_new, newcomers.weights)

    def liking(some: Ratings) -> Floats:
        return np.maximum(interest(some.matrix.values, scale), 0, dtype=np.float32) * credit(some)

    trends = find_trends(ratings, liking(ratings), times, ordered_times) if has_times(ordered_times) else None
    del times, ordered_times
    factors = np.ones(len(raters))
    if trends:
        factors = trends.factor ** (settings.trend * trends.trust)
        model.figures["base_score"] = settings.trend * trends.trust * trends.hot
    model.figures["vote_factor"] *= factors
    model.figures["newcomer_weight"] = newcomers.weights

    history = ratings.latest(settings.max_history)
    weights = fit_weights(history.matrix.holding(liking(history)), raters, settings.regularization, parallel)
    links = strongest_links(weights, raters, factors, parallel).scaled(factors)
    next_links = model.next_links
    if trends:
        next_links = find_next_links(history, credit(history), weights, raters, factors, parallel).scaled(factors)
    return Model(model.figures, links, next_links, model.overall, newcomers.known_until, scale.typical, trends)


def _typical_count(ratings: Ratings, scale: Scale) -> float:
    if not scale.counts:
        return 1
    positive = ratings.matrix.values[ratings.matrix.values > 0]
    return float(np.median(positive)) if len(positive) else 1
