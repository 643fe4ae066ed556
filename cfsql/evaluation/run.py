"""An evaluation, from one read of the database."""

from collections.abc import Iterable, Iterator
from functools import partial
from statistics import fmean

import numpy as np
from sqlalchemy import select

from cfsql import ingest
from cfsql.db.database import Database
from cfsql.errors import InputError
from cfsql.evaluation.metrics import Judge, Outcome, Variety, bestsellers, biases, gain
from cfsql.evaluation.serving import Catalog, Server
from cfsql.evaluation.splits import SPLITS, Split, against, best_kind, has_order, with_repeats
from cfsql.method.arrays import Floats, Records, runs
from cfsql.method.ratings import Entries
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.words import weigh_words
from cfsql.models import Movie
from cfsql.results import Evaluation, Progress, Quality
from cfsql.store.exclusions import read_dismissed
from cfsql.store.list_rules import HAS_GROUP, read_groups
from cfsql.store.packed import read_ratings
from cfsql.store.scale import scale_in_force
from cfsql.store.state import read_settings
from cfsql.store.texts import read_texts

MAX_FOLDS = 20
RECENT = 0.1
"""The share of all ratings that recent bestsellers are counted in."""


class Study:
    """The database's ratings, and the rules by which they are split and scored."""

    def __init__(
        self, database: Database, split: str | None, liked: float | None, seed: int, engine: str, progress: Progress
    ) -> None:
        with database.read() as db:
            scale = scale_in_force(db)
            self.saved = read_settings(db)
            self._rated = read_ratings(db, None, scale)
            self._hidden = db.ids(select(Movie.id).where(Movie.hidden))
            self._dismissed = read_dismissed(db)
            catalog = Catalog(
                db.ids(select(Movie.id)), self._hidden, read_groups(db, HAS_GROUP), weigh_words(read_texts(db))
            )
        if not len(self._rated):
            raise InputError("there are no ratings: run cfsql import")
        if split not in (None, *SPLITS):
            raise InputError(f"the split must be date, time or random, not {split!r}")
        if split in ("date", "time") and not has_order(self._rated):
            raise InputError("the ratings have no times to split by: use --split random")
        if liked is None and not scale.counts:
            liked = _default_liked(scale)
        self._scale = scale
        self._liked = liked
        self.split = split
        self.seed = seed
        self.progress = progress
        self.server = partial(Server, catalog=catalog, dismissed=self._dismissed, scale=scale, engine=engine)

    def evaluate(self, settings: Settings, folds: int, test: object) -> Evaluation:
        """Return the quality of these settings on the `test` source or, without one, on held-out ratings."""
        if not 1 <= folds <= (MAX_FOLDS if test is None else 1):
            raise InputError(f"--folds must be from 1 to {MAX_FOLDS}, and 1 with --test")
        kind, splits = self.splits(folds, test)
        return self.measure(settings, kind, splits, folds)

    def splits(self, folds: int, test: object) -> tuple[str, Iterator[Split]]:
        """Return the kind of split, and a split for each fold."""
        if test is not None:
            given = ingest.read_ratings(test)
            if not len(given):
                raise InputError("the test source holds no ratings")
            given["rating"] = self._scale.clip(given["rating"])
            split = against(self._rated, given)
            kind = "given" if len(split.train) == len(self._rated) else "copied"
            return kind, iter([split])
        _, rating_counts = runs(self._rated["user"])
        if np.count_nonzero(rating_counts > 1) < 3:
            raise InputError("too few users have two ratings, one to go by and one to hold out: import more")
        kind = self.split or (best_kind(self._rated) if folds == 1 else "random")
        return kind, self.divide(self._rated, kind, folds)

    def divide(self, rated: Entries, kind: str, folds: int) -> Iterator[Split]:
        """Return a split of these ratings for each fold."""
        splits = SPLITS[kind](rated, folds, self.seed)
        return map(with_repeats, splits) if self._scale.counts and kind != "random" else splits

    def judge(self, split: Split) -> Judge:
        return Judge(split, self._hidden, self._dismissed, self._liked)

    def measure(self, settings: Settings, kind: str, splits: Iterable[Split], folds: int = 1) -> Evaluation:
        """Return the quality of these settings on the splits, beside that of all-time and recent bestsellers."""
        ours = _FoldResults("cfsql")
        popular = _FoldResults("popularity")
        recent = _FoldResults("recent")
        new_users: set[int] = set()
        barred = 0
        for fold, judge in enumerate(map(self.judge, splits)):
            self.progress("Evaluating", fold, folds)
            server = self.server(Split(judge.train, judge.test))
            close = server.close_pairs(settings)
            ours.add(judge, judge.lists(server, settings), server.predictions(judge.test, settings), close)
            plain_predictions = biases(judge.train, judge.test)
            popular.add(judge, judge.ranking(bestsellers(judge.train)), plain_predictions, close)
            if has_order(self._rated) and not np.isnan(judge.train["time"]).all():
                recent.add(judge, judge.ranking(bestsellers(judge.train, RECENT)), plain_predictions, close)
            new_users.update(judge.new_users.tolist())
            barred += judge.barred
        judged = set(np.concatenate([fold.users for fold in ours.outcomes]).tolist())
        recent_gain = gain(ours.outcomes, recent.outcomes) if recent.outcomes else ()
        return Evaluation(
            cfsql=ours.quality(*gain(ours.outcomes, popular.outcomes), *recent_gain),
            popularity=popular.quality(),
            recent=recent.quality() if recent.outcomes else None,
            split=kind,
            folds=folds,
            users=len(judged),
            liked=self._liked,
            new_users=len(new_users - judged),
            barred=barred,
        )


def _default_liked(scale: Scale) -> float:
    """Return the lowest rating that counts as a hit, such as 4 of 5 stars."""
    if scale.low >= 0:
        return round(0.8 * scale.high, 9)
    return round(scale.low + 0.75 * (scale.high - scale.low), 9)


class _FoldResults:
    """How one model did in each fold."""

    def __init__(self, model: str) -> None:
        self._model = model
        self.outcomes: list[Outcome] = []
        self._varieties: list[Variety] = []
        self._errors: list[Floats] = []

    def add(self, judge: Judge, outcome: Outcome, predictions: Floats, close: Records) -> None:
        self.outcomes.append(outcome)
        self._varieties.append(judge.variety(outcome, close))
        self._errors.append(predictions - judge.test["rating"])

    def quality(self, *gains: float | None) -> Quality:
        """Return the means over the folds."""
        return Quality(
            self._model,
            fmean(fold.ndcg.mean() for fold in self.outcomes),
            fmean(fold.precision.mean() for fold in self.outcomes),
            fmean(fold.recall.mean() for fold in self.outcomes),
            fmean(fold.coverage for fold in self.outcomes),
            fmean(np.sqrt((fold**2).mean()) for fold in self._errors),
            fmean(np.abs(fold).mean() for fold in self._errors),
            *gains,
            close_pairs=fmean(fold.close_pairs for fold in self._varieties),
            popularity=fmean(fold.popularity for fold in self._varieties),
        )
