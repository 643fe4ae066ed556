"""Noticing writes that the triggers missed, as in a restore or on a replica.

Only a pass over all ratings and events can show every such write. Threads share it out by ranges of users.
A restore or a replica leaves many users wrong, or another number of ratings, so a count and a sample show those.
"""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
from sqlalchemy import CompoundSelect, Select, exists, func, select, union_all

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.db.types import EpochDays
from cfsql.method.arrays import Floats
from cfsql.models import Event, Movie, MovieStats, PackedRatings, Rating, User, UserStats
from cfsql.store import events
from cfsql.store.packed import BYTES_PER_RATING
from cfsql.store.state import changed
from cfsql.store.statistics import MOVIES, USERS, Axis, current
from cfsql.store.summing import CHECKED_BITS, checksum

USERS_PER_THREAD = 1000
"""Fewer users than this are not worth another connection."""
_MOST_THREADS = 4
SAMPLED_RATINGS = 1_000_000
"""A quick check reads about this many ratings."""
_RATINGS_LIKE_AN_EVENT = 10
_SAMPLED_RANGES = 8


class UserRange(NamedTuple):
    """The users whose ids lie from `first` to `last`, both included."""

    first: int
    last: int


_EVERYONE = UserRange(-(2**63), 2**63 - 1)


def is_damaged(database: Database, *, quick: bool = False) -> bool:
    """Return whether the stored sums, users or movies show that a write went past the triggers. It blocks nobody.

    In a large database, a `quick` check counts all ratings, but reads only those of some random ranges of users.
    """
    with database.read() as db:
        if not _totals_agree(db) or _has_orphans(db) or events.has_unknown_kinds(db):
            return True
        ranges = _ranges_for_a_quick_check(db) if quick else _split_users(db, _threads_for_all(db))
    if ranges is None:
        return True
    with ThreadPoolExecutor(_cores()) as threads:
        return any(threads.map(partial(_is_damaged_within, database), ranges))


def _ranges_for_a_quick_check(db: Transaction) -> list[UserRange] | None:
    """Return the users whose ratings to read, or None if the number of all ratings already shows damage."""
    summed = db.scalar(select(func.sum(current(db, USERS).c["count"]))) or 0
    work = summed + _RATINGS_LIKE_AN_EVENT * _count_rows(db, Event)
    if work <= SAMPLED_RATINGS:
        return _split_users(db, _threads_for_all(db))
    if summed != _count_rows(db, Rating):
        return None
    all_ranges = _split_users(db, ceil(_SAMPLED_RANGES * work / SAMPLED_RATINGS))
    return random.sample(all_ranges, min(_SAMPLED_RANGES, len(all_ranges)))


def orphans(table: type[User | Movie], axis: Axis) -> Select[int]:
    """Return a query for the ids that have ratings but no row in the table."""
    summed_id = axis.stats.id
    has_row = exists().where(table.id == summed_id)
    has_ratings = exists().where(getattr(Rating, axis.own) == summed_id)
    return select(summed_id).where(~has_row, has_ratings)


def _has_orphans(db: Transaction) -> bool:
    return bool(db.scalar(select(orphans(User, USERS).exists() | orphans(Movie, MOVIES).exists())))


def _totals_agree(db: Transaction) -> bool:
    """Return whether the users' sums and the movies' sums add up to the same."""
    by_user = _count_and_squares(db, UserStats)
    by_movie = _count_and_squares(db, MovieStats)
    return np.allclose(by_user, by_movie, rtol=(1e-12, 1e-6), equal_nan=True)


def _count_and_squares(db: Transaction, stats: type[UserStats | MovieStats]) -> Floats:
    """Return the number of all ratings and the sum of their squares, according to this table."""
    return np.array(db.execute(select(func.sum(stats.count), func.sum(stats.squares))).one(), float)


def _count_rows(db: Transaction, table: type[Rating | Event | UserStats]) -> int:
    return db.execute(select(func.count()).select_from(table)).scalar_one()


def _cores() -> int:
    return min(os.process_cpu_count() or 1, _MOST_THREADS)


def _threads_for_all(db: Transaction) -> int:
    """Return how many threads should share a check of all users."""
    if db.dialect == "postgresql":  # the server has parallel workers, and would scan the table once for each thread
        return 1
    return min(_count_rows(db, UserStats) // USERS_PER_THREAD, _cores())


def _split_users(db: Transaction, parts: int) -> list[UserRange]:
    """Return up to so many ranges, and at least one, that hold about as many users each and cover every possible id."""
    users = db.ids(select(UserStats.id).order_by(UserStats.id))
    step = ceil(len(users) / max(parts, 1)) or 1
    starts = [_EVERYONE.first, *users[step::step].tolist(), _EVERYONE.last + 1]
    return [UserRange(start, next_start - 1) for start, next_start in pairwise(starts)]


def _is_damaged_within(database: Database, users: UserRange) -> bool:
    """Check these users in a snapshot of their own. One whom the change log names is expected to differ."""
    with database.read() as db:
        differing = db.ids(_differing_users(users))
        logged = db.ids(changed("user_id").distinct())
        return not np.isin(differing, logged).all() or events.has_wrong_sums(db, users.first, users.last)


def _differing_users(users: UserRange) -> CompoundSelect[int]:
    """Return a query for those of these users whose ratings are not the ones that were summed and packed."""
    days = func.coalesce(EpochDays(Rating.rated_at), 0.0)
    term = checksum(Rating.movie_id.bitwise_and(CHECKED_BITS), Rating.rating, days)
    sums = (
        select(Rating.user_id, func.sum(term).label("checksum"), func.count().label("count"))
        .where(Rating.user_id.between(*users))
        .group_by(Rating.user_id)
    )
    actual = sums.subquery().c
    matches_stored = exists().where(
        UserStats.id == actual.user_id,
        UserStats.count == actual["count"],
        func.abs(UserStats.checksum - actual.checksum) <= 1e-5 + 1e-12 * func.abs(actual.checksum),
        PackedRatings.id == actual.user_id,
        func.length(PackedRatings.packed) == actual["count"] * BYTES_PER_RATING,
    )
    has_ratings = exists().where(Rating.user_id == UserStats.id)
    has_sums = exists().where(UserStats.id == PackedRatings.id)
    return union_all(
        select(actual.user_id).where(~matches_stored),
        select(UserStats.id).where(UserStats.id.between(*users), ~has_ratings),
        select(PackedRatings.id).where(PackedRatings.id.between(*users), ~has_sums),
    )
