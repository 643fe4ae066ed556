"""The quality of lists and predictions, against held-out ratings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.scale import Scale
from cfsql.results import Quality

CUTOFF = 10
_DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)


@dataclass(frozen=True)
class Outcome:
    """One model on one split. `users` have a hit to find: `wanted` many, and `hits` marks those listed."""

    users: Ints
    wanted: Ints
    hits: Bools
    coverage: float
    errors: Floats

    @property
    def ndcg(self) -> Floats:
        """Σ hit / log₂(rank + 1), over the most that the user's list could reach"""
        return self.hits @ _DISCOUNTS / np.cumsum(_DISCOUNTS)[np.minimum(self.wanted, CUTOFF) - 1]


def liked_from(ratings: Floats, scale: Scale) -> float:
    """The lowest rating that is a hit: 4 of 5 stars, in proportion on other scales, and any count."""
    low, high = np.quantile(ratings, [0.001, 0.999], method="nearest").tolist()  # a few slips do not set the scale
    if scale.counts or low == high:
        return -np.inf
    return 0.8 * high if low >= 0 else low + 0.75 * (high - low)


def quality(model: str, folds: Sequence[Outcome]) -> Quality:
    return Quality(
        model,
        ndcg=fmean(fold.ndcg.mean() for fold in folds),
        precision=fmean(fold.hits.mean() for fold in folds),
        recall=fmean((fold.hits.sum(axis=1) / fold.wanted).mean() for fold in folds),
        coverage=fmean(fold.coverage for fold in folds),
        rmse=fmean(np.sqrt((fold.errors**2).mean()) for fold in folds),
        mae=fmean(np.abs(fold.errors).mean() for fold in folds),
    )


def with_gain(ours: Quality, folds: Sequence[Outcome], baseline: Sequence[Outcome]) -> Quality:
    """Add the gain in nDCG with its 95% interval. A user counts as one observation, in however many folds."""
    gains = [mine.ndcg - theirs.ndcg for mine, theirs in zip(folds, baseline, strict=True)]
    gain = fmean(fold.mean() for fold in gains)
    user = np.unique(np.concatenate([fold.users for fold in folds]), return_inverse=True)[1]
    pulls = np.bincount(user, np.concatenate([(fold - fold.mean()) / len(fold) / len(gains) for fold in gains]))
    if len(pulls) < 2:
        return replace(ours, gain=gain)
    margin = 1.96 * float(np.sqrt(pulls @ pulls * len(pulls) / (len(pulls) - 1)))
    return replace(ours, gain=gain, gain_low=gain - margin, gain_high=gain + margin)
