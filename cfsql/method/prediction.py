"""Predicted ratings: a baseline from the movie's and the user's means, corrected by the surprises of like ratings."""

from collections.abc import Mapping

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Floats, Ints
from cfsql.method.neighborhood import baselines
from cfsql.method.ratings import Totals
from cfsql.method.scoring import Scores, Terms


def predict(scores: Scores, terms: Mapping[str, Terms], targets: Ints, totals: Totals) -> Floats:
    """The ratings that these targets would give the movies whose `terms` and `totals` are given.

    baseline + spread · Σ a · surprise / (Σ a + 3), over the neighbors' ratings of the movie, where a is the
    similarity, and over the user's own ratings that link to it, where a is 20 · the link.
    Without links, a also has Σco surprise · surprise(v) / √(count of v + 50). It is never below 0.
    """
    around, scale, votes = scores.around, scores.around.scale, terms["neighbors"]
    habits = around.habits(scores.history)
    ratings = baselines(totals, scale) + habits.bias[targets]
    if scores.settings.scoring == "predicted":
        support, score = (np.bincount(votes.movie, each, len(targets)) for each in (None, votes.value))
        return np.clip(np.where(support > 0, score, ratings), scale.low, scale.high)

    trust = scores.neighbors.values + (0 if scores.settings.fitted else _agreement(scores, habits.surprise))
    parts = [(votes.movie, np.maximum(trust, 0)[votes.source], around.surprises.values[votes.place])]
    if links := terms.get("links"):
        weights = links.value / scores.interests.values[links.source]
        parts.append((links.movie, tuned.LINK_TRUST * weights, habits.surprise[links.source]))
    pull = sum(np.bincount(movie, weights * surprises, len(targets)) for movie, weights, surprises in parts)
    weight = sum(np.bincount(movie, weights, len(targets)) for movie, weights, _ in parts)
    return np.clip(ratings + habits.spread[targets] * pull / (weight + tuned.CAUTION), scale.low, scale.high)


def _agreement(scores: Scores, surprise: Floats) -> Floats:
    """For each neighbor."""
    history, join, mine = scores.history, scores.joins["neighbors"], np.zeros(scores.table.size + 1)
    mine[scores.find(history.owners, history.rated)] = surprise  # the spare cell takes the -1s
    products = mine.take(scores.cells["neighbors"])
    products *= scores.around.surprises.joined(join.picks.columns)[1]
    return np.add.reduceat(products, join.starts[:-1]) / np.sqrt(join.lengths + tuned.AGREEMENT_DAMPING)
