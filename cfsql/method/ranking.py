"""From scores to lists, filled up with popular movies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, steps
from cfsql.method.rows import Rows
from cfsql.method.scoring import Scores, Terms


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


def rank(
    scores: Scores, barred: tuple[Ints, Ints], length: int, popular: Callable[[int], Ints]
) -> tuple[Ints, Ints, Floats]:
    """The target, the movie and the score of each place in the lists. A movie that only fills up scores 0.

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
    return targets[order], movies[order], values[order]


def own_shares(scores: Scores, terms: Mapping[str, Terms], count: int) -> Floats:
    """For each of the `count` movies of these terms, what each movie in its target's history adds to the score."""
    position, width = steps(scores.history.lengths), scores.history.lengths.max(initial=1)
    own = [terms[name] for name in ("links", "sequels")]
    cells = np.concatenate([kind.movie.astype(np.intp) * width + position[kind.source] for kind in own])
    return np.bincount(cells, np.concatenate([kind.value for kind in own]), count * width).reshape(count, width)


def reasons(scores: Scores, terms: Mapping[str, Terms], targets: Ints, movies: Ints) -> Ints:
    """The target's own movie that adds most to each score, or else the movie itself."""
    because, history = movies.copy(), scores.history
    if "links" in terms:
        shares = own_shares(scores, terms, len(movies))
        best = shares.argmax(axis=1)
        found = shares[np.arange(len(movies)), best] > 0
        because[found] = history.movies[history.columns[(history.starts[targets] + best)[found]]]
    return because


def is_personal(terms: Mapping[str, Terms], scores: Floats) -> Bools:
    """Whether a listed movie is there for more than its popularity."""
    personal = np.zeros(len(scores), bool)
    if "links" not in terms:
        personal[terms["neighbors"].movie] = True
        return personal
    for kind in (terms[name] for name in ("links", "sequels", "neighbors")):
        personal[kind.movie[kind.value > 0]] = True
    return personal & (scores > 0)
