"""Writing imported ratings."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import FromClause, case, column, delete, exists, func, or_, select, table, true, tuple_

from cfsql.db.events import DIRECT_KINDS
from cfsql.db.transaction import Transaction
from cfsql.db.types import Epoch
from cfsql.errors import InputError
from cfsql.method.histogram import Histogram
from cfsql.method.ratings import Entries
from cfsql.models import Event, EventKind, Rating
from cfsql.store.exclusions import drop_excluded
from cfsql.store.scale import admit_ratings
from cfsql.store.state import advance
from cfsql.store.summing import add_users, apply_changes, set_scale

_PURCHASE_KINDS = table("cfsql_purchase_kinds", column("kind"))


class Rules(NamedTuple):
    counts: bool = False
    """Whether the source says that it holds counts."""
    exported_counts: bool = False
    """Whether its ratings are the counts of another database. These do not add up, and below 0 they are dislikes."""
    add: bool = False
    replace: bool = False
    force: bool = False
    spared: frozenset[tuple[int | None, int | None]] = frozenset()
    """Users and movies whose ratings `replace` leaves alone. None stands for any."""

    @property
    def sums(self) -> bool:
        return self.counts or self.add

    def is_nothing(self, count: Any) -> Any:
        """Whether counts, in NumPy or SQL, leave no rating."""
        return count <= 0

    def standing(self, rated: Entries) -> Entries:
        return rated[~self.is_nothing(rated["rating"])] if self.sums else rated


class Written(NamedTuple):
    added: int
    updated: int = 0
    removed: int = 0
    known: int = 0
    """Pairs that the table already had, and still has."""


def write_ratings(db: Transaction, parts: Iterable[Entries], values: Histogram, rules: Rules) -> Written:
    """`parts` hold whole users, sorted and with each pair once."""
    apply_changes(db)
    counts = rules.counts or rules.exported_counts
    scale = admit_ratings(db, values, counts=counts, replacing=rules.replace, force=rules.force)
    if rules.add and not scale.counts:
        raise InputError(
            f"only counts add up, and the scale is {scale}: leave out --add or, "
            "if these are counts, say so as in --columns user,movie,count"
        )
    with db.bulk_load() as alone:
        if not alone:
            written = _merge(db, parts, rules)
            set_scale(db, scale)
            apply_changes(db)
            return written
        set_scale(db, scale)
        clock, added = advance(db, stale=True), 0
        for rated in map(rules.standing, parts):
            added += insert_ratings(db, Rating.__table__, rated)
            add_users(db, rated, clock, before=rated[:0])
    drop_excluded(db)
    return Written(added)


def _merge(db: Transaction, parts: Iterable[Entries], rules: Rules) -> Written:
    """Touch only the rows that differ, so that only their users become due."""
    with db.temporary_copy(Rating.__table__, ["user_id", "movie_id", "rating", "rated_at"]) as incoming:
        for rated in parts:
            insert_ratings(db, incoming, rated)
        new = incoming.c
        same_pair = (Rating.user_id == new.user_id) & (Rating.movie_id == new.movie_id)
        stored = select(Rating.rating).where(same_pair).exists()
        fresh = ~stored & ~rules.is_nothing(new.rating) if rules.sums else ~stored
        counts = select(func.count().filter(stored), func.count().filter(fresh)).select_from(incoming)
        known, added = db.execute(counts).one()
        removed = _remove_others(db, incoming, ~exists().where(same_pair), known, rules) if rules.replace else 0

        wanted = fresh | select(Rating.rating).where(same_pair, _change(new, rules)[0]).exists()
        upsert = db.insert(Rating).from_select(list(new.keys()), select(incoming).where(wanted))
        differs, values = _change(upsert.excluded, rules)
        upsert = upsert.on_conflict_do_update(index_elements=["user_id", "movie_id"], set_=values, where=differs)
        updated = db.execute(upsert.execution_options(preserve_rowcount=True)).rowcount - added

        # Stored pairs that came to nothing have just been written like any other.
        pairs = select(new.user_id, new.movie_id).where(new.rating != 0 if rules.add else rules.is_nothing(new.rating))
        spent = tuple_(Rating.user_id, Rating.movie_id).in_(pairs) & rules.is_nothing(Rating.rating)
        gone = db.execute(delete(Rating).where(spent)).rowcount if rules.sums else 0
    return Written(added, max(updated - gone, 0), removed + gone, known - gone)


def _change(row: Any, rules: Rules) -> tuple[Any, dict[str, Any]]:
    """Whether an incoming row changes the stored one, and to what."""
    time, stored_time = Epoch(row.rated_at), Epoch(Rating.rated_at)
    if rules.add:
        latest = case((time.is_(None) | (time < stored_time), Rating.rated_at), else_=row.rated_at)
        return row.rating != 0, {"rating": Rating.rating + row.rating, "rated_at": latest}
    # Imported times are rounded to milliseconds.
    moved = row.rated_at.is_not(None) & (stored_time.is_(None) | (func.abs(time - stored_time) > 0.0009))
    current = true() if rules.replace else or_(time.is_(None), stored_time.is_(None), time >= stored_time)
    return current & ((row.rating != Rating.rating) | moved), {"rating": row.rating, "rated_at": row.rated_at}


def _remove_others(db: Transaction, incoming: FromClause, absent: Any, known: int, rules: Rules) -> int:
    """Delete the ratings that the source lacks, but for those of skipped rows and those of events such as views.

    A spared pair joins the incoming ones with a NULL rating, which changes nothing.
    """
    lacking = select(Rating.user_id, Rating.movie_id).where(absent)
    has_other_events = exists().where(
        Event.user_id == Rating.user_id,
        Event.movie_id == Rating.movie_id,
        Event.kind.not_in(DIRECT_KINDS),
        Event.kind.not_in(select(_PURCHASE_KINDS.c.kind)),
        Event.kind.in_(select(EventKind.kind).where(EventKind.weight != 0)),
    )
    spared = set(db.rows(lacking.where(has_other_events))) if db.sql("SELECT 1 FROM events LIMIT 1") else set()
    for user, movie in db.rows(lacking) if rules.spared else ():
        if rules.spared & {(user, movie), (user, None), (None, movie), (None, None)}:
            spared.add((user, movie))
    db.insert_rows(incoming, [(user, movie, None, None) for user, movie in spared])
    total = db.execute(select(func.count()).select_from(Rating)).scalar_one()
    if not rules.force:
        refuse_large_removal(total - known - len(spared), total, "ratings")
    return db.execute(delete(Rating).where(absent)).rowcount


def refuse_large_removal(removed: int, total: int, what: str) -> None:
    if removed > max(100, total / 5):
        raise InputError(
            f"--replace would remove {removed:,} of the {total:,} {what}, so nothing was changed: "
            "check that the source is whole, and if so pass --force"
        )


def insert_ratings(db: Transaction, table: FromClause, rated: Entries) -> int:
    names = {"user_id": "user", "movie_id": "movie", "rating": "rating", "rated_at": "time"}
    db.insert_columns(table, {name: rated[part] for name, part in names.items()})
    return len(rated)
