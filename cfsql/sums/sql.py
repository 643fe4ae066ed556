"""The engine that asks the database: one aggregate for each target, then only the neighbors' rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select

from cfsql.db.database import backend_of, fetch
from cfsql.method.arrays import Ints
from cfsql.method.block import Block
from cfsql.method.corpus import Corpus
from cfsql.method.neighbors import Candidates, Neighbors, nearest, sums_needed
from cfsql.method.ratings import Entries, Ratings, Totals
from cfsql.method.settings import Settings
from cfsql.store.catalog import barred_movies, popular_movies
from cfsql.store.packed import read_ratings
from cfsql.store.statistics import MOVIES, USERS, read_scale, read_totals
from cfsql.sums.aggregate import aggregate, visitor_aggregate

VISITOR = 2**63 - 1
"""Stands for a target whose ratings are not in the table."""


class SqlEngine:
    """Works within one snapshot. With `by_movie` the axes are swapped, and neighbors are movies.

    `wanted` is a condition on the movies to list. With `visitor`, the target has those ratings.
    """

    def __init__(
        self,
        connection: Connection,
        *,
        by_movie: bool = False,
        wanted: ColumnElement[bool] | None = None,
        visitor: Entries | None = None,
    ) -> None:
        backend_of(connection).prefer_indexes(connection)
        self._connection, self._wanted, self._visitor = connection, wanted, visitor
        self._axis = MOVIES if by_movie else USERS
        self.scale = read_scale(connection)
        if visitor is not None:
            visitor["rating"] = self.scale.clip(visitor["rating"])

    def query(self, target: int, sums: Sequence[str]) -> Select[Any]:
        if self._visitor is None:
            return aggregate(self._axis, target, sums, self.scale)
        return visitor_aggregate(self._axis, self._visitor, sums, self.scale)

    def candidates(self, target: int, sums: Sequence[str]) -> Candidates:
        layout = [("other", "i8"), *((name, "f8") for name in sums)]
        found = np.array(fetch(self._connection, self.query(target, sums)), layout)
        found = found.take(np.argsort(found["other"]))
        others = found["other"]
        totals = read_totals(self._connection, self._axis, np.r_[target, others])
        mine = totals[:1]
        if self._visitor is not None:
            mine = Totals.of(np.zeros(len(self._visitor), int), self._visitor["rating"], 1)
        barred = np.isin(others, barred_movies(self._connection) if self._axis is MOVIES else ())
        by_name = {name: found[name][None] for name in sums}
        ties = np.arange(len(others))
        return Candidates(np.array([target]), others, ties, barred[None], by_name, mine[:, None], totals[1:])

    def nearest(self, candidates: Candidates, settings: Settings) -> Neighbors:
        return nearest(candidates, self.scale, settings)

    def neighbors(self, targets: Ints, choices: Sequence[Settings]) -> list[Neighbors]:
        parts = []
        for target in targets.tolist():
            candidates = self.candidates(target, sums_needed(choices))
            parts.append([self.nearest(candidates, settings) for settings in choices])
        return [Neighbors.joined(column) for column in zip(*parts, strict=True)]

    def ids(self, neighbors: Neighbors) -> Ints:
        return neighbors.others

    def blocks(self, neighbors: Neighbors, length: int, movies: Ints | None = None) -> Iterator[Block]:
        for place in range(len(neighbors.targets)):
            one = neighbors[place : place + 1].first(neighbors.others.shape[1])
            corpus = self._corpus(int(one.targets[0]), one.others[one.similarity != 0], length, movies)
            users = corpus.ratings.users
            rows = np.where(one.similarity != 0, np.searchsorted(users, one.others), 0)
            yield Block(corpus, np.searchsorted(users, one.targets), rows, one.similarity)

    def _corpus(self, target: int, others: Ints, length: int, movies: Ints | None) -> Corpus:
        connection = self._connection
        if self._visitor is None:
            rated = read_ratings(connection, np.r_[target, others])
        else:
            rated = np.concatenate([read_ratings(connection, others), self._visitor])
        extra = np.array([], np.int64) if movies is None else movies
        if length:
            enough = length + 1 + int(np.count_nonzero(rated["user"] == target))
            extra = np.r_[extra, popular_movies(connection, enough, self._wanted, self.scale)[0]]
        ratings = Ratings.of(rated, np.array([target]), extra)
        allowed = ~np.isin(ratings.movies, barred_movies(connection, ratings.movies, self._wanted))
        return Corpus(ratings, read_totals(connection, MOVIES, ratings.movies), allowed, self.scale)
