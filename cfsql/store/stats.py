"""Per-user and per-movie statistics that are never stale.

The stored ones hold except for those that `cfsql_changes` names. Reads work those out afresh from the ratings.
`fold` stores the fresh values and empties the log.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
    Executable,
    Select,
    Subquery,
    case,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
    union_all,
    update,
)

from cfsql.db.database import backend_of, fetch
from cfsql.db.types import Epoch, among
from cfsql.method.arrays import Ints, find, owners, pick, runs
from cfsql.method.ratings import ENTRY, Entries, Totals, entries
from cfsql.method.scale import Scale
from cfsql.models import Change, MovieStats, PackedRatings, Rating, State, User, UserStats

PACKED = np.dtype([(name, ENTRY[name]) for name in ("movie", "rating", "time")])
"""The stored form of one rating in `cfsql_packed_ratings`."""
_USERS_AT_ONCE = 1000


@dataclass(frozen=True)
class Axis:
    """Users or movies: `own` is their column in `ratings`, and `shared` the other one."""

    own: str
    shared: str
    stats: type[UserStats | MovieStats]

    def fresh(self) -> Select[Any]:
        owner, rating = getattr(Rating, self.own), Rating.rating
        sums = func.count(), func.sum(rating), func.sum(rating * rating)
        extremes = (func.min(rating), func.max(rating)) if self.stats is MovieStats else ()
        return select(owner, *sums, *extremes).group_by(owner)

    @cached_property
    def changed(self) -> Select[Any]:
        logged = getattr(Change, self.own)
        return select(logged).where(logged.is_not(None))

    @cached_property
    def _parts(self) -> tuple[Select[Any], Select[Any]]:
        """The stored statistics that still hold, and fresh ones for the rest."""
        fresh = self.fresh().where(getattr(Rating, self.own).in_(self.changed))
        stored = list(self.stats.__table__.c)[: len(fresh.selected_columns)]
        return select(*stored).where(self.stats.id.not_in(self.changed)), fresh

    @cached_property
    def current(self) -> Subquery:
        """The statistics as they are now, with the stored table's columns."""
        return union_all(*self._parts).subquery()

    def totals(self, ids: Ints) -> Executable:
        """Id, count, total and squares of these, and of all that changed. SQLite would not filter inside a union."""
        stored, fresh = (part.with_only_columns(*part.selected_columns[:4]) for part in self._parts)
        return union_all(stored.where(among(self.stats.id, ids)), fresh)


USERS, MOVIES = Axis("user_id", "movie_id", UserStats), Axis("movie_id", "user_id", MovieStats)


def read_totals(connection: Connection, axis: Axis, ids: Ints) -> Totals:
    rows = np.array(fetch(connection, axis.totals(ids)), "i8,f8,f8,f8")
    rows = rows.take(np.argsort(rows["f0"]))
    places = find(rows["f0"], ids)
    return Totals(*(pick(rows[name], places) for name in ("f1", "f2", "f3")))


def read_scale(connection: Connection) -> Scale:
    now = MOVIES.current.c
    sums = (func.sum(now[name]) for name in ("count", "total", "squares"))
    raters, middle = now["count"], now["count"] * (now.low + now.high)
    tilt = case((2 * now.total < middle, raters), (2 * now.total > middle, -raters), else_=0)
    others = func.min(now.low), func.max(now.high), func.sum(raters * raters), func.sum(tilt)
    row = connection.execute(select(*sums, *others)).one()
    return Scale(*(float(value or 0) for value in row))


def read_ratings(connection: Connection, users: Ints | None = None) -> Entries:
    """The ratings of these users, or of all, sorted by user and movie."""
    changed = read_ids(connection, USERS.changed.distinct())
    query = select(PackedRatings.id, PackedRatings.packed).where(PackedRatings.id.not_in(USERS.changed))
    if users is not None:
        query, changed = query.where(among(PackedRatings.id, users)), np.intersect1d(changed, users)
    rows = fetch(connection, query)
    rows += [row for rated in _unpacked_ratings(connection, changed) for row in _packed(rated)]
    rows.sort()
    ids = np.array([user for user, _ in rows], np.int64)
    lengths = np.array([len(packed) for _, packed in rows], np.int64) // PACKED.itemsize
    joined = np.frombuffer(b"".join(packed for _, packed in rows), PACKED)
    del rows
    return entries(np.repeat(ids, lengths), joined["movie"], joined["rating"], joined["time"])


