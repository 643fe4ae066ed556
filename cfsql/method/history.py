"""What fitted scoring goes by: each user's latest ratings."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from cfsql.method.arrays import Floats, Ints, batches, slices, steps
from cfsql.method.ratings import Ratings
from cfsql.method.settings import Settings

_SORTED_AT_ONCE = 4000


class Targets(NamedTuple):
    """The users to be served: their ratings, the part of those that the scoring goes by, and what they dismissed."""

    ratings: Ratings
    history: Ratings
    dismissed: Ratings

    @classmethod
    def of(cls, ratings: Ratings, dismissed: Ratings, settings: Settings) -> Self:
        history = histories(ratings, settings.max_history) if settings.fitted else ratings
        return cls(ratings, history, dismissed.of_users(ratings.users))

    def of_users(self, users: Ints) -> Targets:
        """`users` are in order."""
        return Targets(*(part.of_users(users) for part in self))

    def batches(self, users: Ints, size: int) -> Iterator[Targets]:
        return map(self.of_users, batches(users, size))

    def to_match(self, settings: Settings) -> Ratings:
        """The ratings by which their neighbors are found."""
        return self.history.first(settings.max_movies) if settings.fitted else self.history

    def barred(self) -> tuple[Ints, Ints]:
        """The row of a target and a movie, for all that they rated or dismissed."""
        return np.r_[self.ratings.owners, self.dismissed.owners], np.r_[self.ratings.rated, self.dismissed.rated]


def histories(ratings: Ratings, limit: int) -> Ratings:
    """Each user's latest ratings, the latest first. Among equal or unknown times the higher rating comes first."""
    places = [np.empty(0, int)]
    for part in slices(ratings.lengths, _SORTED_AT_ONCE):
        lengths = ratings.lengths[part]
        own = slice(ratings.starts[part.start], ratings.starts[part.stop])
        rows = (np.cumsum(lengths > 0, dtype=np.uint16)).repeat(lengths)  # so few sort fastest
        order = np.lexsort((ratings.values[own], np.fmax(ratings.times[own], -np.inf), rows))
        kept = np.minimum(lengths, limit)
        places.append(own.start + order[np.repeat(np.cumsum(lengths) - 1, kept) - steps(kept)])
    return ratings.at(np.concatenate(places), np.minimum(ratings.lengths, limit), ratings.users)


def ages(history: Ratings) -> Floats:
    """How many of the user's ratings are later. Those of one moment share their mean, and no time is infinitely old."""
    position = steps(history.lengths)
    new_moment = (position == 0) | (np.diff(history.times, prepend=np.nan) != 0)
    sizes = np.diff(np.flatnonzero(new_moment), append=len(position))
    middle = np.repeat(position[new_moment] + (sizes - 1) / 2, sizes)
    return np.where(np.isnan(history.times), np.inf, middle)
