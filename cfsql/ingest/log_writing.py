"""Writing the lines of imported logs to `events`, and their sums to `ratings`.

The triggers rest meanwhile, so that each pair is summed once however many lines it gets.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
from sqlalchemy import BindParameter, bindparam, column, select, table, text

from cfsql.db.events import ALL_LINES, DIRECT_KINDS, LINE, PHRASES
from cfsql.db.transaction import Transaction
from cfsql.ingest.lines import MISSING, Lines
from cfsql.ingest.log_spool import LogSpool
from cfsql.ingest.spool import Spool
from cfsql.ingest.writing import Rules, Written, insert_ratings, refuse_large_removal
from cfsql.method.arrays import Bools, Floats
from cfsql.models import EventKind, LoggedPair, Rating
from cfsql.results import Progress
from cfsql.store.events import read_weights, save_weights
from cfsql.store.exclusions import drop_excluded
from cfsql.store.scale import admit_events, scale_in_force
from cfsql.store.state import advance
from cfsql.store.summing import add_users, apply_changes, set_scale

_SUMMED_AT_ONCE = 250_000
_COLUMNS = "user_id, movie_id, kind, basket, quantity, happened_at"
_IDENTITY = "user_id, movie_id, kind, basket, happened_at"
_DIRECT = f"({PHRASES['DIRECT']}, {PHRASES['DIRECT_DISLIKE']})"
_ADD_UP = f"""
    SELECT {_COLUMNS} FROM (
        SELECT {_IDENTITY}, sum(quantity) AS quantity,
            row_number() OVER (PARTITION BY {_IDENTITY} ORDER BY max(source) DESC) AS place
        FROM cfsql_repeated
        GROUP BY {_IDENTITY}, CASE WHEN basket IS NULL AND happened_at IS NULL THEN 0 ELSE source END
    ) versions WHERE place = 1
"""
"""The same lines add up within a table, and replace those of an earlier table unless they have no time or basket."""
_NO_LINES = f"SELECT {_COLUMNS} FROM events LIMIT 0"

_SAME_LINE = """
    e.movie_id = i.movie_id AND coalesce(e.user_id, -1) = coalesce(i.user_id, -1) AND e.kind = i.kind
    AND coalesce(e.basket, '') = coalesce(i.basket, '')
    AND coalesce(e.happened_at, '-infinity') = coalesce(i.happened_at, '-infinity')
"""
_CHANGED_LINES = f"""
    SELECT {_IDENTITY}, quantity, stored FROM (
        SELECT {_IDENTITY}, stored,
            CASE WHEN {{is_added}} THEN quantity + coalesce(stored, 0) ELSE quantity END AS quantity
        FROM (
            SELECT i.*, (SELECT quantity FROM events e WHERE {_SAME_LINE}) AS stored FROM cfsql_lines i {{fence}}
        ) found
    ) wanted WHERE stored IS NULL OR stored != quantity
"""
"""The fence keeps the planner from looking each line up again wherever `stored` is used."""
_UPSERT = f"""
    INSERT INTO events ({_COLUMNS}) SELECT {_COLUMNS} FROM cfsql_changed WHERE TRUE
    ON CONFLICT ({LINE}) DO UPDATE SET quantity = excluded.quantity
"""
_RATINGS_BEFORE = """
    SELECT user_id, movie_id, (SELECT rating FROM ratings WHERE user_id = p.user_id AND movie_id = p.movie_id) AS rating
    FROM (SELECT user_id, movie_id FROM cfsql_changed UNION SELECT user_id, movie_id FROM cfsql_dropped) p
    WHERE user_id IS NOT NULL
"""
_RATING_CHANGES = """
    SELECT count(*) FILTER (WHERE old IS NULL AND new IS NOT NULL), count(*) FILTER (WHERE old != new),
        count(*) FILTER (WHERE old IS NOT NULL AND new IS NULL)
    FROM (
        SELECT rating AS old, (SELECT rating FROM ratings WHERE user_id = p.user_id AND movie_id = p.movie_id) AS new
        FROM cfsql_before p
    ) compared
"""
_PAIRS = """
    SELECT coalesce(sum(lines), 0), count(user_id), count(user_id) FILTER (WHERE lines > 1) {}
    FROM (SELECT user_id, movie_id, count(*) AS lines FROM {} GROUP BY user_id, movie_id) p
"""
_RATED = ", count((SELECT 1 FROM ratings WHERE user_id = p.user_id AND movie_id = p.movie_id))"
_LOG_BASKET_CHANGES = """
    INSERT INTO cfsql_basket_changes (lines)
    SELECT count(basket) + (SELECT count(basket) FROM cfsql_dropped) FROM cfsql_changed
