"""Searching the settings, one at a time, on validation splits."""

from collections.abc import Iterator
from functools import cache
from statistics import fmean

import numpy as np

from cfsql.evaluation.metrics import Z_95, Judge, Outcome, gain
from cfsql.evaluation.run import Study
from cfsql.evaluation.splits import ENOUGH_USERS, Split, has_order, kind_of
from cfsql.method.ratings import Entries
from cfsql.method.settings import AUTO, RECENCY, SCORINGS, Settings
from cfsql.method.similarity import SIMILARITIES
from cfsql.results import Trial, Tuning

_DEFAULTS = Settings()
_SEARCHED = {
    "scoring": SCORINGS,
    "trend": (AUTO, 0, 0.5, 1, 1.5),
    "recency": (AUTO, *RECENCY),
    "regularization": [_DEFAULTS.regularization * factor for factor in (1 / 8, 1, 4, 16)],
    "blend": (AUTO, 0, 0.3, 0.6, 1.2, 3),
    "similarity": tuple(SIMILARITIES),
    "k": (20, 40, 100, 200, 500),
}
_MAX_USERS = 3000
"""Trials are scored on a sample of this many users."""
_REPEATS = 4
"""Tuning repeats the work far more often. With this number, compiling pays even where nothing is cached yet."""


def tune(study: Study, test: object) -> Tuning:
    """Return the best settings found, with their quality and that of the saved ones on the test split.

    The test split is set aside first, and the validation splits are cut from the rest in the same way.
    """
    kind, (test_split,) = study.splits(1, test)
    validation_kind = kind if test is None else study.split or kind_of(test_split)
    judges = list(_judges(study, test_split.train, validation_kind))
    best = study.saved
    tried: dict[Settings, float] = {}
    timed = has_order(judges[0].train)
    servers = [study.server(Split(judge.train, judge.test), repeats=_REPEATS) for judge in judges]

    @cache
    def outcomes(settings: Settings) -> list[Outcome]:
        folds = [judge.lists(server, settings) for judge, server in zip(judges, servers, strict=True)]
        tried[settings] = fmean(fold.ndcg.mean() for fold in folds)
        return folds

    for step, (name, values) in enumerate(_SEARCHED.items()):
        study.progress("Tuning", step, len(_SEARCHED))
        if _matters(name, best, timed):
            trials = {best.changed({name: value}): value == getattr(_DEFAULTS, name) for value in values}
            better = [
                trial for trial, is_default in trials.items() if _wins(outcomes(trial), outcomes(best), is_default)
            ]
            best = max(better, key=tried.__getitem__, default=best)
    measured = {settings: study.measure(settings, kind, [test_split]) for settings in {best, study.saved}}
    ranked = sorted((Trial(settings, ndcg) for settings, ndcg in tried.items()), key=lambda trial: -trial.ndcg)
    return Tuning(best, ranked, measured[best], measured[study.saved])


def _judges(study: Study, rated: Entries, kind: str) -> Iterator[Judge]:
    """Yield a judge for each validation split.

    What helps in one period may not in the next, so there are two if the earlier one has enough users.
    """
    for fold, split in enumerate(study.divide(rated, kind, 2 if kind == "date" else 1)):
        users = np.random.default_rng(study.seed).permutation(split.users)[:_MAX_USERS]
        if fold == 0 or len(users) >= ENOUGH_USERS:
            yield study.judge(Split(split.train, split.test[np.isin(split.test["user"], users)]))


def _matters(name: str, settings: Settings, timed: bool) -> bool:
    """Return whether the setting of this name can change the lists, given the other settings."""
    if not settings.fitted:
        return name in ("scoring", "similarity", "k")
    return timed or name not in ("trend", "recency")


def _wins(folds: list[Outcome], others: list[Outcome], is_default: bool) -> bool:
    """Return whether a trial beats the others in every period.

    Any value but the default must also win by three standard errors, because one of many would reach two by chance.
    """
    wins_every_period = all(ours.ndcg.mean() > theirs.ndcg.mean() for ours, theirs in zip(folds, others, strict=True))
    mean, low, _ = gain(folds, others)
    is_significant = low is not None and mean > (mean - low) * 3 / Z_95
    return wins_every_period and (is_default or is_significant)
