"""What speaks for each listed movie: the terms of its score, the reason to show, and its predicted rating."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.lookup import Cells, find_cells, largest_in_each_row, pick, sum_by
from cfsql.method.kernels.matrix import Vector, row_of
from cfsql.method.prediction import agreement, predict
from cfsql.method.scorer import Scorer


class Evidence(NamedTuple):
    """`own_shares` and the arrays after it have a row for each listed movie."""

    votes: Cells
    """The neighbors' ratings of the listed movies."""
    vote_shares: Floats
    """What each of those adds to the score."""
    own_shares: Floats
    """What each movie of the user's history adds to the score, by its links and by what comes next."""
    is_personal: Bools
    """False for a movie that is listed for its popularity alone."""
    reasons: Ints
    """The movie that adds most among those that the user liked, or -1."""
    predicted_ratings: Floats


@compilable
def find_evidence(
    user: int, neighbors: Vector, voters: Vector, movies: Ints, scores: Floats, scorer: Scorer, positions: Ints
) -> Evidence:
    """`voters` are the neighbors with the weights of their votes, and `scores` are those of the listed `movies`."""
    profiles = scorer.profiles
    history = row_of(profiles.history, user)
    latest = row_of(profiles.latest, user)
    votes = find_cells(profiles.votes, voters.indexes, movies, positions)
    links = find_cells(scorer.links, history.indexes, movies, positions)
    next_links = find_cells(scorer.next_links, latest.indexes, movies, positions)

    vote_shares = pick(voters.values, votes.row) * pick(profiles.votes.values, votes.place)
    width = len(history.indexes)
    own_shares = _shares(links, history.values.astype(np.float64), scorer.links.values, len(movies), width)
    own_shares += _shares(next_links, latest.values, scorer.next_links.values, len(movies), width)

    if scorer.fitted:
        has_vote = sum_by(votes.column, np.maximum(vote_shares, 0), len(movies)) > 0
        has_link = largest_in_each_row(own_shares, np.ones(width, np.bool_)) >= 0
        is_personal = (has_vote | has_link) & (scores > 0)
        trust = neighbors.values
    else:
        is_personal = sum_by(votes.column, np.ones(len(vote_shares)), len(movies)) > 0
        trust = neighbors.values + agreement(user, neighbors, profiles.habits, positions)
    liked = profiles.ratings[profiles.history.starts[user] : profiles.history.starts[user + 1]] >= scorer.liked_line
    reasons = largest_in_each_row(own_shares, liked)
    for place in range(len(reasons)):
        reasons[place] = np.int64(history.indexes[reasons[place]]) if is_personal[place] and reasons[place] >= 0 else -1

    if scorer.as_ratings:
        baselines = pick(profiles.habits.movie_baselines, movies) + profiles.habits.biases[user]
        predicted = np.where(is_personal, scores, baselines)
    else:
        predicted = predict(user, movies, profiles.habits, trust, votes, links, scorer.links.values)
    predicted = np.minimum(np.maximum(predicted, scorer.lowest_rating), scorer.highest_rating)
    return Evidence(votes, vote_shares, own_shares, is_personal, reasons, predicted)


@compilable
def _shares(links: Cells, interests: Floats, weights: Floats, height: int, width: int) -> Floats:
    """Return a table of interest · link, with a row for each listed movie and a column for each of the user's."""
    terms = pick(interests, links.row) * pick(weights, links.place)
    return sum_by(links.column * width + links.row, terms, height * width).reshape(height, width)
