"""What the blend is learned on: the best candidates of the users of a hold-out, with each term of their scores apart.

A term is a product of two matrices. For the links, these are the users' histories and the links themselves.
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, batches, steps
from cfsql.method.blend import TERMS
from cfsql.method.everyone import Community, neighbors_of
from cfsql.method.holdout import HoldOut
from cfsql.method.kernels.matrix import Matrix, row_of
from cfsql.method.kernels.products import Parallel, Pruning, Sides, products_at, strongest_of_summed_products
from cfsql.method.model import Model
from cfsql.method.profiles import build_profiles
from cfsql.method.ratings import NO_ENTRIES
from cfsql.method.recommend import fitted_vote_weights
from cfsql.method.settings import Settings
from cfsql.method.terms import Terms

CANDIDATES = 60
_EXCLUDED = -1e9
_USERS_AT_ONCE = 200


class Candidates(NamedTuple):
    """Each array has a row for each user and a column for each candidate. A short row is filled with scores of 0."""

    terms: Floats
    """One such array for each of `TERMS` and one for hot, each multiplied by its weight and preference."""
    raters: Floats
    factors: Floats
    is_hit: Bools
    hit_counts: Ints


def find_candidates(held: HoldOut, terms: Terms, model: Model, settings: Settings, parallel: Parallel) -> Candidates:
    """`terms` were fitted on the kept ratings, and `model` blends them."""
    products = _products(held, terms, model, settings, parallel)
    best = _best_candidates(held, products, model, parallel)
    cells = best.rows, steps(best.lengths)

    def table(values: Floats, filler: float = 0) -> Floats:
        filled = np.full((len(held.users), CANDIDATES), filler, np.float32)
        filled[cells] = values
        return filled

    scores = {term: table(products_at(*sides, best, parallel)) for term, sides in products.items()}
    scores["popular"] = table((terms.multipliers("popular") * terms.popular)[best.columns])
    scores["hot"] = table(terms.blend.hot_weight * terms.hot[best.columns])
    width = len(terms.raters)
    is_hit = np.isin(best.rows * width + best.columns, held.hits.rows * width + held.hits.columns)
    return Candidates(
        terms=np.array([scores[term] for term in (*TERMS, "hot")]),
        raters=table(terms.raters[best.columns]),
        factors=table(terms.factors[best.columns], filler=1),
        is_hit=table(is_hit) > 0,
        hit_counts=held.hits.lengths,
    )


def _products(held: HoldOut, terms: Terms, model: Model, settings: Settings, parallel: Parallel) -> dict[str, Sides]:
    """Return the two sides of each term that depends on the user, with a row of the left side for each tried user."""
    voters = _voters(held, terms, settings, parallel)
    profiles = build_profiles(held.kept, NO_ENTRIES, model, terms.scale, settings)
    history = profiles.history.picked(held.users)
    products = {
        term: Sides(history, links.scaled(terms.multipliers(term))) for term, links in terms.links.by_name.items()
    }
    products["next"] = Sides(profiles.latest.picked(held.users), model.next_links)
    products["neighbors"] = Sides(voters, profiles.votes)
    return products


def _voters(held: HoldOut, terms: Terms, settings: Settings, parallel: Parallel) -> Matrix:
    """Return each tried user's neighbors, with the weights of their votes."""
    ratings = held.kept
    community = Community.of(ratings.matrix, len(ratings.movies), ratings.user_totals, terms.scale, settings)
    neighbors = Matrix.stacked(list(parallel(neighbors_of, community, batches(held.users, _USERS_AT_ONCE))))
    weights = [fitted_vote_weights(row_of(neighbors, row).values) for row in range(neighbors.height)]
    return neighbors.holding(terms.blend.weights["neighbors"] * np.concatenate(weights))


def _best_candidates(held: HoldOut, products: dict[str, Sides], model: Model, parallel: Parallel) -> Matrix:
    users = len(held.users)
    movies = len(model.figures)
    everyone = Matrix.of_rows(np.ones(users, int), np.zeros(users, int), np.ones(users))
    rated = held.kept.matrix.picked(held.users)
    exclusion = Sides(rated.holding(np.full(len(rated.values), _EXCLUDED)), Matrix.identity(movies))
    summed = [*products.values(), Sides(everyone, model.base_scores), exclusion]
    return strongest_of_summed_products(summed, Pruning(CANDIDATES, np.ones(movies)), parallel)
