"""Which lists are due, and whether the links and the similar movies are."""

from math import inf
from typing import Any

from sqlalchemy import Select, exists, func, or_, select, union

from cfsql.db.transaction import Transaction
from cfsql.db.types import Now, among
from cfsql.models import Change, Dismissal, MovieLink, Rating, Recommendation, SimilarMovie, State, User, UserStats
from cfsql.store.state import OF_A_RATING, read_state, set_state
from cfsql.store.unhiding import wanting

DRIFT = 0.02
"""The share of all ratings that may change before the links and every list are due."""
_BEHIND = select(
    State.clock + select(func.count()).select_from(Change).where(OF_A_RATING).scalar_subquery() - State.linked_clock,
    State.linked_ratings,
    State.has_links & ~exists(MovieLink.weight.label("any")),
)
_EXPIRED = select(Dismissal.user_id).where(
    Dismissal.until > select(State.expired_until).scalar_subquery(), Dismissal.until <= Now()
)


def links_behind(db: Transaction) -> float:
    """How many changes there were since the links were made, for each rating of then. Infinite if they are missing."""
    changes, ratings, deleted = db.execute(_BEHIND).one()
    return inf if changes is None or deleted else changes / max(ratings, 1)


def due_users(db: Transaction) -> Select[Any]:
    """A user without ratings has no list, and so is never due."""
    state = read_state(db)
    last_row = exists().where(Recommendation.user_id == User.id, Recommendation.rank == User.listed_rank)
    reasons = (
        User.listed_clock.is_(None),
        User.listed_clock < (state.clock + 1 if links_behind(db) >= DRIFT else state.stale_before),
        User.listed_clock < UserStats.changed_clock,
        User.listed_rank.is_not(None) & ~last_row,
    )
    outdated = select(User.id).join(UserStats, UserStats.id == User.id).where(or_(*reasons))
    fans = wanting(db, db.ids(select(Change.movie_id).where(Change.user_id.is_(None))))
    due: Any = union(outdated, select(Change.user_id), _EXPIRED, select(User.id).where(among(User.id, fans)))
    return select(User.id).where(User.id.in_(due), exists().where(Rating.user_id == User.id))


def take_expired(db: Transaction) -> list[int]:
    """The users with a dismissal that ran out since this was last asked."""
    if rows := db.execute(_EXPIRED.add_columns(Dismissal.until)).all():
        set_state(db, expired_until=max(row.until for row in rows))
    return [row.user_id for row in rows]


def similar_is_due(db: Transaction) -> bool:
    """Whether `similar_movies` is in use, and lacks a movie that was hidden."""
    return bool(
        db.scalar(select((State.unhidden_clock > State.similar_clock) & exists(SimilarMovie.rank.label("any"))))
    )
