"""The similar movies of a movie with few ratings or none, which go by its words too.

With thin(i) from `terms.py` and the likeness from `words.py`:

    share(i)      = thin(i) / (n(i) + 1)
    similar(i, j) = (1 − share(i)) · the similarity of their ratings + share(i) · likeness(i, j)

The share falls fast because a likeness is many times the similarity that a few raters can give.
"""

import numpy as np

from cfsql.method.arrays import Ints, distinct, starts_of
from cfsql.method.everyone import scratch_for
from cfsql.method.groups import NO_GROUP
from cfsql.method.kernels.co_rated import co_rated_sums
from cfsql.method.kernels.matrix import Matrix, Vector, row_of
from cfsql.method.neighbors import ZERO, similarities
from cfsql.method.picking import finish, offer_best, picker_for
from cfsql.method.ratings import totals_at
from cfsql.method.similar_movies import AllMovies
from cfsql.method.terms import thinness


def mixed(by_ratings: Vector, alike: Vector, raters: float) -> Vector:
    """Return the similarities of a movie that has so many raters, in the order of the other movies."""
    share = thinness(np.asarray(raters)) / (raters + 1)
    others, places = distinct(np.r_[by_ratings.indexes, alike.indexes].astype(np.int64))
    parts = np.r_[(1 - share) * by_ratings.values, share * alike.values]
    return Vector(others, np.bincount(places, parts))


def similar_by_words(all_movies: AllMovies, alike: Matrix, movies: Ints) -> Matrix:
    """Return a row of similar movies and their similarities for each of these. None is of the movie's own group."""
    community, rules = all_movies
    scratch = scratch_for(community)
    picker = picker_for(rules, min(community.rules.k, len(community.allowed)))
    groups = rules.groups.numbers
    listed = []
    scores = []
    for movie in movies.tolist():
        totals = totals_at(community.totals, movie)
        co_rated = co_rated_sums(community.raters, row_of(community.ratings, movie), movie, scratch)
        by_ratings = similarities(co_rated, totals, community.totals, community.rules).clip(0)
        others, values = mixed(Vector(co_rated.others, by_ratings), row_of(alike, movie), float(totals.count))
        if groups[movie] != NO_GROUP:
            values[groups[others] == groups[movie]] = 0
        offer_best(picker, Vector(others, values), ZERO, community.allowed)
        listed.append(finish(picker))
        scores.append(values[others.searchsorted(listed[-1])])
    return Matrix(starts_of(np.array(list(map(len, listed)))), np.concatenate(listed), np.concatenate(scores))
