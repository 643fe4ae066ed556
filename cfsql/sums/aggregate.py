"""The definition of the co-rated sums: one aggregate query.

SELECT theirs.user_id, count(*), sum(mine.rating * theirs.rating), ...
FROM ratings AS mine JOIN ratings AS theirs ON theirs.movie_id = mine.movie_id
WHERE mine.user_id = :target AND theirs.user_id != :target
GROUP BY theirs.user_id
"""

from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import Any

from sqlalchemy import BigInteger, Double, FromClause, Select, column, func, select, values

from cfsql.method.ratings import Entries
from cfsql.method.scale import Scale
from cfsql.method.similarity import POWERS
from cfsql.models import Rating
from cfsql.store.scale import clipped
from cfsql.store.statistics import Axis

_MINE, _THEIRS = Rating.__table__.alias("mine"), Rating.__table__.alias("theirs")


def aggregate(axis: Axis, target: int, sums: Sequence[str], scale: Scale) -> Select[Any]:
    """The sums between one user and all others or, with the axes swapped, one movie and all others."""
    return _co_rated(axis, _MINE, sums, scale).where(_MINE.c[axis.own] == target, _THEIRS.c[axis.own] != target)


def visitor_aggregate(axis: Axis, rated: Entries, sums: Sequence[str], scale: Scale) -> Select[Any]:
    """The same for ratings that are not in the table."""
    given = values(column(axis.shared, BigInteger), column("rating", Double), name="mine")
    return _co_rated(axis, given.data(rated[["movie", "rating"]].tolist()).cte("mine"), sums, scale)


def _co_rated(axis: Axis, mine: FromClause, sums: Sequence[str], scale: Scale) -> Select[Any]:
    def total(name: str) -> Any:
        p, q = POWERS[name]
        factors = [clipped(mine.c.rating, scale)] * p + [clipped(_THEIRS.c.rating, scale)] * q
        return (func.sum(reduce(mul, factors)) if factors else func.count()).label(name)

    reverse_lookup = mine.join(_THEIRS, _THEIRS.c[axis.shared] == mine.c[axis.shared])
    other = _THEIRS.c[axis.own]
    return select(other, *map(total, sums)).select_from(reverse_lookup).group_by(other)
