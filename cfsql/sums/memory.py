"""The engine for many users at once. It holds what any batch of them may need, and so can be sent to a worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cfsql.method.arrays import Floats, Ints
from cfsql.method.history import Targets
from cfsql.method.model import Model
from cfsql.method.neighborhood import Neighborhood
from cfsql.method.neighbors import Candidates
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.similarity import POWERS
from cfsql.method.sparse import Grid, Join, Sparse

_CELLS_AT_ONCE, _RATINGS_AT_ONCE = 8_000_000, 1500

_JOIN_COST = 40
"""A joined pair of ratings takes about as long as this many cells of a product."""


class MemoryEngine:
    """`allowed` are the movies that may be listed."""

    def __init__(self, everyone: Targets, model: Model, allowed: Ints, scale: Scale, settings: Settings) -> None:
        ratings, history = everyone.ratings.over(model.movies), everyone.history.over(model.movies)
        self.settings, totals, listable = settings, ratings.movie_totals, np.isin(model.movies, allowed)
        sums = {"count": len(ratings.values), "total": totals.total.sum(), "squares": totals.squares.sum()}
        self.scale = replace(scale, typical=model.typical, **sums)
        self._co_rated = CoRated(ratings, settings.max_raters if settings.fitted else None)
        others = self._co_rated.others
        theirs = history if len(others) == len(ratings.users) else history.of_users(others)
        self._around = Neighborhood(self.scale, model, theirs, totals, listable)
        order = np.argsort(-self.scale.popularity(totals), kind="stable")
        self._popular = model.movies[order[(listable & (totals.count > 0))[order]]]
        cells_each = 250 if settings.fitted else 1  # bounded sums fill few of their cells
        widest = max(len(listable), settings.list_length * history.lengths.max(initial=1), len(others) // cells_each)
        enough = max(32, _RATINGS_AT_ONCE * len(history.users) // int(history.lengths.sum(initial=1)))
        self.at_once = int(np.clip(_CELLS_AT_ONCE // widest, 1, enough))
        """The most targets that it takes at a time."""

    def co_rated_sums(self, targets: Targets) -> Candidates:
        mine = targets.to_match(self.settings).over(self._around.model.movies)
        return self._co_rated.candidates(mine, targets.ratings.totals)

    def around(self, targets: Targets, neighbors: Sparse) -> Neighborhood:
        return self._around

    def popular(self, count: int) -> Ints:
        return self._popular[:count]

    def movie_totals(self, movies: Ints) -> Totals:
        return self._around.totals.looked_up(self._around.model.movies, movies)


class _OnDemand(dict[str, Floats]):
    """Works out only the sums that a formula asks for."""

    def __init__(self, total: Callable[[int, int], Floats]) -> None:
        self._total = total

    def __missing__(self, name: str) -> Floats:
        return self.setdefault(name, self._total(*POWERS[name]))


class CoRated:
    """Sums between some rows and all the rows of `ratings`. With a limit, each column offers only so many rows."""

    def __init__(self, ratings: Ratings, limit: int | None = None) -> None:
        raters = ratings.transposed(limit)
        offered = np.flatnonzero(np.bincount(raters.columns, minlength=len(ratings.users)))
        self.others, self._totals = ratings.users[offered], ratings.totals[offered]
        self._raters = raters.over(self.others)
        self._exact = limit is None
        self._matrices: dict[tuple[int, type], Any] = {}

    def candidates(self, mine: Ratings, totals: Totals) -> Candidates:
        """`mine` has the columns of all the ratings."""
        count, pairs = len(mine.users), self._raters.lengths[mine.columns].sum()
        is_long = self._exact and pairs * _JOIN_COST > len(self._raters.values) * max(count, 32)
        columns, total = self._multiplied(mine) if is_long else self._joined(mine)
        others = self.others[columns]
        barred = others == mine.users[:, None]
        return Candidates(others, barred, _OnDemand(total), totals[:, None], self._totals[columns])

    def _joined(self, mine: Ratings) -> tuple[Ints, Callable[[int, int], Floats]]:
        join = Join(mine, self._raters, len(self.others))
        grid = Grid(len(mine.users), len(self.others), join.keys)
        powers = {0: np.ones(len(join.keys)), 1: join.values}

        def total(p: int, q: int) -> Floats:
            return join.sums(grid, grid.cells[0], mine.values**p, powers[q] if q in powers else join.values**q)

        return grid.columns, total

    def _multiplied(self, mine: Ratings) -> tuple[Ints, Callable[[int, int], Floats]]:
        """Σco x^p · y^q is (X^p)(Y^q)ᵀ, with unrated cells at 0. With one side dense the inner loop runs on vectors."""

        def total(p: int, q: int) -> Floats:
            kind = self._exact_types[p + q]
            if (q, kind) not in self._matrices:
                powers: Floats = (self._raters.values**q).astype(kind)
                self._matrices[q, kind] = self._raters.holding(powers).scipy(len(self.others)).T.tocsr()
            dense: Any = np.zeros((len(mine.movies), len(mine.users)), kind)
            dense[mine.columns, mine.owners] = mine.values**p
            return np.asarray((self._matrices[q, kind] @ dense).T, float, order="C")

        return np.arange(len(self.others))[None], total

    @cached_property
    def _exact_types(self) -> list[type]:
        """For each degree the narrowest type, and so the fastest, that holds every sum without rounding."""
        values, totals = self._raters.values, self._totals
        whole, halves = values.min() >= 0 and not (values % 1).any(), not (values % 0.5).any()
        bounds = totals.count.max(), np.sqrt(totals.count * totals.squares).max(), totals.squares.max()
        kinds: list[type] = [np.float32 if bound < 2**22 and halves else np.float64 for bound in bounds]
        return [np.uint16 if bound < 2**16 and whole else kind for bound, kind in zip(bounds, kinds, strict=True)]
