"""Storing lists that were computed from an earlier snapshot, while others keep writing."""

import time
from collections.abc import Iterable, Mapping

import numpy as np
from sqlalchemy import BigInteger, bindparam, delete, exists, func, select, update

from cfsql.db.database import Database
from cfsql.db.definitions import LISTS_INDEX
from cfsql.db.transaction import Transaction
from cfsql.db.types import among_ids
from cfsql.errors import ReadOnlyError, UnavailableError
from cfsql.lists.listed import UserLists
from cfsql.method.arrays import Ints, Records
from cfsql.models import Rating, Recommendation, User
from cfsql.results import Progress
from cfsql.store.exclusions import drop_excluded
from cfsql.store.state import read_state

_PAUSES = (0, 0.01, 0.05)
"""The seconds before each try to store one list."""
_LARGE_SHARE = 1 / 8
_COLUMNS = {"user_id": "user", "rank": "rank", "movie_id": "movie", "score": "score", "predicted_rating": "predicted"}
"""The field of LISTED for each column of `recommendations`."""
_CLOCK = bindparam("clock", type_=BigInteger)
_LOCK_OUTDATED = (
    select(User.id)
    .where(among_ids(User.id), func.coalesce(User.listed_clock, 0) <= _CLOCK)
    .with_for_update(skip_locked=True, key_share=True)
)
_WITH_RATINGS = select(User.id).where(among_ids(User.id), exists().where(Rating.user_id == User.id))
_DELETE_LISTS = delete(Recommendation).where(among_ids(Recommendation.user_id))
_LAST_RANK = select(func.max(Recommendation.rank)).where(Recommendation.user_id == User.id).scalar_subquery()
_MARK_LISTED = update(User).where(among_ids(User.id)).values(listed_clock=_CLOCK, listed_rank=_LAST_RANK)


def store_lists(db: Transaction, users: Ints, places: Records, clock: int) -> int:
    """Replace these users' lists by LISTED records from a snapshot at `clock`, and return how many were stored.

    A newer list is kept, and a user without ratings gets none.
    It never waits for a user: one whom another client is writing is left out, and so stays due.
    """
    users = db.ids(_LOCK_OUTDATED, ids=users, clock=clock)
    users = db.ids(_WITH_RATINGS, ids=users)  # only now that they are locked can this not change
    db.execute(_DELETE_LISTS, {"ids": users})
    _insert_places(db, places[np.isin(places["user"], users)])
    db.execute(_MARK_LISTED, {"ids": users, "clock": clock})
    state = read_state(db)
    if state.clock != clock or state.logged:
        drop_excluded(db, users)
    return len(users)


def _insert_places(db: Transaction, places: Records) -> None:
    """Insert LISTED records in three parts, so that each has one source, and either reasons or none."""
    now = round(time.time(), 3)

    def insert(rows: Records, source: str, fields: Mapping[str, str]) -> None:
        if len(rows):
            columns = {name: rows[field] for name, field in fields.items()}
            db.insert_columns(Recommendation.__table__, {**columns, "source": source, "computed_at": now})

    has_reason = places["because"] != places["movie"]
    insert(places[has_reason], "neighbors", _COLUMNS | {"because_movie_id": "because"})
    insert(places[~has_reason & ~places["popular"]], "neighbors", _COLUMNS)
    insert(places[places["popular"]], "popular", _COLUMNS)


def store_one(database: Database, user: int, places: Records, clock: int) -> str | None:
    """Store one user's list if that takes no long wait. Return why it was not stored, or None if it was."""
    try:
        for pause in _PAUSES:
            time.sleep(pause)
            with database.write(wait=False) as db:
                if store_lists(db, np.array([user]), places, clock):
                    return None
    except UnavailableError:
        return "another client holds the database"
    except ReadOnlyError:
        return "the database may only be read"
    return "the user has no ratings, or another client is changing them"


def store_many(database: Database, batches: Iterable[UserLists], total: int, progress: Progress) -> int:
    """Store the lists of `total` users, each batch in a transaction of its own. Return how many were stored.

    For a large share of the users on SQLite, building the index on the movies anew is far faster than keeping it up.
    If the run is interrupted without that index, only hiding is slower, until the next refresh.
    """
    with database.write() as db:
        is_sqlite = db.dialect == "sqlite"
        if is_sqlite and total > _LARGE_SHARE * db.execute(select(func.count(User.id))).scalar_one():
            db.sql(f"DROP INDEX IF EXISTS {LISTS_INDEX}")
    stored = 0
    done = 0
    progress("Refreshing", 0, total)
    for batch in batches:
        with database.write_batch() as db:
            stored += store_lists(db, batch.users, batch.places, batch.clock)
        done += len(batch.users)
        progress("Refreshing", done, total)
    if is_sqlite:
        with database.write() as db:
            db.sql(f"CREATE INDEX IF NOT EXISTS {LISTS_INDEX} ON recommendations (movie_id)")
    return stored
