"""What `evaluate` and `tune` return."""

from dataclasses import dataclass

from cfsql.method.settings import Settings


@dataclass(frozen=True)
class Quality:
    """Means over the users with a hit to find. The gain is in nDCG over popularity, with its 95% interval."""

    model: str
    ndcg: float
    precision: float
    recall: float
    coverage: float
    rmse: float
    mae: float
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    recent_gain: float | None = None
    """The same over recent bestsellers."""
    recent_gain_low: float | None = None
    recent_gain_high: float | None = None


@dataclass(frozen=True)
class Evaluation:
    cfsql: Quality
    popularity: Quality
    recent: Quality | None
    """Recent bestsellers, where there are times."""
    split: str
    folds: int
    users: int
    liked: float | None
    """The lowest rating that is a hit, or None if all above 0 are."""
    new_users: int
    """Not judged: they have only test ratings, and so no stored list."""
    barred: int
    """Test ratings left out: the user's list could not show the movie, as it is rated, hidden or dismissed."""


@dataclass(frozen=True)
class Trial:
    settings: Settings
    ndcg: float


@dataclass(frozen=True)
class Tuning:
    """The trials are scored on validation splits, and `tuned` and `current` on the test split.

    `settings` are those of the first trial only if its lead is more than noise.
    """

    settings: Settings
    trials: list[Trial]
    tuned: Evaluation
    current: Evaluation
    saved: bool = False
