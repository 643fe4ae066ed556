"""Finding users and movies, and choosing among the movies."""

import re
import unicodedata
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, and_, exists, select

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.errors import InputError, NotFoundError
from cfsql.keys import Key, key_of, several
from cfsql.method.arrays import Ints
from cfsql.models import Movie, MovieGenre, User
from cfsql.store.charts import Wanted
from cfsql.store.statistics import MOVIES, read_totals

_FOR_VISITORS = ": import or rate first, or for a visitor use cfsql popular, --or-trending or --rated MOVIE=5"
_KEYS_AT_ONCE = 10_000
_TRAILING_ARTICLE = re.compile(r"^(.*), (the|an?)\b")
_TRAILING_YEAR = re.compile(r"\s*\(\d{4}\)\s*$")


def find_id(db: Transaction, table: type[User | Movie], key: str) -> int | None:
    return db.scalar(select(table.id).where(table.key == key))


def user_id(db: Transaction, user: Key, advice: str = _FOR_VISITORS) -> int:
    if (found := find_id(db, User, key := key_of(user))) is None:
        raise NotFoundError(f"there is no user {key}{advice}")
    return found


def movie_ids(db: Transaction, movies: object, *, skip_unknown: bool = False) -> Ints:
    """One movie or several, each by its key or, failing that, by a title that matches one movie."""
    keys = [key_of(movie) for movie in several(movies)]
    known: dict[str, int] = {}
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        known.update(db.rows(select(Movie.key, Movie.id).where(Movie.key.in_(keys[start : start + _KEYS_AT_ONCE]))))
    for key in keys:
        is_like_a_key = " " not in key and not key.isalpha()
        if key in known or (skip_unknown and is_like_a_key):
            continue
        # A mistyped number must not pass for a part of some title.
        if (found := titled(db, key, partly=not key.isdecimal() and not skip_unknown)) is not None:
            known[key] = found
        elif not skip_unknown:
            raise NotFoundError(f"there is no movie {key}: cfsql search finds movies by title")
    return np.array([known[key] for key in keys if key in known], np.int64)


def titled(db: Transaction, text: str, *, partly: bool) -> int | None:
    """The movie with this title, with or without its year. With `partly`, a part will do if none has it whole."""
    matches = search(db, text)
    whole = [match for match in matches if _is_whole_title(text, match[2])]
    matches = whole if whole or not partly else matches
    if len(matches) > 1:
        examples = "; ".join(f"{key} for {title}" for _, key, title in matches[:3])
        raise InputError(f"{len(matches)} titles match {text!r}: give the movie's key, such as {examples}")
    return matches[0][0] if matches else None


def search(db: Transaction, text: str) -> list[tuple[int, str, str]]:
    """Id, key and title of the movies whose titles hold all these words. Whole titles first, then by raters."""
    words = _words(text) or [text]
    titles = db.rows(select(Movie.id, Movie.key, Movie.title).where(Movie.title.is_not(None)))
    found = [row for row in titles if all(map(_simplified(row[2]).__contains__, words))]
    raters = read_totals(db, MOVIES, np.array([row[0] for row in found], np.int64)).count
    ranks = [(not _is_whole_title(text, row[2]), -count, row[0]) for row, count in zip(found, raters, strict=True)]
    return [row for _, row in sorted(zip(ranks, found, strict=True))]


def _simplified(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _TRAILING_ARTICLE.sub(r"\2 \1", _simplified(text)))


def _is_whole_title(text: str, title: str) -> bool:
    return _words(text) in (_words(title), _words(_TRAILING_YEAR.sub("", title)))


def describe_movies(db: Transaction, ids: Ints) -> list[Any]:
    """The `key`, `title` and `release_date` of each."""
    query = select(Movie.id, Movie.key, Movie.title, Movie.release_date).where(among(Movie.id, ids))
    described = {row.id: row for row in db.execute(query)}
    return [described[movie] for movie in ids.tolist()]


def user_keys(db: Transaction, ids: Ints | list[int]) -> dict[int, str]:
    return dict(db.rows(select(User.id, User.key).where(among(User.id, ids))))


def movie_filter(db: Transaction, genre: object, only: object = None, exclude: object = ()) -> Wanted:
    """The condition on movies that have any of the genres, are among `only`, and are not among `exclude`."""
    conditions: list[ColumnElement[bool]] = []
    if genres := several(genre):
        known = db.connection.scalars(select(MovieGenre.genre).distinct()).all()
        for name in genres:
            if _simplified(name) not in map(_simplified, known):
                choices = f"choose from {', '.join(sorted(known)[:30])}" if known else "import genres first"
                raise NotFoundError(f"no movie has the genre {name}: {choices}")
        spellings = [name for name in known if _simplified(name) in map(_simplified, genres)]
        conditions.append(exists().where(MovieGenre.movie_id == Movie.id, MovieGenre.genre.in_(spellings)))
    if only is not None:
        conditions.append(among(Movie.id, movie_ids(db, only)))
    if exclude := several(exclude):
        conditions.append(~among(Movie.id, movie_ids(db, exclude, skip_unknown=True)))
    return and_(*conditions) if conditions else None
