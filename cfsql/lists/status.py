"""Counts, how fresh the lists are, and whether anything is damaged."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Select, func, select, union_all

from cfsql.db import definitions
from cfsql.db.database import Database
from cfsql.models import Movie, Rating, Recommendation, User, UserStats
from cfsql.results import Status
from cfsql.store.due import due_users
from cfsql.store.mending import is_damaged
from cfsql.store.state import changed
from cfsql.store.statistics import read_scale


def read_status(database: Database) -> Status:
    """The check of the sums reads all ratings, so it runs beside the counting."""
    with ThreadPoolExecutor(1) as beside:
        problem = beside.submit(_problem, database)
        with database.read() as connection:
            status = _counts(connection, database.name)
    return replace(status, problem=problem.result())


def _counts(connection: Connection, name: str) -> Status:
    def count(query: Select[Any]) -> int:
        return connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()

    of_list = select(Recommendation.computed_at).where(Recommendation.user_id == User.id)
    time = of_list.order_by(Recommendation.rank).limit(1).label("time")
    times = select(time).select_from(User).cte().prefix_with("MATERIALIZED").c.time
    lists, oldest, newest = connection.execute(select(func.count(times), func.min(times), func.max(times))).one()
    scale, (lowest, highest) = read_scale(connection), _extremes(connection)
    return Status(
        database=name,
        users=count(select(User.id)),
        movies=count(select(Movie.id)),
        hidden=count(select(Movie.id).where(Movie.hidden)),
        ratings=int(scale.count),
        lowest_rating=lowest,
        highest_rating=highest,
        lists=lists,
        due=count(due_users(connection)),
        oldest_list=oldest,
        newest_list=newest,
        scale=str(scale),
        problem=None,
    )


def _extremes(connection: Connection) -> Any:
    logged = changed("user_id")
    holding = select(UserStats.id).except_(logged)
    both = union_all(
        select(UserStats.low, UserStats.high).where(UserStats.id.in_(holding)),
        select(Rating.rating, Rating.rating).where(Rating.user_id.in_(logged)),
    ).subquery()
    return connection.execute(select(func.min(both.c.low), func.max(both.c.high))).one()


def _problem(database: Database) -> str | None:
    with database.read() as connection:
        if missing := definitions.missing(connection):
            return f"triggers, views or indexes are missing, such as {missing[0]}: run cfsql migrate"
        if is_damaged(connection):
            return "ratings were written without the triggers, so the sums are wrong: run cfsql refresh --all"
    return None
