"""The aggregate behind an answer: the sums over the movies that the target and each other user both rated.

SELECT theirs.user_id, count(*), sum(mine.rating * theirs.rating), ...
FROM ratings AS mine JOIN ratings AS theirs ON theirs.movie_id = mine.movie_id
WHERE mine.user_id = :target AND theirs.user_id != :target
GROUP BY theirs.user_id
"""

import json
from collections.abc import Collection
from functools import lru_cache, reduce
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    FromClause,
    Integer,
    Select,
    bindparam,
    func,
    literal,
    select,
    union_all,
)

from cfsql.db.transaction import Transaction
from cfsql.db.types import JoinInOrder, among_ids, given_ratings
from cfsql.method.arrays import Floats, Ints
from cfsql.method.kernels.co_rated import POWERS, CoRated, Sums
from cfsql.method.kernels.matrix import INDEX
from cfsql.method.ratings import Totals
from cfsql.method.scale import Scale
from cfsql.models import Rating
from cfsql.store.statistics import USERS, clipped, read_totals

_MINE = Rating.__table__.alias("mine")
_THEIRS = Rating.__table__.alias("theirs")
_RATERS = Rating.__table__.alias("raters")
_LOWEST_ID = literal(-(2**63), BigInteger)
_HIGHEST_ID = literal(2**63 - 1, BigInteger)
_TARGET = bindparam("target", type_=BigInteger)
_STOP = bindparam("stop", type_=BigInteger)
_SKIPPED = bindparam("skipped", type_=Integer)


class Window(NamedTuple):
    """Each movie offers the `size` raters whose ids are just below `stop`. See `offered_raters`, its twin in memory."""

    stop: int
    size: int


class Query(NamedTuple):
    statement: Select[Any]
    parameters: dict[str, object]


class Candidates(NamedTuple):
    """The users or movies that share anything with the target. The other fields are in the order of `ids`."""

    ids: Ints
    co_rated: CoRated
    totals: Totals


def aggregate(
    target: int,
    sums: Collection[str],
    scale: Scale,
    *,
    movies: Ints | None = None,
    ratings: Floats | None = None,
    window: Window | None = None,
) -> Query:
    """Return the query for these `Sums` between one user and the others.

    `movies` narrows the target's ratings to some. With `ratings` for them, those stand in place of the stored ones.
    """
    parameters: dict[str, object] = {"target": target}
    if movies is not None and ratings is not None:
        parameters["given"] = json.dumps(dict(zip(movies.tolist(), ratings.tolist(), strict=True)))
    elif movies is not None:
        parameters["ids"] = movies
    if window is not None:
        parameters |= {"stop": window.stop, "skipped": window.size - 1}
    return Query(_statement(frozenset(sums), scale, frozenset(parameters)), parameters)


@lru_cache(64)
def _statement(sums: frozenset[str], scale: Scale, parameters: frozenset[str]) -> Select[Any]:
    """Return the aggregate in the form that takes the parameters of these names."""
    mine = given_ratings() if "given" in parameters else _MINE
    conditions = [] if "given" in parameters else [mine.c.user_id == _TARGET]
    if "ids" in parameters:
        conditions.append(among_ids(mine.c.movie_id))
    other = _THEIRS.c.user_id
    if "stop" in parameters:
        mine = _windows(select(mine.c.movie_id, mine.c.rating).where(*conditions))
        conditions = [other >= mine.c.start, other < mine.c.stop]
    x = clipped(mine.c.rating, scale)
    y = clipped(_THEIRS.c.rating, scale)

    def total(p: int, q: int) -> ColumnElement[Any]:
        factors = [x] * p + [y] * q
        return func.sum(reduce(mul, factors)) if factors else func.count()

    totals = [total(*powers).label(name) for name, powers in zip(Sums._fields, POWERS, strict=True) if name in sums]
    reverse_lookup = JoinInOrder(mine, _THEIRS, _THEIRS.c.movie_id == mine.c.movie_id)
    return select(other, *totals).select_from(reverse_lookup).where(*conditions, other != _TARGET).group_by(other)


def _windows(mine: Select[Any]) -> FromClause:
    """Return the target's ratings, each with a range of user ids. One whose window wraps around has a second row."""

    def first_offered(movie: ColumnElement[int], *within: ColumnElement[bool]) -> ColumnElement[int]:
        raters = select(_RATERS.c.user_id).where(_RATERS.c.movie_id == movie, *within)
        return raters.order_by(_RATERS.c.user_id.desc()).limit(1).offset(_SKIPPED).scalar_subquery()

    start = first_offered(mine.selected_columns.movie_id, _RATERS.c.user_id < _STOP).label("start")
    rated = mine.add_columns(start).cte("rated").prefix_with("MATERIALIZED").c
    wrapped_start = first_offered(rated.movie_id, _RATERS.c.user_id >= _STOP, _RATERS.c.user_id != _TARGET)
    below = select(
        rated.movie_id, rated.rating, func.coalesce(rated.start, _LOWEST_ID).label("start"), _STOP.label("stop")
    )
    wrapped = select(rated.movie_id, rated.rating, func.coalesce(wrapped_start, _STOP), _HIGHEST_ID)
    return union_all(below, wrapped.where(rated.start.is_(None))).cte("windows").prefix_with("MATERIALIZED")


def read_candidates(db: Transaction, query: Query) -> Candidates:
    """Run the aggregate, and look up the totals of those whom it finds."""
    names = query.statement.selected_columns.keys()[1:]
    found = db.array(query.statement, [("id", "i8"), *((name, "f8") for name in names)], **query.parameters)
    found = found.take(np.argsort(found["id"]))
    unneeded = np.zeros(len(found))
    sums = Sums(*(found[name] if name in names else unneeded for name in Sums._fields))
    co_rated = CoRated(np.arange(len(found), dtype=INDEX), sums)
    return Candidates(found["id"], co_rated, read_totals(db, USERS, found["id"]))
