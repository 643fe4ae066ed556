"""What the tests share: a database as cfsql and another client see it, and small data sets."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import psycopg
import pytest
from click.testing import CliRunner

from cfsql import Recommender
from cfsql.cli import app

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data" / "u.data"

on_postgres = pytest.mark.parametrize("new_place", ["postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("new_place", ["sqlite"], indirect=True)
REFUSALS = (sqlite3.DatabaseError, psycopg.DatabaseError)


class Address(NamedTuple):
    target: str
    schema: str | None


def new_name():
    return f"cfsql_test_{uuid4().hex[:12]}"


class Place:
    """An SQLite file or a PostgreSQL schema that does not exist yet."""

    def __init__(self, folder, postgres=None, templates=None):
        self.is_postgres = postgres is not None
        self._folder = folder
        self._postgres = postgres
        self._templates = templates
        self._copied_steps = ()

    @classmethod
    def at(cls, address):
        """Return the place that is at this address already."""
        place = cls(None, address.target if address.schema else None)
        place.address = address
        return place

    def prepare(self, step):
        """Leave the place as `step(place)` does, and return it.

        A place that nothing has used yet becomes a copy of a template, for which the step runs only once in a session.
        So the step must depend on nothing but the place, not even on a monkeypatch.
        """
        if self._templates and not self._is_used():
            self._copied_steps += (step,)
        else:
            step(self)
        return self

    def _is_used(self):
        return "address" in vars(self)

    @cached_property
    def address(self):
        if self._copied_steps:
            return self._templates.copy(self._copied_steps, self._folder)
        if self.is_postgres:
            return Address(self._postgres, new_name())
        return Address(str(self._folder / f"{new_name()}.db"), None)

    @cached_property
    def target(self):
        return self.address.target

    @cached_property
    def schema(self):
        return self.address.schema

    @cached_property
    def options(self):
        return ["--db", self.target, *(["--schema", self.schema] if self.is_postgres else [])]

    @cached_property
    def api(self):
        return Recommender(self.target, schema=self.schema)

    def close(self):
        if not self._is_used():
            return
        self.api.close()
        if self._copied_steps:
            self._templates.discard(self.address)
        elif self.is_postgres:
            self.sql(f"DROP SCHEMA IF EXISTS {self.schema} CASCADE")

    @contextmanager
    def client(self):
        """Another program's connection, which knows nothing of cfsql and commits each statement."""
        if self.is_postgres:
            connection = psycopg.connect(self.target, autocommit=True, options=f"-c search_path={self.schema}")
        else:
            connection = sqlite3.connect(self.target, isolation_level=None)
        with closing(connection):
            yield connection

    def sql(self, statement):
        with self.client() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def contents(self):
        """Every row of every table, by the table's name."""
        listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
        if self.is_postgres:
            listing = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema"
        with self.client() as client:
            tables = [name for (name,) in client.execute(listing).fetchall()]
            return {name: sorted(map(repr, client.execute(f"SELECT * FROM {name}"))) for name in tables}

    def unseen(self, *statements):
        """Write as a replica does, with no trigger firing, and leave the triggers as they were."""
        with self.client() as client:
            if self.is_postgres:
                before, after = ["SET session_replication_role = replica"], []
            else:
                triggers = client.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
                before, after = [f"DROP TRIGGER {name}" for name, _ in triggers], [sql for _, sql in triggers]
            for statement in ["BEGIN", *before, *statements, *after, "COMMIT"]:
                client.execute(statement)

    def load(self, ratings):
        """Import {user: {movie: rating}}."""
        self.api.import_data(rows(ratings), columns="user,movie,rating")
        return self.api

    def stored(self, user_id):
        found = self.sql(f"SELECT movie_id FROM recommendations WHERE user_id = {user_id} ORDER BY rank")
        return [movie for (movie,) in found]

    def run(self, *arguments, **options):
        """Run a command in this process."""
        return run(*self.options, *arguments, **options)

    def json(self, *arguments):
        result = self.run(*arguments, "--format", "json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def start(self, *arguments, **options):
        """Start a command in a process of its own."""
        command = [sys.executable, "-m", "cfsql", *self.options, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def migrate(place):
    place.api.migrate()


def import_sample(place):
    place.api.import_data(SAMPLE)


def refresh(place):
    place.api.refresh()


def refresh_with_similar(place):
    place.api.refresh(similar=True)


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


def rows(ratings):
    return [(user, movie, rating) for user, own in ratings.items() for movie, rating in own.items()]


def movies(listed):
    return [item.movie for item in listed]


def assert_fails(result, *phrases):
    """Exit 1, with one line on stderr that holds these phrases."""
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.output
    for phrase in phrases:
        assert phrase in result.stderr


def assert_same_list(ours, theirs, floor=1e-7):
    """Two lists of (movie, score) have the same scores, and differ in their movies only among near-ties."""

    def is_near(score, expected):  # as `pytest.approx`, which takes seconds for thousands of lists
        return abs(score - expected) <= max(1e-4 * abs(expected), floor)

    assert len(ours) == len(theirs), (ours, theirs)
    scores = dict(theirs)
    for (movie, score), (_, at_its_rank) in zip(ours, theirs, strict=True):
        assert is_near(score, at_its_rank), (ours, theirs)
        assert is_near(score, scores.get(movie, theirs[-1][1])), (movie, ours, theirs)
