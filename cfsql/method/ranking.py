"""From scores to lists, filled up with popular movies."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, along, pick, top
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
    if doubt := scored.doubt:
        rival = pick(block.corpus.popularity, _unlisted_popular(block, columns)[:, :1])
        listed[listed <= doubt.amount * doubt.trust(rival)] = -np.inf
        columns[listed == -np.inf] = -1
    if (empty := columns < 0).any():
        needed = np.arange(shape[1]) < empty.sum(axis=1)[:, None]
        columns[empty] = _unlisted_popular(block, columns)[needed]
    return columns, listed


def _unlisted_popular(block: Block, columns: Ints) -> Ints:
    """For each target the most popular movies that are neither rated nor in `columns`, in the same shape."""
    corpus, length = block.corpus, columns.shape[1]
    depth = min(2 * length + corpus.ratings.lengths[block.targets].max(), len(corpus.popular))
    owner, place = np.nonzero(columns >= 0)
    taken = np.r_[columns[owner, place], corpus.ratings.columns[block.own_places]]
    free = np.ones((len(columns), depth + 1), bool)
    free[np.r_[owner, block.own_owners], np.minimum(corpus.popular_places[taken], depth)] = False
    position = np.cumsum(free[:, :depth], axis=1) - 1
    owner, place = np.nonzero(free[:, :depth] & (position < length))
    found = np.full(columns.shape, -1)
    found[owner, position[owner, place]] = corpus.popular[place]
    return found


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
