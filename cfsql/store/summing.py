"""Applying the log to the stored sums. The sums are always those of the packed ratings, clipped to the scale."""

from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import delete, func, select, update

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints, batches, distinct, owners, runs
from cfsql.method.ratings import Entries, Totals
from cfsql.method.scale import Scale, widened
from cfsql.models import Change, MovieStats, PackedRatings, Rating, UserStats
from cfsql.store.due import make_links_due, take_expired
from cfsql.store.packed import USERS_AT_ONCE, pack, read_packed, read_rows, unpack
from cfsql.store.scale import scale_in_force, stored_scale
from cfsql.store.state import advance, set_state
from cfsql.store.unhiding import take_unhidden

CHECKED_BITS = 0xFFFF
_PRECISION = 1e12
"""Taking away squares that are this many times the rest leaves mostly rounding errors."""


def apply_changes(db: Transaction) -> None:
    """Bring the sums up to date. A change that commits meanwhile stays in the log."""
    raters: set[int] = set()
    due_users = set(take_expired(db))
    hidden_or_unhidden: set[int] = set()
    changed_ratings = 0
    regrouped = False
    with db.execute(delete(Change).returning(Change.user_id, Change.movie_id)) as logged:
        for user, movie in logged:
            if user is not None and movie is not None:
                raters.add(user)
                changed_ratings += 1
            elif user is not None:
                due_users.add(user)
            elif movie is not None:
                hidden_or_unhidden.add(movie)
            else:
                regrouped = True
    if not (raters or due_users or hidden_or_unhidden or regrouped):
        return
    clock = advance(db, max(changed_ratings, 1), stale=regrouped)
    if regrouped:
        set_state(db, similar_due_clock=clock)
    if raters:
        _resum_raters(db, np.array(sorted(raters), np.int64), clock)
    if hidden_or_unhidden:
        due_users.update(take_unhidden(db, list(hidden_or_unhidden), clock))
    db.execute(update(UserStats).where(among(UserStats.id, list(due_users))).values(changed_clock=clock))


def _resum_raters(db: Transaction, users: Ints, clock: int) -> None:
    """Sum up these users' ratings anew. If one has none left, all that was made from their ratings becomes due."""
    if not set_scale(db, scale_in_force(db)):
        _sum_users(db, users, clock)
    remaining = db.execute(select(func.count()).where(among(UserStats.id, users))).scalar_one()
    if remaining < len(users):
        set_state(db, similar_due_clock=make_links_due(db))


def set_scale(db: Transaction, scale: Scale, *, anew: bool = False) -> bool:
    """If ratings now weigh otherwise, or `anew`, sum up all of them again, and return True. Then all is due."""
    before = stored_scale(db)
    if replace(scale, typical=before.typical) != before:
        set_state(db, scale_counts=scale.counts, scale_low=scale.low, scale_high=scale.high, scale_origin=scale.origin)
    if not anew and scale.limits == before.limits:
        return False
    set_state(db, linked_clock=None, any_clipped=False)
    for table in (UserStats, MovieStats, PackedRatings):
        db.execute(delete(table))
    _sum_users(db, db.ids(select(Rating.user_id).distinct().order_by(Rating.user_id)), advance(db, stale=True))
    return True


def _sum_users(db: Transaction, users: Ints, clock: int) -> None:
    for some in batches(users, USERS_AT_ONCE):
        before = unpack(read_packed(db, some))
        for table in (UserStats, PackedRatings):
            db.execute(delete(table).where(among(table.id, some)))
        add_users(db, read_rows(db, some), clock, before)


def add_users(db: Transaction, rated: Entries, clock: int, before: Entries) -> None:
    """Pack and sum all the ratings of users who have no sums, sorted by user and movie.

    `before` are ratings that leave the movies' sums.
    """
    scale, given, (users, lengths) = stored_scale(db), rated["rating"], runs(rated["user"])
    totals = Totals.of(owners(lengths), scale.clip(given), len(users))
    columns = {"id": users, "count": lengths, "total": totals.total, "squares": totals.squares}
    columns["checksum"] = np.bincount(owners(lengths), checksum(rated["movie"] & CHECKED_BITS, given))
    db.insert_columns(UserStats.__table__, {**columns, "changed_clock": clock})
    db.insert_rows(PackedRatings.__table__, pack(rated).items())
    if (scale.clip(given) != given).any():
        set_state(db, any_clipped=True)
    if scale.counts:
        set_scale(db, widened(scale, given))
    _shift_movies(db, scale, rated, before)


def checksum(movie_bits: Any, rating: Any) -> Any:
    """A rating's term in a sum that changes when any rating does, or moves to another movie: arrays or SQL."""
    return (movie_bits + 0.3183) * (rating + 2.7183)


def _shift_movies(db: Transaction, scale: Scale, added: Entries, removed: Entries) -> None:
    """Move each movie's sums by the difference, so that the cost is not that of all its raters."""
    movies, places = distinct(np.r_[added["movie"], removed["movie"]])

    def sums(rated: Entries, places: Ints) -> Any:
        totals = Totals.of(places, scale.clip(rated["rating"]), len(movies))
        return np.c_[totals.count, totals.total, totals.squares]

    shift = sums(added, places[: len(added)]) - sums(removed, places[len(added) :])
    movies, shift = movies[shift.any(axis=1)], shift[shift.any(axis=1)]
    stored = delete(MovieStats).where(among(MovieStats.id, movies)).returning(*MovieStats.__table__.c)
    after = shift.copy()
    if rows := db.rows(stored):
        after[movies.searchsorted([row[0] for row in rows])] += [row[1:] for row in rows]
    left = after[:, 0] > 0
    columns = zip(("id", "count", "total", "squares"), (movies[left], *after[left].T), strict=True)
    db.insert_columns(MovieStats.__table__, dict(columns))
    if (-shift[left, 2] > _PRECISION * (after[left, 2] + 1)).any():
        set_scale(db, scale, anew=True)
