"""What a reader is told, and what it yields."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """Settles what cannot be told from a source."""

    columns: str | None = None
    sep: str | None = None
    encoding: str | None = None
    query: str | None = None
    skip_bad: bool = False
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"--dates is dmy or mdy, not {self.dates!r}")


@dataclass
class RatingBatch:
    """Ratings in source order. Times are epoch seconds, rounded to milliseconds, and NaN where unknown."""

    users: NDArray[np.int64]
    movies: NDArray[np.int64]
    ratings: NDArray[np.float64]
    times: NDArray[np.float64]


class MovieRow(NamedTuple):
    """One movie. None means that the source does not say."""

    id: int
    title: str | None
    release_date: date | None
    year: int | None
    genres: tuple[str, ...] | None
    hidden: bool | None = None


@dataclass
class MovieBatch:
    """Movies in source order."""

    movies: list[MovieRow]
