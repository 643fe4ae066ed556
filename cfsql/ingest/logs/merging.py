"""Merging a log into the stored events. Only lines that differ are touched, so a day's lines cost a day's work.

The steps hand their results on in temporary tables:

| table             | holds                                                                            |
|-------------------|----------------------------------------------------------------------------------|
| `cfsql_lines`     | The imported lines.                                                              |
| `cfsql_changed`   | Those that are new or have a new quantity, each with its `stored` quantity.      |
| `cfsql_dropped`   | The stored lines that `--replace` removes.                                       |
| `cfsql_before`    | Each pair that has a changed or a dropped line, with its rating before that.     |
| `cfsql_remaining` | What remains of each direct amount once the new lines are taken out of it.       |

A direct amount is a count that was written straight to `ratings`, and is kept as a line of a special kind.
"""

from sqlalchemy import BindParameter, bindparam, text

from cfsql.db.events import LINE, PHRASES
from cfsql.db.transaction import Transaction
from cfsql.ingest.logs.spool import LogSpool
from cfsql.ingest.logs.staging import (
    COLUMNS,
    IDENTITY,
    NO_LINES,
    WrittenLog,
    analyze,
    count_lines,
    insert_lines,
    temporary_table,
)
from cfsql.ingest.writing import Rules, Written, refuse_large_removal
from cfsql.results import Progress

_DIRECT = PHRASES["DIRECT"]
_DIRECT_KINDS = f"({_DIRECT}, {PHRASES['DIRECT_DISLIKE']})"
_SAME_LINE = """
    e.movie_id = i.movie_id AND coalesce(e.user_id, -1) = coalesce(i.user_id, -1) AND e.kind = i.kind
    AND coalesce(e.basket, '') = coalesce(i.basket, '')
    AND coalesce(e.happened_at, '-infinity') = coalesce(i.happened_at, '-infinity')
"""
"""Compares a stored event `e` with a line `i`, in the terms of the index on both."""
_STORED_RATING = "(SELECT rating FROM ratings WHERE user_id = p.user_id AND movie_id = p.movie_id)"
_RATINGS_BEFORE = f"""
    SELECT user_id, movie_id, {_STORED_RATING} AS rating
    FROM (SELECT user_id, movie_id FROM cfsql_changed UNION SELECT user_id, movie_id FROM cfsql_dropped) p
    WHERE user_id IS NOT NULL
"""


def merge_log(db: Transaction, log: LogSpool, rules: Rules, replaced_kinds: set[str], progress: Progress) -> WrittenLog:
    """Store the lines, and sum their pairs anew. Stored lines of `replaced_kinds` that the log lacks are removed."""
    with temporary_table(db, "cfsql_lines", NO_LINES), db.without_event_triggers():
        insert_lines(db, log, "cfsql_lines", progress)
        db.sql(f"CREATE INDEX cfsql_lines_by_line ON cfsql_lines ({LINE})")
        analyze(db, "cfsql_lines")
        with (
            temporary_table(db, "cfsql_changed", _changed_lines(db, rules)),
            temporary_table(db, "cfsql_dropped", NO_LINES),
        ):
            if replaced_kinds:
                _find_dropped(db, replaced_kinds, rules)
            with temporary_table(db, "cfsql_before", _RATINGS_BEFORE):
                if replaced_kinds:
                    _delete_dropped(db)
                _store_changed(db)
                if not rules.replace:
                    _take_out_of_direct_amounts(db, rules)
                return _count_changes(db)


def _changed_lines(db: Transaction, rules: Rules) -> str:
    """Return the query for `cfsql_changed`. With `--add`, a line without a basket or a time adds to the stored one."""
    is_added = "basket IS NULL AND happened_at IS NULL" if rules.add else "FALSE"
    # This keeps the planner from looking each line up again wherever `stored` is used.
    fence = "LIMIT -1 OFFSET 0" if db.dialect == "sqlite" else "OFFSET 0"
    return f"""
        SELECT {IDENTITY}, quantity, stored FROM (
            SELECT {IDENTITY}, stored,
                CASE WHEN {is_added} THEN quantity + coalesce(stored, 0) ELSE quantity END AS quantity
            FROM (
                SELECT i.*, (SELECT quantity FROM events e WHERE {_SAME_LINE}) AS stored FROM cfsql_lines i {fence}
            ) found
        ) wanted WHERE stored IS NULL OR stored != quantity
    """


def _find_dropped(db: Transaction, kinds: set[str], rules: Rules) -> None:
    """Fill `cfsql_dropped` with the stored lines of these kinds that the log lacks, and refuse to drop too many.

    A rating without lines counts as a direct amount.
    """
    of_kinds: BindParameter[list[str]] = bindparam("kinds", sorted(kinds), expanding=True)
    add_dropped = text(f"""
        INSERT INTO cfsql_dropped SELECT {COLUMNS} FROM events e
        WHERE kind IN :kinds AND NOT EXISTS (SELECT 1 FROM cfsql_lines i WHERE {_SAME_LINE})
        UNION ALL SELECT user_id, movie_id, {_DIRECT}, NULL, rating, rated_at FROM ratings r
        WHERE {_DIRECT} IN :kinds
        AND NOT EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE user_id = r.user_id AND movie_id = r.movie_id)
    """)
    db.execute(add_dropped.bindparams(of_kinds))
    for pair in rules.spared:
        same_user = "TRUE" if pair.user is None else f"user_id = {pair.user}"
        same_movie = "TRUE" if pair.movie is None else f"movie_id = {pair.movie}"
        db.sql(f"DELETE FROM cfsql_dropped WHERE {same_user} AND {same_movie}")
    if rules.force:
        return

    stored_lines = db.scalar(text("SELECT count(*) FROM events WHERE kind IN :kinds").bindparams(of_kinds))
    refuse_large_removal(_count_dropped(db), stored_lines, "events")
    (stored_ratings,) = db.sql("SELECT count(*) FROM ratings")
    (lost_ratings,) = db.sql(f"""
        SELECT count(*) FROM cfsql_dropped d WHERE kind IN {_DIRECT_KINDS}
        AND NOT EXISTS (
            SELECT 1 FROM cfsql_lines WHERE movie_id = d.movie_id AND coalesce(user_id, -1) = coalesce(d.user_id, -1))
    """)
    refuse_large_removal(lost_ratings, stored_ratings, "ratings")


