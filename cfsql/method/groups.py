"""Groups, such as the colors of one product or the parts of one series. A list holds at most `per-group` of each."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Ints, Records, find
from cfsql.method.kernels.compiling import compilable
from cfsql.method.kernels.matrix import INDEX

GROUPED = np.dtype([("movie", "i8"), ("group", "i8")])
"""A movie's id and the number of its group."""
NO_GROUP = 0


class Groups(NamedTuple):
    numbers: Ints
    """For each movie, the number of its group."""
    highest: int
    """No group has a higher number."""
    per_group: int

    @staticmethod
    def of(movies: Ints, grouped: Records, per_group: int) -> Groups:
        """`movies` are ids in ascending order. Those that are not among the GROUPED records have no group."""
        places = find(movies, grouped["movie"])
        numbers = np.full(len(movies), NO_GROUP, INDEX)
        numbers[places[places >= 0]] = grouped["group"][places >= 0]
        return Groups(numbers, int(grouped["group"].max(initial=NO_GROUP)), per_group)


@compilable
def has_room(groups: Groups, held: Ints, movie: int | Ints) -> Bools:
    """Return whether a list that has `held` movies of each group may take this movie, or each of these."""
    return np.less(held[groups.numbers[movie]], groups.per_group)


@compilable
def hold(groups: Groups, held: Ints, movie: int, change: int) -> None:
    """Count the movie into its group's number in `held`, or with a `change` of -1 out of it."""
    if groups.numbers[movie] != NO_GROUP:
        held[groups.numbers[movie]] += change


def is_crowded(grouped: Records, per_group: int) -> bool:
    """Return whether one list could not hold all these GROUPED records."""
    return bool((np.bincount(grouped["group"])[NO_GROUP + 1 :] > per_group).any())
