"""Lists and predictions from training ratings alone, by the code that serves the stored ones."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sqlalchemy import update

from cfsql.db.database import Database
from cfsql.ingest.catalog import write_keys
from cfsql.ingest.ratings import Rules, write_ratings
from cfsql.method.arrays import Floats, Ints, find
from cfsql.method.prediction import predict
from cfsql.method.ranking import Lists
from cfsql.method.ratings import Entries, Ratings
from cfsql.method.scale import Histogram, Scale
from cfsql.method.settings import Settings
from cfsql.models import Movie
from cfsql.store.scale import save_scale
from cfsql.sums.choice import EngineName, batches
from cfsql.sums.engine import Engine, compute_lists
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SqlEngine
from cfsql.sums.threads import in_threads


@dataclass(frozen=True)
class Server:
    """It is asked only about users who have training ratings, at least one, in ascending order."""

    engine: Engine
    name: EngineName

    def lists(self, users: Ints, settings: Settings, length: int) -> tuple[Ints, Ints, Ints]:
        """The user, the rank and the movie of each listed movie, sorted by user and rank."""
        settings = settings.changed({"list_length": length})
        lists = Lists.joined(self._each(lambda batch: compute_lists(self.engine, batch, settings), users))
        return lists.users, lists.ranks, lists.movies

    def predictions(self, test: Entries, settings: Settings) -> Floats:
        def predicted(batch: Ints) -> Floats:
            theirs, parts = test[np.isin(test["user"], batch)], []
            for block in self.engine.blocks(self.engine.neighbors(batch, [settings])[0], 0, theirs["movie"]):
                ratings = block.corpus.ratings
                owner = find(ratings.users[block.targets], theirs["user"])
                columns = find(ratings.movies, theirs["movie"])
                parts.append(predict(block, settings, owner[owner >= 0], columns[owner >= 0]))
            return np.concatenate(parts)

        return np.concatenate(self._each(predicted, np.unique(test["user"])))

    def _each(self, work: Callable[[Ints], Any], users: Ints) -> list[Any]:
        each: Callable[..., Iterable[Any]] = map if self.name == "sql" else in_threads
        return list(each(work, batches(users, self.name)))


@contextmanager
def served(train: Entries, hidden: Ints, scale: Scale, engine: EngineName) -> Iterator[Server]:
    if engine != "sql":
        yield Server(MemoryEngine(Ratings.of(train), hidden, scale), engine)
        return
    with TemporaryDirectory() as folder, closing(Database(Path(folder, "train.db"))) as database:
        with database.create_and_write() as connection:
            write_keys(connection, Movie, {movie: str(movie) for movie in hidden.tolist()})
            connection.execute(update(Movie).values(hidden=True))
            save_scale(connection, scale, "chosen")
            write_ratings(connection, [train], Histogram(), Rules())
        with database.read() as connection:
            yield Server(SqlEngine(connection), engine)
