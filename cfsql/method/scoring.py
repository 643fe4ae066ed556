"""Scores, and the terms that they are the sums of. Sums over v are over the neighbors who rated the movie.

fitted     Σ interest(i) · link(i) + recency · Σ interest(i) · e^(−age/3) · sequel(i), over the user's own movies i,
           + blend · Σ sim(v)² · appeal(v) / (Σall sim² + 0.3) + hot
votes      Σ sim(v)
weighted   Σ sim(v) · r(v)
predicted  x̄ + Σ sim(v) · (r(v) − v̄) / Σ |sim(v)|
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Floats, Ints, find, ratio
from cfsql.method.history import ages
from cfsql.method.neighborhood import Neighborhood
from cfsql.method.ratings import Ratings
from cfsql.method.scale import interest
from cfsql.method.settings import Settings
from cfsql.method.sparse import Grid, Join, Sparse


class Terms(NamedTuple):
    """Parts of some movies' scores: whose score, from which pick of a join and place in its matrix, and how much."""

    movie: Ints
    source: Ints
    place: Ints
    value: Floats


class Scores:
    """A table of some targets' scores, summed up from one join for each kind of term.

    `history` is the part of their ratings that the scoring goes by. A movie is offered if it scores above `floor`.
    """

    def __init__(self, around: Neighborhood, history: Ratings, neighbors: Sparse, settings: Settings) -> None:
        self.around, self.settings, self.movies = around, settings, around.model.movies
        self.history = history.over(self.movies)
        self.interests = self.history.holding(interest(history.values, around.scale))
        self.neighbors = replace(neighbors, columns=around.ratings.users.searchsorted(neighbors.columns))
        self.joins = self._fitted() if settings.fitted else {"neighbors": self._plain()}
        self.grid = Grid(len(history.users), len(self.movies), *(join.keys for join in self.joins.values()))
        self.cells = dict(zip(self.joins, self.grid.cells, strict=True))
        self.table, self.floor = self.joins["neighbors"].total(self.grid, self.cells["neighbors"]), 0.0
        for name, join in self.joins.items():
            if name != "neighbors" and len(join.keys):
                self.table += join.total(self.grid, self.cells[name])
        if not settings.fitted:
            self._offer_all_rated()

    def _fitted(self) -> dict[str, Join]:
        around, own, near, width = self.around, self.interests, self.neighbors, len(self.movies)
        say = near.values * np.abs(near.values)
        say *= np.repeat(self.settings.blend / (near.row_sums(np.abs(say)) + tuned.VOTE_DAMPING), near.lengths)
        age, recency = ages(self.history), tuned.RECENCY[self.settings.recency]
        latest = own.values * recency * np.exp(-age / tuned.LATEST_SPAN) * (age < tuned.LATEST)
        likes_any = own.row_sums(np.maximum(own.values, 0)) > 0  # or what is hot would outweigh their dislikes
        links = (Sparse.column(np.ones(1)), around.summed.scores) if around.summed else (own, around.model.links)
        return {
            "links": Join(*links, width),
            "sequels": Join(own.holding(latest), around.model.sequels, width, skip_zeros=True),
            "neighbors": Join(near.holding(say), around.appeal, width),
            "hot": Join(Sparse.column(likes_any * 1.0), around.hot, width),
        }

    def _plain(self) -> Join:
        near, theirs = self.neighbors, self.around.ratings
        join = Join(near, theirs, len(self.movies))
        if self.settings.scoring == "votes":
            join.values[:] = 1
        elif self.settings.scoring == "predicted":
            mine = np.repeat(self.history.totals.mean, near.lengths)
            join.values += np.repeat(np.sign(near.values) * mine - theirs.totals.mean[near.columns], join.lengths)
        return join

    def _offer_all_rated(self) -> None:
        """Plain scorings offer whatever a neighbor rated. If all terms are positive, the sums already tell which."""
        votes, cells, similarity = self.joins["neighbors"], self.cells["neighbors"], self.neighbors.values
        as_means = self.settings.scoring == "predicted"
        if not as_means and min(votes.values.min(initial=1), similarity.min(initial=1)) > 0:
            return
        backing = votes.sums(self.grid, cells, np.abs(similarity), np.ones(len(cells)))
        if as_means:
            self.table *= ratio(1, backing)
            votes.values /= backing.take(cells)
        self.table[backing == 0] = self.floor = -np.inf

    def find(self, targets: Ints, movies: Ints) -> Ints:
        """The cell of each of these targets' movies, which are ids, or -1."""
        columns = find(self.movies, movies)
        return np.where(columns < 0, -1, self.grid.find(targets * len(self.movies) + columns))

    def of(self, targets: Ints, movies: Ints) -> Floats:
        """The scores of these targets' movies, and 0 for those that are not offered."""
        cells = self.find(targets, movies)
        scores = self.table.take(cells)
        return np.where((cells >= 0) & (scores > self.floor), scores, 0)

    def terms(self, targets: Ints, movies: Ints) -> dict[str, Terms]:
        """Of each kind, the terms of these targets' movies. No pair may be given twice."""
        joins, columns, width = self.joins, find(self.movies, movies), len(self.movies)
        if self.around.summed:
            joins = joins | {"links": Join(self.interests, self.around.summed.into(movies), width)}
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
