"""Counts, how fresh the lists are, and whether anything is damaged."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sqlalchemy import Select, func, select

from cfsql.db import definitions
from cfsql.db.database import Database
from cfsql.models import Movie, Rating, Recommendation, User
from cfsql.results import Status
from cfsql.store.blend import report_blend
from cfsql.store.due import WITH_RATINGS, due_users
from cfsql.store.repair import is_damaged
from cfsql.store.statistics import read_scale
from cfsql.store.texts import count_changed


def read_status(database: Database) -> Status:
    """The check of the sums reads all ratings, so it runs beside the counting."""
    of_list = select(Recommendation.computed_at).where(Recommendation.user_id == User.id)
    time = of_list.order_by(Recommendation.rank).limit(1).label("time")
    times = select(time).select_from(User).cte().prefix_with("MATERIALIZED").c.time
    with ThreadPoolExecutor(1) as beside:
        problem = beside.submit(_problem, database)
        with database.read() as db:
            movies_to_link = count_changed(db)
            outdated = WITH_RATINGS if movies_to_link else due_users(db)  # any list may want a new title
            counted = select(User.id), select(Movie.id), select(Movie.id).where(Movie.hidden), outdated
            users, movies, hidden, due = (db.execute(_count(query)).scalar_one() for query in counted)
            lists, oldest, newest = db.execute(select(func.count(times), func.min(times), func.max(times))).one()
            lowest, highest = db.execute(select(func.min(Rating.rating), func.max(Rating.rating))).one()
            scale = read_scale(db)
            blend = report_blend(db)
    return Status(
        database=database.name,
        users=users,
        movies=movies,
        hidden=hidden,
        ratings=int(scale.count),
        lowest_rating=lowest,
        highest_rating=highest,
        lists=lists,
        due=due,
        oldest_list=oldest,
        newest_list=newest,
        scale=str(scale),
        problem=problem.result(),
        blend=blend.summary,
        movies_to_link=movies_to_link,
    )


def _count(query: Select[Any]) -> Select[Any]:
    return select(func.count()).select_from(query.subquery())


def _problem(database: Database) -> str | None:
    with database.read() as db:
        if missing := definitions.missing(db):
            return f"triggers, views or indexes are missing, such as {missing[0]}: run cfsql migrate"
        if exposed := definitions.exposed(db):
            return f"PUBLIC may run functions that have their owner's rights, such as {exposed[0]}: run cfsql migrate"
        if is_damaged(db):
            return "ratings were written without the triggers, so the sums are wrong: run cfsql refresh --all"
    return None
