"""Lists and predictions from training ratings alone, by the code that serves the stored ones."""

import weakref
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from sqlalchemy import insert, update

from cfsql.db.database import Database
from cfsql.db.types import among
from cfsql.evaluation.splits import Split, kind_of
from cfsql.ingest.catalog import write_keys
from cfsql.ingest.writing import Rules, write_ratings
from cfsql.lists import by_sql, linking
from cfsql.lists.in_memory import Snapshot, lists_in_memory
from cfsql.method.arrays import Floats, Ints, Records, runs, starts_of
from cfsql.method.histogram import Histogram
from cfsql.method.holdout import Cut
from cfsql.method.kernels.matrix import Matrix, row_of
from cfsql.method.model import Model
from cfsql.method.ratings import Entries, Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.variety import close_pairs
from cfsql.method.words import Words
from cfsql.models import Dismissal, Movie, User
from cfsql.store.summing import set_scale


class Catalog(NamedTuple):
    """The ids of all movies, those that are hidden, their groups and their words."""

    movies: Ints
    hidden: Ints
    grouped: Records
    words: Words


class Server:
    """Makes lists and predictions from the training ratings of one split.

    It must be asked only about users who have training ratings, in ascending order.
    The blend is learned inside the training ratings, on the same kind of cut as the one that is judged.
    With more `repeats` of the work to come, a smaller split runs compiled.
    """

    def __init__(
        self, split: Split, catalog: Catalog, dismissed: Entries, scale: Scale, engine: str, repeats: int = 1
    ) -> None:
        ratings = Ratings.of(split.train)
        listable = np.setdiff1d(catalog.movies, catalog.hidden)
        self._snapshot = Snapshot(0, Settings(), scale, ratings, dismissed, listable, catalog.grouped, catalog.words)
        self._cut: Cut = "time" if kind_of(split) == "time" else "date"
        self._parallel = self._snapshot.parallel(len(ratings.users), repeats)
        self._model_for = lru_cache(2)(self._fit)
        self._database = _scratch_database(split.train, self._snapshot, catalog) if engine == "sql" else None
        if self._database:
            weakref.finalize(self, self._database.close)

    def lists(self, users: Ints, settings: Settings) -> Records:
        """Return the places of these users' lists, by user and rank."""
        return self._places(users, settings, asked=None)

    def predictions(self, test: Entries, settings: Settings) -> Floats:
        """Return the predicted rating for each test rating."""
        users, lengths = runs(test["user"])
        asked = Matrix(starts_of(lengths), test["movie"], np.zeros(len(test), np.float32))
        return self._places(users, settings, asked)["predicted"]

    def close_pairs(self, settings: Settings) -> Records:
        """Return the movies that are closely linked by the training ratings."""
        return close_pairs(self._model_for(Settings(**settings.link_settings())))

    def _fit(self, link_settings: Settings) -> Model:
        return linking.fit(self._snapshot._replace(settings=link_settings), self._cut, self._parallel)

    def _places(self, users: Ints, settings: Settings, asked: Matrix | None) -> Records:
        """Return the places of each user's best movies or, if any are `asked` for, of just those."""
        model = self._model_for(Settings(**settings.link_settings())) if settings.uses_links else None
        snapshot = self._snapshot._replace(settings=settings)
        if self._database is None:
            batches = lists_in_memory(snapshot, model, users, self._parallel, asked)
            return np.concatenate([batch.places for batch in batches])
        if model:
            linking.store_model(self._database, snapshot, model, lambda *_: None)
        return _places_by_sql(self._database, users, settings, asked)


def _scratch_database(train: Entries, snapshot: Snapshot, catalog: Catalog) -> Database:
    """Return a database in memory that holds the training ratings, for the SQL engine."""
    database = Database(":memory:")
    with database.write(create=True) as db:
        for table, ids in ((User, snapshot.ratings.users), (Movie, catalog.movies)):
            write_keys(db, table, ids.tolist(), keys={})
        db.execute(update(Movie).where(among(Movie.id, catalog.hidden)).values(hidden=True))
        for movie, group in catalog.grouped.tolist():
            db.execute(update(Movie).where(Movie.id == movie).values(group_key=str(group)))
        set_scale(db, replace(snapshot.scale, origin="chosen"))
        write_ratings(db, [train], Histogram(), Rules())
        for user, movie in snapshot.dismissed[["user", "movie"]].tolist():
            db.execute(insert(Dismissal).values(user_id=user, movie_id=movie))
    return database


def _places_by_sql(database: Database, users: Ints, settings: Settings, asked: Matrix | None) -> Records:
    places = []
    with database.read() as db:
        for row, target in enumerate(map(by_sql.Target, users.tolist())):
            if asked is None:
                places.append(by_sql.recommend(db, target, settings).places)
            else:
                places.append(by_sql.score_movies(db, target, row_of(asked, row).indexes, settings).places)
    return np.concatenate(places)