"""
_ADD_DROPPED = f"""
    INSERT INTO cfsql_dropped SELECT {_COLUMNS} FROM events e
    WHERE kind IN :kinds AND NOT EXISTS (SELECT 1 FROM cfsql_lines i WHERE {_SAME_LINE})
    UNION ALL SELECT user_id, movie_id, {PHRASES["DIRECT"]}, NULL, rating, rated_at FROM ratings r
    WHERE {PHRASES["DIRECT"]} IN :kinds
    AND NOT EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE user_id = r.user_id AND movie_id = r.movie_id)
"""
_LOST_RATINGS = f"""
    SELECT count(*) FROM cfsql_dropped d WHERE kind IN {_DIRECT}
    AND NOT EXISTS (
        SELECT 1 FROM cfsql_lines WHERE movie_id = d.movie_id AND coalesce(user_id, -1) = coalesce(d.user_id, -1))
"""
_EXPLAINED = f"""
    SELECT e.user_id, e.movie_id, e.kind, e.basket, e.happened_at,
        e.quantity - CASE e.kind WHEN {PHRASES["DIRECT"]} THEN 1 ELSE -1 END
        * sum(k.weight * CASE WHEN k.weight > 0 THEN c.quantity - coalesce(c.stored, 0)
            ELSE abs(c.quantity) - abs(coalesce(c.stored, 0)) END) AS quantity
    FROM cfsql_changed c CROSS JOIN events e CROSS JOIN event_kinds k
    WHERE e.user_id = c.user_id AND e.movie_id = c.movie_id AND k.kind = c.kind AND e.kind IN {_DIRECT}
        AND e.quantity > 0 AND coalesce(c.happened_at <= e.happened_at, TRUE)
        AND NOT EXISTS (
            SELECT 1 FROM cfsql_lines i WHERE i.movie_id = e.movie_id
            AND coalesce(i.user_id, -1) = coalesce(e.user_id, -1) AND i.kind IN {_DIRECT})
    GROUP BY e.user_id, e.movie_id, e.kind, e.basket, e.happened_at, e.quantity
"""
"""What is left of each direct amount once the new lines up to its time are taken out of it."""


class WrittenLog(NamedTuple):
    ratings: Written
    lines: int
    """Distinct lines in the sources."""
    new_lines: int
    removed_lines: int
    pairs: int
    repeated_pairs: int


@dataclass(frozen=True)
class Weights:
    given: Mapping[str, float]
    """From `--events`. They replace the saved ones."""
    exported: Mapping[str, float]
    """From an export of events. They serve for the kinds that have no weight yet."""


def write_log(db: Transaction, log: LogSpool, weights: Weights, rules: Rules, progress: Progress) -> WrittenLog:
    apply_changes(db)
    is_weighted = _settle_weights(db, log, weights, rules)
    if not db.sql("SELECT 1 FROM events LIMIT 1"):
        with db.bulk_load() as alone:
            loaded = _load(db, log, progress) if alone else None
        if loaded:
            if not _is_plain(db, log):
                set_scale(db, scale_in_force(db), anew=True)
            drop_excluded(db)
            return loaded
    with _temporary(db, "cfsql_lines", _NO_LINES), db.without_event_triggers():
        _insert_lines(db, log, "cfsql_lines", progress)
        replaced_kinds = log.kinds | weights.given.keys() | (set(DIRECT_KINDS) if is_weighted else set())
        written = _merge(db, rules, replaced_kinds if rules.replace else set())
    apply_changes(db)
    return written


def _insert_lines(db: Transaction, log: LogSpool, name: str, progress: Progress) -> None:
    """Fill an empty table that has the columns of `events`, with each line once."""
    zone = "" if db.dialect == "sqlite" else "+00"
    columns = _COLUMNS.split(", ")
    target = table(name, *map(column, columns))
    repeated = table("cfsql_repeated", *map(column, [*columns, "source"]))
    with _temporary(db, repeated.name, f"SELECT {_COLUMNS}, 0 AS source FROM events LIMIT 0"):
        done = 0
        for lines, may_repeat in log.marked_blocks():
            progress("Writing", done, log.line_count)
            db.insert_rows(target, _event_rows(lines, ~may_repeat, zone))
            db.insert_rows(repeated, ((*row, lines.table_number) for row in _event_rows(lines, may_repeat, zone)))
            done += len(lines)
        progress("Indexing", 0, None)
        db.sql(f"INSERT INTO {name} ({_COLUMNS}) {_ADD_UP}")


def _event_rows(lines: Lines, chosen: Bools, zone: str) -> Iterator[tuple[object, ...]]:
    """Return the chosen lines as rows of `events`, with their times as text that ends in `zone`."""
    users = lines.users.astype(object)
    users[lines.users == MISSING] = None
    columns = (users, lines.movies, lines.kinds, lines.baskets, lines.amounts)
    cells = [repeat(None) if column is None else column[chosen].tolist() for column in columns]
    return zip(*cells, _spell_times(lines.times[chosen], zone), strict=False)


def _spell_times(seconds: Floats, zone: str) -> list[str | None]:
    """Spell epoch seconds as `events` stores them on SQLite, such as 2024-05-01 12:00:00 or 2024-05-01 12:00:00.250."""
    distinct, places = np.unique(seconds, return_inverse=True)
    known = distinct[~np.isnan(distinct)]  # NaN sorts last
    texts = np.datetime_as_string(np.round(known * 1000).astype("datetime64[ms]")).tolist()
    spelled = [text.replace("T", " ").removesuffix(".000") + zone for text in texts]
    return np.array([*spelled, None], object)[places].tolist()


@contextmanager
def _temporary(db: Transaction, name: str, query: str) -> Iterator[None]:
    """A temporary table with a query's rows. After a failure, the rollback removes it."""
    db.sql(f"CREATE TEMPORARY TABLE {name} AS {query}")
    if db.dialect == "postgresql":  # or it is taken for large, and the tables that it joins are read whole
        db.sql(f"ANALYZE {name}")
    yield
    db.sql(f"DROP TABLE {name}")


