"""What the user has just picked counts, however long their history is.

For each of the last three liked picks, its interest is doubled until it is the reason for one of the first six movies.
"""

from collections.abc import Callable, Mapping

import numpy as np

from cfsql.method.arrays import Ints
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.scorer import Scorer

PICKS = 3
FIRST_PLACES = 6
MOST_DOUBLINGS = 16

type Emphasis = Mapping[int, float]
"""What the interest in some movies is multiplied by, by their ids."""


def find_emphasis(picks: list[int], first_reasons: Callable[[Emphasis], Ints]) -> Emphasis:
    """Return the emphasis on the ids of these liked picks. `first_reasons` tries one out on the first six places.

    A pick that no doubling makes a reason, because it leads to nothing that can be listed, gets none.
    """
    emphasis = dict.fromkeys(picks[-PICKS:], 1.0)
    while emphasis and (unseen := set(emphasis).difference(first_reasons(emphasis).tolist())):
        for pick in unseen:
            emphasis[pick] *= 2
            if emphasis[pick] > 2**MOST_DOUBLINGS:
                return find_emphasis([other for other in emphasis if other != pick], first_reasons)
    return emphasis


def emphasized(scorer: Scorer, user: int, movies: Ints, emphasis: Emphasis) -> Scorer:
    """Return the scorer with this user's interests multiplied. `movies` holds the id for each movie's number."""
    if not emphasis:
        return scorer
    factors = np.ones(len(movies))
    factors[movies.searchsorted(list(emphasis))] = list(emphasis.values())

    def multiplied(interests: Matrix) -> Matrix:
        return interests.holding(np.where(interests.rows == user, interests.scaled(factors).values, interests.values))

    profiles = scorer.profiles
    profiles = profiles._replace(history=multiplied(profiles.history), latest=multiplied(profiles.latest))
    return scorer._replace(profiles=profiles)
