"""Putting a log's lines into a table that has the columns of `events`, with each line once."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import NamedTuple

import numpy as np
from sqlalchemy import column, table, text

from cfsql.db.transaction import Transaction
from cfsql.ingest.lines import MISSING, Lines
from cfsql.ingest.logs.spool import LogSpool
from cfsql.ingest.writing import Written
from cfsql.method.arrays import Bools, Floats
from cfsql.results import Progress

COLUMNS = "user_id, movie_id, kind, basket, quantity, happened_at"
IDENTITY = "user_id, movie_id, kind, basket, happened_at"
"""Two lines that agree in these columns are the same line."""
NO_LINES = f"SELECT {COLUMNS} FROM events LIMIT 0"

_EACH_REPEATED_LINE_ONCE = f"""
    SELECT {COLUMNS} FROM (
        SELECT {IDENTITY}, sum(quantity) AS quantity,
            row_number() OVER (PARTITION BY {IDENTITY} ORDER BY max(source) DESC) AS place
        FROM cfsql_repeated
        GROUP BY {IDENTITY}, CASE WHEN basket IS NULL AND happened_at IS NULL THEN 0 ELSE source END
    ) versions WHERE place = 1
"""
"""The same lines add up within a table, and replace those of an earlier table unless they have no time or basket."""


class LineCounts(NamedTuple):
    """The size of a log. A pair is a user and a movie."""

    lines: int
    pairs: int
    repeated_pairs: int


class WrittenLog(NamedTuple):
    """What storing a log has changed."""

    ratings: Written
    imported: LineCounts
    new_lines: int
    removed_lines: int


@contextmanager
def temporary_table(db: Transaction, name: str, query: str) -> Iterator[None]:
    """Keep a query's rows in a table while the block runs. After a failure, the rollback removes it."""
    db.sql(f"CREATE TEMPORARY TABLE {name} AS {query}")
    analyze(db, name)
    yield
    db.sql(f"DROP TABLE {name}")


def analyze(db: Transaction, name: str) -> None:
    """Tell PostgreSQL a table's size. It would take a new one for large, and read whole the tables that it joins."""
    if db.dialect == "postgresql":
        db.sql(f"ANALYZE {name}")


def insert_lines(db: Transaction, log: LogSpool, name: str, progress: Progress) -> None:
    """Fill the empty table of this name. Lines that may repeat go by way of another table, where they are added up."""
    zone = "" if db.dialect == "sqlite" else "+00"
    names = COLUMNS.split(", ")
    target = table(name, *map(column, names))
    repeated = table("cfsql_repeated", *map(column, names), column("source"))
    with temporary_table(db, repeated.name, f"SELECT {COLUMNS}, 0 AS source FROM events LIMIT 0"):
        done = 0
        for lines, may_repeat in log.marked_blocks():
            progress("Writing", done, log.line_count)
            db.insert_rows(target, _event_rows(lines, ~may_repeat, zone))
            db.insert_rows(repeated, ((*row, lines.table_number) for row in _event_rows(lines, may_repeat, zone)))
            done += len(lines)
        progress("Indexing", 0, None)
        db.sql(f"INSERT INTO {name} ({COLUMNS}) {_EACH_REPEATED_LINE_ONCE}")


def count_lines(db: Transaction, name: str) -> LineCounts:
    """Count the lines and the pairs in the table of this name. A guest's line makes no pair."""
    query = f"""
        SELECT coalesce(sum(lines), 0), count(user_id), count(user_id) FILTER (WHERE lines > 1)
        FROM (SELECT user_id, count(*) AS lines FROM {name} GROUP BY user_id, movie_id) pairs
    """
    lines, pairs, repeated_pairs = db.execute(text(query)).one()
    return LineCounts(int(lines), pairs, repeated_pairs)


def _event_rows(lines: Lines, is_chosen: Bools, zone: str) -> Iterator[tuple[object, ...]]:
    """Return the chosen lines as rows of `events`, with their times as text that ends in `zone`."""
    user_ids = lines.users[is_chosen]
    users = user_ids.astype(object)
    users[user_ids == MISSING] = None
    return zip(
        users.tolist(),
        lines.movies[is_chosen].tolist(),
        repeat(None) if lines.kinds is None else lines.kinds[is_chosen].tolist(),
        repeat(None) if lines.baskets is None else lines.baskets[is_chosen].tolist(),
        lines.amounts[is_chosen].tolist(),
        _spell_times(lines.times[is_chosen], zone),
        strict=False,
    )


def _spell_times(seconds: Floats, zone: str) -> list[str | None]:
    """Spell epoch seconds as `events` stores them on SQLite, such as 2024-05-01 12:00:00 or 2024-05-01 12:00:00.250."""
    distinct, places = np.unique(seconds, return_inverse=True)
    known = distinct[~np.isnan(distinct)]  # NaN sorts last
    moments = np.round(known * 1000).astype("datetime64[ms]")
    spelled = [iso.replace("T", " ").removesuffix(".000") + zone for iso in np.datetime_as_string(moments).tolist()]
    return np.array([*spelled, None], object)[places].tolist()