def _delete_dropped(db: Transaction) -> None:
    """Delete the dropped lines. Pairs with a direct amount become logged, so that their next sum replaces it."""
    _delete_lines(db, listed_in="cfsql_dropped")
    db.sql(f"""
        INSERT INTO cfsql_logged_pairs
        SELECT DISTINCT user_id, movie_id FROM cfsql_dropped WHERE kind IN {_DIRECT_KINDS}
        ON CONFLICT DO NOTHING
    """)


def _store_changed(db: Transaction) -> None:
    """Write the changed lines, and do once what the triggers would have done for each."""
    db.sql(f"""
        INSERT INTO events ({COLUMNS}) SELECT {COLUMNS} FROM cfsql_changed WHERE TRUE
        ON CONFLICT ({LINE}) DO UPDATE SET quantity = excluded.quantity
    """)
    db.sum_events("SELECT user_id, movie_id FROM cfsql_before")
    db.sql("""
        INSERT INTO cfsql_basket_changes (lines)
        SELECT count(basket) + (SELECT count(basket) FROM cfsql_dropped) FROM cfsql_changed
    """)


def _take_out_of_direct_amounts(db: Transaction, rules: Rules) -> None:
    """Lower each direct amount by the new lines up to its time, since it is a total that already holds them.

    With `--add`, lines count as part of it only if one has its very time, which shows that it came from them.
    """
    remaining = f"""
        SELECT e.user_id, e.movie_id, e.kind, e.basket, e.happened_at,
            e.quantity - CASE e.kind WHEN {_DIRECT} THEN 1 ELSE -1 END
            * sum(k.weight * CASE WHEN k.weight > 0 THEN c.quantity - coalesce(c.stored, 0)
                ELSE abs(c.quantity) - abs(coalesce(c.stored, 0)) END) AS quantity
        FROM cfsql_changed c CROSS JOIN events e CROSS JOIN event_kinds k
        WHERE e.user_id = c.user_id AND e.movie_id = c.movie_id AND k.kind = c.kind AND e.kind IN {_DIRECT_KINDS}
            AND e.quantity > 0 AND coalesce(c.happened_at <= e.happened_at, TRUE)
            AND NOT EXISTS (
                SELECT 1 FROM cfsql_lines i WHERE i.movie_id = e.movie_id
                AND coalesce(i.user_id, -1) = coalesce(e.user_id, -1) AND i.kind IN {_DIRECT_KINDS})
        GROUP BY e.user_id, e.movie_id, e.kind, e.basket, e.happened_at, e.quantity
    """
    if rules.add:
        remaining += "HAVING max(c.happened_at) = e.happened_at"
    with temporary_table(db, "cfsql_remaining", remaining):
        if db.sql("SELECT 1 FROM cfsql_remaining LIMIT 1"):
            _delete_lines(db, listed_in="cfsql_remaining")
            db.sql(f"INSERT INTO events ({COLUMNS}) SELECT {COLUMNS} FROM cfsql_remaining WHERE quantity > 1e-8")
            db.sum_events("SELECT DISTINCT user_id, movie_id FROM cfsql_remaining")


def _delete_lines(db: Transaction, listed_in: str) -> None:
    """Delete the stored events that are the same as a line of this table."""
    row_id = "rowid" if db.dialect == "sqlite" else "ctid"
    listed = f"SELECT e.{row_id} FROM {listed_in} i CROSS JOIN events e WHERE {_SAME_LINE}"
    db.sql(f"DELETE FROM events WHERE {row_id} IN ({listed})")


def _count_dropped(db: Transaction) -> int:
    """Count the dropped lines that are events, and no direct amounts."""
    (count,) = db.sql(f"SELECT count(*) FROM cfsql_dropped WHERE kind NOT IN {_DIRECT_KINDS}")
    return count


def _count_changes(db: Transaction) -> WrittenLog:
    """Return what the merge has changed, by comparing the ratings with `cfsql_before`."""
    compare = text(f"""
        SELECT count(*) FILTER (WHERE old IS NULL AND new IS NOT NULL), count(*) FILTER (WHERE old != new),
            count(*) FILTER (WHERE old IS NOT NULL AND new IS NULL)
        FROM (SELECT rating AS old, {_STORED_RATING} AS new FROM cfsql_before p) compared
    """)
    added, updated, removed = db.execute(compare).one()
    (rated,) = db.sql(f"SELECT count({_STORED_RATING}) FROM (SELECT DISTINCT user_id, movie_id FROM cfsql_lines) p")
    (new_lines,) = db.sql("SELECT count(*) FROM cfsql_changed WHERE stored IS NULL")
    return WrittenLog(
        ratings=Written(added, updated, removed, known=rated - added),
        imported=count_lines(db, "cfsql_lines"),
        new_lines=new_lines,
        removed_lines=_count_dropped(db),
    )
