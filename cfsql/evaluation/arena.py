"""Serving lists from the training part of a split, with the code that serves the stored ones."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sqlalchemy import update

from cfsql.db.database import Database
from cfsql.errors import InputError
from cfsql.evaluation.metrics import CUTOFF, Outcome
from cfsql.evaluation.splits import Split
from cfsql.ingest.catalog import write_keys
from cfsql.ingest.ratings import Rules, write_ratings
from cfsql.method.arrays import Ints, find, pairs_in
from cfsql.method.neighbors import Neighbors
from cfsql.method.prediction import predict
from cfsql.method.ranking import rank, tally
from cfsql.method.ratings import Entries, Ratings
from cfsql.method.scale import Histogram
from cfsql.method.settings import Settings
from cfsql.models import Movie
from cfsql.sums.choice import EngineName, batches
from cfsql.sums.engine import Engine
from cfsql.sums.memory import MemoryEngine
from cfsql.sums.sql import SqlEngine
from cfsql.sums.threads import in_threads


class Arena:
    """An engine that holds a split's training ratings, and the test ratings to score it on."""

    def __init__(self, engine: Engine, name: EngineName, split: Split, hidden: Ints, liked: float) -> None:
        self._engine, self._split, self._hidden, self._threshold = engine, split, hidden, liked
        self._each: Callable[..., Iterable[Any]] = map if name == "sql" else in_threads
        self._batches = batches(np.unique(split.test["user"]), name)
        self._liked = split.test[(split.test["rating"] >= liked) & ~np.isin(split.test["movie"], hidden)]
        self._catalog = len(np.setdiff1d(split.train["movie"], hidden))
        if not len(self._liked):
            raise InputError(f"no held-out rating is at least {liked:g}: choose a lower one with --liked")

    def neighbors(self, choices: Sequence[Settings]) -> list[list[Neighbors]]:
        """For each of the settings, the test users' neighbors in batches. The sums are worked out once."""
        found = self._each(lambda batch: self._engine.neighbors(batch, choices), self._batches)
        return [list(column) for column in zip(*found, strict=True)]

    def outcome(self, settings: Settings, found: Sequence[Neighbors] | None = None, rate: bool = True) -> Outcome:
        """`found` may hold more than k neighbors each. With `rate`, the ratings are predicted too."""

        def serve(place: int) -> list[Any]:
            batch = self._batches[place]
            neighbors = found[place] if found else self._engine.neighbors(batch, [settings])[0]
            return list(self._serve(batch, neighbors.first(settings.k), settings, rate))

        served = [part for parts in self._each(serve, range(len(self._batches))) for part in parts]
        return self._scored(*(np.concatenate(column) for column in zip(*served, strict=True)))

    def baseline(self) -> Outcome:
        """With no neighbors, the movies with the most ratings fill every list, and the biases alone predict."""
        engine = MemoryEngine(
            Ratings.of(self._split.train, np.unique(self._split.test["user"])), self._hidden, self._engine.scale
        )
        engine.corpus.popularity = engine.corpus.movies.count
        arena = Arena(engine, "memory", self._split, self._hidden, self._threshold)
        return arena.outcome(Settings(scoring="votes"), [Neighbors.nobody(batch) for batch in arena._batches])

    def _serve(self, batch: Ints, neighbors: Neighbors, settings: Settings, rate: bool) -> Iterator[Any]:
        for block in self._engine.blocks(neighbors, CUTOFF, self._held_out(batch)["movie"]):
            ratings, columns = block.corpus.ratings, rank(tally(block, settings), CUTOFF)[0]
            users, errors = ratings.users[block.targets], np.empty(0)
            if rate:
                test = self._held_out(users)
                asked = np.searchsorted(users, test["user"]), find(ratings.movies, test["movie"])
                errors = predict(block, settings, *asked) - test["rating"]
            owner, place = np.nonzero(columns >= 0)
            yield users[owner], place, ratings.movies[columns[owner, place]], errors

    def _held_out(self, users: Ints) -> Entries:
        """Of a run of consecutive test users."""
        test = self._split.test
        return test[bisect_left(test["user"], users[0]) : bisect_right(test["user"], users[-1])]

    def _scored(self, listed_for: Ints, places: Ints, movies: Ints, errors: Any) -> Outcome:
        liked = self._liked
        hit = pairs_in((listed_for, movies), (liked["user"], liked["movie"]))
        users, wanted = np.unique(liked["user"], return_counts=True)
        hits = np.zeros((len(users), CUTOFF), bool)
        hits[np.searchsorted(users, listed_for[hit]), places[hit]] = True
        return Outcome(users, wanted, hits, len(np.unique(movies)) / max(self._catalog, 1), errors)


@contextmanager
def trained(split: Split, hidden: Ints, name: EngineName, settings: Settings) -> Iterator[Engine]:
    """An engine that has seen the training ratings and nothing else."""
    if not len(split.train) or not len(split.test):
        raise InputError("there are too few ratings to hold some out")
    users = np.unique(split.test["user"])
    values = Histogram(split.train["rating"])
    if name != "sql":
        engine = MemoryEngine(Ratings.of(split.train, users), hidden, values.scale())
        engine.prepare(settings, len(users))
        yield engine
        return
    with TemporaryDirectory() as folder, closing(Database(Path(folder, "train.db"))) as database:
        with database.create_and_write() as connection:
            write_keys(connection, Movie, {movie: str(movie) for movie in hidden.tolist()})
            connection.execute(update(Movie).values(hidden=True))
            write_ratings(connection, [split.train], values, Rules())
        with database.read() as connection:
            yield SqlEngine(connection)
