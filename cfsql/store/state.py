"""The state that every step reads: the settings, the change log that the triggers write, and the clock of changes."""

from typing import Literal, NamedTuple

from sqlalchemy import Select, exists, select, update

from cfsql.db.transaction import Transaction
from cfsql.method.settings import Settings
from cfsql.models import Change, Setting, State


class CurrentState(NamedTuple):
    """Whether the change log holds anything, and the columns of `State` that Python reads. `State` explains them."""

    logged: bool
    clock: int
    stale_before: int
    links_due_clock: int | None
    storing_clock: int
    blend_due: bool
    linked_rows: int
    basket_clock: int
    basket_lines: int
    basket_rows: int
    any_clipped: bool
    scale_counts: bool
    scale_low: float
    scale_high: float
    scale_typical: float
    scale_origin: str


type IdColumn = Literal["user_id", "movie_id"]

OF_A_RATING = Change.user_id.is_not(None) & Change.movie_id.is_not(None)
"""The condition that a row of the change log stands for a rating."""
_STATE = select(exists(Change.user_id.label("any")), *(State.__table__.c[name] for name in CurrentState._fields[1:]))
_DEFAULTS = Settings()
_SETTINGS = select(Setting.name, Setting.value)


def read_state(db: Transaction) -> CurrentState:
    return CurrentState(*db.execute(_STATE).one())


def set_state(db: Transaction, **values: object) -> None:
    """Set these columns of `State`."""
    db.execute(update(State).values(values))


def advance(db: Transaction, changes: int = 1, *, stale: bool) -> int:
    """Move the clock on, and return it. With `stale`, every stored list becomes due."""
    later = State.clock + changes
    values = {"clock": later, "stale_before": later} if stale else {"clock": later}
    return db.execute(update(State).values(values).returning(State.clock)).scalar_one()


def changed(column: IdColumn) -> Select[int]:
    """Return a query for the `user_id` or the `movie_id` of the ratings that the change log names."""
    return select(getattr(Change, column)).where(OF_A_RATING)


def read_settings(db: Transaction) -> Settings:
    """Return the saved settings, with defaults for the rest."""
    return _DEFAULTS.changed(dict(db.rows(_SETTINGS)))
