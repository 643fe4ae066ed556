"""Noticing writes that the triggers missed, as in a restore or on a replica, and making up for them."""

from typing import Any

import numpy as np
from sqlalchemy import CompoundSelect, Select, Text, cast, delete, exists, func, select, union_all

from cfsql.db import definitions
from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.db.types import Epoch
from cfsql.method.arrays import Floats
from cfsql.method.ratings import ENTRY
from cfsql.models import Movie, MovieStats, PackedRatings, Rating, Recommendation, User, UserStats
from cfsql.store import events
from cfsql.store.exclusions import drop_excluded
from cfsql.store.scale import scale_in_force
from cfsql.store.state import advance, changed
from cfsql.store.statistics import MOVIES, USERS, Axis
from cfsql.store.summing import CHECKED_BITS, apply_changes, checksum, set_scale


def check_and_repair(database: Database) -> bool:
    """Repair what the triggers missed, and return whether anything was wrong.

    The check is one pass over the ratings, and blocks nobody.
    """
    database.change(_apply_and_drop)  # or the check would skip the users in the log
    with database.read() as db:
        damaged = is_damaged(db)
    if damaged:
        database.change(rebuild_stats)
    return damaged


def _apply_and_drop(db: Transaction) -> None:
    """Apply the change log, and first clear the lists of the users in it of what they must not show."""
    drop_excluded(db, db.ids(changed("user_id").distinct()))
    apply_changes(db)


def restore(db: Transaction, *, upgraded: bool) -> None:
    """Install this release's triggers, views and indexes within a migration, unless they are there and sound.

    Where they were missing or older, make up for the writes that they missed.
    """
    if upgraded or definitions.missing(db):
        definitions.install(db)
        rebuild_stats(db)
    elif definitions.exposed(db):
        definitions.install(db)


def rebuild_stats(db: Transaction) -> None:
    """Sum up all ratings again, and do what else the triggers would have done."""
    advance(db, stale=True)  # takes the lock that summing needs
    events.resum_ratings(db)
    set_scale(db, scale_in_force(db), anew=True)
    for table, axis in ((User, USERS), (Movie, MOVIES)):
        ids_and_keys = _orphans(table, axis).add_columns(cast(axis.stats.id, Text))
        db.execute(db.insert(table).from_select(["id", "key"], ids_and_keys))
    db.execute(delete(Recommendation).where(~exists().where(UserStats.id == Recommendation.user_id)))
    drop_excluded(db)


def is_damaged(db: Transaction) -> bool:
    """Return whether the stored sums, users or movies show that a write went past the triggers."""
    by_user = _count_and_squares(db, UserStats)
    by_movie = _count_and_squares(db, MovieStats)
    sums_agree = np.allclose(by_user, by_movie, rtol=(1e-12, 1e-6), equal_nan=True)
    has_orphans = db.scalar(select(_orphans(User, USERS).exists() | _orphans(Movie, MOVIES).exists()))
    wrong_users = db.ids(_wrong_users())
    logged_users = db.ids(changed("user_id").distinct())
    unlogged_users = np.setdiff1d(wrong_users, logged_users)
    return bool(not sums_agree or has_orphans or len(unlogged_users) or events.is_damaged(db))


def _count_and_squares(db: Transaction, stats: type[UserStats | MovieStats]) -> Floats:
    """Return the number of all ratings and the sum of their squares, according to this table."""
    return np.array(db.execute(select(func.sum(stats.count), func.sum(stats.squares))).one(), float)


def _wrong_users() -> CompoundSelect[Any]:
    """Return a query for the users whose ratings are not the ones that were summed and packed."""
    seconds = func.coalesce(Epoch(Rating.rated_at), 0)
    term = checksum(Rating.movie_id.bitwise_and(CHECKED_BITS), Rating.rating, seconds)
    sums = select(Rating.user_id, func.sum(term).label("checksum"), func.count().label("count"))
    actual = sums.group_by(Rating.user_id).subquery().c
    bytes_per_rating = ENTRY.itemsize - ENTRY["user"].itemsize
    matches_stored = exists().where(
        UserStats.id == actual.user_id,
        UserStats.count == actual["count"],
        func.abs(UserStats.checksum - actual.checksum) <= 1e-5 + 1e-12 * func.abs(actual.checksum),
        PackedRatings.id == actual.user_id,
        func.length(PackedRatings.packed) == actual["count"] * bytes_per_rating,
    )
    without_ratings = [
        select(table.id).where(~exists().where(Rating.user_id == table.id)) for table in (UserStats, PackedRatings)
    ]
    return union_all(select(actual.user_id).where(~matches_stored), *without_ratings)


def _orphans(table: type[User | Movie], axis: Axis) -> Select[Any]:
    """Return a query for the ids that have ratings but no row in the table."""
    id_ = axis.stats.id
    return select(id_).where(~exists().where(table.id == id_), exists().where(getattr(Rating, axis.own) == id_))
