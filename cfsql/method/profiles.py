"""What each user's ratings contribute to a list: to their own, and as a neighbor to others'.

Under fitted scoring a user's history is their latest `max_history` ratings. The plain scorings go by all of them.
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, find
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.model import Model
from cfsql.method.newcomers import are_new, credited
from cfsql.method.prediction import Habits, find_habits
from cfsql.method.ratings import Entries, Ratings, ages, mean
from cfsql.method.scale import Scale, interest, interests
from cfsql.method.settings import UNBOUNDED, Settings

LATEST = 16
LATEST_SPAN = 3


class Profiles(NamedTuple):
    """A row for each user. `votes`, `rated`, `ratings` and `habits.surprises` have the entries of `history`."""

    history: Matrix
    """The interest in each movie of the history."""
    latest: Matrix
    """recency · interest · e^(−age / 3) for the first movies of the history: those with an `ages` of under 16."""
    votes: Matrix
    """What the user gives each movie as a neighbor: see `_votes`."""
    rated: Matrix
    """A 1 for each movie. Only the plain scorings have it."""
    ratings: Floats
    excluded: Matrix
    """The movies beside the history that the user must not get: those rated before it, and those dismissed."""
    habits: Habits


def build_profiles(ratings: Ratings, dismissed: Entries, model: Model, scale: Scale, settings: Settings) -> Profiles:
    """`ratings` has a column for each of the model's movies."""
    limit = settings.max_history if settings.fitted else UNBOUNDED
    history = ratings.latest(limit)
    interest_in = history.matrix.holding(interests(history.matrix.values, scale))
    return Profiles(
        history=interest_in,
        latest=_latest(history, scale, model.blend.next_weight(settings)),
        votes=history.matrix.holding(
            _votes(history, interest_in, are_new(ratings, model.known_until), model, settings)
        ),
        rated=Matrix.empty(0) if settings.fitted else history.matrix.holding(np.ones(history.size, np.float32)),
        ratings=history.matrix.values,
        excluded=_excluded(ratings.older(limit), dismissed),
        habits=find_habits(history, model.totals, model.overall),
    )


def _latest(history: Ratings, scale: Scale, recency: float) -> Matrix:
    latest = history.latest(2 * LATEST + 1)  # a moment that reaches further back has a mean age of 16 or more
    age = ages(latest)
    weights = recency * interest(latest.matrix.values, scale) * np.exp(-age / LATEST_SPAN)
    return latest.matrix.holding(weights).where(age < LATEST)


def _votes(history: Ratings, interest_in: Matrix, is_new: Bools, model: Model, settings: Settings) -> Floats:
    """Return for each rating r what it adds to its movie's score, before it is weighed by the neighbor's similarity.

    fitted: interest · the movie's vote factor, and its newcomer weight if the account is new
    votes: 1        weighted: r        predicted: r − the user's mean
    """
    if settings.fitted:
        votes = interest_in.scaled(model.figures["vote_factor"]).values.astype(float)
        return credited(votes, history, is_new, model.figures["newcomer_weight"])
    if settings.scoring == "votes":
        return np.ones(history.size)
    if settings.scoring == "weighted":
        return history.matrix.values
    return history.matrix.values - mean(history.user_totals).repeat(history.matrix.lengths)


def _excluded(older: Ratings, dismissed: Entries) -> Matrix:
    users: Ints = find(older.users, dismissed["user"])
    movies: Ints = find(older.movies, dismissed["movie"])
    known = (users >= 0) & (movies >= 0)
    rows = np.r_[older.matrix.rows, users[known]]
    columns = np.r_[older.matrix.columns, movies[known]]
    return Matrix.of_entries(rows, columns, np.ones(len(rows), np.float32), len(older.users))
