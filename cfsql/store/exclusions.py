"""What a list must not show: rated, hidden and dismissed movies.

The triggers take them out at each write. This module does so for the lists that the triggers missed.
"""

from sqlalchemy import ColumnElement, SQLColumnExpression, delete, exists, select, update

from cfsql.db.transaction import Transaction
from cfsql.db.types import Now, among, among_ids
from cfsql.method.arrays import Ints
from cfsql.method.ratings import Entries, entries
from cfsql.models import Dismissal, Movie, Rating, Recommendation, User

_IN_FORCE = Dismissal.until.is_(None) | (Dismissal.until > Now())
_DISMISSED = select(Dismissal.user_id, Dismissal.movie_id).where(_IN_FORCE)
_SOME_DISMISSED = _DISMISSED.where(among_ids(Dismissal.user_id))


def read_dismissed(db: Transaction, users: Ints | None = None) -> Entries:
    """Return the dismissals in force, of these users or of all, as entries without a rating or a time."""
    query = _DISMISSED if users is None else _SOME_DISMISSED
    pairs = db.array(query, [("user", "i8"), ("movie", "i8")], ids=users)
    return entries(pairs["user"], pairs["movie"], 0, 0)


def is_gone(movie: SQLColumnExpression[int]) -> ColumnElement[bool]:
    """Return the SQL condition that the movie is hidden or deleted."""
    return ~exists().where(Movie.id == movie, ~Movie.hidden)


def drop_excluded(db: Transaction, users: Ints | None = None) -> None:
    """Take rated, hidden and dismissed movies out of these users' lists, or out of all. Those that lose any are due."""
    user = Recommendation.user_id
    movie = Recommendation.movie_id
    reason = Recommendation.because_movie_id
    reason_unrated = ~exists().where(Rating.user_id == user, Rating.movie_id == reason)
    db.execute(
        update(Recommendation).where(among(user, users), reason.is_not(None), reason_unrated).values({reason: None})
    )

    rated = exists().where(Rating.user_id == user, Rating.movie_id == movie)
    dismissed = exists().where(Dismissal.user_id == user, Dismissal.movie_id == movie, _IN_FORCE)
    excluded = delete(Recommendation).where(among(user, users), rated | dismissed | is_gone(movie))
    due_users = db.ids(excluded.returning(user))
    db.execute(update(User).where(among(User.id, due_users)).values(listed_clock=None))
