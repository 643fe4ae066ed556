"""Every movie's most similar movies, from ratings in memory: its neighbors, with users and movies swapped.

A movie with few ratings or none goes by its words too. With thin(i) from `terms.py` and the likeness from `words.py`:

    share(i)      = thin(i) / (n(i) + 1)
    similar(i, j) = (1 − share(i)) · the similarity of their ratings + share(i) · likeness(i, j)

The share falls fast because a likeness is many times the similarity that a few raters can give.
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints
from cfsql.method.everyone import Community, scratch_for
from cfsql.method.groups import NO_GROUP
from cfsql.method.kernels.accumulator import Accumulator, accumulator_over, add_rows, drain
from cfsql.method.kernels.co_rated import co_rated_sums
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.lookup import no_positions, values_at
from cfsql.method.kernels.matrix import INDEX, Matrix, Vector, row_of
from cfsql.method.neighbors import ZERO, similarities
from cfsql.method.picking import ListRules, finish, offer_best, picker_for
from cfsql.method.ratings import totals_at
from cfsql.method.terms import thinness


class AllMovies(NamedTuple):
    community: Community
    """Its ratings have a row for each movie."""
    rules: ListRules
    alike: Matrix
    """The movies that are most like each by their words."""
    word_shares: Floats
    """Each movie's share(i), or 0 if no movie is like it."""


def word_share(raters: Floats) -> Floats:
    """Return share(i) for movies with so many raters."""
    return thinness(raters) / (raters + 1)


@compilable
def mixed(by_ratings: Vector, alike: Vector, share: float) -> Vector:
    """Return the two terms of similar(i, j) end to end. A movie that is in both has two values, which add up."""
    others = np.concatenate((by_ratings.indexes, alike.indexes))
    terms = np.concatenate(((1 - share) * np.maximum(by_ratings.values, 0), share * alike.values))
    return Vector(others, terms)


@compilable
def similar_movies(all_movies: AllMovies, movies: Ints) -> Matrix:
    """Return a row of similar movies and their similarities for each of these. None is of the movie's own group."""
    community, rules, alike, word_shares = all_movies
    sums = accumulator_over(np.zeros(len(community.allowed)))
    scratch = scratch_for(community)
    positions = no_positions(len(community.allowed))
    picker = picker_for(rules, min(community.rules.k, len(community.allowed)))
    groups = rules.groups.numbers
    starts = np.zeros(len(movies) + 1, np.int64)
    columns = np.empty(len(movies) * len(picker.places), INDEX)
    values = np.empty(len(columns))
    for row, movie in enumerate(movies):
        co_rated = co_rated_sums(community.raters, row_of(community.ratings, movie), movie, scratch)
        scores = similarities(co_rated, totals_at(community.totals, movie), community.totals, community.rules)
        candidates = Vector(co_rated.others, scores)
        if word_shares[movie] > 0:
            candidates = _added_up(mixed(candidates, row_of(alike, movie), word_shares[movie]), sums)
        if groups[movie] != NO_GROUP:
            for position, other in enumerate(candidates.indexes):
                if groups[other] == groups[movie]:
                    candidates.values[position] = 0
        offer_best(picker, candidates, ZERO, community.allowed)
        best = finish(picker)
        best_scores = values_at(candidates, best, positions)
        starts[row + 1] = starts[row] + len(best)
        for place in range(len(best)):
            columns[starts[row] + place] = best[place]
            values[starts[row] + place] = best_scores[place]
    return Matrix(starts, columns[: starts[-1]], values[: starts[-1]])


@compilable
def _added_up(terms: Vector, sums: Accumulator) -> Vector:
    """Return one value for each movie that has any terms."""
    one_row = Matrix(np.array([0, len(terms.indexes)]), terms.indexes, terms.values)
    add_rows(sums, one_row, Vector(np.zeros(1, INDEX), np.ones(1)))
    return drain(sums)
