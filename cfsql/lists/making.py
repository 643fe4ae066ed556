"""The steps from ratings to lists, for one user or for a batch."""

import numpy as np

from cfsql.method.arrays import Floats, Ints, steps
from cfsql.method.history import Targets
from cfsql.method.neighbors import nearest
from cfsql.method.prediction import predict
from cfsql.method.ranking import Lists, rank, reasons
from cfsql.method.scoring import Scores, Terms
from cfsql.sums.engine import Engine


def make_lists(engine: Engine, targets: Targets, length: int) -> tuple[Lists, Scores, dict[str, Terms]]:
    """The lists, with the scores and the terms that explain them."""
    scores = score(engine, targets)
    rows, movies, values = listed = rank(scores, targets.barred(), length, engine.popular)
    terms = scores.terms(rows, movies)
    predicted = predict(scores, terms, rows, movies, engine.movie_totals(movies), engine.settings)
    popular, because = reasons(scores, terms, listed)
    users, ranks = targets.ratings.users, steps(np.bincount(rows)) + 1
    return Lists(users, users[rows], ranks, movies, values, predicted, popular, because), scores, terms


def score(engine: Engine, targets: Targets) -> Scores:
    sums = engine.co_rated_sums(targets)
    neighbors = nearest(sums, engine.scale, engine.settings)
    around, links = engine.around(targets.history, neighbors)
    return Scores(around, targets.history.over(around.ratings.movies), neighbors, links, engine.settings)


def batch_lists(engine: Engine, batch: Targets) -> Lists:
    length = engine.settings.list_length
    return Lists.joined([make_lists(engine, some, length)[0] for some in batch.parts(engine.at_once)])


def predictions(engine: Engine, targets: Targets, rows: Ints, movies: Ints) -> tuple[Floats, Scores, dict[str, Terms]]:
    """For these rows of the targets and these movies. No pair may be given twice."""
    scores = score(engine, targets)
    terms = scores.terms(rows, movies)
    return predict(scores, terms, rows, movies, engine.movie_totals(movies), engine.settings), scores, terms
