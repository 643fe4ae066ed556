"""From scores to lists, filled up with popular movies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.rows import Rows
from cfsql.method.scoring import Scores


@dataclass(frozen=True)
class Lists:
    """The lists of `targets`, laid end to end. The other arrays have an element for each listed movie.

    `because` is the movie itself where none of the user's own speaks for it.
    """

    targets: Ints
    users: Ints
    ranks: Ints
    movies: Ints
    scores: Floats
    predicted: Floats
    popular: Bools
    because: Ints

    @classmethod
    def joined(cls, parts: Sequence["Lists"]) -> Self:
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def first(self, length: int) -> Self:
        kept = self.ranks <= length
        return type(self)(self.targets, *(getattr(self, column.name)[kept] for column in fields(self)[1:]))


class Listed(NamedTuple):
    """For each place in some lists, in order: the row of its target, its movie, and its score."""

    targets: Ints
    movies: Ints
    scores: Floats


def rank(scores: Scores, barred: tuple[Ints, Ints], length: int, popular: Callable[[int], Ints]) -> Listed:
    """The best offered movies, and then popular ones. Those score 0, and the disliked ones come last.

    `barred` are targets and the movies that they must not get, and are struck out in the table.
    `popular(n)` gives the first n of the allowed movies.
    """
    table, cells, allowed = scores.table, scores.find(*barred), scores.around.allowed
    table.ravel()[cells[cells >= 0]] = -np.inf
    if not allowed.all():
        np.copyto(table, -np.inf, where=~allowed[scores.grid.columns])
    best = Rows.best(scores.grid.columns, table, length, scores.floor)
    targets, counts = best.owners, best.lengths
    parts = [(targets, scores.movies[best.columns], best.values)]

    for target in np.flatnonzero(counts < length):
        taken = np.r_[barred[1][barred[0] == target], parts[0][1][targets == target]]
        own_columns = np.broadcast_to(scores.grid.columns, table.shape)[target]
        disliked = scores.movies[own_columns[np.isfinite(table[target]) & (table[target] < 0)]]
        fill = popular(length + len(taken) + len(disliked))
        fill = fill[~np.isin(fill, taken)]
        fill = fill[np.argsort(np.isin(fill, disliked), kind="stable")[: length - counts[target]]]
        parts.append((np.full(len(fill), target), fill, np.zeros(len(fill))))
    targets, movies, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(targets, kind="stable")
    return Listed(targets[order], movies[order], values[order])
