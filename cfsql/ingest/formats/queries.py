"""The result of a query on another database."""

from collections.abc import Generator
from contextlib import closing
from itertools import chain

from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from cfsql.db.readonly import connect_read_only
from cfsql.db.urls import display, first_line, parse_url
from cfsql.errors import InputError
from cfsql.ingest.table import BLOCK_ROWS, Row, Table, in_blocks
from cfsql.text import printable


def query_tables(source: str | URL, query: str | None) -> Generator[Table]:
    """Yield the one table of a query's result. The connection stays open while it is read."""
    url = parse_url(source)
    name = printable(display(url))
    if not query:
        raise InputError(f'{name} is a database: say what to read, as in --query "SELECT user_id, movie_id FROM t"')
    with closing(_names_then_rows(name, url, query)) as rows:
        names = list(next(rows))
        yield Table(name, in_blocks(enumerate(rows, 1)), names)


def _names_then_rows(name: str, url: URL, query: str) -> Generator[Row]:
    """Yield the names of the result's columns, and then its rows."""
    try:
        with connect_read_only(url) as connection:
            connection.execution_options(stream_results=True, max_row_buffer=BLOCK_ROWS, no_parameters=True)
            with connection.exec_driver_sql(query) as result:
                if not result.returns_rows:
                    raise InputError(f"{name}: --query must be a SELECT")
                yield list(result.keys())
                yield from chain.from_iterable(result.partitions(BLOCK_ROWS))
    except (SQLAlchemyError, UnicodeError) as error:
        raise InputError(f"{name}: cannot run the query: {printable(first_line(error, url))}") from None
