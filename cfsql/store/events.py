"""The log of events: adding a line, the kinds' weights, and making up for writes that the triggers missed."""

import csv
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import func, select, text

from cfsql.db.events import ALL_LINES, DIRECT_KINDS, LINE, PHRASES
from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.keys import Key, key_of
from cfsql.method.scale import MAX_RATING
from cfsql.models import EventKind, LoggedPair
from cfsql.store.scale import admit_events
from cfsql.store.summing import set_scale

MAX_WEIGHT = 1e9
_UPSERT = f"""
    INSERT INTO events (user_id, movie_id, kind, basket, quantity, happened_at)
    VALUES (:user_id, :movie_id, :kind, :basket, :quantity, :happened_at)
    ON CONFLICT ({LINE}) DO UPDATE SET quantity = excluded.quantity
"""
_REPLACE_LINE = text(_UPSERT)
_ADD_TO_LINE = text(f"{_UPSERT} + events.quantity")

_SUMS_AND_RATINGS = """
    cfsql_event_sums s
    LEFT JOIN ratings r ON r.user_id = s.user_id AND r.movie_id = s.movie_id
    LEFT JOIN cfsql_logged_pairs l ON l.user_id = s.user_id AND l.movie_id = s.movie_id
"""
_IS_WRONG = """
    l.user_id IS NULL OR CASE WHEN s.liked > 0 AND r.rating = s.liked + s.disliked THEN FALSE
        ELSE abs(coalesce(r.rating, 0) - s.rating) > 1e-8 + 1e-12 * abs(s.rating) END
"""
"""Whether a sum lacks its logged pair or its rating. The usual case comes first, as `s.rating` is slow to round."""
_WRONG_PAIRS = f"""
    SELECT s.user_id, s.movie_id FROM {_SUMS_AND_RATINGS} WHERE {_IS_WRONG}
    UNION ALL SELECT user_id, movie_id FROM cfsql_logged_pairs l WHERE (
        SELECT 1 FROM cfsql_weighted_events WHERE user_id = l.user_id AND movie_id = l.movie_id AND weight != 0 LIMIT 1
    ) IS NULL
"""
"""The pairs of a user and a movie that break the rule in migrations/current/events.sql."""
_COUNT_SUMS = text(f"""
    SELECT count(*), count(*) FILTER (WHERE {_IS_WRONG}) FROM {_SUMS_AND_RATINGS}
    WHERE s.user_id BETWEEN :first AND :last
""")
_UNKNOWN_KINDS = f"""
    SELECT DISTINCT kind FROM events
    WHERE kind NOT IN (SELECT kind FROM event_kinds) AND kind NOT IN ({PHRASES["DIRECT"]}, {PHRASES["DIRECT_DISLIKE"]})
"""
_ADD_KINDS = f"""
    INSERT INTO event_kinds (kind, weight)
    SELECT kind, CASE WHEN kind IN ({PHRASES["NEGATIVE_KINDS"]}) THEN -weight ELSE weight END
    FROM ({_UNKNOWN_KINDS}) unknown, cfsql_new_weight
"""
_ADD_ORPHANS = """
    INSERT INTO {table} (id, key) SELECT DISTINCT {column}, CAST({column} AS text) FROM events e
    WHERE {column} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {table} WHERE id = e.{column})
"""
"""Adds the users or the movies that only `events` names."""
_MARK_SUMMED_PAIRS = """
    INSERT INTO cfsql_logged_pairs (user_id, movie_id) SELECT s.user_id, s.movie_id FROM cfsql_event_sums s
    JOIN ratings r ON r.user_id = s.user_id AND r.movie_id = s.movie_id
    WHERE abs(r.rating - s.rating) <= 1e-8 + 1e-12 * abs(s.rating) ON CONFLICT DO NOTHING
"""


class Line(NamedTuple):
    """One event, by its keys."""

    user: str | None
    movie: str
    kind: str
    basket: str | None
    quantity: float
    time: datetime | None


def checked_line(user: Key | None, movie: Key, kind: str, basket: Key | None, quantity: float, at: object) -> Line:
    """Return the event that a caller gave, or raise if any part of it is unfit."""
    amount = number_or_nan(quantity)
    if not abs(amount) <= MAX_RATING:
        raise InputError(f"the quantity must be a finite number of at most {MAX_RATING:g}, not {quantity!r}")
    return Line(
        user=None if user is None else key_of(user),
        movie=key_of(movie),
        kind=_checked_kind(kind),
        basket=None if basket in (None, "") else key_of(basket),
        quantity=amount,
        time=None if at is None else _checked_time(at),
    )


def number_or_nan(value: object) -> float:
    """Return the value as a number, or NaN if it is none. NaN fails every check against a limit."""
    try:
        return float(value)  # type: ignore[arg-type]
    except TypeError, ValueError, OverflowError:
        return float("nan")


