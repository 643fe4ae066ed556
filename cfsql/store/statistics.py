"""Each user's and movie's count and sums as they are now: the stored ones, and fresh ones for what the log names."""

from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection, Subquery, except_, exists, func, select, true, union_all

from cfsql.db.database import fetch
from cfsql.db.types import among
from cfsql.method.arrays import Ints, find, pick
from cfsql.method.ratings import Totals
from cfsql.method.scale import Scale
from cfsql.models import Change, MovieStats, Rating, State, UserStats
from cfsql.store.scale import clipped, scale_in_force
from cfsql.store.state import changed


@dataclass(frozen=True)
class Axis:
    """Users or movies: `own` is their column in `ratings`, and `shared` the other one."""

    own: str
    shared: str
    stats: type[UserStats | MovieStats]


USERS, MOVIES = Axis("user_id", "movie_id", UserStats), Axis("movie_id", "user_id", MovieStats)


def current(connection: Connection, axis: Axis, ids: Ints | None = None) -> Subquery:
    """`id`, `count`, `total` and `squares` of the clipped ratings, for these or for all that have any."""
    stats, owner, logged = axis.stats, getattr(Rating, axis.own), changed(axis.own)
    stored = select(stats.id, stats.count, stats.total, stats.squares)
    stored = stored.where(true() if ids is None else among(stats.id, ids))
    hold, origin, any_logged = connection.execute(select(State.sums_hold, State.scale_origin, logged.exists())).one()
    if hold and not any_logged:
        return stored.subquery()

    rating = clipped(Rating.rating, scale_in_force(connection))
    sums = func.count().label("count"), func.sum(rating).label("total"), func.sum(rating * rating).label("squares")
    fresh = select(owner.label("id"), *sums).group_by(owner)
    if not hold or origin == "inferred":
        return fresh.subquery()
    # With NOT IN, PostgreSQL would go through a long log once for each row.
    holding = except_(stored, stored.where(stats.id.in_(logged))).subquery()
    return union_all(select(holding), fresh.where(owner.in_(logged))).subquery()


def read_totals(connection: Connection, axis: Axis, ids: Ints) -> Totals:
    rows = np.array(fetch(connection, select(current(connection, axis, ids))), "i8,f8,f8,f8")
    rows = rows.take(np.argsort(rows["f0"]))
    places = find(rows["f0"], ids)
    return Totals(*(pick(rows[name], places) for name in ("f1", "f2", "f3")))


def read_scale(connection: Connection) -> Scale:
    """The scale, with the sums of all ratings."""
    scale, now = scale_in_force(connection), current(connection, MOVIES).c
    sums = select(*map(func.sum, (now["count"], now.total, now.squares, now["count"] * now["count"])))
    count, total, squares, pairs = (float(value or 0) for value in connection.execute(sums).one())
    logged = select(Rating.rating).where(Rating.user_id == Change.user_id, Rating.movie_id == Change.movie_id)
    beyond = State.any_clipped | exists().select_from(Change).where(~logged.scalar_subquery().between(*scale.limits))
    holds_all = connection.scalar(select(State.sums_hold & (State.scale_origin != "inferred") & ~beyond))
    return replace(scale, count=count, total=total, squares=squares, pairs=pairs, holds_all=bool(holds_all))
