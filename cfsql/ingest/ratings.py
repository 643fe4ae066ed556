"""Writing imported ratings."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, FromClause, delete, exists, func, or_, select, true

from cfsql.db.database import backend_of
from cfsql.db.staging import temporary_copy
from cfsql.db.types import Epoch
from cfsql.method.ratings import Entries
from cfsql.method.scale import Histogram
from cfsql.models import Rating, Recommendation
from cfsql.store.changes import advance
from cfsql.store.folding import add_users, fold
from cfsql.store.scale import admit_ratings
from cfsql.store.shown import IS_RATED


class Written(NamedTuple):
    added: int
    updated: int = 0
    removed: int = 0
    known: int = 0
    """Pairs that the table already had."""


def write_ratings(
    connection: Connection, parts: Iterable[Entries], values: Histogram, replace: bool, counts: bool = False
) -> Written:
    """`parts` hold whole users, sorted and with each pair once. `counts` is whether the source says it holds counts."""
    fold(connection)
    admit_ratings(connection, values, counts=counts, replacing=replace)
    with backend_of(connection).bulk_load(connection) as alone:
        if not alone:
            return _merge(connection, parts, replace)
        clock, added = advance(connection, 1, stale=True), 0
        for rated in parts:
            _insert(connection, Rating.__table__, rated)
            add_users(connection, rated, clock)
            added += len(rated)
    connection.execute(delete(Recommendation).where(IS_RATED))
    return Written(added)


def _merge(connection: Connection, parts: Iterable[Entries], replace: bool) -> Written:
    """Touch only the rows that differ, so that only their users become due."""
    backend = backend_of(connection)
    with temporary_copy(connection, Rating.__table__, ["user_id", "movie_id", "rating", "rated_at"]) as incoming:
        count = 0
        for rated in parts:
            _insert(connection, incoming, rated)
            count += len(rated)
        new = incoming.c
        same_pair = (Rating.user_id == new.user_id) & (Rating.movie_id == new.movie_id)
        removed = 0
        if replace:
            removed = connection.execute(delete(Rating).where(~exists().where(same_pair))).rowcount
        stored = select(Rating.rating).where(same_pair).exists()
        known = connection.execute(select(func.count()).select_from(incoming).where(stored)).scalar_one()

        def differs(row: Any) -> Any:
            time, stored_time = Epoch(row.rated_at), Epoch(Rating.rated_at)
            # Imported times are rounded to milliseconds.
            moved = row.rated_at.is_not(None) & (stored_time.is_(None) | (func.abs(time - stored_time) > 0.0009))
            current = true() if replace else or_(time.is_(None), stored_time.is_(None), time >= stored_time)
            return current & ((row.rating != Rating.rating) | moved)

        wanted = ~stored | select(Rating.rating).where(same_pair, differs(new)).exists()
        upsert = backend.insert(Rating).from_select(list(new.keys()), select(incoming).where(wanted))
        upsert = upsert.on_conflict_do_update(
            index_elements=["user_id", "movie_id"],
            set_={"rating": upsert.excluded.rating, "rated_at": upsert.excluded.rated_at},
            where=differs(upsert.excluded),
        )
        written = connection.execute(upsert.execution_options(preserve_rowcount=True)).rowcount
    fold(connection)
    return Written(count - known, written - (count - known), removed, known)


def _insert(connection: Connection, table: FromClause, rated: Entries) -> None:
    names = {"user_id": "user", "movie_id": "movie", "rating": "rating", "rated_at": "time"}
    backend_of(connection).insert_arrays(connection, table, {name: rated[part] for name, part in names.items()})
