"""Runs a `Reader` and gives what it yields as plain tuples."""

import math
import re
import shlex
from dataclasses import dataclass
from datetime import date

import pytest

from cfsql.errors import InputError
from cfsql.ingest import ReadOptions
from cfsql.ingest.lines import MISSING
from cfsql.ingest.reader import Reader


@dataclass
class Result:
    ratings: list[tuple]
    """(user key, movie key, rating, epoch seconds or None)"""
    movies: list[tuple]
    """(movie key, title, release date, year, genres)"""
    reader: Reader
    lines: list[tuple]
    """(user key or None, movie key, kind, basket, amount)"""

    @property
    def notes(self):
        return "\n".join(self.reader.notes)


def read(*sources, **options):
    options = ReadOptions.parse(**options)
    reader = Reader(options)
    result = Result([], [], reader, [])

    def key(role, id_):
        return getattr(reader.catalog, f"{role}_keys").get(id_, str(id_))

    for lines in reader.read(sources):
        kinds, baskets = ([None] * len(lines) if texts is None else texts for texts in (lines.kinds, lines.baskets))
        for user, movie, *rest in zip(
            lines.users.tolist(), lines.movies.tolist(), kinds, baskets, lines.amounts, strict=True
        ):
            result.lines.append((None if user == MISSING else key("user", user), key("movie", movie), *rest))
        for user, movie, rating, time in lines.as_ratings(options.events).tolist():
            result.ratings.append((key("user", user), key("movie", movie), rating, None if math.isnan(time) else time))
    for id_, movie in (reader.catalog.logged_movies | reader.catalog.movies).items():
        title, released, year = map(movie.columns.get, ("title", "release_date", "year"))
        result.movies.append((key("movie", id_), title, released and date.fromisoformat(released), year, movie.genres))
    return result


def refusal(*sources, **options):
    """The message with which the sources are refused, which must be one printable line."""
    with pytest.raises(InputError) as caught:
        read(*sources, **options)
    assert str(caught.value).isprintable()
    return str(caught.value)


def advice(message, option):
    """Each value that the message gives for an option."""
    return [shlex.split(value)[0] for value in re.findall(rf"{option} ('[^']*'|\S*[^\s.,)])", message)]


def write(folder, content, name="data.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
