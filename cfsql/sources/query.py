"""The result of a query on the user's own database, as a table."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from cfsql.db.readonly import connect_read_only, is_sqlite_file
from cfsql.db.urls import display, first_line, is_url, parse_url
from cfsql.errors import InputError
from cfsql.sources.tables import BLOCK_ROWS, Rows, Table
from cfsql.text import printable


def is_database(source: object) -> bool:
    """A URL, or the path of an SQLite file."""
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "drivername")
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    return is_sqlite_file(path) if os.path.exists(path) else is_url(os.fspath(source))  # noqa: PTH110


def query_tables(source: Any, query: str | None) -> Iterator[Table]:
    url = parse_url(source)
    name = printable(display(url))
    if not query:
        raise InputError(
            f'{name} is a database: say what to read, as in --query "SELECT user_id, movie_id, rating FROM t"'
        )

    def failure(error: Exception) -> InputError:
        return InputError(f"{name}: cannot run the query: {printable(first_line(error, url))}")

    def blocks(result: Any) -> Iterator[Rows]:
        done = 0
        try:
            for rows in result.partitions(BLOCK_ROWS):
                yield Rows(range(done + 1, done + len(rows) + 1), rows)
                done += len(rows)
        except SQLAlchemyError as error:
            raise failure(error) from None

    try:
        with connect_read_only(url) as connection:
            connection.execution_options(stream_results=True, max_row_buffer=BLOCK_ROWS, no_parameters=True)
            with connection.exec_driver_sql(query) as result:
                if not result.returns_rows:
                    raise InputError(f"{name}: --query must be a SELECT")
                yield Table(name, blocks(result), list(result.keys()))
    except (SQLAlchemyError, UnicodeError) as error:
        raise failure(error) from None
