"""What the rows of a table of ratings, orders or events are read into."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from cfsql.method.arrays import Floats, Ints
from cfsql.method.ratings import Entries, entries

MISSING = -1
"""In place of an id, where a row names no user or no movie."""

type Texts = NDArray[np.object_]


@dataclass(frozen=True)
class Lines:
    """A block of rows in the order of their source, as one array for each field."""

    users: Ints
    """`MISSING` for a guest."""
    movies: Ints
    amounts: Floats
    """The rating or the quantity, before any weight. It is 1 where the table has neither."""
    times: Floats
    """In epoch seconds, and NaN where unknown."""
    kinds: Texts | None
    """The events' names in lower case, if the table has a column of them."""
    baskets: Texts | None
    """The keys of the orders or sessions, if the table has them. A line without one has None."""
    table_number: int = 0
    """The table's number within the import."""
    is_log: bool = False
    """Whether each line is an event to keep, and not a rating or a total."""

    def __len__(self) -> int:
        return len(self.users)

    def as_ratings(self, weights: Mapping[str, float]) -> Entries:
        """Return what each line of a user adds to a rating. A kind of event that has no weight counts as 1."""
        ratings = self.amounts
        if self.kinds is not None:
            factors = np.fromiter(map(weights.get, self.kinds.tolist(), repeat(1)), float, len(self))
            ratings = np.where(factors < 0, abs(ratings), ratings) * factors  # a return may have its own minus sign
        rated = entries(self.users, self.movies, ratings, self.times)
        has_user = self.users != MISSING
        return rated if has_user.all() else rated[has_user]
