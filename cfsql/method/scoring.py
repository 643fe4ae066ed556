"""Scores, and the terms that they are the sums of. Sums over v are over the neighbors who rated the movie.

fitted     Σ interest(i) · link(i) + recency · Σ interest(i) · e^(−age/3) · sequel(i), over the user's own movies i,
           + blend · Σ sim(v)² · appeal(v) / (Σall sim² + 0.3) + hot
votes      Σ sim(v)
weighted   Σ sim(v) · r(v)
predicted  x̄ + Σ sim(v) · (r(v) − v̄) / Σ |sim(v)|
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Floats, Ints, find, ratio
from cfsql.method.history import ages, interest
from cfsql.method.neighborhood import Neighborhood
from cfsql.method.ratings import Ratings
from cfsql.method.settings import Settings
from cfsql.method.sparse import Grid, Join, Rows


class Terms(NamedTuple):
    """Parts of some movies' scores: whose score, from which pick of a join and place in its matrix, and how much."""

    movie: Ints
    source: Ints
    place: Ints
    value: Floats


@dataclass(frozen=True)
class Links:
    """The targets' link scores. Where they come summed up, `into(movie ids)` gives the links behind them."""

    scores: Join
    into: Callable[[Ints], Rows] | None = None


class Scores:
    """A table of some targets' scores, summed up from one join for each kind of term.

    `history` is the part of their ratings that the scoring goes by. A movie is offered if it scores above `floor`.
    """

    def __init__(
        self, around: Neighborhood, history: Ratings, neighbors: Rows, links: Links | None, settings: Settings
    ) -> None:
        self.around, self.history, self.movies, self._links = around, history, around.ratings.movies, links
        self.neighbors = replace(neighbors, columns=around.ratings.users.searchsorted(neighbors.columns))
        self.joins = _fitted(self, links, settings) if links else {"neighbors": _plain(self, settings)}
        self.grid = Grid(len(history.users), len(self.movies), *(join.keys for join in self.joins.values()))
        self.cells = dict(zip(self.joins, self.grid.cells, strict=True))
        filled = [name for name, join in self.joins.items() if len(join.keys) or name == "neighbors"]
        self.table: Floats = reduce(iadd, (self.joins[name].total(self.grid, self.cells[name]) for name in filled))
        self.floor = 0.0
        if not links:
            self._offer_all_rated(as_means=settings.scoring == "predicted")

    def _offer_all_rated(self, as_means: bool) -> None:
        """Plain scorings offer whatever a neighbor rated. If all terms are positive, the sums already tell which."""
        votes, cells, similarity = self.joins["neighbors"], self.cells["neighbors"], self.neighbors.values
        if not as_means and min(votes.values.min(initial=1), similarity.min(initial=1)) > 0:
            return
        backing = votes.sums(self.grid, cells, np.abs(similarity), np.ones(len(cells)))
        if as_means:
            self.table *= ratio(1, backing)
            votes.values /= backing.take(cells)
        self.table[backing == 0] = self.floor = -np.inf

    def find(self, targets: Ints, movies: Ints) -> Ints:
        """The cell of each of these targets' movies, which are ids, or -1."""
        columns, cells = find(self.movies, movies), np.full(len(movies), -1)
        cells[columns >= 0] = self.grid.find((targets * len(self.movies) + columns)[columns >= 0])
        return cells

    def terms(self, targets: Ints, movies: Ints) -> dict[str, Terms]:
        """Of each kind, the terms of these targets' movies. No pair may be given twice."""
        joins, columns, width = self.joins, find(self.movies, movies), len(self.movies)
        if self._links and self._links.into:
            joins = joins | {"links": Join(interests(self.history, self.around), self._links.into(movies), width)}
        keys = (targets * width + columns)[columns >= 0]
        asked, position = np.zeros(len(self.table) * width, bool), np.empty(len(self.table) * width, np.int32)
        asked[keys], position[keys] = True, np.flatnonzero(columns >= 0)
        terms = {}
        for name, join in joins.items():
            entries = np.flatnonzero(asked.take(join.keys))
            picks, places = join.origins(entries)
            values = join.picks.values[picks] * join.values[entries]
            terms[name] = Terms(position[join.keys[entries]], picks, places, values)
        return terms

    def voters(self, votes: Terms) -> Ints:
        """The id of the neighbor behind each of these terms."""
        return self.around.ratings.users[self.neighbors.columns[votes.source]]


def interests(history: Ratings, around: Neighborhood) -> Rows:
    return history.holding(interest(history.values, around.scale))


def _fitted(scores: Scores, links: Links, settings: Settings) -> dict[str, Join]:
    around, near, width = scores.around, scores.neighbors, len(scores.movies)
    say = near.values * np.abs(near.values)
    say *= np.repeat(settings.blend / (near.row_sums(np.abs(say)) + tuned.VOTE_DAMPING), near.lengths)
    own, age = interests(scores.history, around), ages(scores.history)
    latest = own.values * tuned.RECENCY[settings.recency] * np.exp(-age / tuned.LATEST_SPAN) * (age < tuned.LATEST)
    likes_any = own.row_sums(np.maximum(own.values, 0)) > 0  # or what is hot would outweigh their dislikes
    return {
        "links": links.scores,
        "sequels": Join(own.holding(latest), around.sequels, width, skip_zeros=True),
        "neighbors": Join(near.holding(say), around.appeal, width),
        "hot": Join(Rows.column(likes_any * 1.0), around.hot, width),
    }


def _plain(scores: Scores, settings: Settings) -> Join:
    near, theirs = scores.neighbors, scores.around.ratings
    join = Join(near, theirs, len(scores.movies))
    if settings.scoring == "votes":
        join.values[:] = 1
    elif settings.scoring == "predicted":
        mine = np.repeat(scores.history.totals.mean, near.lengths)
        join.values += np.repeat(np.sign(near.values) * mine - theirs.totals.mean[near.columns], join.lengths)
    return join
