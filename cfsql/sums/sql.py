"""The engine that asks the database about one user, within one snapshot."""

from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select

from cfsql.db.database import backend_of, fetch
from cfsql.db.types import given_ratings
from cfsql.method.arrays import Ints, distinct, find
from cfsql.method.history import Targets, interest
from cfsql.method.neighborhood import Neighborhood
from cfsql.method.neighbors import Candidates, sums_needed
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.scoring import Links
from cfsql.method.settings import Settings
from cfsql.method.sparse import Join, Rows
from cfsql.store import links as stored_links
from cfsql.store.charts import listable_movies, popular_movies
from cfsql.store.packed import read_ratings
from cfsql.store.statistics import MOVIES, USERS, Axis, read_scale, read_totals
from cfsql.sums.aggregate import aggregate, cart_scores, links_between, live_scores

SQL_BATCH = 25
"""How many answers a refresh takes from one snapshot, and commits together."""
_NONE = np.empty(0, np.int64)


class SqlEngine:
    """`wanted` is a condition on the movies to list, and `asked` are further movies whose scores will be looked at.

    Unless `stored`, the target's ratings are not those in the table.
    """

    at_once = 1

    def __init__(
        self,
        connection: Connection,
        settings: Settings,
        *,
        wanted: ColumnElement[bool] | None = None,
        asked: Ints = _NONE,
        stored: bool = True,
    ) -> None:
        backend_of(connection).prefer_indexes(connection)
        self.scale, self.settings = read_scale(connection), settings
        self._connection, self._wanted, self._asked, self._stored = connection, wanted, asked, stored

    def query(self, targets: Targets) -> Select[Any]:
        mine, settings = targets.to_match(self.settings), self.settings
        movies = mine.movies[mine.columns]
        return aggregate(
            USERS,
            int(mine.users[0]),
            sums_needed(settings),
            self.scale,
            given=None if self._stored else given_ratings(movies, mine.values),
            only=movies if self._stored and len(movies) < len(targets.ratings.values) else None,
            max_raters=settings.max_raters if settings.fitted else None,
        )

    def co_rated_sums(self, targets: Targets) -> Candidates:
        return read_candidates(self._connection, self.query(targets), USERS, targets.ratings.totals)

    def around(self, history: Ratings, neighbors: Rows) -> tuple[Neighborhood, Links | None]:
        connection, own, fitted = self._connection, history.movies[history.columns], self.settings.fitted
        theirs = Ratings.of(read_ratings(connection, neighbors.columns, self.scale))
        theirs = Targets.of(theirs, self.settings).history
        linked = np.array(fetch(connection, self._link_scores(history)) if fitted else [], "i8,f8")
        sequels = stored_links.read_sequels(connection, own if fitted else _NONE)
        hot = stored_links.hot_movies(connection) if fitted else _NONE
        needed = distinct(np.r_[own, theirs.movies[theirs.columns], hot, self._asked])[0]
        movies = distinct(np.r_[needed, linked["f0"], sequels["linked"]])[0]

        around = Neighborhood(
            self.scale,
            theirs.over(movies),
            self.movie_totals(needed).picked(find(needed, movies)),
            np.isin(movies, listable_movies(connection, self._wanted, movies)),
            stored_links.read_trends(connection, movies, needed if fitted else _NONE),
            Rows.of_links(sequels, movies),
        )
        if not fitted:
            return around, None

        def into(listed: Ints) -> Rows:
            return Rows.of_links(stored_links.read_links(connection, links_between(own, listed)), movies)

        scores = Rows.single(movies.searchsorted(linked["f0"]), linked["f1"])
        return around, Links(Join(Rows.column(np.ones(1)), scores, len(movies)), into)

    def _link_scores(self, history: Ratings) -> Select[Any]:
        if self._stored:
            return live_scores(int(history.users[0]))
        return cart_scores(history.movies[history.columns], interest(history.values, self.scale))

    def popular(self, count: int) -> Ints:
        return popular_movies(self._connection, count, self._wanted, self.scale)[0]

    def movie_totals(self, movies: Ints) -> Totals:
        return read_totals(self._connection, MOVIES, movies)


def read_candidates(connection: Connection, query: Select[Any], axis: Axis, mine: Totals) -> Candidates:
    """Run the aggregate, and look up the totals of those whom it finds."""
    names = query.selected_columns.keys()[1:]
    found = np.array(fetch(connection, query), [("other", "i8"), *((name, "f8") for name in names)])
    found = found.take(np.argsort(found["other"]))
    sums, others = {name: found[name][None] for name in names}, found["other"]
    nobody = np.zeros((1, len(others)), bool)
    return Candidates(others, nobody, sums, mine[:, None], read_totals(connection, axis, others))
