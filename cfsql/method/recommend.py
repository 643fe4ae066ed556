"""One user's list. Lists, carts, predictions, explanations and evaluations are all made by `make_list`.

Under the default scoring, `fitted`, a movie j scores

      weight(neighbors) · Σ over the neighbors v of  sim(v)² / (Σ sim² + 0.3) · v's vote for j
    + Σ over the user's history i of                 interest(i) · movie_links(i → j)
    + weight(next) · Σ over their i of age < 16 of   interest(i) · e^(−age(i) / 3) · next_links(i → j)
    + base_score(j), if the user likes anything

The similarities are from `neighbors.py`, the weights from `blend.py`, and the links and base scores from `model.py`.
`profiles.py` has the votes, and has worked out all that stands before the links.
The plain scorings have the first line alone, in these forms:

    votes: Σ sim(v)        weighted: Σ sim(v) · r(v)        predicted: x̄ + Σ sim(v) · (r(v) − v̄) / Σ |sim(v)|
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.evidence import Evidence, find_evidence
from cfsql.method.kernels.accumulator import Accumulator, accumulator_over, add_rows, drain
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.lookup import assign, no_positions, pick, values_at
from cfsql.method.kernels.matrix import INDEX, Vector, row_of
from cfsql.method.picking import Picker, finish, is_full, offer, offer_best, picker_for
from cfsql.method.scorer import Scorer

VOTE_DAMPING = 0.3


class Workspace(NamedTuple):
    """Arrays with a cell for each movie, which one user after another borrows and leaves as they were."""

    scores: Accumulator
    positions: Ints
    allowed: Bools
    is_opposed: Bools
    picker: Picker


class Listing(NamedTuple):
    """Some movies in order, with their scores and what speaks for them."""

    movies: Ints
    scores: Floats
    evidence: Evidence
    offered: Vector
    """The scores of all movies that have one, listed or not."""


@compilable
def workspace_for(scorer: Scorer) -> Workspace:
    size = len(scorer.listable)
    scores = accumulator_over(np.zeros(size))
    picker = picker_for(scorer.rules, scorer.length)
    return Workspace(scores, no_positions(size), scorer.listable.copy(), np.zeros(size, np.bool_), picker)


@compilable
def make_list(user: int, neighbors: Vector, asked: Ints, scorer: Scorer, workspace: Workspace) -> Listing:
    """Return the user's best movies or, if any are `asked` for, just those."""
    history = row_of(scorer.profiles.history, user)
    latest = row_of(scorer.profiles.latest, user)
    voters = vote_weights(neighbors, scorer)

    scores = workspace.scores
    add_rows(scores, scorer.profiles.votes, voters)
    add_rows(scores, scorer.links, history)
    add_rows(scores, scorer.next_links, latest)
    add_rows(scores, scorer.base_scores, base_weight(history))
    offered = drain(scores) if scorer.fitted else _plain_scores(user, neighbors, scorer, workspace)

    movies = asked if len(asked) else _best(user, offered, scorer, workspace)
    values = values_at(offered, movies, workspace.positions)
    if scorer.fitted and not len(asked):
        values = np.maximum(values, 0)  # a movie that only fills up the list scores 0
    evidence = find_evidence(user, neighbors, voters, movies, values, scorer, workspace.positions)
    return Listing(movies, values, evidence, offered)


@compilable
def vote_weights(neighbors: Vector, scorer: Scorer) -> Vector:
    """Return how much each neighbor's votes count."""
    if not scorer.fitted:
        return neighbors
    return Vector(neighbors.indexes, scorer.neighbors_weight * fitted_vote_weights(neighbors.values))


@compilable
def fitted_vote_weights(similarities: Floats) -> Floats:
    """Return sim² / (Σ sim² + 0.3). The 0.3 lets few or distant neighbors count for little."""
    squares = similarities * np.abs(similarities)  # a negative similarity keeps its sign
    return squares / (np.abs(squares).sum() + VOTE_DAMPING)


@compilable
def base_weight(history: Vector) -> Vector:
    """Return the weight of the one row of base scores: 0 unless the user likes anything, as it outweighs dislikes."""
    likes_any = (history.values > 0).any()
    return Vector(np.zeros(1, INDEX), np.full(1, 1.0 if likes_any else 0.0))


@compilable
def _plain_scores(user: int, neighbors: Vector, scorer: Scorer, workspace: Workspace) -> Vector:
    """Drain the scores of a plain scoring, which offers whatever a neighbor rated, even at a score of 0."""
    sums = drain(workspace.scores)
    add_rows(workspace.scores, scorer.profiles.rated, Vector(neighbors.indexes, np.abs(neighbors.values)))
    backing = drain(workspace.scores)
    scores = values_at(sums, backing.indexes, workspace.positions)
    if scorer.as_ratings:
        scores = scorer.profiles.habits.means[user] + scores / backing.values
    return Vector(backing.indexes, scores)


@compilable
def _best(user: int, offered: Vector, scorer: Scorer, workspace: Workspace) -> Ints:
    """Return the best offered movies that the user may get, and then popular ones if those are too few."""
    rated = row_of(scorer.profiles.history, user).indexes
    excluded = np.concatenate((rated, row_of(scorer.profiles.excluded, user).indexes))
    allowed = workspace.allowed
    was_allowed = pick(allowed, excluded)
    assign(allowed, excluded, np.zeros(len(excluded), np.bool_))
    offer_best(workspace.picker, offered, 0.0 if scorer.fitted else -np.inf, allowed)
    if not is_full(workspace.picker):
        _fill(scorer.fillers, offered, workspace)
    assign(allowed, excluded, was_allowed)
    return finish(workspace.picker)


@compilable
def _fill(popular: Ints, offered: Vector, workspace: Workspace) -> None:
    """Fill the list up with the allowed ones of the popular movies. Those that score below 0 come last."""
    picker = workspace.picker
    allowed = workspace.allowed
    is_opposed = workspace.is_opposed
    assign(is_opposed, offered.indexes, offered.values < 0)
    for opposed in (False, True):
        for movie in popular:
            if is_full(picker):
                break
            if allowed[movie] and is_opposed[movie] == opposed:
                offer(picker, movie)
    assign(is_opposed, offered.indexes, np.zeros(len(offered.indexes), np.bool_))
