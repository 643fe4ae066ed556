"""Learning the blend from a hold-out of the database's own ratings.

The terms are fitted on the kept ratings, and each tried user gets their 60 best candidates under the first guess.
The weights are then moved to make the user's hits likely, where a candidate's chance is in proportion to score^γ.
A Gaussian prior holds them near the first guess. The users are split in two halves, and each half is judged by the
weights that the other half gives. If that raises nDCG@10, the weights of all users are kept.

A user without a hit among their candidates teaches nothing, and is left out. A term below 0 counts as 0. The terms are
taken before the model cuts them to its strongest entries, and without the 25 further links to unrated movies.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.blend import LINK_TERMS, TERMS, WORD_TERMS, Blend
from cfsql.method.candidates import Candidates
from cfsql.method.constants import RATERS_DAMPING

FEWEST_USERS = 250
WEIGHT_SPREAD = 0.8
"""The prior's standard deviation for the logarithm of a weight."""
WORDS_SPREAD = 1.5
"""The same for the terms that go by the catalog, whose worth differs most."""
POWER_SPREAD = 0.15
TREND_SPREAD = 0.3
LEAST_NEIGHBORS_WEIGHT = 0.1
"""The neighbors alone know the ratings that were given since the fit, so they always keep a say."""
HITS_POWER = 0.5
"""A user with h hits counts h^0.5 times."""
LIVE_SHARE = 0.5
"""This share of the users also counts with the links alone, which is all that an SQL reader has."""
STEPS = 6
CUTOFF = 10

# The parameters are departures from the first guess, in one array.
_WEIGHTS = slice(0, len(TERMS) + 1)  # the last is that of hot
_POWERS = slice(_WEIGHTS.stop, _WEIGHTS.stop + len(TERMS))
_SHARED_POWER = _POWERS.stop
_TREND_POWER = _SHARED_POWER + 1
_SHARPNESS = _TREND_POWER + 1  # ln γ
_FIXED = 1e-4
_FAINT = 0.05
"""What is left of the other terms beside the links alone, so that a hit without a link keeps a chance."""
_TINY = 1e-9


class _Problem(NamedTuple):
    """Each array has a row for each user and a column for each candidate. `terms` has one for each term and hot."""

    terms: Floats
    log_sizes: Floats
    log_factors: Floats
    is_hit: Bools
    hit_counts: Ints
    """How many hits each user has, among the candidates or not."""

    def of_users(self, users: Bools | Ints) -> _Problem:
        return _Problem(
            self.terms[:, users],
            self.log_sizes[users],
            self.log_factors[users],
            self.is_hit[users],
            self.hit_counts[users],
        )


