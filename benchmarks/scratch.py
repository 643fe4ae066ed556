"""Throwaway databases, and the lists stored in them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import sqlalchemy as sa


@dataclass(frozen=True)
class Database:
    url: str
    schema: str | None = None

    def lists(self) -> dict[int, list[int]]:
        columns = map(sa.column, ["user_id", "rank", "movie_id"])
        table = sa.table("recommendations", *columns, schema=self.schema)
        lists = defaultdict(list)
        with connect(self.url) as connection:
            for user, _, movie in connection.execute(table.select().order_by(table.c.user_id, table.c.rank)):
                lists[user].append(movie)
        return lists


@contextmanager
def connect(url: str) -> Iterator[sa.Connection]:
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


@contextmanager
def scratch_database(work: Path, postgres: str | None = None) -> Iterator[Database]:
    """An unused SQLite file or PostgreSQL schema, removed afterwards."""
    if postgres is None:
        with TemporaryDirectory(dir=work) as folder:
            yield Database(f"sqlite:///{folder}/bench.db")
        return
    url = sa.make_url(postgres).set(drivername="postgresql+psycopg").render_as_string(hide_password=False)
    schema = f"cfsql_bench_{uuid4().hex[:12]}"
    try:
        yield Database(url, schema)
    finally:
        with connect(url) as connection:
            connection.execute(sa.schema.DropSchema(schema, cascade=True, if_exists=True))
