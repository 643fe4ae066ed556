"""What a list must not show. The triggers see to it for each write, and this for lists that they missed."""

import numpy as np
from sqlalchemy import ColumnElement, Connection, SQLColumnExpression, delete, exists, select, true, update

from cfsql.db.database import fetch, read_ids
from cfsql.db.types import Now, among
from cfsql.method.arrays import Ints
from cfsql.models import Dismissal, Movie, Rating, Recommendation

IN_FORCE = Dismissal.until.is_(None) | (Dismissal.until > Now())

IS_RATED = exists().where(Rating.user_id == Recommendation.user_id, Rating.movie_id == Recommendation.movie_id)
IS_DISMISSED = exists().where(
    Dismissal.user_id == Recommendation.user_id, Dismissal.movie_id == Recommendation.movie_id, IN_FORCE
)


def read_dismissed(connection: Connection, users: Ints | None = None) -> tuple[Ints, Ints]:
    """The user and the movie of each dismissal in force, of these users or of all, sorted by both."""
    query = select(Dismissal.user_id, Dismissal.movie_id).where(IN_FORCE)
    if users is not None:
        query = query.where(among(Dismissal.user_id, users))
    pairs = np.array(fetch(connection, query.order_by(Dismissal.user_id, Dismissal.movie_id)), "i8,i8")
    return pairs["f0"], pairs["f1"]


def is_gone(movie: SQLColumnExpression[int]) -> ColumnElement[bool]:
    """Whether the movie is hidden or deleted."""
    return ~exists().where(Movie.id == movie, ~Movie.hidden)


def drop_barred(connection: Connection, users: Ints | None = None) -> Ints:
    """Take rated, hidden and dismissed movies out of these users' lists, or out of all. Return who lost any."""
    theirs = true() if users is None else among(Recommendation.user_id, users)
    reason = Recommendation.because_movie_id
    unrated = ~exists().where(Rating.user_id == Recommendation.user_id, Rating.movie_id == reason)
    connection.execute(update(Recommendation).where(theirs, reason.is_not(None), unrated).values({reason: None}))
    barred = delete(Recommendation).where(theirs, IS_RATED | IS_DISMISSED | is_gone(Recommendation.movie_id))
    return read_ids(connection, barred.returning(Recommendation.user_id))
