"""From ratings and a catalog to a model: learn the blend on a hold-out, fit the terms on everything, and blend them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from threadpoolctl import threadpool_limits

from cfsql.method.blend import Blend
from cfsql.method.candidates import find_candidates
from cfsql.method.holdout import Cut, enough_users, hold_out
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel
from cfsql.method.learning import FEWEST_USERS, learn_blend
from cfsql.method.model import Model, blended_model
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import AUTO, Settings
from cfsql.method.terms import fit_terms
from cfsql.method.words import Words, find_alike

LEAST_HOT_WEIGHT = 0.1
"""Learning starts from at least this, as it could not raise a weight of 0."""


class Fitting(NamedTuple):
    """How to fit. A time after `now` counts as unknown. Without a `cut` nothing is learned."""

    scale: Scale
    settings: Settings
    now: float
    cut: Cut | None
    parallel: Parallel


def fit_model(ratings: Ratings, words: Words, fitting: Fitting) -> Model:
    """Return a model of the movies that have ratings or words."""
    scale, settings, now, cut, parallel = fitting
    ratings = ratings.over(np.union1d(ratings.movies, words.movies))
    alike = find_alike(words, parallel).renumbered(ratings.movies.searchsorted(words.movies), len(ratings.movies))
    tried = _try_learning(ratings, alike, cut, fitting) if cut else Blend.first_guess(0)
    terms = fit_terms(ratings, alike, scale, settings, tried if tried.origin == "learned" else None, now, parallel)
    blend = replace(terms.blend, origin=tried.origin, users=tried.users, gain=tried.gain)
    return blended_model(ratings, terms._replace(blend=blend), alike, parallel)


def _try_learning(ratings: Ratings, alike: Matrix, cut: Cut, fitting: Fitting) -> Blend:
    scale, settings, now, _, parallel = fitting
    some = enough_users(ratings)
    held = hold_out(some, scale, cut, now) if len(some.users) >= FEWEST_USERS else None
    if held is None or len(held.users) < FEWEST_USERS:
        return replace(Blend.first_guess(0), origin="too few users")
    settings = Settings(**settings.link_settings())  # the other settings can change without a new fit
    terms = fit_terms(held.kept, alike, scale, settings, None, now, parallel)
    if settings.trend == AUTO and terms.trends:
        terms = terms._replace(blend=replace(terms.blend, hot_weight=max(terms.blend.hot_weight, LEAST_HOT_WEIGHT)))
    without_links = terms._replace(links=terms.links._replace(by_name={}))  # the candidates take them apart
    model = blended_model(held.kept, without_links, alike, parallel)
    candidates = find_candidates(held, terms, model, settings, parallel)
    with threadpool_limits(1, "blas"):  # for products this small, more threads only spin
        blend = learn_blend(candidates, terms.blend, trend_is_set=settings.trend != AUTO)
    more_raters = ratings.size / some.size  # than each movie has in the part that was learned on
    return replace(blend, usual_size=blend.usual_size * more_raters)
