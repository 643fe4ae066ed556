"""Clearing an SQLite file of what was deleted from it."""

import sqlite3

from cfsql.db.database import Database
from cfsql.errors import DatabaseError
from cfsql.models import Base

_SMALL = 20_000_000
"""A file of up to this many bytes is rewritten in a moment."""
_BY_HAND = "run VACUUM; PRAGMA wal_checkpoint(TRUNCATE) on it"
_BUSY = f"the key remains in the file or its log while another client is at work: afterwards, {_BY_HAND}"


def erase(database: Database) -> str | None:
    """Clear the file of deleted rows, and return a warning of what may remain and how to finish, if anything may.

    cfsql overwrites what it deletes, but a client without secure_delete leaves copies whenever it moves rows.
    Only VACUUM finds those, and that may renumber the rows of an app's own tables.
    Nothing is to be done on PostgreSQL.
    """
    if database.url.get_backend_name() != "sqlite":
        return None
    try:
        return _clear_file(database)
    except DatabaseError:  # the user is deleted by now, so this must not look like a failure to do that
        return _BUSY


def _clear_file(database: Database) -> str | None:
    """Empty the write-ahead log, after rewriting the file if it is small and cfsql's alone. Return any warning."""
    with database.read() as db:
        (size,) = db.sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        tables = db.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
        only_our_tables = all(name in Base.metadata.tables or name.startswith(("cfsql_", "sqlite_")) for name in tables)
        may_rewrite = only_our_tables and size <= _SMALL
        db.driver.rollback()
        try:
            if may_rewrite:
                db.driver.execute("VACUUM")
            ((busy, _, _),) = db.driver.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:
            busy = True
    if busy:
        return _BUSY
    if not may_rewrite:
        return f"other clients may have left copies of the key in the file's free space: {_BY_HAND}"
    return None
