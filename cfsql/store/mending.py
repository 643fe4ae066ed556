"""Noticing writes that the triggers missed, as in a restore or on a replica, and making up for them."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, Text, cast, delete, exists, func, select, union_all, update

from cfsql.db import definitions
from cfsql.db.database import Database, backend_of, gives_way, read_ids
from cfsql.db.types import among
from cfsql.method.arrays import Ints
from cfsql.models import Movie, MovieStats, PackedRatings, Rating, Recommendation, State, User, UserStats
from cfsql.store.barred import drop_barred
from cfsql.store.folding import CHECKED_BITS, checksum, fold
from cfsql.store.packed import PACKED
from cfsql.store.state import advance, changed, mark_missing


def check_and_mend(database: Database) -> bool:
    """Return whether anything was wrong. The check is one pass over the ratings, and holds up nobody.

    It would skip the users in the log, so that is folded first.
    """
    with database.read() as connection:
        logged = read_ids(connection, changed("user_id").distinct())
    if len(logged):
        with database.write() as connection:
            gives_way(_fold_and_drop)(connection, logged)
    with database.read() as connection:
        if not is_damaged(connection):
            return False
    with database.write() as connection:
        gives_way(mend)(connection)
    return True


def _fold_and_drop(connection: Connection, users: Ints) -> None:
    fold(connection)
    drop_barred(connection, users)


def restore(connection: Connection) -> None:
    """Within a migration: if a trigger, view or index is missing, put them back and make up for what they missed."""
    if definitions.missing(connection):
        definitions.install(connection)
        mend(connection)


def is_damaged(connection: Connection) -> bool:
    return len(_wrong_users(connection)) > 0 or _movies_disagree(connection) or _has_orphans(connection)


def mend(connection: Connection) -> None:
    """Sum up again the users whose sums are wrong, and do what else the triggers would have done."""
    advance(connection, 1, stale=False)  # takes the lock that a fold needs
    fold(connection, _wrong_users(connection).tolist())
    if _movies_disagree(connection):
        connection.execute(update(State).values(sums_hold=False))
        fold(connection)
    for table, stats in ((User, UserStats), (Movie, MovieStats)):
        named = _orphans(table, stats).add_columns(cast(stats.id, Text))
        connection.execute(backend_of(connection).insert(table).from_select(["id", "key"], named))
    connection.execute(delete(Recommendation).where(~exists().where(UserStats.id == Recommendation.user_id)))
    shortened = drop_barred(connection)
    connection.execute(update(User).where(among(User.id, shortened)).values(listed_clock=None))
    mark_missing(connection)


def _wrong_users(connection: Connection) -> Ints:
    """Those whose ratings are not the ones that were summed and packed, although the log does not name them."""
    term = checksum(Rating.movie_id.bitwise_and(CHECKED_BITS), Rating.rating)
    actual = select(Rating.user_id, func.sum(term).label("checksum"), func.count().label("count"))
    now = actual.group_by(Rating.user_id).subquery().c
    found = exists().where(
        UserStats.id == now.user_id,
        UserStats.count == now["count"],
        func.abs(UserStats.checksum - now.checksum) <= 1e-5 + 1e-12 * func.abs(now.checksum),
        PackedRatings.id == now.user_id,
        func.length(PackedRatings.packed) == now["count"] * PACKED.itemsize,
    )
    ghosts = (select(kept.id).where(~exists().where(Rating.user_id == kept.id)) for kept in (UserStats, PackedRatings))
    wrong = read_ids(connection, union_all(select(now.user_id).where(~found), *ghosts))
    return np.setdiff1d(wrong, read_ids(connection, changed("user_id").distinct()))


def _movies_disagree(connection: Connection) -> bool:
    by_user, by_movie = (
        np.array(connection.execute(select(func.sum(stats.count), func.sum(stats.squares))).one(), float)
        for stats in (UserStats, MovieStats)
    )
    differ = not np.allclose(by_user, by_movie, rtol=(1e-12, 1e-6), equal_nan=True)
    return differ and bool(connection.scalar(select(State.sums_hold)))


def _has_orphans(connection: Connection) -> bool:
    either = _orphans(User, UserStats).exists() | _orphans(Movie, MovieStats).exists()
    return bool(connection.scalar(select(either)))


def _orphans(table: type[User | Movie], stats: type[UserStats | MovieStats]) -> Select[Any]:
    """The ids that have ratings but no row."""
    owner = Rating.user_id if table is User else Rating.movie_id
    return select(stats.id).where(~exists().where(table.id == stats.id), exists().where(owner == stats.id))
