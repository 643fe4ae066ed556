"""Storing lists that were computed from an earlier snapshot, while others keep writing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sqlalchemy import Connection, delete, exists, func, select, update

from cfsql.db.database import Database, backend_of, fetch, read_ids
from cfsql.db.definitions import LISTS_INDEX
from cfsql.db.types import among
from cfsql.errors import ReadOnlyError, UnavailableError
from cfsql.method.arrays import Ints, steps
from cfsql.method.ranking import Lists
from cfsql.method.sparse import Rows
from cfsql.models import PopularMovie, Rating, Recommendation, SimilarMovie, TrendingMovie, User
from cfsql.store.barred import drop_barred, is_gone
from cfsql.store.charts import popular_movies
from cfsql.store.state import has_changes, read_clock

POPULAR_LENGTH = 100


@contextmanager
def storing_many(database: Database, lists: int) -> Iterator[None]:
    """Around a refresh of this many lists. On SQLite, building the index anew is far faster than keeping it up.

    After an interruption only hiding is slower, until the next refresh.
    """
    with database.read() as connection:
        indexed = connection.dialect.name == "sqlite"
        many = indexed and lists > connection.execute(select(func.count()).select_from(User)).scalar_one() / 8
    if many:
        with database.write() as connection:
            connection.exec_driver_sql(f"DROP INDEX IF EXISTS {LISTS_INDEX}")
    yield
    if indexed:
        with database.write() as connection:
            connection.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS {LISTS_INDEX} ON recommendations (movie_id)")


def store_lists(connection: Connection, lists: Lists, clock: int) -> Ints:
    """Store lists that were computed at `clock`, and return whose they are.

    It never waits for a user: one whom another client is writing is left out, and so stays due.
    A newer list is kept, and a user without ratings gets none.
    """
    free = select(User.id).where(among(User.id, lists.targets), func.coalesce(User.listed_clock, 0) <= clock)
    users = read_ids(connection, free.with_for_update(skip_locked=True, key_share=True))
    rating = select(User.id).where(among(User.id, users), exists().where(Rating.user_id == User.id))
    users = read_ids(connection, rating)  # asked only now that they are held
    connection.execute(delete(Recommendation).where(among(Recommendation.user_id, users)))

    columns = {
        "user_id": lists.users,
        "rank": lists.ranks,
        "movie_id": lists.movies,
        "score": lists.scores,
        "predicted_rating": lists.predicted,
    }
    kept, reasoned, now = np.isin(lists.users, users), lists.because != lists.movies, round(time.time(), 3)
    for rows, source, more in (
        (kept & reasoned, "neighbors", {"because_movie_id": lists.because}),
        (kept & ~reasoned & ~lists.popular, "neighbors", {}),
        (kept & lists.popular, "popular", {}),
    ):
        if rows.any():
            chosen = {name: column[rows] for name, column in (columns | more).items()}
            backend_of(connection).insert_arrays(
                connection, Recommendation.__table__, {**chosen, "source": source, "computed_at": now}
            )

    shortened = drop_barred(connection, users) if read_clock(connection) != clock or has_changes(connection) else ()
    last = select(func.max(Recommendation.rank)).where(Recommendation.user_id == User.id).scalar_subquery()
    connection.execute(update(User).where(among(User.id, users)).values(listed_clock=clock, listed_rank=last))
    if len(shortened):
        connection.execute(update(User).where(among(User.id, shortened)).values(listed_clock=None))
    return users


def try_to_store(database: Database, lists: Lists, clock: int) -> str | None:
    """Store one user's list without holding up their answer. Return why it was not stored, if it was not."""
    try:
        for pause in (0, 0.01, 0.05):
            time.sleep(pause)
            with database.write(wait=False) as connection:
                if len(store_lists(connection, lists, clock)):
                    return None
    except UnavailableError:
        return "another client holds the database"
    except ReadOnlyError:
        return "the database may only be read"
    return "the user has no ratings, or another client is changing them"


def store_popular(connection: Connection) -> None:
    """Fill `popular_movies` and `trending_movies`."""
    for table in (PopularMovie, TrendingMovie):
        movies, scores = popular_movies(connection, POPULAR_LENGTH, trending=table is TrendingMovie)
        rows = list(zip(range(1, len(movies) + 1), movies.tolist(), scores.tolist(), strict=True))
        if rows != fetch(connection, select(table).order_by(table.rank)):
            connection.execute(delete(table))
            backend_of(connection).insert_rows(connection, table.__table__, rows)


def store_similar(connection: Connection, movies: Ints, found: Rows) -> None:
    """`found` has a row for each of the movies."""
    theirs = among(SimilarMovie.movie_id, movies)
    connection.execute(delete(SimilarMovie).where(theirs))
    columns = {
        "movie_id": movies[found.owners],
        "rank": steps(found.lengths) + 1,
        "similar_movie_id": found.columns,
        "score": found.values,
    }
    backend_of(connection).insert_arrays(connection, SimilarMovie.__table__, columns)
    connection.execute(delete(SimilarMovie).where(theirs, is_gone(SimilarMovie.similar_movie_id)))
