"""Which lists are due, and whether the links and the similar movies are."""

from math import inf
from typing import Any

from sqlalchemy import Select, exists, func, or_, select, union

from cfsql.db.transaction import Transaction
from cfsql.db.types import Now, among
from cfsql.models import (
    Change,
    Dismissal,
    MovieLink,
    Rating,
    Recommendation,
    SimilarMovie,
    State,
    TextChange,
    User,
    UserStats,
)
from cfsql.store import texts
from cfsql.store.state import OF_A_RATING, advance, read_state, set_state
from cfsql.store.unhiding import wanting

DRIFT = 0.02
"""The share of all ratings that may change, or of all links that may be lost, before the links and lists are due."""
WITH_RATINGS = select(User.id).where(exists().where(Rating.user_id == User.id))
_BEHIND = select(
    State.clock + select(func.count()).select_from(Change).where(OF_A_RATING).scalar_subquery() - State.linked_clock,
    State.linked_ratings,
    (State.has_links | exists(TextChange.movie_id.label("any"))) & ~exists(MovieLink.weight.label("any")),
)
_ANYONE_ERASED = select(exists().where(OF_A_RATING, ~exists().where(Rating.user_id == Change.user_id)))
_ANY_REGROUPED = select(exists().where(Change.user_id.is_(None), Change.movie_id.is_(None)))
_EXPIRED = select(Dismissal.user_id).where(
    Dismissal.until > select(State.expired_until).scalar_subquery(), Dismissal.until <= Now()
)


def links_behind(db: Transaction) -> float:
    """Return the changes since the links were made, as a share of the ratings of then. Missing links give infinity."""
    changes, ratings, deleted = db.execute(_BEHIND).one()
    return inf if changes is None or deleted else changes / max(ratings, 1)


def links_are_due(db: Transaction) -> bool:
    """Whether they were made due or deleted, lag behind the ratings or the catalog, or hold an erased user."""
    state = read_state(db)
    if state.links_due_clock is not None or state.blend_due or links_behind(db) >= DRIFT or db.scalar(_ANYONE_ERASED):
        return True
    rows = db.execute(select(func.count()).select_from(MovieLink)).scalar_one()
    return rows < (1 - DRIFT) * state.linked_rows or texts.need_a_fit(db)


def make_links_due(db: Transaction) -> int:
    """Make the links and every list due, until links are stored that were made from here on. Return the clock."""
    clock = advance(db, stale=True)
    set_state(db, links_due_clock=clock)
    texts.take_changed(db, clock)
    return clock


def clock_for_lists(db: Transaction) -> int:
    """Return the clock to store with a list that is made now. If new links are awaited, it leaves the list due."""
    state = read_state(db)
    return state.clock if state.links_due_clock is None else state.links_due_clock - 1


def due_users(db: Transaction) -> Select[Any]:
    """Return the query for the users whose lists are due. A user without ratings has no list, and so is never due."""
    if links_are_due(db) or db.scalar(_ANY_REGROUPED):
        return WITH_RATINGS
    rows = select(func.count()).where(Recommendation.user_id == User.id).scalar_subquery()
    reasons = (
        User.listed_clock.is_(None),
        User.listed_clock < read_state(db).stale_before,
        User.listed_clock < UserStats.changed_clock,
        User.listed_rank != rows,
    )
    outdated = select(User.id).join(UserStats, UserStats.id == User.id).where(or_(*reasons))
    fans = wanting(db, db.ids(select(Change.movie_id).where(Change.user_id.is_(None))))
    due: Any = union(outdated, select(Change.user_id), _EXPIRED, select(User.id).where(among(User.id, fans)))
    return WITH_RATINGS.where(User.id.in_(due))


def take_expired(db: Transaction) -> list[int]:
    """Return the users with a dismissal that ran out since this was last asked."""
    if rows := db.execute(_EXPIRED.add_columns(Dismissal.until)).all():
        set_state(db, expired_until=max(row.until for row in rows))
    return [row.user_id for row in rows]


def similar_is_due(db: Transaction) -> bool:
    """Whether `similar_movies` is in use, and was filled before an unhiding, an erasure or a change of groups."""
    in_use = exists(SimilarMovie.rank.label("any"))
    return bool(db.scalar(select((State.similar_due_clock > State.similar_clock) & in_use)))
