"""Storing the first log of a database, which has neither events nor ratings, with its indexes set aside."""

from tempfile import TemporaryFile

from cfsql.db.events import ALL_LINES
from cfsql.db.transaction import Transaction
from cfsql.ingest.logs.spool import LogSpool
from cfsql.ingest.logs.staging import WrittenLog, count_lines, insert_lines, temporary_table
from cfsql.ingest.spool import Spool
from cfsql.ingest.writing import Written, insert_new_users
from cfsql.models import LoggedPair
from cfsql.results import Progress
from cfsql.store.events import read_weights
from cfsql.store.state import advance

_SUMMED_AT_ONCE = 250_000


def is_plain(db: Transaction, log: LogSpool) -> bool:
    """Return whether every line just adds to its pair's rating, and none replaces another."""
    weights = read_weights(db)
    return len(log.table_numbers) == 1 and all(weights.get(kind, 0) > 0 for kind in log.kinds)


def load_log(db: Transaction, log: LogSpool, progress: Progress) -> WrittenLog:
    """Fill `events` and `ratings`. Call this within `bulk_load`. The cached sums are made only for a plain log."""
    with db.without_event_triggers():
        with db.without_indexes("events"):
            insert_lines(db, log, "events", progress)
        if is_plain(db, log):
            _sum_in_numpy(db, log)
        else:
            _sum_in_sql(db)
    db.sql(f"INSERT INTO cfsql_basket_changes (lines) VALUES ({ALL_LINES})")
    counts = count_lines(db, "events")
    (rating_count,) = db.sql("SELECT count(*) FROM ratings")
    return WrittenLog(Written(added=rating_count), counts, new_lines=counts.lines, removed_lines=0)


def _sum_in_sql(db: Transaction) -> None:
    """Fill `ratings` from the view that states the rule for any log."""
    with temporary_table(db, "cfsql_sums", "SELECT user_id, movie_id, rating, rated_at FROM cfsql_event_sums"):
        db.sql("INSERT INTO cfsql_logged_pairs SELECT user_id, movie_id FROM cfsql_sums")
        db.sql("INSERT INTO ratings SELECT * FROM cfsql_sums WHERE rating != 0")


def _sum_in_numpy(db: Transaction, log: LogSpool) -> None:
    """Fill `ratings` and the cached sums from a plain log. That gives what `_sum_in_sql` would, in half the time."""
    weights = read_weights(db)
    clock = advance(db, stale=True)
    with TemporaryFile(buffering=0) as file:
        spool = Spool(file, (lines.as_ratings(weights) for lines in log.blocks()), _SUMMED_AT_ONCE)
        for part in spool.parts(summed=True):
            sums = part.rated
            sums["rating"] = sums["rating"].round(9)
            db.insert_columns(LoggedPair.__table__, {"user_id": sums["user"], "movie_id": sums["movie"]})
            insert_new_users(db, sums[sums["rating"] > 0], clock)
