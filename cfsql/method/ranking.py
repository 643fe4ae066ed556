"""From scores to lists, filled up with popular movies, and what speaks for each listed movie."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, steps
from cfsql.method.scoring import Scores, Terms
from cfsql.method.sparse import Rows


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


def own_shares(scores: Scores, terms: Mapping[str, Terms], count: int) -> Floats:
    """For each of the `count` movies of these terms, what each movie in its target's history adds to the score."""
    position, width = steps(scores.history.lengths), scores.history.lengths.max(initial=1)
    own = [terms[name] for name in ("links", "sequels")]
    cells = np.concatenate([kind.movie.astype(np.intp) * width + position[kind.source] for kind in own])
    return np.bincount(cells, np.concatenate([kind.value for kind in own]), count * width).reshape(count, width)


def reasons(scores: Scores, terms: Mapping[str, Terms], listed: Listed) -> tuple[Bools, Ints]:
    """Whether each movie is listed for its popularity alone, and the target's own movie that adds most to its score.

    Where none does, the movie stands as its own reason.
    """
    popular, because, history = np.ones(len(listed.movies), bool), listed.movies.copy(), scores.history
    if "links" not in terms:
        popular[terms["neighbors"].movie] = False
        return popular, because
    for kind in (terms[name] for name in ("links", "sequels", "neighbors")):
        popular[kind.movie[kind.value > 0]] = False
    popular |= listed.scores <= 0
    shares = own_shares(scores, terms, len(because))
    best = shares.argmax(axis=1)
    found = ~popular & (shares[np.arange(len(because)), best] > 0)
    because[found] = history.movies[history.columns[(history.starts[listed.targets] + best)[found]]]
    return popular, because
