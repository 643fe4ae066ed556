"""Searching the settings, one at a time, on a validation split."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cfsql.evaluation.run import Study
from cfsql.evaluation.splits import SPLITS, Split
from cfsql.measures import Trial, Tuning
from cfsql.method.constants import RECENCY
from cfsql.method.settings import SCORINGS, Settings
from cfsql.method.similarity import SIMILARITIES

_K = (50, 100, 200, 350, 500)
_REGULARIZATION = (10, 20, 40, 80, 160)
_ORDER = ("scoring", "recency", "similarity", "regularization", "k", "regularization")
_MAX_USERS = 3000
"""Trials are scored on a sample of this many users."""


def tune(study: Study, test: object) -> Tuning:
    """The test split is set aside first, and the validation split is cut from the rest in the same way."""
    kind, (outer,) = study.splits(1, test)
    judge = study.judge(_sampled(next(SPLITS[study.kind()](outer.train, 1, study.seed)), study.seed))
    best, scores = study.saved, dict[Settings, float]()
    with study.served(judge.train) as server:
        for step, name in enumerate(_ORDER):
            study.progress("Tuning", step, len(_ORDER))
            for trial in (best, *_variations(best, name)):
                if trial not in scores:
                    scores[trial] = float(judge.lists(server, trial).ndcg.mean())
            best = max(scores, key=scores.__getitem__)
    tuned, current = (study.measure(settings, kind, [outer]) for settings in (best, study.saved))
    trials = sorted((Trial(*scored) for scored in scores.items()), key=lambda trial: -trial.ndcg)
    return Tuning(best, trials, tuned, current)


def _variations(settings: Settings, name: str) -> Iterator[Settings]:
    if name == "scoring":  # plain sums do best with far fewer neighbors than the fit does
        for scoring in SCORINGS:
            yield replace(settings, scoring=scoring, k=Settings().k if scoring == "fitted" else _K[0])
    elif name in ("similarity", "k") or settings.scoring == "fitted":
        values = {"similarity": SIMILARITIES, "k": _K, "recency": RECENCY, "regularization": _REGULARIZATION}
        yield from (settings.changed({name: value}) for value in values[name])


def _sampled(split: Split, seed: int) -> Split:
    users = np.random.default_rng(seed).permutation(np.unique(split.test["user"]))[:_MAX_USERS]
    return Split(split.train, split.test[np.isin(split.test["user"], users)])
