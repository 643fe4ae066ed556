"""What the rows of a table are read into: lines, or the details of movies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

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
    kinds: Texts | None = None
    """The events' names in lower case, if the table has a column of them."""
    baskets: Texts | None = None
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
            quantities = np.where(factors < 0, abs(self.amounts), self.amounts)  # a return may have its own minus sign
            ratings = quantities * factors
        rated = entries(self.users, self.movies, ratings, self.times)
        has_user = self.users != MISSING
        return rated if has_user.all() else rated[has_user]


@dataclass(frozen=True, slots=True)
class MovieDetails:
    """What a source says about one movie. What it leaves out is missing from `columns`, or None."""

    columns: dict[str, object] = field(default_factory=dict)
    """Values for the columns of `movies`, by their names. A date is ISO text."""
    genres: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None

    @property
    def has_title(self) -> bool:
        return "title" in self.columns

    def filled_from(self, other: MovieDetails) -> MovieDetails:
        """Return these details, with their gaps filled from the other's."""
        return MovieDetails(
            columns=other.columns | self.columns,
            genres=other.genres if self.genres is None else self.genres,
            tags=other.tags if self.tags is None else self.tags,
        )


class MovieLabel(NamedTuple):
    """One genre or tag of a movie."""

    movie_id: int
    label: str


class SkippedPair(NamedTuple):
    """The ids in a bad row that was left out. None stands for a key that could not be read, and so could be any."""

    user: int | None
    movie: int | None
