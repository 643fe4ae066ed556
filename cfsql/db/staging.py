"""Temporary tables, through which rows reach a table by the bulk path and one statement."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Column, Connection, FromClause, MetaData, Table


@contextmanager
def temporary_copy(connection: Connection, table: FromClause, names: list[str]) -> Iterator[Table]:
    """An empty temporary table with these of the table's columns. After a failure, the rollback removes it."""
    columns = (Column(n, table.c[n].type, primary_key=table.c[n].primary_key, autoincrement=False) for n in names)
    copy = Table("cfsql_incoming", MetaData(), *columns, prefixes=["TEMPORARY"], sqlite_with_rowid=False)
    copy.create(connection)
    yield copy
    copy.drop(connection)
