"""The engine for many users at once. It holds what any batch of them may need, and so can be sent to a worker."""

import numpy as np

from cfsql.method.arrays import Ints, find
from cfsql.method.history import Targets
from cfsql.method.joins import Join
from cfsql.method.model import Model
from cfsql.method.neighborhood import Neighborhood
from cfsql.method.neighbors import Candidates
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.rows import Rows
from cfsql.method.scale import Scale
from cfsql.method.scoring import Links, interests
from cfsql.method.settings import Settings
from cfsql.sums.matrix import CoRated

_CELLS_AT_ONCE, _RATINGS_AT_ONCE = 8_000_000, 1500


class MemoryEngine:
    """`everyone` has the columns of the `model`. `allowed` are the movies that may be listed."""

    def __init__(self, everyone: Targets, model: Model, allowed: Ints, scale: Scale, settings: Settings) -> None:
        ratings, self.settings, self._links = everyone.ratings, settings, model.links
        self.scale = scale.summing(ratings.values, ratings.movie_totals.count, model.typical)
        self._co_rated = CoRated(ratings, settings.max_raters if settings.fitted else None)
        others, totals, listable = self._co_rated.others, ratings.movie_totals, np.isin(ratings.movies, allowed)
        theirs = everyone.history if len(others) == len(ratings.users) else everyone.history.of_users(others)
        self._around = Neighborhood(self.scale, theirs, totals, listable, model.trends, model.sequels)
        order = np.argsort(-self.scale.popularity(totals), kind="stable")
        self._popular = ratings.movies[order[(listable & (totals.count > 0))[order]]]
        lengths = everyone.history.lengths
        cells_each = 250 if settings.fitted else 1  # bounded sums fill few of their cells
        widest = max(len(listable), settings.list_length * lengths.max(initial=1), len(others) // cells_each)
        enough = max(32, _RATINGS_AT_ONCE * len(lengths) // lengths.sum(initial=1))
        self.at_once = int(np.clip(_CELLS_AT_ONCE // widest, 1, enough))

    def co_rated_sums(self, targets: Targets) -> Candidates:
        return self._co_rated.candidates(targets.to_match(self.settings), targets.ratings.totals)

    def around(self, history: Ratings, neighbors: Rows) -> tuple[Neighborhood, Links | None]:
        if not self.settings.fitted:
            return self._around, None
        return self._around, Links(Join(interests(history, self._around), self._links, len(history.movies)))

    def popular(self, count: int) -> Ints:
        return self._popular[:count]

    def movie_totals(self, movies: Ints) -> Totals:
        return self._around.totals.picked(find(self._around.ratings.movies, movies))
