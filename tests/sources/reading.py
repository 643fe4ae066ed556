"""Runs a `Reader` and gives what it yields as plain tuples."""

import math
from dataclasses import dataclass

import pytest

from cfsql.errors import InputError
from cfsql.sources import RatingBatch, Reader, ReadOptions


@dataclass
class Result:
    ratings: list[tuple]
    """(user key, movie key, rating, epoch seconds or None)"""
    movies: list[tuple]
    """(movie key, title, release date, year, genres)"""
    reader: Reader

    @property
    def notes(self):
        return "\n".join(self.reader.notes)


def read(*sources, **options):
    reader = Reader(ReadOptions(**options))
    result = Result([], [], reader)
    for source in sources:
        for batch in reader.read(source):
            if isinstance(batch, RatingBatch):
                users = [reader.user_keys[user] for user in batch.users.tolist()]
                movies = [reader.movie_keys[movie] for movie in batch.movies.tolist()]
                times = [None if math.isnan(time) else time for time in batch.times.tolist()]
                result.ratings += zip(users, movies, batch.ratings.tolist(), times, strict=True)
            else:
                result.movies += [(reader.movie_keys[movie.id], *movie[1:5]) for movie in batch.movies]
    return result


def refusal(*sources, **options):
    """The message with which the sources are refused, which must be one printable line."""
    with pytest.raises(InputError) as caught:
        read(*sources, **options)
    assert str(caught.value).isprintable()
    return str(caught.value)


def write(folder, content, name="data.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
