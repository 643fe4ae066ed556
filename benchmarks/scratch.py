"""Throwaway databases, and the lists stored in them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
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

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        with connect(self.url) as connection:
            if self.schema:
                connection.exec_driver_sql(f"SET search_path = {self.schema}")
            yield connection

    def lists(self) -> dict[int, list[int]]:
        lists, query = defaultdict(list), "SELECT user_id, movie_id FROM recommendations ORDER BY user_id, rank"
        with self.connect() as connection:
            for user, movie in connection.execute(sa.text(query)):
                lists[user].append(movie)
        return lists

    def first_ten(self, view: str, users: Iterable[int], among: str = "TRUE") -> dict[int, list[int]]:
        """Return each user's best movies of those that meet the condition `among`."""
        wanted = f"user_id = :user AND {among}"
        query = sa.text(f"SELECT movie_id FROM {view} WHERE {wanted} ORDER BY score DESC, movie_id LIMIT 10")
        with self.connect() as connection:
            return {user: list(connection.scalars(query, {"user": user})) for user in users}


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
