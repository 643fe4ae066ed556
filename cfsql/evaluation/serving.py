"""Lists and predictions from training ratings alone, by the code that serves the stored ones."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sqlalchemy import update

from cfsql.db.database import Database
from cfsql.db.types import among
from cfsql.ingest.writing import Rules, write_keys, write_ratings
from cfsql.lists.linking import first_links
from cfsql.lists.making import batch_lists, predictions
from cfsql.lists.threads import in_threads
from cfsql.method.arrays import Floats, Ints
from cfsql.method.history import Targets
from cfsql.method.model import Model, build_model
from cfsql.method.ranking import Lists
from cfsql.method.ratings import Entries, Ratings
from cfsql.method.scale import Histogram, Scale
from cfsql.method.settings import LINK_SETTINGS, Settings
from cfsql.models import Movie, User
from cfsql.store.edits import save_settings
from cfsql.store.scale import save_scale
from cfsql.store.state import links_behind
from cfsql.sums.engine import Engine, EngineName
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SqlEngine


class Server:
    """It is asked only about users who have training ratings, at least one, in ascending order.

    With a `database` that holds the training ratings, it uses the SQL engine.
    """

    def __init__(self, train: Entries, hidden: Ints, scale: Scale, database: Database | None = None) -> None:
        self._ratings, self._hidden, self._scale, self._database = Ratings.of(train), hidden, scale, database
        self._targets = lru_cache(2)(lambda settings: Targets.of(self._ratings, settings))
        self._model = lru_cache(2)(self._build_model)

    def lists(self, users: Ints, settings: Settings, length: int) -> tuple[Ints, Ints, Ints]:
        """The user, the rank and the movie of each listed movie, sorted by user and rank."""
        lists = Lists.joined(self._each(batch_lists, users, settings.changed({"list_length": length})))
        return lists.users, lists.ranks, lists.movies

    def predictions(self, test: Entries, settings: Settings) -> Floats:
        tested = np.ascontiguousarray(test["user"])

        def predicted(engine: Engine, targets: Targets) -> Floats:
            users = targets.ratings.users
            theirs = test[tested.searchsorted(users[0]) : tested.searchsorted(users[-1], "right")]
            return predictions(engine, targets, users.searchsorted(theirs["user"]), theirs["movie"])[0]

        return np.concatenate(self._each(predicted, np.unique(tested), settings))

    def _each(self, work: Callable[[Engine, Targets], Any], users: Ints, settings: Settings) -> list[Any]:
        shaping = {name: getattr(settings, name) for name in LINK_SETTINGS}
        everyone = self._targets(Settings(max_history=settings.max_history, scoring=settings.scoring))
        if self._database is None:
            movies = self._ratings.movies
            model = self._model(Settings(**shaping)) if settings.fitted else Model.blank(movies)
            engine = MemoryEngine(everyone, model, np.setdiff1d(movies, self._hidden), self._scale, settings)
            return list(in_threads(work, engine, everyone.of_users(users).parts(engine.at_once)))
        with self._database.write() as connection:
            save_settings(connection, shaping)
            behind = links_behind(connection) >= 1
        if behind:
            first_links(self._database, lambda *_: None)
        with self._database.read() as connection:
            by_sql = SqlEngine(connection, settings)
            return [work(by_sql, one) for one in everyone.of_users(users).parts(1)]

    def _build_model(self, settings: Settings) -> Model:
        history = self._targets(Settings(max_history=settings.max_history)).history
        return build_model(self._ratings, history, self._scale, settings, in_threads)


@contextmanager
def served(train: Entries, hidden: Ints, scale: Scale, engine: EngineName) -> Iterator[Server]:
    if engine != "sql":
        yield Server(train, hidden, scale)
        return
    with TemporaryDirectory() as folder, closing(Database(Path(folder, "train.db"))) as database:
        with database.create_and_write() as connection:
            for table, ids in ((User, train["user"]), (Movie, train["movie"])):
                write_keys(connection, table, {id_: str(id_) for id_ in np.unique(ids).tolist()})
            connection.execute(update(Movie).where(among(Movie.id, hidden)).values(hidden=True))
            save_scale(connection, scale, "chosen")
            write_ratings(connection, [train], Histogram(), Rules())
        yield Server(train, hidden, scale, database)
