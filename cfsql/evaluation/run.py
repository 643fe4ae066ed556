"""An evaluation, from one read of the database."""

from collections.abc import Iterable, Iterator
from functools import partial
from statistics import fmean

import numpy as np
from sqlalchemy import select

from cfsql import ingest
from cfsql.db.database import Database
from cfsql.errors import InputError
from cfsql.evaluation.metrics import Judge, Outcome, bestsellers, biases, gain
from cfsql.evaluation.serving import Server
from cfsql.evaluation.splits import SPLITS, Split, against, best_kind, has_order, with_repeats
from cfsql.method.arrays import Floats, runs
from cfsql.method.ratings import Entries
from cfsql.method.settings import Settings
from cfsql.models import Movie
from cfsql.results import Evaluation, Progress, Quality
from cfsql.store.barred import read_dismissed
from cfsql.store.list_rules import HAS_GROUP, read_groups
from cfsql.store.packed import read_ratings
from cfsql.store.scale import scale_in_force
from cfsql.store.state import read_settings

MAX_FOLDS = 20
RECENT = 0.1
"""The share of all ratings that recent bestsellers are counted in."""


class Study:
    """The database's ratings, and the rules by which they are split and scored."""

    def __init__(
        self, database: Database, split: str | None, liked: float | None, seed: int, engine: str, progress: Progress
    ) -> None:
        with database.read() as db:
            self._scale = scale = scale_in_force(db)
            self.saved, self._rated = read_settings(db), read_ratings(db, None, scale)
            self._hidden, self._dismissed = db.ids(select(Movie.id).where(Movie.hidden)), read_dismissed(db)
            grouped = read_groups(db, HAS_GROUP)
        if not len(self._rated):
            raise InputError("there are no ratings: run cfsql import")
        if split not in (None, *SPLITS):
            raise InputError(f"the split must be date, time or random, not {split!r}")
        if split in ("date", "time") and not has_order(self._rated):
            raise InputError("the ratings have no times to split by: use --split random")
        if liked is None and not scale.counts:
            liked = round(0.8 * scale.high if scale.low >= 0 else scale.low + 0.75 * (scale.high - scale.low), 9)
        self.split, self._liked, self.seed, self.progress = split, liked, seed, progress
        self.server = partial(
            Server, hidden=self._hidden, dismissed=self._dismissed, grouped=grouped, scale=scale, engine=engine
        )

    def evaluate(self, settings: Settings, folds: int, test: object) -> Evaluation:
        if not 1 <= folds <= (MAX_FOLDS if test is None else 1):
            raise InputError(f"--folds must be from 1 to {MAX_FOLDS}, and 1 with --test")
        return self.measure(settings, *self.splits(folds, test), folds)

    def splits(self, folds: int, test: object) -> tuple[str, Iterator[Split]]:
        """Their kind, and the splits."""
        if test is not None:
            if not len(given := ingest.read_ratings(test)):
                raise InputError("the test source holds no ratings")
            given["rating"] = self._scale.clip(given["rating"])
            split = against(self._rated, given)
            return "given" if len(split.train) == len(self._rated) else "copied", iter([split])
        if np.count_nonzero(runs(self._rated["user"])[1] > 1) < 3:
            raise InputError("too few users have two ratings, one to go by and one to hold out: import more")
        kind = self.split or (best_kind(self._rated) if folds == 1 else "random")
        return kind, self.divide(self._rated, kind, folds)

    def divide(self, rated: Entries, kind: str, folds: int) -> Iterator[Split]:
        splits = SPLITS[kind](rated, folds, self.seed)
        return map(with_repeats, splits) if self._scale.counts and kind != "random" else splits

    def judge(self, split: Split) -> Judge:
        return Judge(split, self._hidden, self._dismissed, self._liked)

    def measure(self, settings: Settings, kind: str, splits: Iterable[Split], folds: int = 1) -> Evaluation:
        ours, popular, recent, errors, plain_errors, new_users, barred = [], [], [], [], [], set(), 0
        for fold, judge in enumerate(map(self.judge, splits)):
            self.progress("Evaluating", fold, folds)
            server = self.server(judge.train)
            ours.append(judge.lists(server, settings))
            errors.append(server.predictions(judge.test, settings) - judge.test["rating"])
            popular.append(judge.ranking(bestsellers(judge.train)))
            plain_errors.append(biases(judge.train, judge.test) - judge.test["rating"])
            if has_order(self._rated) and not np.isnan(judge.train["time"]).all():
                recent.append(judge.ranking(bestsellers(judge.train, RECENT)))
            new_users.update(judge.new_users.tolist())
            barred += judge.barred
        judged = set(np.concatenate([fold.users for fold in ours]).tolist())
        return Evaluation(
            cfsql=_quality("cfsql", ours, errors, *gain(ours, popular), *(gain(ours, recent) if recent else ())),
            popularity=_quality("popularity", popular, plain_errors),
            recent=_quality("recent", recent, plain_errors) if recent else None,
            split=kind,
            folds=folds,
            users=len(judged),
            liked=self._liked,
            new_users=len(new_users - judged),
            barred=barred,
        )


def _quality(model: str, folds: list[Outcome], errors: list[Floats], *gains: float | None) -> Quality:
    means = np.mean([[fold.ndcg.mean(), fold.precision.mean(), fold.recall.mean(), fold.coverage] for fold in folds], 0)
    ndcg, precision, recall, coverage = means.tolist()
    rmse, mae = fmean(np.sqrt((fold**2).mean()) for fold in errors), fmean(np.abs(fold).mean() for fold in errors)
    return Quality(model, ndcg, precision, recall, coverage, rmse, mae, *gains)
