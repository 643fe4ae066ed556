"""Folding the log into the stored sums. The sums are always those of the packed ratings, clipped."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, select, update

from cfsql.db.database import backend_of, fetch, read_ids
from cfsql.db.types import among
from cfsql.method.arrays import Ints, batches, distinct, owners, runs
from cfsql.method.ratings import Entries, Totals
from cfsql.method.scale import Scale, widened
from cfsql.models import Change, Displaced, Movie, MovieStats, PackedRatings, State, UserStats
from cfsql.store.due import take_expired, wanting
from cfsql.store.packed import USERS_AT_ONCE, pack, read_folded, read_rows
from cfsql.store.scale import infer_scale, save_scale, stored_scale
from cfsql.store.state import advance

CHECKED_BITS = 0xFFFF
_PRECISION = 1e9
"""Taking away squares that are this many times the rest leaves mostly rounding errors."""


def fold(connection: Connection, suspects: Any = ()) -> None:
    """Bring the sums up to date, also those of the `suspects`. A change that commits meanwhile stays in the log."""
    raters, due, unhidden, count = set(suspects), set(take_expired(connection)), set[Any](), 0
    with connection.execute(delete(Change).returning(Change.user_id, Change.movie_id)) as logged:
        for user, movie in logged:
            if user is None:
                unhidden.add(movie)
            elif movie is None:
                due.add(user)
            else:
                raters.add(user)
                count += 1
    if raters and stored_scale(connection)[1] == "inferred":
        infer_scale(connection)
    if raters or due or unhidden:
        clock = advance(connection, count, stale=False)
        if raters:
            _fold_ratings(connection, np.array(sorted(raters), np.int64), clock)
        if unhidden:
            due.update(_fold_unhidden(connection, list(unhidden), clock))
        connection.execute(update(UserStats).where(among(UserStats.id, list(due))).values(changed_clock=clock))
    if not connection.scalar(select(State.sums_hold)):
        _sum_anew(connection)


def add_users(connection: Connection, rated: Entries, clock: int, before: Entries | None = None) -> None:
    """Pack and sum all the ratings of users who have no sums, sorted by user and movie.

    `before` are ratings that leave the movies' sums.
    """
    scale, origin = stored_scale(connection)
    backend = backend_of(connection)
    if len(rated):
        users, lengths = runs(rated["user"])
        rows, starts, given = owners(lengths), np.cumsum(lengths) - lengths, rated["rating"]
        totals = Totals.of(rows, scale.clip(given), len(users))
        columns = {"id": users, "count": lengths, "total": totals.total, "squares": totals.squares}
        columns |= {"low": np.minimum.reduceat(given, starts), "high": np.maximum.reduceat(given, starts)}
        columns |= {"checksum": np.bincount(rows, checksum(rated["movie"] & CHECKED_BITS, given))}
        backend.insert_arrays(connection, UserStats.__table__, {**columns, "changed_clock": clock})
        backend.insert_rows(connection, PackedRatings.__table__, pack(rated).items())
        if (scale.clip(given) != given).any():
            connection.execute(update(State).values(any_clipped=True))
        if scale.counts and (wider := widened(scale, given)) != scale:
            save_scale(connection, wider, origin)
    _shift_movies(connection, scale, rated, rated[:0] if before is None else before)


def checksum(movie_bits: Any, rating: Any) -> Any:
    """A rating's term in a sum that changes when any rating does, or moves to another movie: arrays or SQL."""
    return (movie_bits + 0.3183) * (rating + 2.7183)


def _fold_ratings(connection: Connection, users: Ints, clock: int) -> None:
    for some in batches(users, USERS_AT_ONCE):
        before = read_folded(connection, some)
        _drop_users(connection, some)
        add_users(connection, read_rows(connection, some), clock, before)


def _sum_anew(connection: Connection) -> None:
    connection.execute(delete(MovieStats))
    connection.execute(update(State).values(sums_hold=True, any_clipped=False))
    clock = advance(connection, 1, stale=True)
    for some in batches(read_ids(connection, select(PackedRatings.id)), USERS_AT_ONCE):
        rated = read_folded(connection, some)
        _drop_users(connection, some)
        add_users(connection, rated, clock)


def _drop_users(connection: Connection, users: Ints) -> None:
    for table in (UserStats, PackedRatings):
        connection.execute(delete(table).where(among(table.id, users)))


def _shift_movies(connection: Connection, scale: Scale, added: Entries, removed: Entries) -> None:
    """Move each movie's sums by the difference, so that the cost is not that of all its raters."""
    movies, places = distinct(np.r_[added["movie"], removed["movie"]])

    def sums(rated: Entries, places: Ints) -> Any:
        totals = Totals.of(places, scale.clip(rated["rating"]), len(movies))
        return np.c_[totals.count, totals.total, totals.squares]

    shift = sums(added, places[: len(added)]) - sums(removed, places[len(added) :])
    movies, shift = movies[shift.any(axis=1)], shift[shift.any(axis=1)]
    theirs, after = among(MovieStats.id, movies), shift.copy()
    if stored := fetch(connection, delete(MovieStats).where(theirs).returning(*MovieStats.__table__.c)):
        after[np.searchsorted(movies, [row[0] for row in stored])] += [row[1:] for row in stored]
    left = after[:, 0] > 0
    columns = dict(zip(("id", "count", "total", "squares"), (movies[left], *after[left].T), strict=True))
    backend_of(connection).insert_arrays(connection, MovieStats.__table__, columns)

    if (-shift[left, 2] > _PRECISION * (after[left, 2] + 1)).any():
        connection.execute(update(State).values(sums_hold=False))


def _fold_unhidden(connection: Connection, movies: list[int], clock: int) -> list[int]:
    """Return the users whose lists may want these movies."""
    shown = read_ids(connection, select(Movie.id).where(among(Movie.id, movies), ~Movie.hidden))
    if not len(shown):
        return []
    users = wanting(connection, shown)
    connection.execute(delete(Displaced).where(among(Displaced.movie_id, shown)))
    connection.execute(update(State).values(unhidden_clock=clock))
    return users.tolist()
