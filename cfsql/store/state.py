"""What every step goes by: the settings, the log that the triggers write, and the clock that counts it."""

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
    """The columns of `State`, and whether any change is `logged`."""
    return db.execute(_STATE).one()


def set_state(db: Transaction, **values: object) -> None:
    db.execute(update(State).values(values))


def advance(db: Transaction, changes: int = 1, *, stale: bool) -> int:
    """Move the clock on, and return it. With `stale`, every stored list becomes due."""
    later = State.clock + changes
    values = {"clock": later, "stale_before": later} if stale else {"clock": later}
    return db.execute(update(State).values(values).returning(State.clock)).scalar_one()


def changed(column: str) -> Select[Any]:
    """The `user_id` or the `movie_id` of the ratings that the log names."""
    return select(getattr(Change, column)).where(OF_A_RATING)


def read_settings(db: Transaction) -> Settings:
    return _DEFAULTS.changed(dict(db.rows(_SETTINGS)))
