"""The aggregates behind an answer: the link scores, and the co-rated sums, of which this is the definition.

SELECT theirs.user_id, count(*), sum(mine.rating * theirs.rating), ...
FROM ratings AS mine JOIN ratings AS theirs ON theirs.movie_id = mine.movie_id
WHERE mine.user_id = :target AND theirs.user_id != :target
GROUP BY theirs.user_id
"""

from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import Any

from sqlalchemy import BigInteger, FromClause, Select, column, func, literal, select, table

from cfsql.db.types import among, given_ratings
from cfsql.method.arrays import Floats, Ints
from cfsql.method.scale import Scale
from cfsql.method.similarity import POWERS
from cfsql.models import MovieLink, Rating
from cfsql.store.statistics import Axis, clipped

_MINE, _THEIRS, _LAST = (Rating.__table__.alias(name) for name in ("mine", "theirs", "last"))

_LIVE = table("cfsql_link_scores", column("user_id"), column("movie_id"), column("score"))


def aggregate(
    axis: Axis,
    target: int,
    sums: Sequence[str],
    scale: Scale,
    *,
    given: FromClause | None = None,
    only: Ints | None = None,
    max_raters: int | None = None,
) -> Select[Any]:
    """The sums between one user and all others or, with the axes swapped, one movie and all others.

    `given` stands for the target's ratings in the table, or else `only` narrows those to some movies.
    With `max_raters`, each movie offers only so many of its raters, those with the highest ids.
    """
    mine = _MINE if given is None else given
    other, shared = _THEIRS.c[axis.own], mine.c[axis.shared]
    x, y = clipped(mine.c.rating, scale), clipped(_THEIRS.c.rating, scale)

    def total(name: str) -> Any:
        factors = [x] * POWERS[name][0] + [y] * POWERS[name][1]
        return (func.sum(reduce(mul, factors)) if factors else func.count()).label(name)

    reverse_lookup = mine.join(_THEIRS, _THEIRS.c[axis.shared] == shared)
    query = select(other, *map(total, sums)).select_from(reverse_lookup).where(other != target).group_by(other)
    if given is None:
        query = query.where(mine.c[axis.own] == target, among(shared, only))
    if max_raters is not None:
        last = select(_LAST.c.user_id).where(_LAST.c.movie_id == shared).order_by(_LAST.c.user_id.desc())
        lowest = func.coalesce(last.limit(1).offset(max_raters - 1).scalar_subquery(), literal(-(2**63), BigInteger))
        query = query.where(other >= lowest)
    return query


def live_scores(user: int) -> Select[Any]:
    """The sums of `live_recommendations`, before it leaves out what cannot be listed."""
    return select(_LIVE.c.movie_id, _LIVE.c.score).where(_LIVE.c.user_id == user)


def cart_scores(movies: Ints, interests: Floats) -> Select[Any, Any]:
    """The same sum for ratings that are not in the table."""
    mine = given_ratings(movies, interests)
    query = select(MovieLink.linked_movie_id, func.sum(mine.c.rating * MovieLink.weight))
    return query.join_from(mine, MovieLink, MovieLink.movie_id == mine.c.movie_id).group_by(MovieLink.linked_movie_id)
