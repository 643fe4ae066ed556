"""All that is fitted ahead and stored: the terms of `terms.py`, under the weights of `blend.py`.

With preference(t, j) = size(j)^power(t) · factor(j)^q:

    movie_links(i → j) = Σ weight(t) · preference(t, j) · t(i → j), over t = links, two_steps, words and borrowed
    next_links(i → j)  = preference(next, j) · next(i → j)
    vote_factor(j)     = preference(neighbors, j) / (n(j) + 5)^0.2    which keeps bestsellers from winning every vote
    base_score(j)      = weight(popular) · preference(popular, j) · popular(j) + hot weight · hot(j)

The blend is learned on rated movies. So all links to a movie without ratings take the preference of `words`, and
among them no term outweighs `words` by more than in the first guess.
Each movie keeps its 100 strongest links, and 25 more to movies without ratings. 200 movies keep a base score.
The weights of `next` and `neighbors` are applied to each answer, where a setting can overrule them.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from cfsql.method.arrays import Floats, Ints, Records
from cfsql.method.blend import FIRST_WEIGHTS, Blend
from cfsql.method.constants import RATERS_DAMPING
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel, Pruning, strongest_sums
from cfsql.method.links import LINKS_KEPT
from cfsql.method.newcomers import UNKNOWN_MOVIE_WEIGHT
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.terms import NEW_LINKS_KEPT, LinkTerms, Terms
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
        ("factor", "<f4"),
    ]
)
"""What the model holds for one movie: its id, the `Totals` of its ratings at the fit, and its fitted numbers."""


@dataclass(frozen=True)
class Model:
    """The matrices have a row and a column for each of `figures`, which are in the order of their ids."""

    figures: Records
    links: Matrix
    """The `movie_links` above."""
    next_links: Matrix
    alike: Matrix
    """The movies that are most like each by their words."""
    rated_links: Matrix
    """L, by which new titles are linked until the next fit. It is empty where no two movies are alike."""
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
        figures["factor"] = 1
        empty = Matrix.empty(len(movies))
        return Model(figures, empty, empty, empty, empty, overall)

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
        return replace(
            self,
            figures=figures,
            links=self.links.renumbered(numbers, len(together)),
            next_links=self.next_links.renumbered(numbers, len(together)),
            alike=self.alike.renumbered(numbers, len(together)),
            rated_links=self.rated_links.renumbered(numbers, len(together)),
            trends=None,
        )


def blended_model(ratings: Ratings, terms: Terms, alike: Matrix, parallel: Parallel) -> Model:
    """Apply the terms' blend to them. They were fitted on `ratings`."""
    totals = ratings.movie_totals
    blend = terms.blend

    figures = Model.unfitted(ratings.movies, totals, totals.summed()).figures
    figures["vote_factor"] *= terms.preference("neighbors")
    figures["newcomer_weight"] = terms.newcomers.weights
    figures["factor"] = terms.factors
    base_scores = terms.multipliers("popular") * terms.popular + blend.hot_weight * terms.hot
    highest = np.argsort(-base_scores.astype(np.float32), kind="stable")[:BASE_SCORES_KEPT]
    figures["base_score"][highest] = base_scores[highest]

    no_links = Matrix.empty(len(figures))
    return Model(
        figures=figures,
        links=blended_links(terms.links, terms.raters, terms.factors, blend, parallel),
        next_links=terms.next_links.scaled(terms.preference("next")),
        alike=alike,
        rated_links=terms.links.by_name.get("links", no_links) if len(alike.values) else no_links,
        overall=totals.summed(),
        blend=blend,
        known_until=terms.newcomers.known_until,
        typical_count=terms.scale.typical,
        trends=terms.trends,
    )


def blended_links(terms: LinkTerms, raters: Floats, factors: Floats, blend: Blend, parallel: Parallel) -> Matrix:
    """Return each movie's strongest summed links to movies with ratings, and then those to movies without."""

    def multipliers(term: str) -> Floats:
        highest_weight = blend.weights["words"] * FIRST_WEIGHTS[term] / FIRST_WEIGHTS["words"]
        to_new = min(blend.weights[term], highest_weight) * blend.preference("words", raters, factors)
        return np.where(raters > 0, blend.weights[term] * blend.preference(term, raters, factors), to_new)

    weighted = [links.scaled(multipliers(term)) for term, links in [*terms.by_name.items(), ("words", terms.to_new)]]
    to_rated = strongest_sums(weighted, Pruning(LINKS_KEPT, raters > 0), parallel)
    to_new = [term.where(raters[term.columns] == 0) for term in weighted]
    return to_rated.joined(strongest_sums(to_new, Pruning(NEW_LINKS_KEPT, raters == 0), parallel))