def _settle_weights(db: Transaction, log: LogSpool, weights: Weights, rules: Rules) -> bool:
    """Save a weight for each kind, and make the scale one of counts. Return whether the log makes any ratings."""
    default = 1 if log.users else db.sql("SELECT weight FROM cfsql_new_weight")[0]
    wanted = dict.fromkeys(log.kinds, default) | dict(weights.exported) | read_weights(db) | dict(weights.given)
    is_weighted = bool(log.users) and any(wanted[kind] for kind in log.kinds)
    if is_weighted:
        set_scale(db, admit_events(db, may_rescale=rules.replace and rules.force))
    save_weights(db, {kind: weight for kind, weight in wanted.items() if kind not in DIRECT_KINDS})
    db.execute(select(EventKind.kind).with_for_update(read=True))  # or a new weight would miss the new lines
    return is_weighted


def _load(db: Transaction, log: LogSpool, progress: Progress) -> WrittenLog:
    """Fill a database that has neither events nor ratings, with its indexes set aside."""
    with db.without_event_triggers():
        with db.without_indexes("events"):
            _insert_lines(db, log, "events", progress)
        if _is_plain(db, log):
            _load_plain_sums(db, log)
        else:
            with _temporary(db, "cfsql_sums", "SELECT user_id, movie_id, rating, rated_at FROM cfsql_event_sums"):
                db.sql("INSERT INTO cfsql_logged_pairs SELECT user_id, movie_id FROM cfsql_sums")
                db.sql("INSERT INTO ratings SELECT * FROM cfsql_sums WHERE rating != 0")
    db.sql(f"INSERT INTO cfsql_basket_changes (lines) VALUES ({ALL_LINES})")
    lines, pairs, repeated = db.execute(text(_PAIRS.format("", "events"))).one()
    (ratings,) = db.sql("SELECT count(*) FROM ratings")
    return WrittenLog(Written(ratings), int(lines), int(lines), 0, pairs, repeated)


def _is_plain(db: Transaction, log: LogSpool) -> bool:
    """Whether every line just adds to its pair's rating, and none replaces another."""
    weights = read_weights(db)
    return len(log.table_numbers) == 1 and all(weights.get(kind, 0) > 0 for kind in log.kinds)


def _load_plain_sums(db: Transaction, log: LogSpool) -> None:
    """For a plain log, NumPy gives the sums of `cfsql_event_sums` in half the time."""
    weights = read_weights(db)
    clock = advance(db, stale=True)
    with TemporaryFile(buffering=0) as file:
        spool = Spool(file, (lines.as_ratings(weights) for lines in log.blocks()), _SUMMED_AT_ONCE)
        for sums, _ in spool.parts(summed=True):
            sums["rating"] = sums["rating"].round(9)
            db.insert_columns(LoggedPair.__table__, {"user_id": sums["user"], "movie_id": sums["movie"]})
            rated = sums[sums["rating"] > 0]
            insert_ratings(db, Rating.__table__, rated)
            add_users(db, rated, clock, before=rated[:0])


