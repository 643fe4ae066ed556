"""All that `make_list` reads, gathered as arrays and numbers that compiled code can take."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Ints
from cfsql.method.kernels.matrix import INDEX, Matrix
from cfsql.method.model import Model
from cfsql.method.picking import ListRules
from cfsql.method.profiles import Profiles, build_profiles
from cfsql.method.ratings import Entries, Ratings
from cfsql.method.scale import Scale, liked_line
from cfsql.method.settings import Settings


class Scorer(NamedTuple):
    profiles: Profiles
    links: Matrix
    next_links: Matrix
    base_scores: Matrix
    """One row, which everyone gets."""
    listable: Bools
    """For each movie, whether it may be listed at all: it is neither hidden, deleted nor filtered out."""
    fillers: Ints
    """The movies that fill up a short list, in the order of their `Scale.popularity`."""
    rules: ListRules
    length: int
    fitted: bool
    as_ratings: bool
    """Whether the scoring is `predicted`, whose scores are ratings."""
    neighbors_weight: float
    liked_line: float
    lowest_rating: float
    highest_rating: float


def build_scorer(ratings: Ratings, dismissed: Entries, model: Model, scale: Scale, settings: Settings) -> Scorer:
    """Prepare to score the users of `ratings`, which has a column for each of the model's movies.

    Every movie is listable, none fills up and no rule keeps two apart, until the caller replaces those fields.
    """
    return Scorer(
        profiles=build_profiles(ratings, dismissed, model, scale, settings),
        links=model.links,
        next_links=model.next_links,
        base_scores=model.base_scores,
        listable=np.ones(len(model.figures), bool),
        fillers=np.empty(0, INDEX),
        rules=ListRules.none(model.movies),
        length=settings.list_length,
        fitted=settings.fitted,
        as_ratings=settings.scoring == "predicted",
        neighbors_weight=model.blend.neighbors_weight(settings),
        liked_line=float(liked_line(scale)),
        lowest_rating=float(scale.low),
        highest_rating=float(scale.high),
    )
