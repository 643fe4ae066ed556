"""Many users' lists from ratings in memory: a loop that finds each one's neighbors and calls `make_list`."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.kernels.co_rated import Raters, Sums, co_rated_sums
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.matrix import INDEX, Matrix, Vector, row_of
from cfsql.method.neighbors import NeighborRules, nearest
from cfsql.method.ratings import Totals, totals_at
from cfsql.method.recommend import make_list, workspace_for
from cfsql.method.scale import Scale
from cfsql.method.scorer import Scorer
from cfsql.method.settings import UNBOUNDED, Settings


class Community(NamedTuple):
    """All that it takes to find anyone's neighbors. With the ratings transposed, it finds a movie's instead."""

    ratings: Matrix
    """A row for each user, the latest first."""
    max_movies: int
    raters: Raters
    totals: Totals
    allowed: Bools
    """Who may be a neighbor."""
    rules: NeighborRules

    @staticmethod
    def of(ratings: Matrix, width: int, totals: Totals, scale: Scale, settings: Settings) -> Community:
        rules = NeighborRules.of(settings, scale)
        needed = np.isin(Sums._fields, list(rules.sums_needed()))
        max_raters = settings.max_raters if settings.fitted else UNBOUNDED
        raters = Raters(ratings.transposed(width), max_raters, needed)
        return Community(ratings, settings.compared_movies, raters, totals, np.ones(ratings.height, bool), rules)


class Everyone(NamedTuple):
    community: Community
    scorer: Scorer


class Batch(NamedTuple):
    """Some users, and for each the movies that are asked for. An empty row asks for the best ones."""

    users: Ints
    asked: Matrix


class Lists(NamedTuple):
    """The lists of a batch end to end, with how long each is."""

    lengths: Ints
    movies: Ints
    scores: Floats
    predicted_ratings: Floats
    is_personal: Bools
    reasons: Ints
    """The user's own movie that is the reason for each, or -1."""


@compilable
def find_neighbors(user: int, community: Community, scratch: Floats) -> Vector:
    """`scratch` is from `scratch_for`."""
    rated = row_of(community.ratings, user)
    mine = Vector(rated.indexes[: community.max_movies], rated.values[: community.max_movies])
    co_rated = co_rated_sums(community.raters, mine, user, scratch)
    return nearest(co_rated, totals_at(community.totals, user), community.totals, community.allowed, community.rules)


@compilable
def scratch_for(community: Community) -> Floats:
    return np.zeros((len(community.allowed), len(community.raters.needed)))


@compilable
def make_lists(everyone: Everyone, batch: Batch) -> Lists:
    community, scorer = everyone
    scratch = scratch_for(community)
    workspace = workspace_for(scorer)
    room = max(len(batch.asked.columns), len(batch.users) * min(scorer.length, len(scorer.listable)))
    lengths = np.empty(len(batch.users), np.int64)
    movies = np.empty(room, INDEX)
    scores = np.empty(room)
    predicted_ratings = np.empty(room)
    is_personal = np.empty(room, np.bool_)
    reasons = np.empty(room, np.int64)
    filled = 0
    for row, user in enumerate(batch.users):
        neighbors = find_neighbors(user, community, scratch)
        listing = make_list(user, neighbors, row_of(batch.asked, row).indexes, scorer, workspace)
        lengths[row] = len(listing.movies)
        for place in range(len(listing.movies)):
            movies[filled] = listing.movies[place]
            scores[filled] = listing.scores[place]
            predicted_ratings[filled] = listing.evidence.predicted_ratings[place]
            is_personal[filled] = listing.evidence.is_personal[place]
            reasons[filled] = listing.evidence.reasons[place]
            filled += 1
    return Lists(
        lengths, movies[:filled], scores[:filled], predicted_ratings[:filled], is_personal[:filled], reasons[:filled]
    )


@compilable
def neighbors_of(community: Community, users: Ints) -> Matrix:
    """Return a row of neighbors and their similarities for each of these users."""
    scratch = scratch_for(community)
    starts = np.zeros(len(users) + 1, np.int64)
    columns = np.empty(len(users) * min(community.rules.k, len(community.allowed)), INDEX)
    values = np.empty(len(columns))
    for row, user in enumerate(users):
        neighbors = find_neighbors(user, community, scratch)
        starts[row + 1] = starts[row] + len(neighbors.indexes)
        for place in range(len(neighbors.indexes)):
            columns[starts[row] + place] = neighbors.indexes[place]
            values[starts[row] + place] = neighbors.values[place]
    return Matrix(starts, columns[: starts[-1]], values[: starts[-1]])
