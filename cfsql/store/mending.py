"""Noticing writes that the triggers missed, as in a restore or on a replica, and making up for them."""

from typing import Any

import numpy as np
from sqlalchemy import Select, Text, cast, delete, exists, func, select, union_all

from cfsql.db import definitions
from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.method.ratings import ENTRY
from cfsql.models import Movie, MovieStats, PackedRatings, Rating, Recommendation, User, UserStats
from cfsql.store import events
from cfsql.store.barred import drop_barred
from cfsql.store.scale import scale_in_force
from cfsql.store.state import advance, changed
from cfsql.store.statistics import MOVIES, USERS, Axis
from cfsql.store.summing import CHECKED_BITS, apply_changes, checksum, set_scale


def check_and_mend(database: Database) -> bool:
    """Return whether anything was wrong. The check is one pass over the ratings, and holds up nobody."""
    database.change(_apply_and_drop)  # or the check would skip the users in the log
    with database.read() as db:
        damaged = is_damaged(db)
    if damaged:
        database.change(mend)
    return damaged


def _apply_and_drop(db: Transaction) -> None:
    drop_barred(db, db.ids(changed("user_id").distinct()))
    apply_changes(db)


def restore(db: Transaction, *, upgraded: bool) -> None:
    """Within a migration: install this release's triggers, views and indexes, unless they are there and sound.

    Where they were missing or older, make up for the writes that they missed.
    """
    if upgraded or definitions.missing(db):
        definitions.install(db)
        mend(db)
    elif definitions.exposed(db):
        definitions.install(db)


def mend(db: Transaction) -> None:
    """Sum up all ratings again, and do what else the triggers would have done."""
    advance(db, stale=True)  # takes the lock that summing needs
    events.mend(db)
    set_scale(db, scale_in_force(db), anew=True)
    for table, axis in ((User, USERS), (Movie, MOVIES)):
        named = _orphans(table, axis).add_columns(cast(axis.stats.id, Text))
        db.execute(db.insert(table).from_select(["id", "key"], named))
    db.execute(delete(Recommendation).where(~exists().where(UserStats.id == Recommendation.user_id)))
    drop_barred(db)


def is_damaged(db: Transaction) -> bool:
    by_user, by_movie = (
        np.array(db.execute(select(func.sum(stats.count), func.sum(stats.squares))).one(), float)
        for stats in (UserStats, MovieStats)
    )
    agree = np.allclose(by_user, by_movie, rtol=(1e-12, 1e-6), equal_nan=True)
    has_orphans = db.scalar(select(_orphans(User, USERS).exists() | _orphans(Movie, MOVIES).exists()))
    unseen = np.setdiff1d(db.ids(_wrong_users()), db.ids(changed("user_id").distinct()))
    return bool(not agree or has_orphans or len(unseen) or events.is_damaged(db))


def _wrong_users() -> Any:
    """Those whose ratings are not the ones that were summed and packed."""
    term = checksum(Rating.movie_id.bitwise_and(CHECKED_BITS), Rating.rating)
    actual = select(Rating.user_id, func.sum(term).label("checksum"), func.count().label("count"))
    now = actual.group_by(Rating.user_id).subquery().c
    found = exists().where(
        UserStats.id == now.user_id,
        UserStats.count == now["count"],
        func.abs(UserStats.checksum - now.checksum) <= 1e-5 + 1e-12 * func.abs(now.checksum),
        PackedRatings.id == now.user_id,
        func.length(PackedRatings.packed) == now["count"] * (ENTRY.itemsize - ENTRY["user"].itemsize),
    )
    ghosts = (select(kept.id).where(~exists().where(Rating.user_id == kept.id)) for kept in (UserStats, PackedRatings))
    return union_all(select(now.user_id).where(~found), *ghosts)


def _orphans(table: type[User | Movie], axis: Axis) -> Select[Any]:
    """The ids that have ratings but no row."""
    id_ = axis.stats.id
    return select(id_).where(~exists().where(table.id == id_), exists().where(getattr(Rating, axis.own) == id_))
