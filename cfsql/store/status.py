"""What `cfsql status` shows: counts, how fresh the lists are, and whether anything is damaged."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Select, func, select

from cfsql.db import definitions
from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.models import Movie, Recommendation, User
from cfsql.results import Status
from cfsql.store.blend import report_blend
from cfsql.store.damage import is_damaged
from cfsql.store.due import WITH_RATINGS, due_users
from cfsql.store.statistics import read_extremes, read_scale
from cfsql.store.texts import count_changed


class _StoredLists(NamedTuple):
    """How many lists are stored, and when the oldest and the newest were made."""

    number: int
    oldest: datetime | None
    newest: datetime | None


def read_status(database: Database) -> Status:
    """Return the database's status. The search for a problem takes longest, so a thread does it meanwhile."""
    with ThreadPoolExecutor(1) as thread:
        problem = thread.submit(_find_problem, database)
        with database.read() as db:
            users = _count(db, select(User.id))
            movies = _count(db, select(Movie.id))
            hidden = _count(db, select(Movie.id).where(Movie.hidden))
            movies_to_link = count_changed(db)
            due = _count(db, WITH_RATINGS if movies_to_link else due_users(db))  # any list may want a new title
            lists = _stored_lists(db)
            extremes = read_extremes(db)
            scale = read_scale(db)
            blend = report_blend(db)
    return Status(
        database=database.name,
        users=users,
        movies=movies,
        hidden=hidden,
        ratings=int(scale.count),
        lowest_rating=extremes.lowest,
        highest_rating=extremes.highest,
        lists=lists.number,
        due=due,
        oldest_list=lists.oldest,
        newest_list=lists.newest,
        scale=str(scale),
        problem=problem.result(),
        blend=blend.summary,
        movies_to_link=movies_to_link,
    )


def _count(db: Transaction, ids: Select[int]) -> int:
    return db.execute(select(func.count()).select_from(ids.subquery())).scalar_one()


def _stored_lists(db: Transaction) -> _StoredLists:
    """Return the number and the age of the stored lists, going by the first row of each."""
    time_of_list = (
        select(Recommendation.computed_at)
        .where(Recommendation.user_id == User.id)
        .order_by(Recommendation.rank)
        .limit(1)
    )
    # Unless it is materialized, each of the three aggregates looks the row up again.
    times = select(time_of_list.label("time")).select_from(User).cte().prefix_with("MATERIALIZED")
    time = times.c.time
    return _StoredLists(*db.execute(select(func.count(time), func.min(time), func.max(time))).one())


def _find_problem(database: Database) -> str | None:
    """Return what is broken in the database and how to cure it, or None if all is well."""
    with database.read() as db:
        if missing := definitions.missing(db):
            return f"triggers, views or indexes are missing, such as {missing[0]}: run cfsql migrate"
        if exposed := definitions.exposed(db):
            return f"PUBLIC may run functions that have their owner's rights, such as {exposed[0]}: run cfsql migrate"
    if is_damaged(database, quick=True):
        return "ratings were written without the triggers, so the sums are wrong: run cfsql refresh --all"
    return None
