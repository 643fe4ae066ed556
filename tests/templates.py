"""Databases that are made once, by cfsql itself, and copied for each test that starts from them.

A template is known by its steps: the functions that were called, in order, with a place that did not exist yet.
"""

import shutil
from abc import ABC, abstractmethod
from contextlib import closing

import psycopg
from support import Address, Place, new_name


class Templates(ABC):
    def __init__(self, folder):
        self._folder = folder
        self._made = {}

    def copy(self, steps, folder):
        """Return the address of a new database that has been through these steps."""
        if not steps:
            return self._blank(folder)
        if steps not in self._made:
            *earlier, last = steps
            place = Place.at(self.copy(tuple(earlier), self._folder))
            with closing(place.api):
                last(place)
            self._made[steps] = place.address
        return self._copy_of(self._made[steps], folder)

    @abstractmethod
    def discard(self, address):
        """Free the space of a copy."""

    @abstractmethod
    def _blank(self, folder): ...

    @abstractmethod
    def _copy_of(self, template, folder): ...


class SQLiteTemplates(Templates):
    def discard(self, address):
        """pytest deletes the folder."""

    def _blank(self, folder):
        return Address(str(folder / f"{new_name()}.db"), None)

    def _copy_of(self, template, folder):
        address = self._blank(folder)
        shutil.copy(template.target, address.target)
        return address


class PostgresTemplates(Templates):
    """Each copy is a database of its own, so these are only for a server that the tests have started."""

    def __init__(self, folder, url):
        super().__init__(folder)
        self._server = url.rpartition("/")[0]
        self._admin = psycopg.connect(url, autocommit=True)
        self._discarded = None

    def close(self):
        self._admin.close()

    def discard(self, address):
        """Drop the copy that was discarded before: PostgreSQL would sleep until this one's sessions have ended."""
        if self._discarded:
            self._admin.execute(f"DROP DATABASE {_database(self._discarded)} WITH (FORCE)")
        self._discarded = address

    def _blank(self, folder):
        return Address(self._create("template0"), new_name())

    def _copy_of(self, template, folder):
        return Address(self._create(_database(template)), template.schema)

    def _create(self, template):
        name = new_name()
        self._admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self._server}/{name}"


def _database(address):
    return address.target.rpartition("/")[2]
