"""Writing the lines of imported logs to `events`, and their sums to `ratings`.

The triggers are set aside meanwhile, so that each pair is summed once however many lines it gets.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import select

from cfsql.db.events import DIRECT_KINDS
from cfsql.db.transaction import Transaction
from cfsql.ingest.logs.first_load import is_plain, load_log
from cfsql.ingest.logs.merging import merge_log
from cfsql.ingest.logs.spool import LogSpool
from cfsql.ingest.logs.staging import WrittenLog
from cfsql.ingest.writing import Rules
from cfsql.models import EventKind
from cfsql.results import Progress
from cfsql.store.events import read_weights, save_weights
from cfsql.store.exclusions import drop_excluded
from cfsql.store.scale import admit_events, scale_in_force
from cfsql.store.summing import apply_changes, set_scale


class Weights(NamedTuple):
    """The weights that an import brings for kinds of event."""

    given: Mapping[str, float]
    """From `--events`. They replace the saved ones."""
    exported: Mapping[str, float]
    """From an export of events. They serve for the kinds that have no weight yet."""


def write_log(db: Transaction, log: LogSpool, weights: Weights, rules: Rules, progress: Progress) -> WrittenLog:
    """Store the weights, the lines and their sums, and return what has changed."""
    apply_changes(db)
    in_force = _weights_in_force(db, log, weights)
    makes_ratings = bool(log.users) and any(in_force[kind] for kind in log.kinds)
    if makes_ratings:
        set_scale(db, admit_events(db, may_rescale=rules.replace and rules.force))
    save_weights(db, {kind: weight for kind, weight in in_force.items() if kind not in DIRECT_KINDS})
    db.execute(select(EventKind.kind).with_for_update(read=True))  # or a new weight would miss the new lines

    if loaded := _load_if_first(db, log, progress):
        return loaded
    replaced_kinds: set[str] = set()
    if rules.replace:
        replaced_kinds.update(log.kinds, weights.given)
        if makes_ratings:
            replaced_kinds.update(DIRECT_KINDS)
    written = merge_log(db, log, rules, replaced_kinds, progress)
    apply_changes(db)
    return written


def _weights_in_force(db: Transaction, log: LogSpool, weights: Weights) -> dict[str, float]:
    """Return each kind's weight: the given one, or else the saved one, the exported one or the default."""
    default = 1 if log.users else db.sql("SELECT weight FROM cfsql_new_weight")[0]
    return {**dict.fromkeys(log.kinds, default), **weights.exported, **read_weights(db), **weights.given}


def _load_if_first(db: Transaction, log: LogSpool, progress: Progress) -> WrittenLog | None:
    """Store the log by the faster way for an empty database. Return None if it is not empty, or cannot be locked."""
    if db.sql("SELECT 1 FROM events LIMIT 1"):
        return None
    with db.bulk_load() as is_empty_and_locked:
        if not is_empty_and_locked:
            return None
        written = load_log(db, log, progress)
    if not is_plain(db, log):
        set_scale(db, scale_in_force(db), anew=True)
    drop_excluded(db)
    return written
