"""All that is fitted ahead and stored: the terms of `terms.py`, under the weights of `blend.py`.

With preference(t, j) = size(j)^power(t) · factor(j)^q:

    links(i → j)      = Σ weight(t) · preference(t, j) · t(i → j), over t = links, two_steps, words and borrowed
    next_links(i → j) = preference(next, j) · next(i → j)
    vote_factor(j)    = preference(neighbors, j) / (n(j) + 5)^0.2       which keeps bestsellers from winning every vote
    base_score(j)     = weight(popular) · preference(popular, j) · popular(j) + hot weight · hot(j)

Each movie keeps its 100 strongest links, and 25 more to movies without ratings. 200 movies keep a base score.
The weights of `next` and `neighbors` are applied to each answer, where a setting can overrule them.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from cfsql.method.arrays import Floats, Ints, Records
from cfsql.method.blend import Blend
from cfsql.method.constants import RATERS_DAMPING
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel, Pruning, strongest_sums
from cfsql.method.links import LINKS_KEPT
from cfsql.method.newcomers import UNKNOWN_MOVIE_WEIGHT
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.terms import NEW_LINKS_KEPT, Terms
from cfsql.method.trends import Trends

VOTE_DISCOUNT = 0.2
BASE_SCORES_KEPT = 200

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
    """The matrices have a row and a column for each of `figures`, which are in the order of their ids."""

    figures: Records
    links: Matrix
    next_links: Matrix
    alike: Matrix
    """The movies that are most like each by their words."""
    overall: Totals
    """Sums up all ratings at the fit."""
    blend: Blend = field(default_factory=lambda: Blend.first_guess(trust=0))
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
        empty = Matrix.empty(len(movies))
        return Model(figures, empty, empty, empty, overall)

    @property
    def movies(self) -> Ints:
        return np.ascontiguousarray(self.figures["movie"])

    @property
    def totals(self) -> Totals:
        return Totals(self.figures["count"], self.figures["total"], self.figures["squares"])

    @property
    def base_scores(self) -> Matrix:
        """One row, which everyone gets."""
        scored = np.flatnonzero(self.figures["base_score"])
        return Matrix.of_rows(np.array([len(scored)]), scored, self.figures["base_score"][scored])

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
        alike = self.alike.renumbered(numbers, len(together))
        return replace(self, figures=figures, links=links, next_links=next_links, alike=alike, trends=None)


def blended_model(ratings: Ratings, terms: Terms, alike: Matrix, parallel: Parallel) -> Model:
    """Apply the terms' blend to them. They were fitted on `ratings`."""
    totals = ratings.movie_totals
    blend = terms.blend

    figures = Model.unfitted(ratings.movies, totals, totals.summed()).figures
    figures["vote_factor"] *= terms.preference("neighbors")
    figures["newcomer_weight"] = terms.newcomers.weights
    base_scores = terms.multipliers("popular") * terms.popular + blend.hot_weight * terms.hot
    highest = np.argsort(-base_scores.astype(np.float32), kind="stable")[:BASE_SCORES_KEPT]
    figures["base_score"][highest] = base_scores[highest]

    weighted = [links.scaled(terms.multipliers(term)) for term, links in terms.links.items()]
    weighted.append(terms.links_to_new.scaled(terms.multipliers("words")))
    return Model(
        figures=figures,
        links=strongest_of_each_kind(weighted, totals.count, parallel),
        next_links=terms.next_links.scaled(terms.preference("next")),
        alike=alike,
        overall=totals.summed(),
        blend=blend,
        known_until=terms.newcomers.known_until,
        typical_count=terms.scale.typical,
        trends=terms.trends,
    )


def strongest_of_each_kind(terms: list[Matrix], raters: Floats, parallel: Parallel) -> Matrix:
    """Return each movie's strongest summed links to movies with ratings, and then those to movies without."""
    to_rated = strongest_sums(terms, Pruning(LINKS_KEPT, raters > 0), parallel)
    to_new = [term.where(raters[term.columns] == 0) for term in terms]
    return to_rated.joined(strongest_sums(to_new, Pruning(NEW_LINKS_KEPT, raters == 0), parallel))
