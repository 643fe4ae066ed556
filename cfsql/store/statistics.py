"""Each user's and movie's count and sums as they are now: the stored ones, and fresh ones for what the log names."""

from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import SQLColumnExpression, Subquery, case, except_, exists, func, select, union_all

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints
from cfsql.method.ratings import Totals
from cfsql.method.scale import Scale
from cfsql.models import Change, MovieStats, Rating, State, UserStats
from cfsql.store.scale import scale_in_force
from cfsql.store.state import changed, read_state


class Axis(NamedTuple):
    """Users or movies: `own` is their column in `ratings`, and `shared` the other one."""

    own: str
    shared: str
    stats: type[UserStats | MovieStats]


USERS, MOVIES = Axis("user_id", "movie_id", UserStats), Axis("movie_id", "user_id", MovieStats)


def clipped(rating: SQLColumnExpression[float], scale: Scale) -> Any:
    """What a stored rating weighs, in SQL. Clipping slows an aggregate by a quarter, so it is left out if it can be."""
    low, high = scale.limits
    return rating if scale.holds_all else case((rating > high, high), (rating < low, low), else_=rating)


def current(db: Transaction, axis: Axis, ids: Ints | None = None) -> Subquery:
    """`id`, `count`, `total` and `squares` of the clipped ratings, for at least these, or for all that have any."""
    stats, state = axis.stats, read_state(db)
    stored = select(stats.id, stats.count, stats.total, stats.squares).where(among(stats.id, ids))
    if not state.logged:
        return stored.subquery()
    owner, logged, rating = getattr(Rating, axis.own), changed(axis.own), clipped(Rating.rating, scale_in_force(db))
    sums = func.count().label("count"), func.sum(rating).label("total"), func.sum(rating * rating).label("squares")
    fresh = select(owner.label("id"), *sums).group_by(owner)
    if state.scale_origin == "inferred":
        return fresh.subquery()
    # With NOT IN, PostgreSQL would go through a long log once for each row.
    holding = except_(stored, stored.where(stats.id.in_(logged))).subquery()
    return union_all(select(holding), fresh.where(owner.in_(logged))).subquery()


def read_totals(db: Transaction, axis: Axis, ids: Ints) -> Totals:
    rows = db.array(select(current(db, axis, ids)), "i8,f8,f8,f8")
    rows = rows.take(rows["f0"].argsort())
    return Totals(rows["f1"], rows["f2"], rows["f3"]).looked_up(rows["f0"], ids)


def read_scale(db: Transaction) -> Scale:
    """The scale in force, with the sums of all ratings."""
    scale, now = scale_in_force(db), current(db, MOVIES).c
    sums = db.execute(select(func.sum(now["count"]), func.sum(now.total), func.sum(now.squares))).one()
    count, total, squares = (float(value or 0) for value in sums)
    logged = select(Rating.rating).where(Rating.user_id == Change.user_id, Rating.movie_id == Change.movie_id)
    beyond = State.any_clipped | exists().select_from(Change).where(~logged.scalar_subquery().between(*scale.limits))
    holds_all = db.scalar(select((State.scale_origin != "inferred") & ~beyond))
    return replace(scale, count=count, total=total, squares=squares, holds_all=bool(holds_all))
