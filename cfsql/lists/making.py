"""The steps from ratings to lists, for one user or for a batch."""

import numpy as np

from cfsql.method.arrays import Ints, Records, records, steps
from cfsql.method.history import Targets
from cfsql.method.neighbors import nearest
from cfsql.method.prediction import predict
from cfsql.method.ranking import rank, reasons
from cfsql.method.scoring import Scores, Terms
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SqlEngine

type Engine = SqlEngine | MemoryEngine

_FIELDS = {"user": "i8", "rank": "i8", "movie": "i8", "score": "f8", "predicted": "f8", "popular": "?", "because": "i8"}
LISTED = np.dtype(list(_FIELDS.items()))
"""A place in a list. `because` is the movie itself where none of the user's own speaks for it."""


def make_lists(
    engine: Engine, targets: Targets, asked: tuple[Ints, Ints] | None = None
) -> tuple[Records, Scores, dict[str, Terms]]:
    """The lists, with the scores and the terms that explain them.

    `asked` are rows of the targets and movies, which then stand in place of the best ones.
    """
    sums = engine.co_rated_sums(targets)
    neighbors = nearest(sums, engine.scale, engine.settings)
    scores = Scores(engine.around(targets, neighbors), targets.history, neighbors, engine.settings)
    rows, movies = asked or rank(scores, targets.barred(), engine.popular)
    values, terms = scores.of(rows, movies), scores.terms(rows, movies)
    predicted = predict(scores, terms, rows, engine.movie_totals(movies))
    popular, because = reasons(scores, terms, rows, movies, values)
    users, ranks = targets.ratings.users[rows], steps(np.bincount(rows)) + 1
    return records(LISTED, users, ranks, movies, values, predicted, popular, because), scores, terms


def batch_lists(engine: Engine, batch: Targets) -> tuple[Ints, Records]:
    """The users and their lists."""
    users = batch.ratings.users
    return users, np.concatenate([make_lists(engine, some)[0] for some in batch.batches(users, engine.at_once)])