def learn_blend(candidates: Candidates, guess: Blend, trend_is_set: bool) -> Blend:
    """Return the learned blend, or `guess` with the reason. `candidates` were scored by `guess`."""
    users = len(candidates.hit_counts)
    log_raters = np.log(candidates.raters + RATERS_DAMPING)
    log_usual = float(log_raters[candidates.is_hit].mean()) if candidates.is_hit.any() else 0.0
    terms = np.maximum(candidates.terms, 0)
    problem = _Problem(
        terms, log_raters - log_usual, np.log(candidates.factors), candidates.is_hit, candidates.hit_counts
    )
    problem = problem.of_users(candidates.is_hit.any(axis=1))
    spreads = _prior_spreads(trend_is_set)
    start = np.zeros(len(spreads))

    in_first_half = np.arange(len(problem.hit_counts)) % 2 == 0
    halves = [problem.of_users(in_first_half), problem.of_users(~in_first_half)]
    by_half = [_most_likely(half, start, spreads, STEPS) for half in halves]
    before = _summed_ndcg(problem, start)
    after = _summed_ndcg(halves[0], by_half[1]) + _summed_ndcg(halves[1], by_half[0])
    gain = (after - before) / before if before else 0.0
    if gain <= 0:
        return replace(guess, origin="no gain", users=users, gain=gain)
    parameters = _most_likely(problem, np.mean(by_half, axis=0), spreads, STEPS // 3)
    return replace(
        _moved(guess, parameters), usual_size=float(np.exp(log_usual)), origin="learned", users=users, gain=gain
    )


def _prior_spreads(trend_is_set: bool) -> Floats:
    spreads = np.ones(_SHARPNESS + 1)
    spreads[_WEIGHTS] = WEIGHT_SPREAD
    spreads[[TERMS.index(term) for term in WORD_TERMS]] = WORDS_SPREAD
    spreads[TERMS.index("links")] = _FIXED  # only the ratios of the weights matter
    spreads[_POWERS] = POWER_SPREAD
    spreads[_SHARED_POWER] = POWER_SPREAD
    spreads[_TREND_POWER] = TREND_SPREAD
    if trend_is_set:
        spreads[[_TREND_POWER, _WEIGHTS.stop - 1]] = _FIXED
    return spreads


def _moved(guess: Blend, parameters: Floats) -> Blend:
    *multipliers, hot_multiplier = np.exp(parameters[_WEIGHTS]).tolist()
    weights = {term: guess.weights[term] * multiplier for term, multiplier in zip(TERMS, multipliers, strict=True)}
    weights["links"] = guess.weights["links"]
    weights["neighbors"] = max(weights["neighbors"], LEAST_NEIGHBORS_WEIGHT)
    powers = parameters[_POWERS] + parameters[_SHARED_POWER]
    return replace(
        guess,
        weights=weights,
        powers=dict(zip(TERMS, powers.tolist(), strict=True)),
        trend_power=max(guess.trend_power + float(parameters[_TREND_POWER]), 0),
        hot_weight=guess.hot_weight * hot_multiplier,
    )


def _weighted_terms(problem: _Problem, parameters: Floats) -> Floats:
    """Return what each term, and last hot, adds to each candidate's score."""
    parameters = parameters.astype(np.float32)
    exponents = np.zeros_like(problem.terms)
    powers = parameters[_POWERS] + parameters[_SHARED_POWER]
    np.multiply(powers[:, None, None], problem.log_sizes, out=exponents[:-1])
    exponents[:-1] += parameters[_TREND_POWER] * problem.log_factors
    exponents += parameters[_WEIGHTS, None, None]
    return problem.terms * np.exp(exponents, out=exponents)


def _most_likely(problem: _Problem, parameters: Floats, spreads: Floats, steps: int) -> Floats:
    """Improve the parameters by Fisher scoring: Newton's method with the expected curvature."""
    problem = _with_live_view(problem)
    hits = problem.is_hit.sum(axis=1, keepdims=True)
    observed = (problem.is_hit * hits ** (HITS_POWER - 1)).astype(np.float32)
    user_weights = observed.sum(axis=1, keepdims=True)
    for _ in range(steps):
        logits, slopes = _logits_and_slopes(problem, parameters)
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        slopes -= np.einsum("puc,uc->pu", slopes, chances)[:, :, None]
        flat_slopes = slopes.reshape(len(parameters), -1)
        gradient = flat_slopes @ observed.ravel() - parameters / spreads**2
        flat_slopes *= np.sqrt(user_weights * chances).ravel()
        curvature = flat_slopes @ flat_slopes.T + np.diag(spreads**-2)
        step = np.linalg.solve(curvature, gradient)
        parameters = parameters + step / max(np.abs(step).max(), 1)  # a long step could overshoot
    return parameters


def _with_live_view(problem: _Problem) -> _Problem:
    """Return the problem with some of its users once more, scored by the links alone."""
    users = len(problem.hit_counts)
    extended = problem.of_users(np.r_[:users, : int(users * LIVE_SHARE)])
    extended.terms[len(LINK_TERMS) :, users:] *= _FAINT
    return extended


def _logits_and_slopes(problem: _Problem, parameters: Floats) -> tuple[Floats, Floats]:
    """Return γ · ln score for each candidate, and its derivative by each parameter."""
    sharpness = float(np.exp(parameters[_SHARPNESS]))
    terms = _weighted_terms(problem, parameters)
    scores = terms.sum(axis=0) + _TINY
    logits = sharpness * np.log(scores)
    slopes = np.empty((len(parameters), *scores.shape), np.float32)
    np.multiply(terms, sharpness / scores, out=slopes[_WEIGHTS])
    without_hot = slopes[: len(TERMS)]
    np.multiply(without_hot, problem.log_sizes, out=slopes[_POWERS])
    slopes[_SHARED_POWER] = slopes[_POWERS].sum(axis=0)
    slopes[_TREND_POWER] = without_hot.sum(axis=0) * problem.log_factors
    slopes[_SHARPNESS] = logits
    return logits, slopes


def _summed_ndcg(problem: _Problem, parameters: Floats) -> float:
    scores = _weighted_terms(problem, parameters).sum(axis=0)
    best = np.argsort(-scores, axis=1)[:, :CUTOFF]
    discounts = 1 / np.log2(np.arange(CUTOFF) + 2)
    gains = np.take_along_axis(problem.is_hit, best, axis=1) @ discounts
    return float((gains / discounts.cumsum()[np.minimum(problem.hit_counts, CUTOFF) - 1]).sum())
