"""Finding users and movies, and choosing among the movies."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, and_, exists, select

from cfsql.db.database import fetch
from cfsql.db.types import among
from cfsql.errors import InputError, NotFoundError
from cfsql.keys import Key, id_of, key_of
from cfsql.method.arrays import Floats, Ints
from cfsql.method.scale import Scale
from cfsql.models import Movie, MovieGenre, User
from cfsql.store.changes import read_ids
from cfsql.store.statistics import MOVIES, current, read_scale, read_totals

_FOR_VISITORS = ": import or rate first, or for a visitor use cfsql popular or cfsql recommend --rated MOVIE=5"
_TRAILING_ARTICLE = re.compile(r"^(.*), (the|an?)\b")
_TRAILING_YEAR = re.compile(r"\s*\(\d{4}\)\s*$")


def find_id(connection: Connection, table: type[User | Movie], key: str) -> int | None:
    return connection.scalar(select(table.id).where(table.key == key))


def user_id(connection: Connection, user: Key, advice: str = _FOR_VISITORS) -> int:
    if (found := find_id(connection, User, key := key_of(user))) is None:
        raise NotFoundError(f"there is no user {key}{advice}")
    return found


def movie_ids(connection: Connection, movies: Iterable[Key]) -> Ints:
    """Each movie by its key or, failing that, by a title that matches one movie."""
    keys = [key_of(movie) for movie in movies]
    query = select(Movie.key, Movie.id).where(among(Movie.id, [id_of(key) for key in keys]))
    known = dict(fetch(connection, query))
    return np.array([known[key] if key in known else _other_movie(connection, key) for key in keys], np.int64)


def _other_movie(connection: Connection, text: str) -> int:
    if (found := find_id(connection, Movie, text)) is not None:
        return found
    # A mistyped number must not pass for a part of some title.
    if (found := titled(connection, text, partly=not text.isdecimal())) is None:
        raise NotFoundError(f"there is no movie {text}: cfsql search finds movies by title")
    return found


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


def user_keys(connection: Connection, ids: Ints) -> dict[int, str]:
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
        conditions.append(~among(Movie.id, movie_ids(connection, exclude)))
    return and_(*conditions) if conditions else None


def barred_movies(connection: Connection, ids: Ints | None = None, wanted: ColumnElement[bool] | None = None) -> Ints:
    """The movies, among these or all, that are hidden or not wanted."""
    query = select(Movie.id).where(Movie.hidden if wanted is None else Movie.hidden | ~wanted)
    return read_ids(connection, query if ids is None else query.where(among(Movie.id, ids)))


def popular_movies(
    connection: Connection, count: int, wanted: ColumnElement[bool] | None = None, scale: Scale | None = None
) -> tuple[Ints, Floats]:
    """The most popular movies and their popularity. Wanted movies that nobody rated come last."""
    now = current(connection, MOVIES).c
    popularity = (scale or read_scale(connection)).popularity(now).label("popularity")
    query = select(now.id, popularity).order_by(popularity.desc(), now.id).limit(count)
    if wanted is None:
        rows = fetch(connection, query.where(~exists().where(Movie.id == now.id, Movie.hidden)))
    else:
        allowed = select(Movie.id).where(~Movie.hidden, wanted)
        rows = fetch(connection, query.where(allowed.where(Movie.id == now.id).exists()))
        if len(rows) < count:
            unrated = allowed.where(~among(Movie.id, [movie for movie, _ in rows]))
            rows += [(movie, 0) for movie in connection.scalars(unrated.order_by(Movie.id).limit(count - len(rows)))]
    found = np.array(rows, "i8,f8")
    return found["f0"], found["f1"]