def _checked_kind(kind: object) -> str:
    """Return the kind of an event in lower case, or raise if it is empty or reserved."""
    if kind is None or not str(kind).strip() or key_of(kind).casefold() in DIRECT_KINDS:
        raise InputError(f"the kind of an event is a word such as view or purchase, not {kind!r}")
    return key_of(kind).casefold()


def _checked_time(at: object) -> datetime:
    """Return a datetime or ISO text as a time in UTC, or raise. A time without an offset is taken as UTC."""
    try:
        time = at if isinstance(at, datetime) else datetime.fromisoformat(str(at))
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if 1000 <= time.year < 9999:
            return time
    except ValueError, OverflowError:
        pass
    raise InputError(f"the time must be a datetime or ISO text such as 2024-05-01T12:00:00Z, not {at!r}")


def add_line(db: Transaction, line: Line, user_id: int | None, movie_id: int) -> None:
    """Store one event. With a time it replaces the same line. Without one it happens now, and adds to any such line."""
    values = {
        "user_id": user_id,
        "movie_id": movie_id,
        "kind": line.kind,
        "basket": line.basket,
        "quantity": line.quantity,
        "happened_at": _as_stored(db, line.time or datetime.now(UTC)),
    }
    db.execute(_REPLACE_LINE if line.time else _ADD_TO_LINE, values)


def _as_stored(db: Transaction, time: datetime) -> datetime | str:
    """Return a time as an import would store it: rounded to milliseconds, and on SQLite as text."""
    rounded = datetime.fromtimestamp(round(time.timestamp(), 3), UTC)
    if db.dialect == "sqlite":
        return rounded.replace(tzinfo=None).isoformat(" ", "milliseconds").removesuffix(".000")
    return rounded


def read_weights(db: Transaction) -> dict[str, float]:
    """Return the weight of each kind of event, in the order of the kinds' names."""
    return dict(sorted(db.rows(select(EventKind.kind, EventKind.weight))))


def parse_weights(given: object) -> dict[str, float]:
    """Return the weights by kind, from a mapping or from text such as "view=1,purchase=5"."""
    pairs = given.items() if isinstance(given, Mapping) else _split_weights(str(given))
    weights = {}
    for kind, weight in pairs:
        number = number_or_nan(str(weight).replace(",", "."))
        if not str(kind).strip() or not abs(number) < MAX_WEIGHT:
            raise InputError("--events takes a number for each word, as in --events view=1,purchase=5,dislike=-5")
        weights[_checked_kind(kind)] = number
    return weights


def _split_weights(listed: str) -> Iterator[tuple[str, str]]:
    """Yield each kind and its weight from a list with commas, in which a part may stand in double quotes."""
    one_line = " ".join(listed.splitlines())
    (parts,) = csv.reader([one_line], skipinitialspace=True)
    for part in parts:
        kind, _, weight = part.rpartition("=")
        yield kind, weight


def save_weights(db: Transaction, weights: Mapping[str, float]) -> None:
    """Store the weights that are new or differ. The triggers apply them to the stored events."""
    saved = read_weights(db)
    changed = {kind: weight for kind, weight in weights.items() if saved.get(kind) != weight}
    if any(changed.values()):
        set_scale(db, admit_events(db))
    for kind, weight in changed.items():
        upsert = db.insert(EventKind).values(kind=kind, weight=weight)
        db.execute(upsert.on_conflict_do_update(index_elements=["kind"], set_={"weight": weight}))


def has_unknown_kinds(db: Transaction) -> bool:
    """Return whether any event is of a kind that has no weight, which the triggers would have given it."""
    return bool(db.sql(f"{_UNKNOWN_KINDS} LIMIT 1"))


def has_wrong_sums(db: Transaction, first_user: int, last_user: int) -> bool:
    """Return whether a rating of the users with these ids is not the sum of its events. This reads all their events."""
    sums, wrong_sums = db.execute(_COUNT_SUMS, {"first": first_user, "last": last_user}).one()
    logged_pairs = db.scalar(select(func.count()).where(LoggedPair.user_id.between(first_user, last_user)))
    return bool(wrong_sums or logged_pairs != sums)


def resum_ratings(db: Transaction) -> None:
    """Do what the triggers of `events` would have done. Where a rating and its events disagree, the events count.

    A rating that equals its events' sum came with them, as in a restore, and so must not be added to them.
    """
    if not db.sql("SELECT 1 FROM events UNION ALL SELECT 1 FROM cfsql_logged_pairs LIMIT 1"):
        return
    db.sql(_ADD_ORPHANS.format(table="users", column="user_id"))
    db.sql(_ADD_ORPHANS.format(table="movies", column="movie_id"))
    db.sql(f"INSERT INTO cfsql_basket_changes (lines) VALUES ({ALL_LINES})")
    with db.without_event_triggers():
        db.sql(_ADD_KINDS)
        db.sql(_MARK_SUMMED_PAIRS)
        db.sum_events(_WRONG_PAIRS)
