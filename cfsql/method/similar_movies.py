"""Every movie's most similar movies, from ratings in memory: its neighbors, with users and movies swapped."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Ints
from cfsql.method.everyone import Community, scratch_for
from cfsql.method.groups import NO_GROUP
from cfsql.method.kernels.co_rated import co_rated_sums
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.lookup import no_positions, values_at
from cfsql.method.kernels.matrix import INDEX, Matrix, Vector, row_of
from cfsql.method.neighbors import similarities
from cfsql.method.picking import ListRules, finish, offer_best, picker_for
from cfsql.method.ratings import totals_at


class AllMovies(NamedTuple):
    community: Community
    """Its ratings have a row for each movie."""
    rules: ListRules


@compilable
def similar_movies(all_movies: AllMovies, movies: Ints) -> Matrix:
    """Return a row of similar movies and their similarities for each of these. None is of the movie's own group."""
    community, rules = all_movies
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
        if groups[movie] != NO_GROUP:
            for position, other in enumerate(co_rated.others):
                if groups[other] == groups[movie]:
                    scores[position] = 0
        candidates = Vector(co_rated.others, scores)
        offer_best(picker, candidates, 0.0, community.allowed)
        best = finish(picker)
        best_scores = values_at(candidates, best, positions)
        starts[row + 1] = starts[row] + len(best)
        for place in range(len(best)):
            columns[starts[row] + place] = best[place]
            values[starts[row] + place] = best_scores[place]
    return Matrix(starts, columns[: starts[-1]], values[: starts[-1]])
