"""Writing imported ratings and totals to `ratings`."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    FromClause,
    case,
    column,
    delete,
    exists,
    func,
    or_,
    select,
    table,
    true,
    tuple_,
)

from cfsql.db.events import DIRECT_KINDS
from cfsql.db.transaction import Transaction
from cfsql.db.types import Epoch
from cfsql.errors import InputError
from cfsql.ingest.lines import SkippedPair
from cfsql.method.histogram import Histogram
from cfsql.method.ratings import Entries
from cfsql.models import Event, EventKind, Rating
from cfsql.store.exclusions import drop_excluded
from cfsql.store.scale import admit_ratings
from cfsql.store.state import advance
from cfsql.store.summing import add_users, apply_changes, set_scale

_PURCHASE_KINDS = table("cfsql_purchase_kinds", column("kind"))
_COLUMNS = ["user_id", "movie_id", "rating", "rated_at"]
_ROUNDING_OF_TIMES = 0.0009
"""In seconds. Imported times are rounded to milliseconds."""


class Rules(NamedTuple):
    """How imported ratings meet the stored ones. `add`, `replace` and `force` are the options of those names."""

    counts: bool = False
    """Whether the source says that it holds counts."""
    exported_counts: bool = False
    """Whether its ratings are the counts of another database. These do not add up, and below 0 they are dislikes."""
    add: bool = False
    replace: bool = False
    force: bool = False
    spared: frozenset[SkippedPair] = frozenset()
    """The pairs of skipped rows, whose stored ratings `replace` leaves alone."""

    @property
    def sums(self) -> bool:
        """Whether the lines of a pair add up. A sum of 0 or less leaves no rating."""
        return self.counts or self.add

    def kept(self, rated: Entries) -> Entries:
        """Return the ratings without the sums that leave none."""
        return rated[rated["rating"] > 0] if self.sums else rated

    def spares(self, user: int, movie: int) -> bool:
        """Return whether a skipped row may have been about this pair."""
        return not self.spared.isdisjoint([(user, movie), (user, None), (None, movie), (None, None)])


class Written(NamedTuple):
    """The numbers of ratings that an import has changed."""

    added: int
    updated: int = 0
    removed: int = 0
    known: int = 0
    """Imported pairs that the table already had, and still has."""


def write_ratings(db: Transaction, parts: Iterable[Entries], values: Histogram, rules: Rules) -> Written:
    """Store ratings, if their `values` suit the scale. Each part holds whole users, sorted and with each pair once."""
    apply_changes(db)
    counts = rules.counts or rules.exported_counts
    scale = admit_ratings(db, values, counts=counts, replacing=rules.replace, force=rules.force)
    if rules.add and not scale.counts:
        raise InputError(
            f"only counts add up, and the scale is {scale}: leave out --add or, "
            "if these are counts, say so as in --columns user,movie,count"
        )
    with db.bulk_load() as is_empty_and_locked:
        if not is_empty_and_locked:
            written = _merge(db, parts, rules)
            set_scale(db, scale)
            apply_changes(db)
            return written
        set_scale(db, scale)
        written = _load(db, parts, rules)
    drop_excluded(db)
    return written


def _load(db: Transaction, parts: Iterable[Entries], rules: Rules) -> Written:
    """Fill the empty `ratings`, whose triggers are set aside."""
    clock = advance(db, stale=True)
    added = 0
    for rated in map(rules.kept, parts):
        insert_new_users(db, rated, clock)
        added += len(rated)
    return Written(added)


def insert_new_users(db: Transaction, rated: Entries, clock: int) -> None:
    """Store all the ratings of users who have none yet, with their cached sums. Call this within `bulk_load`."""
    _insert(db, Rating.__table__, rated)
    add_users(db, rated, clock, before=rated[:0])


def _insert(db: Transaction, target: FromClause, rated: Entries) -> None:
    db.insert_columns(
        target,
        {"user_id": rated["user"], "movie_id": rated["movie"], "rating": rated["rating"], "rated_at": rated["time"]},
    )


def _merge(db: Transaction, parts: Iterable[Entries], rules: Rules) -> Written:
    """Write only the rows that differ from the stored ones, so that only their users become due."""
    with db.temporary_copy(Rating.__table__, _COLUMNS) as incoming:
        for rated in parts:
            _insert(db, incoming, rated)
        is_stored = select(Rating.rating).where(_is_same_pair(incoming)).exists()
        is_new = ~is_stored & (incoming.c.rating > 0) if rules.sums else ~is_stored
        counts = select(func.count().filter(is_stored), func.count().filter(is_new)).select_from(incoming)
        known, added = db.execute(counts).one()

        removed = _remove_others(db, incoming, known, rules) if rules.replace else 0
        updated = _upsert(db, incoming, is_new, rules) - added
        cancelled = _remove_cancelled(db, incoming, rules) if rules.sums else 0
    return Written(added, updated=max(updated - cancelled, 0), removed=removed + cancelled, known=known - cancelled)


def _is_same_pair(incoming: FromClause) -> ColumnElement[bool]:
    return (Rating.user_id == incoming.c.user_id) & (Rating.movie_id == incoming.c.movie_id)


def _upsert(db: Transaction, incoming: FromClause, is_new: ColumnElement[bool], rules: Rules) -> int:
    """Write the incoming rows that are new or that change a stored one, and return their number."""
    is_changed = select(Rating.rating).where(_is_same_pair(incoming), _changes_stored(incoming, rules)).exists()
    insert = db.insert(Rating).from_select(_COLUMNS, select(incoming).where(is_new | is_changed))
    proposed = insert.table.alias("excluded")
    upsert = insert.on_conflict_do_update(
        index_elements=["user_id", "movie_id"],
        set_=_new_values(proposed, rules),
        where=_changes_stored(proposed, rules),
    )
    return db.execute(upsert.execution_options(preserve_rowcount=True)).rowcount


def _changes_stored(incoming: FromClause, rules: Rules) -> ColumnElement[bool]:
    """Return the condition under which an incoming row changes the stored row of its pair."""
    if rules.add:
        return incoming.c.rating != 0
    time = Epoch(incoming.c.rated_at)
    stored_time = Epoch(Rating.rated_at)
    is_other_time = stored_time.is_(None) | (func.abs(time - stored_time) > _ROUNDING_OF_TIMES)
    differs = (incoming.c.rating != Rating.rating) | (incoming.c.rated_at.is_not(None) & is_other_time)
    wins = true() if rules.replace else or_(time.is_(None), stored_time.is_(None), time >= stored_time)
    return wins & differs


def _new_values(incoming: FromClause, rules: Rules) -> dict[str, object]:
    """Return what an incoming row makes of the stored row's rating and time."""
    if not rules.add:
        return {"rating": incoming.c.rating, "rated_at": incoming.c.rated_at}
    time = Epoch(incoming.c.rated_at)
    is_stored_later = time.is_(None) | (time < Epoch(Rating.rated_at))
    latest = case((is_stored_later, Rating.rated_at), else_=incoming.c.rated_at)
    return {"rating": Rating.rating + incoming.c.rating, "rated_at": latest}


