"""The state that every step reads: the settings, the change log that the triggers write, and the clock of changes."""

from typing import Any

from sqlalchemy import Row, Select, exists, select, update

from cfsql.db.transaction import Transaction
from cfsql.method.settings import Settings
from cfsql.models import Change, Setting, State

OF_A_RATING = Change.user_id.is_not(None) & Change.movie_id.is_not(None)
_STATE = select(State.__table__, exists(Change.user_id.label("any")).label("logged"))
_DEFAULTS = Settings()
_SETTINGS = select(Setting.name, Setting.value)


def read_state(db: Transaction) -> Row[Any]:
    """Return the columns of `State`, and in `logged` whether the change log holds anything."""
    return db.execute(_STATE).one()


def set_state(db: Transaction, **values: object) -> None:
    db.execute(update(State).values(values))


def advance(db: Transaction, changes: int = 1, *, stale: bool) -> int:
    """Move the clock on, and return it. With `stale`, every stored list becomes due."""
    later = State.clock + changes
    values = {"clock": later, "stale_before": later} if stale else {"clock": later}
    return db.execute(update(State).values(values).returning(State.clock)).scalar_one()


def changed(column: str) -> Select[Any]:
    """Return a query for the `user_id` or the `movie_id` of the ratings that the change log names."""
    return select(getattr(Change, column)).where(OF_A_RATING)


def read_settings(db: Transaction) -> Settings:
    """Return the saved settings, with defaults for the rest."""
    return _DEFAULTS.changed(dict(db.rows(_SETTINGS)))
