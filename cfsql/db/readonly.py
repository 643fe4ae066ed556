"""Connections to someone else's database, on which the database itself refuses every write."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine

from cfsql.db.urls import display
from cfsql.errors import InputError, require


@contextmanager
def connect_read_only(url: URL) -> Iterator[Connection]:
    """Yield a connection that cannot write. It never commits, and never creates a database."""
    backend = url.get_backend_name()
    if backend == "sqlite":
        path = Path(url.database or "")
        if not path.is_file():
            raise InputError(f"{display(url)}: no such database")
        engine = create_engine("sqlite://", creator=partial(_open_sqlite, path), poolclass=NullPool)
    elif backend == "postgresql":
        require("psycopg", "postgres")
        url = url.set(drivername="postgresql+psycopg").update_query_dict({"client_encoding": "utf8"})
        engine = create_engine(url, poolclass=NullPool, execution_options={"postgresql_readonly": True})
    else:
        raise InputError(f"{display(url)}: --query reads SQLite and PostgreSQL; from others, import a CSV export")
    with engine.connect() as connection:
        if backend == "postgresql":
            connection.exec_driver_sql("SET LOCAL DateStyle = ISO")  # psycopg reads times in no other
        yield connection


def is_sqlite_file(path: Path) -> bool:
    """Return whether the file is an SQLite database.

    SQLite is asked, because closing a plain handle would drop this process's locks on the database.
    """
    if not os.path.isfile(path) or path.stat().st_size < 512 or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    try:
        with closing(_open_sqlite(path, wait=0)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
    return True


def _open_sqlite(path: Path, wait: float = 60) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", timeout=wait, uri=True)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # or VACUUM INTO could still write another file
    return connection
