"""From scores to lists, filled up with popular movies."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, along, top
from cfsql.method.block import Block
from cfsql.method.prediction import predict
from cfsql.method.scoring import SCORINGS, Tally
from cfsql.method.settings import Settings


@dataclass(frozen=True)
class Lists:
    """The lists of `targets`, laid end to end. The other arrays have an element for each listed movie."""

    targets: Ints
    users: Ints
    ranks: Ints
    movies: Ints
    scores: Floats
    predicted: Floats
    popular: Bools

    @classmethod
    def joined(cls, parts: Sequence["Lists"]) -> Self:
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def first(self, length: int) -> Self:
        kept = self.ranks <= length
        return type(self)(self.targets, *(getattr(self, column.name)[kept] for column in fields(self)[1:]))


def tally(block: Block, settings: Settings) -> Tally:
    return SCORINGS[settings.scoring](block, settings)


def rank(scored: Tally, length: int) -> tuple[Ints, Floats]:
    """Each target's best columns and their scores. A popular movie scores -inf, and -1 is an empty place."""
    block, scores = scored.block, scored.scores()
    scores.ravel()[block.own_cells[block.own_cells >= 0]] = -np.inf
    if not block.corpus.allowed.all():
        np.copyto(scores, -np.inf, where=~block.corpus.allowed[block.movies])
    best = top(scores, length, block.movies)

    shape = len(scores), min(length, len(block.corpus.ratings.movies))
    columns, listed = np.full(shape, -1), np.full(shape, -np.inf)
    listed[:, : best.shape[1]] = along(scores, best)
    columns[:, : best.shape[1]] = along(np.broadcast_to(block.movies, block.shape), best)
    columns[listed == -np.inf] = -1
    for owner in np.flatnonzero((columns < 0).any(axis=1)):
        _fill(block, block.targets[owner], columns[owner])
    return columns, listed


def _fill(block: Block, target: int, columns: Ints) -> None:
    ratings, found = block.corpus.ratings, np.count_nonzero(columns >= 0)
    taken = np.r_[columns[:found], ratings.columns[ratings.starts[target] : ratings.starts[target + 1]]]
    popular = block.corpus.popular[: len(columns) + len(taken)]
    popular = popular[~np.isin(popular, taken)][: len(columns) - found]
    columns[found : found + len(popular)] = popular


def make_lists(scored: Tally, settings: Settings, length: int) -> Lists:
    block, ratings = scored.block, scored.block.corpus.ratings
    columns, scores = rank(scored, length)
    owner, place = np.nonzero(columns >= 0)
    columns, scores, targets = columns[owner, place], scores[owner, place], ratings.users[block.targets]
    return Lists(
        targets,
        targets[owner],
        place + 1,
        ratings.movies[columns],
        np.where(scores > -np.inf, scores, 0),
        predict(block, settings, owner, columns),
        scores == -np.inf,
    )
