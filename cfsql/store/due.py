"""What a refresh has to make anew, or is "due": the links, the users' stored lists and the similar movies."""

from math import inf

from sqlalchemy import CompoundSelect, Select, exists, func, or_, select, union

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
from cfsql.store.unhiding import wanting_unhidden

DRIFT = 0.02
"""The share of all ratings that may change, or of all links that may be lost, before the links and lists are due."""
WITH_RATINGS = select(User.id).where(exists().where(Rating.user_id == User.id))
"""The users who have ratings, and so get a stored list."""

_LOGGED_RATINGS = select(func.count()).select_from(Change).where(OF_A_RATING).scalar_subquery()
_LINKS_EXPECTED = State.has_links | exists(TextChange.movie_id.label("any"))
_LINKS_BEHIND = select(
    (State.clock + _LOGGED_RATINGS - State.linked_clock).label("changes"),
    State.linked_ratings,
    (_LINKS_EXPECTED & ~exists(MovieLink.weight.label("any"))).label("are_missing"),
)
_ANYONE_ERASED = select(exists().where(OF_A_RATING, ~exists().where(Rating.user_id == Change.user_id)))
_ANY_REGROUPED = select(exists().where(Change.user_id.is_(None), Change.movie_id.is_(None)))
_WITH_EXPIRED_DISMISSALS = select(Dismissal.user_id).where(
    Dismissal.until > select(State.expired_until).scalar_subquery(), Dismissal.until <= Now()
)


def links_behind(db: Transaction) -> float:
    """Return the changes since the links were made, as a share of the ratings of then. Missing links give infinity."""
    changes, linked_ratings, are_missing = db.execute(_LINKS_BEHIND).one()
    if changes is None or are_missing:
        return inf
    return changes / max(linked_ratings, 1)


def links_are_due(db: Transaction) -> bool:
    """Return whether the links need a new fit.

    They do if they were made due, lag behind the ratings or the catalog, hold an erased user, or were partly deleted.
    """
    state = read_state(db)
    if state.links_due_clock is not None or state.blend_due:
        return True
    if links_behind(db) >= DRIFT or db.scalar(_ANYONE_ERASED) or texts.need_a_fit(db):
        return True
    rows = db.execute(select(func.count()).select_from(MovieLink)).scalar_one()
    return rows < (1 - DRIFT) * state.linked_rows


def make_links_due(db: Transaction) -> int:
    """Make the links and every list due, and return the clock. Only links that are fitted from now on end that."""
    clock = advance(db, stale=True)
    set_state(db, links_due_clock=clock)
    texts.take_changed(db, clock)
    return clock


def clock_for_lists(db: Transaction) -> int:
    """Return the clock to store with a list that is made now. If new links are awaited, it leaves the list due."""
    state = read_state(db)
    return state.clock if state.links_due_clock is None else state.links_due_clock - 1


def due_users(db: Transaction) -> Select[int]:
    """Return a query for the users whose lists are due. A user without ratings has no list, and so is never due."""
    if links_are_due(db) or db.scalar(_ANY_REGROUPED):
        return WITH_RATINGS
    logged_users = select(Change.user_id)
    logged_movies = db.ids(select(Change.movie_id).where(Change.user_id.is_(None)))
    wanting = select(User.id).where(among(User.id, wanting_unhidden(db, logged_movies)))
    due: CompoundSelect[int] = union(_with_outdated_lists(db), logged_users, _WITH_EXPIRED_DISMISSALS, wanting)
    return WITH_RATINGS.where(User.id.in_(due))


def _with_outdated_lists(db: Transaction) -> Select[int]:
    """Return a query for the users whose list is missing, older than a change that was applied, or short of rows."""
    stored_rows = select(func.count()).where(Recommendation.user_id == User.id).scalar_subquery()
    is_outdated = or_(
        User.listed_clock.is_(None),
        User.listed_clock < read_state(db).stale_before,
        User.listed_clock < UserStats.changed_clock,
        User.listed_rank != stored_rows,
    )
    return select(User.id).join(UserStats, UserStats.id == User.id).where(is_outdated)


def take_expired(db: Transaction) -> list[int]:
    """Return the users with a dismissal that has run out since the last call, and note that these have been seen."""
    expired = db.execute(_WITH_EXPIRED_DISMISSALS.add_columns(Dismissal.until)).all()
    if expired:
        set_state(db, expired_until=max(dismissal.until for dismissal in expired))
    return [dismissal.user_id for dismissal in expired]


def similar_is_due(db: Transaction) -> bool:
    """Return whether `similar_movies` is in use, and was filled before a change that it has to reflect."""
    is_in_use = exists(SimilarMovie.rank.label("any"))
    is_outdated = State.similar_clock < State.similar_due_clock
    return bool(db.scalar(select(is_outdated & is_in_use)))
