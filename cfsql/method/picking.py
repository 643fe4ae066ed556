"""Filling a list from the best movie down, passing over those that `groups.py` and `variety.py` rule out.

Whether a movie is taken depends only on those above it. So a short list is the start of a longer one, and pages fit.
"""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Ints, Records
from cfsql.method.groups import GROUPED, NO_GROUP, Groups, has_room, hold
from cfsql.method.kernels.accumulator import top
from cfsql.method.kernels.compiling import compilable, loop_for
from cfsql.method.kernels.matrix import INDEX, Matrix, Vector, row_of
from cfsql.method.variety import NO_PAIRS, close_matrix


class ListRules(NamedTuple):
    """Which movies may not stand in one list."""

    groups: Groups
    close: Matrix
    """A row for each movie, with those that are closely linked to it. They are all empty unless lists are varied."""

    @staticmethod
    def of(movies: Ints, grouped: Records, per_group: int, close_pairs: Records) -> ListRules:
        """`movies` are ids in ascending order. The records may name other movies too."""
        return ListRules(Groups.of(movies, grouped, per_group), close_matrix(movies, close_pairs))

    @staticmethod
    def none(movies: Ints) -> ListRules:
        return ListRules.of(movies, np.empty(0, GROUPED), 1, NO_PAIRS)


class Picker(NamedTuple):
    """A list that is being filled. `finish` empties it, so one picker serves list after list."""

    rules: ListRules
    places: Ints
    filled: Ints
    """Its one element counts the places that are taken."""
    held: Ints
    """For each group, how many of the list's movies are in it."""
    is_free: Bools
    """For each movie, that it is neither in the list nor closely linked to one that is."""


@compilable
def picker_for(rules: ListRules, length: int) -> Picker:
    held = np.zeros(rules.groups.highest + 1, np.int64)
    is_free = np.ones(len(rules.groups.numbers), np.bool_)
    return Picker(rules, np.empty(length, INDEX), np.zeros(1, np.int64), held, is_free)


@compilable
def is_full(picker: Picker) -> bool:
    return picker.filled[0] == len(picker.places)


@compilable
def offer(picker: Picker, movie: int) -> None:
    """Give the movie the next place, if there is one and the rules allow it."""
    if not is_full(picker) and _may_follow(picker, movie):
        picker.places[picker.filled[0]] = movie
        picker.filled[0] += 1
        _mark(picker, movie, 1)


@compilable
def offer_best(picker: Picker, candidates: Vector, floor: float, allowed: Bools) -> None:
    """Offer the `allowed` candidates that score above `floor`, the best first, until the list is full.

    Only the best few are sorted. If those are too few, all that is ruled out by then is dropped before the next few.
    """
    has_rules = picker.rules.groups.highest != NO_GROUP or len(picker.rules.close.columns) > 0
    at_once = len(picker.places) * (2 if has_rules else 1)
    while True:
        best = top(candidates, at_once, floor, allowed)
        for position in best:
            offer(picker, candidates.indexes[position])
        if is_full(picker) or len(best) < at_once:
            return
        candidates = _those_that_may_follow(picker, candidates)


@compilable
def finish(picker: Picker) -> Ints:
    """Return the list, and leave the picker empty."""
    listed = picker.places[: picker.filled[0]].copy()
    for movie in listed:
        _mark(picker, movie, -1)
    picker.filled[0] = 0
    return listed


@compilable
def _may_follow(picker: Picker, movie: int | Ints) -> Bools:
    """Return whether the rules let this movie, or each of these, stand below those that are listed."""
    return picker.is_free[movie] & has_room(picker.rules.groups, picker.held, movie)


@compilable
def _mark(picker: Picker, movie: int, change: int) -> None:
    """Note that the movie enters the list or, with a `change` of -1, that the list is emptied of it."""
    hold(picker.rules.groups, picker.held, movie, change)
    picker.is_free[movie] = change < 0
    for other in row_of(picker.rules.close, movie).indexes:
        picker.is_free[other] = change < 0


def _those_that_may_follow(picker: Picker, candidates: Vector) -> Vector:
    kept = _may_follow(picker, candidates.indexes)
    return Vector(candidates.indexes[kept], candidates.values[kept])


@loop_for(_those_that_may_follow)
def _those_that_may_follow_in_a_loop(picker: Picker, candidates: Vector) -> Vector:
    indexes = np.empty_like(candidates.indexes)
    values = np.empty_like(candidates.values)
    kept = 0
    for position, movie in enumerate(candidates.indexes):
        indexes[kept] = movie
        values[kept] = candidates.values[position]
        kept += int(_may_follow(picker, movie))  # one that may not is overwritten
    return Vector(indexes[:kept], values[:kept])
