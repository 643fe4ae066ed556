"""Lists and predictions from training ratings alone, by the code that serves the stored ones."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from sqlalchemy import update

from cfsql.db.database import Database
from cfsql.db.types import among
from cfsql.ingest.catalog import write_keys
from cfsql.ingest.writing import Rules, write_ratings
from cfsql.lists.linking import catch_up
from cfsql.lists.making import Engine, make_lists
from cfsql.lists.workers import in_threads
from cfsql.method.arrays import Floats, Ints, Records
from cfsql.method.histogram import Histogram
from cfsql.method.history import Targets
from cfsql.method.model import Model, build_model
from cfsql.method.ratings import Entries, Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.models import Movie, User
from cfsql.store.edits import save_settings
from cfsql.store.summing import set_scale
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SqlEngine


class Server:
    """It is asked only about users who have training ratings, in ascending order."""

    def __init__(self, train: Entries, hidden: Ints, dismissed: Ratings, scale: Scale, engine: str) -> None:
        ratings, self._scale = Ratings.of(train), scale
        self._allowed = np.setdiff1d(ratings.movies, hidden)
        self._targets = targets = lru_cache(2)(lambda settings: Targets.of(ratings, dismissed, settings))
        self._model = lru_cache(2)(lambda settings: build_model(targets(settings), scale, settings, in_threads))
        self._database = Database(":memory:") if engine == "sql" else None
        if self._database:
            weakref.finalize(self, self._database.close)
            with self._database.write(create=True) as db:
                for table, ids in ((User, ratings.users), (Movie, ratings.movies)):
                    write_keys(db, table, {id_: str(id_) for id_ in ids.tolist()})
                db.execute(update(Movie).where(among(Movie.id, hidden)).values(hidden=True))
                set_scale(db, replace(scale, origin="chosen"))
                write_ratings(db, [train], Histogram(), Rules())

    def lists(self, users: Ints, settings: Settings) -> Records:
        return self._each(lambda engine, targets: make_lists(engine, targets)[0], users, settings)

    def predictions(self, test: Entries, settings: Settings) -> Floats:
        tested = np.ascontiguousarray(test["user"])

        def asked(engine: Engine, targets: Targets) -> Records:
            users = targets.ratings.users
            theirs = test[tested.searchsorted(users[0]) : tested.searchsorted(users[-1], "right")]
            return make_lists(engine, targets, (users.searchsorted(theirs["user"]), theirs["movie"]))[0]

        return self._each(asked, np.unique(tested), settings)["predicted"]

    def _each(self, work: Callable[[Engine, Targets], Records], users: Ints, settings: Settings) -> Records:
        shaping = settings.link_settings()
        everyone = self._targets(Settings(scoring=settings.scoring, **shaping))
        if self._database is None:
            model = self._model(Settings(**shaping)) if settings.fitted else Model.blank(everyone.ratings.movies)
            engine = MemoryEngine(everyone, model, self._allowed, self._scale, settings)
            return np.concatenate(list(in_threads(work, engine, everyone.batches(users, engine.at_once))))
        self._database.change(save_settings, shaping)
        catch_up(self._database, {}, lambda *_: None)
        with self._database.read() as db:
            by_sql = SqlEngine(db, settings)
            return np.concatenate([work(by_sql, one) for one in everyone.batches(users, 1)])
