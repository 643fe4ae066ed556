"""The weights that make one score of the terms. `learning.py` fits them to each database, from a first guess.

    score(j) = hot weight · hot(j) + Σ over the terms t of  weight(t) · size(j)^power(t) · factor(j)^q · term(t, j)

size(j) is (n(j) + 5) / `usual_size`, which is the geometric mean of n + 5 over the hits that the blend was learned on.
hot and factor are from `trends.py`, and q is `trend_power`.
"""

from dataclasses import dataclass, replace
from typing import Literal

from cfsql.method.arrays import Floats
from cfsql.method.constants import RATERS_DAMPING
from cfsql.method.settings import AUTO, RECENCY, Settings

FIRST_WEIGHTS = {
    "links": 1.0,
    "two_steps": 0.4,
    "words": 0.05,
    "borrowed": 0.5,
    "next": 3.0,
    "neighbors": 0.6,
    "popular": 0.5,
}
"""The terms, which `terms.py` defines, with the first guess at their weights."""
TERMS = tuple(FIRST_WEIGHTS)
LINK_TERMS = TERMS[:4]
"""These add up to the table `movie_links`, by which plain SQL scores too."""
WORD_TERMS = ("words", "borrowed")


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    powers: dict[str, float]
    usual_size: float = 1
    trend_power: float = 0
    hot_weight: float = 0
    origin: Literal["not tried", "too few users", "no gain", "learned"] = "not tried"
    """Unless it is `learned`, these are the first guess, and this says why."""
    users: int = 0
    """How many users' held-out ratings it was tried on."""
    gain: float = 0
    """By what share learning raised their nDCG@10, each user being judged by the weights of the others."""

    @staticmethod
    def first_guess(trust: float) -> Blend:
        """`trust` is the database's trust in its trends."""
        return Blend(dict(FIRST_WEIGHTS), dict.fromkeys(TERMS, 0.0), trend_power=trust, hot_weight=trust)

    def with_trend(self, settings: Settings, trust: float) -> Blend:
        """Return the blend with the user's own `trend`, if they have set it."""
        if settings.trend == AUTO:
            return self
        return replace(self, trend_power=settings.trend * trust, hot_weight=settings.trend * trust)

    def preference(self, term: str, raters: Floats, factors: Floats) -> Floats:
        """Return size^power · factor^q for each movie."""
        return ((raters + RATERS_DAMPING) / self.usual_size) ** self.powers[term] * factors**self.trend_power

    def neighbors_weight(self, settings: Settings) -> float:
        return self.weights["neighbors"] if settings.blend == AUTO else settings.blend

    def next_weight(self, settings: Settings) -> float:
        return self.weights["next"] if settings.recency == AUTO else RECENCY[settings.recency]
