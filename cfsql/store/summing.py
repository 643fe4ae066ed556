"""Applying the change log: repacking the ratings of the users that it names, and updating the stored sums.

The sums of each user and each movie are always those of the packed ratings, clipped to the scale.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import delete, func, select, update

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Floats, Ints, batches, distinct, owners, runs, starts_of
from cfsql.method.ratings import Entries, Totals
from cfsql.method.scale import Scale, widened
from cfsql.models import Change, MovieStats, PackedRatings, Rating, UserStats
from cfsql.store.due import make_links_due, take_expired
from cfsql.store.packed import USERS_AT_ONCE, pack, read_packed, read_rows, unpack
from cfsql.store.scale import scale_in_force, stored_scale
from cfsql.store.state import advance, set_state
from cfsql.store.unhiding import take_unhidden

CHECKED_BITS = 0xFFFF
"""The bits of a movie's id that enter the checksum."""
_PRECISION = 1e12
"""If a sum of squares shrinks by this factor, what remains is mostly rounding error, and all is summed anew."""


class _LoggedChanges(NamedTuple):
    """What the change log held."""

    raters: set[int]
    """The users whose ratings changed."""
    due_users: set[int]
    """The users whose lists are due for another reason, such as a dismissal."""
    hidden_or_unhidden: set[int]
    changed_ratings: int
    regrouped: bool


def apply_changes(db: Transaction) -> None:
    """Bring the sums up to date. A change that commits meanwhile stays in the log."""
    due_users = set(take_expired(db))
    changes = _take_changes(db)
    due_users.update(changes.due_users)
    if not (changes.raters or due_users or changes.hidden_or_unhidden or changes.regrouped):
        return
    clock = advance(db, max(changes.changed_ratings, 1), stale=changes.regrouped)
    if changes.regrouped:
        set_state(db, similar_due_clock=clock)
    if changes.raters:
        _resum_raters(db, np.array(sorted(changes.raters), np.int64), clock)
    if changes.hidden_or_unhidden:
        due_users.update(take_unhidden(db, np.fromiter(changes.hidden_or_unhidden, np.int64), clock))
    db.execute(update(UserStats).where(among(UserStats.id, list(due_users))).values(changed_clock=clock))


def _take_changes(db: Transaction) -> _LoggedChanges:
    """Empty the change log and return what it held. Which ids a row has tells what kind of change it is."""
    raters: set[int] = set()
    due_users: set[int] = set()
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
    return _LoggedChanges(raters, due_users, hidden_or_unhidden, changed_ratings, regrouped)


def _resum_raters(db: Transaction, users: Ints, clock: int) -> None:
    """Sum up these users' ratings anew. If one has none left, the links become due, so that no trace of them stays."""
    all_were_summed = set_scale(db, scale_in_force(db))
    if not all_were_summed:
        _sum_users(db, users, clock)
    remaining = db.execute(select(func.count()).where(among(UserStats.id, users))).scalar_one()
    if remaining < len(users):
        set_state(db, similar_due_clock=make_links_due(db))


def set_scale(db: Transaction, scale: Scale, *, anew: bool = False) -> bool:
    """Store the scale, and return whether all ratings were summed up again.

    That happens if the limits of the scale move, or with `anew`, and it makes every list due.
    """
    before = stored_scale(db)
    if replace(scale, typical=before.typical) != before:
        set_state(db, scale_counts=scale.counts, scale_low=scale.low, scale_high=scale.high, scale_origin=scale.origin)
    if not anew and scale.limits == before.limits:
        return False
    set_state(db, linked_clock=None, any_clipped=False)
    for table in (UserStats, MovieStats, PackedRatings):
        db.execute(delete(table))
    users = db.ids(select(Rating.user_id).distinct().order_by(Rating.user_id))
    clock = advance(db, stale=True)
    _sum_users(db, users, clock)
    return True


def _sum_users(db: Transaction, users: Ints, clock: int) -> None:
    """Replace these users' sums and packed ratings by those of their rows in `ratings`."""
    for batch in batches(users, USERS_AT_ONCE):
        before = unpack(read_packed(db, batch))
        for table in (UserStats, PackedRatings):
            db.execute(delete(table).where(among(table.id, batch)))
        add_users(db, read_rows(db, batch), clock, before)


def add_users(db: Transaction, rated: Entries, clock: int, before: Entries) -> None:
    """Pack and sum all the ratings of users who have no sums. `rated` is sorted by user and movie.

    `before` holds their earlier ratings, which are taken out of the movies' sums.
    """
    scale = stored_scale(db)
    ratings = rated["rating"]
    users, counts = runs(rated["user"])
    totals = Totals.of(owners(counts), scale.clip(ratings), len(users))
    days = np.nan_to_num(rated["time"]) / 86_400
    terms = checksum(rated["movie"] & CHECKED_BITS, ratings, days)
    checksums = np.bincount(owners(counts), terms)
    first_ratings = starts_of(counts)[:-1]
    db.insert_columns(
        UserStats.__table__,
        {
            "id": users,
            "count": counts,
            "total": totals.total,
            "squares": totals.squares,
            "checksum": checksums,
            "lowest": np.minimum.reduceat(ratings, first_ratings),
            "highest": np.maximum.reduceat(ratings, first_ratings),
            "changed_clock": clock,
        },
    )
    db.insert_rows(PackedRatings.__table__, pack(rated).items())
    if (scale.clip(ratings) != ratings).any():
        set_state(db, any_clipped=True)
    if scale.counts:
        set_scale(db, widened(scale, ratings))
    _shift_movies(db, scale, rated, before)


def checksum(movie_bits: Any, rating: Any, days: Any) -> Any:
    """Return a rating's term in a sum that changes when any rating or its time does, or it moves to another movie.

    The arguments are either arrays or SQL expressions. The time is in days since 1970, or 0 if it is unknown.
    """
    return (movie_bits + 0.3183) * (rating + 2.7183) + days


def _shift_movies(db: Transaction, scale: Scale, added: Entries, removed: Entries) -> None:
    """Add these ratings to their movies' sums, and take the removed ones out. No other rating is read."""
    movies, places = distinct(np.r_[added["movie"], removed["movie"]])

    def sums(rated: Entries, places: Ints) -> Floats:
        """Return a row for each movie, with the count, the total and the squares."""
        totals = Totals.of(places, scale.clip(rated["rating"]), len(movies))
        return np.c_[totals.count, totals.total, totals.squares]

    shift = sums(added, places[: len(added)]) - sums(removed, places[len(added) :])
    is_changed = shift.any(axis=1)
    movies = movies[is_changed]
    shift = shift[is_changed]

    after = shift.copy()
    stored = db.rows(delete(MovieStats).where(among(MovieStats.id, movies)).returning(*MovieStats.__table__.c))
    if stored:
        stored_ids = [row[0] for row in stored]
        stored_sums = [row[1:] for row in stored]
        after[movies.searchsorted(stored_ids)] += stored_sums
    has_ratings = after[:, 0] > 0
    count, total, squares = after[has_ratings].T
    columns = {"id": movies[has_ratings], "count": count, "total": total, "squares": squares}
    db.insert_columns(MovieStats.__table__, columns)

    removed_squares = -shift[has_ratings, 2]
    if (removed_squares > _PRECISION * (squares + 1)).any():
        set_scale(db, scale, anew=True)
