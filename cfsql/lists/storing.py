"""Storing lists that were computed from an earlier snapshot, while others keep writing."""

import time
from collections.abc import Iterable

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

_COLUMNS = {"user_id": "user", "rank": "rank", "movie_id": "movie", "score": "score", "predicted_rating": "predicted"}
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
    """Return how many were stored. A newer list is kept, and a user without ratings gets none.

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
    now = round(time.time(), 3)
    has_reason = places["because"] != places["movie"]
    for rows, source, fields in (
        (places[has_reason], "neighbors", _COLUMNS | {"because_movie_id": "because"}),
        (places[~has_reason & ~places["popular"]], "neighbors", _COLUMNS),
        (places[places["popular"]], "popular", _COLUMNS),
    ):
        if len(rows):
            columns = {name: rows[field] for name, field in fields.items()}
            db.insert_columns(Recommendation.__table__, {**columns, "source": source, "computed_at": now})


def store_one(database: Database, user: int, listed: Records, clock: int) -> str | None:
    """Without holding up the user's answer. Return why it was not stored, if it was not."""
    try:
        for pause in (0, 0.01, 0.05):
            time.sleep(pause)
            with database.write(wait=False) as db:
                if store_lists(db, np.array([user]), listed, clock):
                    return None
    except UnavailableError:
        return "another client holds the database"
    except ReadOnlyError:
        return "the database may only be read"
    return "the user has no ratings, or another client is changing them"


def store_many(database: Database, batches: Iterable[UserLists], total: int, progress: Progress) -> int:
    """For a large share of the users on SQLite, building the index anew is far faster than keeping it up.

    After an interruption only hiding is slower, until the next refresh.
    """
    with database.write() as db:
        if db.dialect == "sqlite" and total > db.execute(select(func.count(User.id))).scalar_one() / 8:
            db.sql(f"DROP INDEX IF EXISTS {LISTS_INDEX}")
    stored = done = 0
    progress("Refreshing", 0, total)
    for batch in batches:
        with database.write_batch() as db:
            stored += store_lists(db, *batch)
        done += len(batch.users)
        progress("Refreshing", done, total)
    if db.dialect == "sqlite":
        with database.write() as db:
            db.sql(f"CREATE INDEX IF NOT EXISTS {LISTS_INDEX} ON recommendations (movie_id)")
    return stored
