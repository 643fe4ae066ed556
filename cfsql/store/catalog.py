"""Finding users and movies, and choosing among the movies."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, and_, exists, select

from cfsql.db.database import fetch, read_ids
from cfsql.db.types import among
from cfsql.errors import InputError, NotFoundError
from cfsql.keys import Key, id_of, key_of
from cfsql.method.arrays import Ints
from cfsql.models import Movie, MovieGenre, User
from cfsql.store.statistics import MOVIES, read_totals

_FOR_VISITORS = ": import or rate first, or for a visitor use cfsql popular, --or-trending or --rated MOVIE=5"
_TRAILING_ARTICLE = re.compile(r"^(.*), (the|an?)\b")
_TRAILING_YEAR = re.compile(r"\s*\(\d{4}\)\s*$")


def find_id(connection: Connection, table: type[User | Movie], key: str) -> int | None:
    return connection.scalar(select(table.id).where(table.key == key))


def user_id(connection: Connection, user: Key, advice: str = _FOR_VISITORS) -> int:
    if (found := find_id(connection, User, key := key_of(user))) is None:
        raise NotFoundError(f"there is no user {key}{advice}")
    return found


def movie_ids(connection: Connection, movies: Iterable[Key], *, skip_unknown: bool = False) -> Ints:
    """Each movie by its key or, failing that, by a title that matches one movie."""
    keys = [key_of(movie) for movie in movies]
    query = select(Movie.key, Movie.id).where(among(Movie.id, [id_of(key) for key in keys]))
    known = dict(fetch(connection, query))
    if unknown := [key for key in keys if key not in known]:  # an app's rows may have ids of its own choosing
        for start in range(0, len(unknown), 1000):
            known.update(fetch(connection, select(Movie.key, Movie.id).where(Movie.key.in_(unknown[start:][:1000]))))
    for key in (key for key in unknown if key not in known and not (skip_unknown and _is_like_a_key(key))):
        # A mistyped number must not pass for a part of some title.
        if (found := titled(connection, key, partly=not key.isdecimal() and not skip_unknown)) is not None:
            known[key] = found
        elif not skip_unknown:
            raise NotFoundError(f"there is no movie {key}: cfsql search finds movies by title")
    return np.array([known[key] for key in keys if key in known], np.int64)


def _is_like_a_key(text: str) -> bool:
    return " " not in text and not text.isalpha()


def titled(connection: Connection, text: str, *, partly: bool) -> int | None:
    """The movie with this title, with or without its year. With `partly`, a part will do if none has it whole."""
    matches = search(connection, text)
    whole = [match for match in matches if _is_whole_title(text, match[2])]
    matches = whole if whole or not partly else matches
    if len(matches) > 1:
        examples = "; ".join(f"{key} for {title}" for _, key, title in matches[:3])
        raise InputError(f"{len(matches)} titles match {text!r}: give the movie's key, such as {examples}")
    return matches[0][0] if matches else None


def search(connection: Connection, text: str) -> list[tuple[int, str, str]]:
    """Id, key and title of the movies whose titles hold all these words. Whole titles first, then by raters."""
    words = _words(text) or [text]
    titles = fetch(connection, select(Movie.id, Movie.key, Movie.title).where(Movie.title.is_not(None)))
    found = [row for row in titles if all(map(_folded(row[2]).__contains__, words))]
    raters = read_totals(connection, MOVIES, np.array([row[0] for row in found], np.int64)).count
    ranks = [(not _is_whole_title(text, row[2]), -count, row[0]) for row, count in zip(found, raters, strict=True)]
    return [row for _, row in sorted(zip(ranks, found, strict=True))]


def _folded(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _TRAILING_ARTICLE.sub(r"\2 \1", _folded(text)))


def _is_whole_title(text: str, title: str) -> bool:
    return _words(text) in (_words(title), _words(_TRAILING_YEAR.sub("", title)))


def describe_movies(connection: Connection, ids: Ints) -> list[Row[Any]]:
    query = select(Movie.id, Movie.key, Movie.title, Movie.release_date).where(among(Movie.id, ids))
    described = {row.id: row for row in connection.execute(query)}
    return [described[movie] for movie in ids.tolist()]


def user_keys(connection: Connection, ids: Ints | list[int]) -> dict[int, str]:
    return dict(fetch(connection, select(User.id, User.key).where(among(User.id, ids))))


def movie_filter(
    connection: Connection, genres: Sequence[str], only: Sequence[Key] | None, exclude: Sequence[Key]
) -> ColumnElement[bool] | None:
    """The condition on movies that have any of the genres, are among `only`, and are not among `exclude`."""
    conditions: list[ColumnElement[bool]] = []
    if genres:
        known = connection.scalars(select(MovieGenre.genre).distinct()).all()
        for genre in genres:
            if _folded(genre) not in map(_folded, known):
                choices = f"choose from {', '.join(sorted(known)[:30])}" if known else "import genres first"
                raise NotFoundError(f"no movie has the genre {genre}: {choices}")
        spellings = [genre for genre in known if _folded(genre) in map(_folded, genres)]
        conditions.append(exists().where(MovieGenre.movie_id == Movie.id, MovieGenre.genre.in_(spellings)))
    if only is not None:
        conditions.append(among(Movie.id, movie_ids(connection, only)))
    if exclude:
        conditions.append(~among(Movie.id, movie_ids(connection, exclude, skip_unknown=True)))
    return and_(*conditions) if conditions else None


def hidden_movies(connection: Connection) -> Ints:
    return read_ids(connection, select(Movie.id).where(Movie.hidden))
