"""Each user's and movie's count and sums as they are now: the stored ones, and fresh ones for what the log names."""

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import SQLColumnExpression, Subquery, case, except_, exists, func, select, union_all

from cfsql.db.transaction import Transaction
from cfsql.db.types import among, among_ids
from cfsql.method.arrays import Ints
from cfsql.method.ratings import Totals
from cfsql.method.scale import Scale
from cfsql.models import Change, MovieStats, Rating, UserStats
from cfsql.store.scale import scale_in_force, stored_scale
from cfsql.store.state import IdColumn, changed, read_state


class Axis(NamedTuple):
    """Users or movies: their `own` column in `ratings`, and the table of their sums."""

    own: IdColumn
    stats: type[UserStats | MovieStats]


class Extremes(NamedTuple):
    """The lowest and the highest rating as they were given, or None where there are no ratings."""

    lowest: float | None
    highest: float | None


USERS = Axis("user_id", UserStats)
MOVIES = Axis("movie_id", MovieStats)
_STORED = {
    axis: select(axis.stats.id, axis.stats.count, axis.stats.total, axis.stats.squares).where(among_ids(axis.stats.id))
    for axis in (USERS, MOVIES)
}
_TOTALS = [("id", "i8"), ("count", "f8"), ("total", "f8"), ("squares", "f8")]


def clipped(rating: SQLColumnExpression[float], scale: Scale) -> SQLColumnExpression[float]:
    """Return SQL for a stored rating, clipped to the scale.

    Clipping slows an aggregate by a quarter, so it is left out if no rating needs it.
    """
    low, high = scale.limits
    return rating if scale.holds_all else case((rating > high, high), (rating < low, low), else_=rating)


def current(db: Transaction, axis: Axis, ids: Ints | None = None) -> Subquery:
    """Return a table of the `id`, `count`, `total` and `squares` of the clipped ratings as they are now.

    It covers at least these ids or, without any, all that have ratings.
    """
    stats = axis.stats
    state = read_state(db)
    stored = select(stats.id, stats.count, stats.total, stats.squares).where(among(stats.id, ids))
    if not state.logged:
        return stored.subquery()

    owner = getattr(Rating, axis.own)
    logged = changed(axis.own)
    scale = scale_in_force(db)
    rating = clipped(Rating.rating, scale)
    fresh = select(
        owner.label("id"),
        func.count().label("count"),
        func.sum(rating).label("total"),
        func.sum(rating * rating).label("squares"),
    ).group_by(owner)
    if not _was_summed_under(db, scale):
        return fresh.subquery()
    # With NOT IN, PostgreSQL would go through a long log once for each row.
    unchanged = except_(stored, stored.where(stats.id.in_(logged))).subquery()
    return union_all(select(unchanged), fresh.where(owner.in_(logged))).subquery()


def _was_summed_under(db: Transaction, scale: Scale) -> bool:
    """Return whether the stored sums were clipped to this scale's limits. A young database's log can move those."""
    return scale.limits == stored_scale(db).limits


def read_totals(db: Transaction, axis: Axis, ids: Ints) -> Totals:
    """Return the totals of these users or movies. Those without ratings have zeros."""
    query = select(current(db, axis, ids)) if read_state(db).logged else _STORED[axis]
    rows = db.array(query, _TOTALS, ids=ids)
    rows = rows.take(rows["id"].argsort())
    return Totals(rows["count"], rows["total"], rows["squares"]).looked_up(rows["id"], ids)


def scale_for_sums(db: Transaction) -> Scale:
    """Return the scale in force, knowing whether an aggregate has to clip the ratings."""
    scale = scale_in_force(db)
    state = read_state(db)
    holds_all = not state.any_clipped and _was_summed_under(db, scale)
    if holds_all and state.logged:
        logged = select(Rating.rating).where(Rating.user_id == Change.user_id, Rating.movie_id == Change.movie_id)
        beyond = exists().select_from(Change).where(~logged.scalar_subquery().between(*scale.limits))
        holds_all = not db.scalar(select(beyond))
    return replace(scale, holds_all=holds_all)


def read_scale(db: Transaction) -> Scale:
    """Return the scale in force, with the sums of all ratings."""
    movies = current(db, MOVIES).c
    sums = db.execute(select(func.sum(movies["count"]), func.sum(movies.total), func.sum(movies.squares))).one()
    count, total, squares = (float(value or 0) for value in sums)
    return replace(scale_in_force(db), count=count, total=total, squares=squares)


def read_extremes(db: Transaction) -> Extremes:
    """Return the lowest and the highest rating. Only the ratings of the users in the change log are read."""
    logged = changed("user_id")
    stored = select(UserStats.lowest, UserStats.highest)
    if read_state(db).logged:
        unchanged = except_(select(UserStats.id), logged)
        stored = stored.where(UserStats.id.in_(unchanged))
    fresh = select(func.min(Rating.rating), func.max(Rating.rating)).where(Rating.user_id.in_(logged))
    both = union_all(stored, fresh).subquery().c
    return Extremes(*db.execute(select(func.min(both.lowest), func.max(both.highest))).one())
