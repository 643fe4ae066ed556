"""The engine that asks the database about one user at a time, within one snapshot."""

from typing import Any

import numpy as np
from sqlalchemy import Select

from cfsql.db.transaction import Transaction
from cfsql.db.types import given_ratings
from cfsql.method.arrays import Ints, distinct
from cfsql.method.history import Targets, histories
from cfsql.method.model import Model
from cfsql.method.neighborhood import Neighborhood, SummedLinks
from cfsql.method.neighbors import Candidates, sums_needed
from cfsql.method.ratings import ENTRY, Entries, Ratings, Totals
from cfsql.method.scale import interest
from cfsql.method.settings import Settings
from cfsql.method.sparse import Sparse
from cfsql.store import barred, charts, links, packed
from cfsql.store.statistics import MOVIES, USERS, Axis, read_scale, read_totals
from cfsql.sums.aggregate import aggregate, cart_scores, live_scores

SQL_BATCH = 25
"""How many answers a refresh takes from one snapshot, and commits together."""
_NO_CART = np.empty(0, ENTRY)


class SqlEngine:
    """`wanted` is a condition on the movies to list. A `cart` has ratings of the target that are not in the table."""

    at_once = 1

    def __init__(
        self, db: Transaction, settings: Settings, wanted: charts.Wanted = None, cart: Entries = _NO_CART
    ) -> None:
        db.prefer_indexes()
        self.scale, self.settings = read_scale(db), settings
        self.db, self._wanted, self._cart = db, wanted, cart

    def targets(self, *ids: int) -> Targets:
        users = np.array(ids)
        rated = packed.read_ratings(self.db, users, self.scale)
        if len(self._cart):
            rated = np.r_[self._cart[::-1], rated]
            rated = rated[np.unique(rated["movie"], return_index=True)[1]]
            rated["rating"] = self.scale.clip(rated["rating"])
        return Targets.of(Ratings.of(rated).of_users(users), barred.read_dismissed(self.db, users), self.settings)

    def query(self, target: Targets) -> Select[Any]:
        mine, settings = target.to_match(self.settings), self.settings
        return aggregate(
            USERS,
            int(mine.users[0]),
            sums_needed(settings),
            self.scale,
            given=given_ratings(mine.rated, mine.values) if len(self._cart) else None,
            only=mine.rated if len(mine.values) < len(target.ratings.values) else None,
            max_raters=settings.max_raters if settings.fitted else None,
        )

    def co_rated_sums(self, target: Targets) -> Candidates:
        return read_candidates(self.db, self.query(target), USERS, target.ratings.totals)

    def around(self, target: Targets, neighbors: Sparse) -> Neighborhood:
        """It has only the movies that the target's and the neighbors' ratings lead to."""
        theirs = Ratings.of(packed.read_ratings(self.db, neighbors.columns, self.scale))
        rated = distinct(np.r_[target.history.movies, theirs.movies])[0]
        if self.settings.fitted:
            theirs = histories(theirs, self.settings.max_history)
            model, summed = self._links(target.history, rated)
        else:
            model, summed = Model.blank(rated), None
        totals = self.movie_totals(rated).looked_up(rated, model.movies)
        allowed = np.isin(model.movies, charts.listable(self.db, self._wanted, model.movies))
        return Neighborhood(self.scale, model, theirs.over(model.movies), totals, allowed, summed)

    def _links(self, history: Ratings, rated: Ints) -> tuple[Model, SummedLinks]:
        query = live_scores(int(history.users[0]))
        if len(self._cart):
            query = cart_scores(history.rated, interest(history.values, self.scale))
        linked = self.db.array(query, charts.SCORED)
        model = links.read_model(self.db, rated, history.rated, linked["movie"])

        def into(movies: Ints) -> Sparse:
            return Sparse.of_links(links.read_links(self.db, history.rated, movies), model.movies)

        return model, SummedLinks(Sparse.single(model.movies.searchsorted(linked["movie"]), linked["score"]), into)

    def popular(self, count: int) -> Ints:
        return charts.popular(self.db, self.scale, count, self._wanted)["movie"]

    def movie_totals(self, movies: Ints) -> Totals:
        return read_totals(self.db, MOVIES, movies)


def read_candidates(db: Transaction, query: Select[Any], axis: Axis, mine: Totals) -> Candidates:
    """Run the aggregate, and look up the totals of those whom it finds."""
    names = query.selected_columns.keys()[1:]
    found = db.array(query, [("other", "i8"), *((name, "f8") for name in names)])
    found = found.take(np.argsort(found["other"]))
    sums, others = {name: found[name][None] for name in names}, found["other"]
    return Candidates(others, np.zeros((1, len(others)), bool), sums, mine[:, None], read_totals(db, axis, others))