def read_ids(connection: Connection, query: Executable) -> Ints:
    return np.array([row[0] for row in fetch(connection, query)], np.int64)


def has_changes(connection: Connection) -> bool:
    return connection.execute(select(Change.user_id).limit(1)).first() is not None


def fold(connection: Connection) -> None:
    """Bring the stored statistics up to date. A change that commits meanwhile stays in the log."""
    users, movies, everyone, count = set(), set(), False, 0
    with connection.execute(delete(Change).returning(*Change.__table__.c)) as logged:
        for user, movie, affects_everyone in logged:
            users.add(user)
            movies.add(movie)
            everyone, count = everyone or affects_everyone, count + (user is not None and movie is not None)
    if not users:
        return
    clock = advance(connection, count, stale=everyone)
    user_ids, movie_ids = (np.array(sorted(ids - {None}), np.int64) for ids in (users, movies))
    for table in (UserStats, PackedRatings):
        connection.execute(delete(table).where(among(table.id, user_ids)))
    for rated in _unpacked_ratings(connection, user_ids):
        write_user_stats(connection, rated, clock)
    # A user whose last rating is gone keeps empty statistics, which tell that the list is due.
    unrated = select(User.id, *map(literal, (0, 0, 0, clock))).where(among(User.id, user_ids))
    unrated = unrated.where(~exists().where(UserStats.id == User.id))
    connection.execute(insert(UserStats).from_select(list(UserStats.__table__.c), unrated))
    write_movie_stats(connection, movie_ids)


def advance(connection: Connection, changes: int, *, stale: bool) -> int:
    """Move the clock on, and return it. With `stale`, every stored list becomes due."""
    later = State.clock + max(changes, 1)
    values = {"clock": later, "stale_before": later} if stale else {"clock": later}
    return connection.execute(update(State).values(values).returning(State.clock)).scalar_one()


def write_user_stats(connection: Connection, rated: Entries, clock: int) -> None:
    """Store the statistics of users who have none, from all their ratings, sorted by user and movie."""
    users, lengths = runs(rated["user"])
    totals = Totals.of(owners(lengths), rated["rating"], len(users))
    columns = {"id": users, "count": lengths, "total": totals.total, "squares": totals.squares}
    backend = backend_of(connection)
    backend.insert_arrays(connection, UserStats.__table__, {**columns, "changed_clock": clock})
    backend.insert_rows(connection, PackedRatings.__table__, _packed(rated))


def write_movie_stats(connection: Connection, movies: Ints | None = None) -> None:
    stale, fresh = delete(MovieStats), MOVIES.fresh()
    if movies is not None:
        stale, fresh = stale.where(among(MovieStats.id, movies)), fresh.where(among(Rating.movie_id, movies))
    connection.execute(stale)
    connection.execute(insert(MovieStats).from_select(list(MovieStats.__table__.c), fresh))


def _unpacked_ratings(connection: Connection, users: Ints) -> Iterator[Entries]:
    query = select(Rating.user_id, Rating.movie_id, Rating.rating, Epoch(Rating.rated_at))
    query = query.order_by(Rating.user_id, Rating.movie_id)
    for start in range(0, len(users), _USERS_AT_ONCE):
        some = users[start : start + _USERS_AT_ONCE]
        yield np.array(fetch(connection, query.where(among(Rating.user_id, some))), ENTRY)


def _packed(rated: Entries) -> list[tuple[int, bytes]]:
    users, lengths = runs(rated["user"])
    joined = rated[list(PACKED.names or ())].astype(PACKED).tobytes()
    ends = (np.cumsum(lengths) * PACKED.itemsize).tolist()
    return [(user, joined[a:b]) for user, a, b in zip(users.tolist(), [0, *ends], ends, strict=False)]
