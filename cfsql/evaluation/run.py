"""An evaluation, from one read of the database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import isfinite

import numpy as np

from cfsql import ingest
from cfsql.db.database import Database
from cfsql.errors import InputError
from cfsql.evaluation import splits
from cfsql.evaluation.arena import Arena, trained
from cfsql.evaluation.metrics import Outcome, liked_from, quality, with_gain
from cfsql.evaluation.splits import Split
from cfsql.method.ratings import Entries
from cfsql.method.settings import Settings
from cfsql.results import Evaluation, Progress
from cfsql.store.catalog import barred_movies
from cfsql.store.config import read_settings
from cfsql.store.packed import read_ratings
from cfsql.store.statistics import read_scale
from cfsql.sums.choice import EngineName, check_engine

MAX_FOLDS = 20
_SPLITS = {"time": splits.by_time, "random": splits.at_random}


class Study:
    """The database's ratings, and the rules by which they are split and scored."""

    def __init__(
        self,
        database: Database,
        split: str | None,
        liked: float | None,
        seed: int,
        engine: EngineName,
        progress: Progress,
    ) -> None:
        check_engine(engine)
        with database.read() as connection:
            self.saved, self._hidden = read_settings(connection), barred_movies(connection)
            self._rated, scale = read_ratings(connection), read_scale(connection)
        if not len(self._rated):
            raise InputError("there are no ratings: run cfsql import")
        self._liked = liked_from(self._rated["rating"], scale) if liked is None else liked
        if split not in (None, *_SPLITS):
            raise InputError(f"the split must be time or random, not {split!r}")
        self._timed = splits.has_order(self._rated)
        if split == "time" and not self._timed:
            raise InputError("the ratings have no times to split by: use --split random")
        self._split, self.seed, self._engine, self.progress = split, seed, engine, progress

    def evaluate(self, settings: Settings, folds: int, test: object) -> Evaluation:
        if not 1 <= folds <= (MAX_FOLDS if test is None else 1):
            raise InputError(f"--folds must be from 1 to {MAX_FOLDS}, and 1 with --test")
        return self.compare([settings], self.test_splits(folds, test), folds, test)[0]

    def kind(self, folds: int = 1) -> str:
        return self._split or ("time" if self._timed and folds == 1 else "random")

    def divide(self, rated: Entries, folds: int = 1) -> Iterator[Split]:
        return _SPLITS[self.kind(folds)](rated, folds, self.seed)

    def test_splits(self, folds: int, test: object) -> Iterator[Split]:
        if test is None:
            return self.divide(self._rated, folds)
        if not len(given := ingest.read_ratings(test)):
            raise InputError("the test source holds no ratings")
        return iter([splits.against(self._rated, given)])

    @contextmanager
    def arena(self, split: Split, settings: Settings) -> Iterator[Arena]:
        with trained(split, self._hidden, self._engine, settings) as engine:
            yield Arena(engine, self._engine, split, self._hidden, self._liked)

    def compare(
        self, choices: Sequence[Settings], parts: Iterable[Split], folds: int, test: object
    ) -> list[Evaluation]:
        """Each of the settings beside the popularity baseline."""
        rows: list[list[Outcome]] = []
        for split in parts:
            self.progress("Evaluating", len(rows), folds)
            with self.arena(split, choices[0]) as arena:
                rows.append([arena.baseline(), *map(arena.outcome, choices)])
        baseline, *models = zip(*rows, strict=True)
        return [
            Evaluation(
                cfsql=with_gain(quality("cfsql", model), model, baseline),
                popularity=quality("popularity", baseline),
                split=self.kind(folds) if test is None else "given",
                folds=folds,
                users=len(np.unique(np.concatenate([fold.users for fold in model]))),
                liked=self._liked if isfinite(self._liked) else None,
            )
            for model in models
        ]