def _remove_cancelled(db: Transaction, incoming: FromClause, rules: Rules) -> int:
    """Delete the counts that the import has just brought to 0 or less, and return their number."""
    may_cancel = incoming.c.rating != 0 if rules.add else incoming.c.rating <= 0
    pairs = select(incoming.c.user_id, incoming.c.movie_id).where(may_cancel)
    is_cancelled = tuple_(Rating.user_id, Rating.movie_id).in_(pairs) & (Rating.rating <= 0)
    return db.execute(delete(Rating).where(is_cancelled)).rowcount


def _remove_others(db: Transaction, incoming: FromClause, known: int, rules: Rules) -> int:
    """Delete the ratings that the source lacks, and return their number. `known` is how many it does not lack.

    Those of skipped rows, and of events such as views, are spared. They join the incoming pairs with a NULL rating,
    which changes nothing.
    """
    is_absent = ~exists().where(_is_same_pair(incoming))
    absent = select(Rating.user_id, Rating.movie_id).where(is_absent)
    spared: set[tuple[int, int]] = set()
    if db.sql("SELECT 1 FROM events LIMIT 1"):
        spared.update(db.rows(absent.where(_has_events_besides_purchases())))
    if rules.spared:
        spared.update((user, movie) for user, movie in db.rows(absent) if rules.spares(user, movie))
    db.insert_rows(incoming, [(user, movie, None, None) for user, movie in spared])

    if not rules.force:
        total = db.execute(select(func.count()).select_from(Rating)).scalar_one()
        refuse_large_removal(total - known - len(spared), total, "ratings")
    return db.execute(delete(Rating).where(is_absent)).rowcount


def _has_events_besides_purchases() -> ColumnElement[bool]:
    """Return the condition that a rating is made in part of events that a file of totals does not speak for."""
    return exists().where(
        Event.user_id == Rating.user_id,
        Event.movie_id == Rating.movie_id,
        Event.kind.not_in(DIRECT_KINDS),
        Event.kind.not_in(select(_PURCHASE_KINDS.c.kind)),
        Event.kind.in_(select(EventKind.kind).where(EventKind.weight != 0)),
    )


def refuse_large_removal(removed: int, total: int, what: str) -> None:
    """Raise if `--replace` would remove so many of the ratings or events that the source is likely cut short."""
    if removed > max(100, total / 5):
        raise InputError(
            f"--replace would remove {removed:,} of the {total:,} {what}, so nothing was changed: "
            "check that the source is whole, and if so pass --force"
        )