def _merge(db: Transaction, rules: Rules, replaced_kinds: set[str]) -> WrittenLog:
    """Touch only the lines that differ, so that only their users become due and a day's lines cost a day's work."""
    db.sql(f"CREATE INDEX cfsql_lines_by_line ON cfsql_lines ({LINE})")
    if db.dialect == "postgresql":
        db.sql("ANALYZE cfsql_lines")
    is_added = "basket IS NULL AND happened_at IS NULL" if rules.add else "FALSE"
    changed = _CHANGED_LINES.format(
        is_added=is_added, fence="LIMIT -1 OFFSET 0" if db.dialect == "sqlite" else "OFFSET 0"
    )
    with (
        _temporary(db, "cfsql_changed", changed),
        _temporary(db, "cfsql_dropped", f"SELECT {_COLUMNS} FROM events LIMIT 0"),
    ):
        if replaced_kinds:
            _find_dropped(db, replaced_kinds, rules)
        with _temporary(db, "cfsql_before", _RATINGS_BEFORE):
            if replaced_kinds:
                _delete_dropped(db)
            db.sql(_UPSERT)
            db.sum_events("SELECT user_id, movie_id FROM cfsql_before")
            if not rules.replace:
                _take_out_of_direct_amounts(db, rules)
            added, updated, removed = db.execute(text(_RATING_CHANGES)).one()
        db.sql(_LOG_BASKET_CHANGES)
        (new_lines,) = db.sql("SELECT count(*) FROM cfsql_changed WHERE stored IS NULL")
        (removed_lines,) = db.sql(f"SELECT count(*) FROM cfsql_dropped WHERE kind NOT IN {_DIRECT}")
    lines, pairs, repeated, rated = db.execute(text(_PAIRS.format(_RATED, "cfsql_lines"))).one()
    ratings = Written(added, updated, removed, known=rated - added)
    return WrittenLog(ratings, int(lines), new_lines, removed_lines, pairs, repeated)


def _take_out_of_direct_amounts(db: Transaction, rules: Rules) -> None:
    """A count that was written directly, as by release 0.2, is the total up to its time, and so holds older lines.

    Lines that are to be added count as part of it only if one has its very time, which shows that it came from them.
    """
    explained = f"{_EXPLAINED} HAVING max(c.happened_at) = e.happened_at" if rules.add else _EXPLAINED
    with _temporary(db, "cfsql_explained", explained):
        if db.sql("SELECT 1 FROM cfsql_explained LIMIT 1"):
            _delete_lines(db, "cfsql_explained")
            db.sql(f"INSERT INTO events ({_COLUMNS}) SELECT {_COLUMNS} FROM cfsql_explained WHERE quantity > 1e-8")
            db.sum_events("SELECT DISTINCT user_id, movie_id FROM cfsql_explained")


def _find_dropped(db: Transaction, kinds: set[str], rules: Rules) -> None:
    """List the stored lines of these kinds that the sources lack. A rating without lines counts as a direct one."""
    of_kinds: BindParameter[list[str]] = bindparam("kinds", sorted(kinds), expanding=True)
    db.execute(text(_ADD_DROPPED).bindparams(of_kinds))
    for user, movie in rules.spared:
        conditions = [f"{name} = {id_}" for name, id_ in (("user_id", user), ("movie_id", movie)) if id_ is not None]
        db.sql(f"DELETE FROM cfsql_dropped WHERE {' AND '.join(conditions) or 'TRUE'}")
    if not rules.force:
        (lines,) = db.execute(text("SELECT count(*) FROM events WHERE kind IN :kinds").bindparams(of_kinds)).one()
        refuse_large_removal(
            db.sql(f"SELECT count(*) FROM cfsql_dropped WHERE kind NOT IN {_DIRECT}")[0], lines, "events"
        )
        refuse_large_removal(db.sql(_LOST_RATINGS)[0], db.sql("SELECT count(*) FROM ratings")[0], "ratings")


def _delete_dropped(db: Transaction) -> None:
    """Once a pair counts as logged, its next sum takes the place of a rating that was written directly."""
    _delete_lines(db, "cfsql_dropped")
    db.sql(f"""
        INSERT INTO cfsql_logged_pairs SELECT DISTINCT user_id, movie_id FROM cfsql_dropped WHERE kind IN {_DIRECT}
        ON CONFLICT DO NOTHING
    """)


def _delete_lines(db: Transaction, listed_in: str) -> None:
    row = "rowid" if db.dialect == "sqlite" else "ctid"
    db.sql(
        f"DELETE FROM events WHERE {row} IN (SELECT e.{row} FROM {listed_in} i CROSS JOIN events e WHERE {_SAME_LINE})"
    )
