"""The ratings that a job can see, with what it must know about all the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from cfsql.method.arrays import Bools, Floats, Ints
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.scale import Scale

T = TypeVar("T")
Values = Callable[["Corpus"], Floats]
"""Gives a number for each rating of a corpus."""


@dataclass
class Corpus:
    """Whole rows of some or all users. `movies` and `scale` sum up the whole database even so.

    `allowed` marks the movies that may be listed.
    """

    ratings: Ratings
    movies: Totals
    allowed: Bools
    scale: Scale
    gram: NDArray[Any] | None = None
    """Optionally Σco xy for every two users."""
    _derived: dict[object, Any] = field(default_factory=dict)

    def derived(self, derive: Callable[["Corpus"], T]) -> T:
        """`derive(self)`, worked out once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])

    def sparse(self, values: Values) -> Any:
        if (values, "sparse") not in self._derived:
            self._derived[values, "sparse"] = self.ratings.sparse(self.derived(values).astype(np.float32))
        return self._derived[values, "sparse"]

    @cached_property
    def popularity(self) -> Floats:
        return self.scale.popularity(self.movies)

    @cached_property
    def popular(self) -> Ints:
        """The columns of the allowed movies, the most popular first."""
        order = np.argsort(-self.popularity, kind="stable")
        return order[self.allowed[order]]

    @cached_property
    def popular_places(self) -> Ints:
        """Where each column is in `popular`, or else past its end."""
        places = np.full(len(self.allowed), len(self.popular))
        places[self.popular] = np.arange(len(self.popular))
        return places


def stars(corpus: Corpus) -> Floats:
    return corpus.ratings.values


def ones(corpus: Corpus) -> Floats:
    return np.ones(len(corpus.ratings.values), np.float32)
