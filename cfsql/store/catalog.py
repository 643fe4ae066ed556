"""Finding users and movies by their keys and titles."""

import re
import unicodedata
from collections.abc import Callable
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import bindparam, select

from cfsql.db.transaction import Transaction
from cfsql.db.types import among_ids
from cfsql.errors import InputError, NotFoundError
from cfsql.keys import Key, key_of, several
from cfsql.method.arrays import Ints
from cfsql.models import Movie, User
from cfsql.store.statistics import MOVIES, read_totals

_FOR_VISITORS = ": import or rate first, or for a visitor use cfsql popular, --or-trending or --rated MOVIE=5"
_KEYS_AT_ONCE = 10_000
_TRAILING_ARTICLE = re.compile(r"^(.*), (the|an?)\b", re.IGNORECASE)
_TRAILING_YEAR = re.compile(r"\s*\(\d{4}\)\s*$")

type TitleMatcher = Callable[[Transaction, str], int | None]
"""Returns the id of the movie whose title the text stands for, or None."""
_ID_OF_KEY = {table: select(table.id).where(table.key == bindparam("key")) for table in (User, Movie)}
_USER_KEYS = select(User.id, User.key).where(among_ids(User.id))
_DESCRIBED = select(Movie.id, Movie.key, Movie.title, Movie.release_date, Movie.hidden).where(among_ids(Movie.id))


class Match(NamedTuple):
    """A movie that was found by its title."""

    id: int
    key: str
    title: str


def find_id(db: Transaction, table: type[User | Movie], key: str) -> int | None:
    """Return the id of the user or movie with this key, or None."""
    return db.scalar(_ID_OF_KEY[table], {"key": key})


def user_id(db: Transaction, user: Key, advice: str = _FOR_VISITORS) -> int:
    """Return the user's id, or raise an error that ends with the `advice`."""
    key = key_of(user)
    found = find_id(db, User, key)
    if found is None:
        raise NotFoundError(f"there is no user {key}{advice}")
    return found


def movie_ids(db: Transaction, movies: object) -> Ints:
    """Return the ids of one movie or several, each named by its key or else by words that match one title."""
    return _all_ids(db, movies, _by_any_words)


def ids_to_change(db: Transaction, movies: object, *, loose: bool) -> Ints:
    """Return the ids of movies that are to be written to. A title must be exact, unless `loose` lets words do."""
    return _all_ids(db, movies, _by_typed_title if loose else _by_exact_title)


def known_movies(db: Transaction, movies: object) -> dict[str, int]:
    """Return the id for each of these keys and whole titles that names a movie. The others are left out."""
    return _find_movies(db, _keys_of(movies), _by_whole_title)


def title_to_rate(db: Transaction, text: str, *, loose: bool) -> int | None:
    """Return the id of the movie whose whole title this is, or None, in which case the text is a new key."""
    if loose and not _is_like_a_key(text):
        return _by_whole_title(db, text)
    return _by_exact_title(db, text)


def _keys_of(movies: object) -> list[str]:
    return [key_of(movie) for movie in several(movies)]


def _all_ids(db: Transaction, movies: object, by_title: TitleMatcher) -> Ints:
    keys = _keys_of(movies)
    found = _find_movies(db, keys, by_title, required=True)
    return np.array([found[key] for key in keys], np.int64)


def _find_movies(db: Transaction, keys: list[str], by_title: TitleMatcher, *, required: bool = False) -> dict[str, int]:
    """Return the id for each text that is a key or matches a title. If they are `required`, any other is an error."""
    found: dict[str, int] = {}
    for batch in batched(keys, _KEYS_AT_ONCE, strict=False):
        found.update(db.rows(select(Movie.key, Movie.id).where(Movie.key.in_(batch))))
    for key in keys:
        if key in found:
            continue
        movie_id = by_title(db, key)
        if movie_id is not None:
            found[key] = movie_id
        elif required:
            raise _no_such_movie(db, key)
    return found


def _no_such_movie(db: Transaction, text: str) -> NotFoundError:
    near = [] if text.isdecimal() else search(db, text)
    if near:
        return NotFoundError(f"there is no movie {text}: give a key or an exact title, such as {_examples(near)}")
    return NotFoundError(f"there is no movie {text}: cfsql search finds movies by title")


def _is_like_a_key(text: str) -> bool:
    """Return whether the text looks like a key, such as 42, sku-7 or road-house."""
    return " " not in text and not text.isalpha()


def _by_exact_title(db: Transaction, text: str) -> int | None:
    return _only_match(text, [match for match in search(db, text) if _is_exact_title(text, match.title)])


def _by_whole_title(db: Transaction, text: str) -> int | None:
    """Match a whole title, in which case, accents and punctuation may differ."""
    if _is_like_a_key(text):
        return None
    return _only_match(text, [match for match in search(db, text) if _is_whole_title(text, match.title)])


def _by_any_words(db: Transaction, text: str) -> int | None:
    """Match a whole title or, if there is none, a part of one. A number may be a mistyped key, so it is no part."""
    matches = search(db, text)
    whole = [match for match in matches if _is_whole_title(text, match.title)]
    return _only_match(text, whole if whole or text.isdecimal() else matches)


def _by_typed_title(db: Transaction, text: str) -> int | None:
    return _by_exact_title(db, text) if _is_like_a_key(text) else _by_any_words(db, text)


def _only_match(text: str, matches: list[Match]) -> int | None:
    """Return the id of the only match, or None if there is none. Several are an error."""
    if len(matches) > 1:
        raise InputError(f"{len(matches)} titles match {text!r}: give the movie's key, such as {_examples(matches)}")
    return matches[0].id if matches else None


def _examples(matches: list[Match]) -> str:
    return "; ".join(f"{key} for {title}" for _, key, title in matches[:3])


def search(db: Transaction, text: str) -> list[Match]:
    """Return the movies whose titles hold all these words: whole titles first, and then those with most raters."""
    words = _words(text) or [text]
    titles = db.rows(select(Movie.id, Movie.key, Movie.title).where(Movie.title.is_not(None)))
    matches = [Match(id_, key, title) for id_, key, title in titles if _holds_all(simplified(title), words)]
    raters = read_totals(db, MOVIES, np.array([match.id for match in matches], np.int64)).count
    raters_of = dict(zip(matches, raters, strict=True))
    return sorted(matches, key=lambda match: (not _is_whole_title(text, match.title), -raters_of[match], match.id))


def _holds_all(title: str, words: list[str]) -> bool:
    return all(map(title.__contains__, words))  # faster than a generator, and this runs for every title


def simplified(text: str) -> str:
    """Return the text without its case and accents."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _TRAILING_ARTICLE.sub(r"\2 \1", simplified(text)))


def _is_whole_title(text: str, title: str) -> bool:
    return _words(text) in (_words(title), _words(_TRAILING_YEAR.sub("", title)))


def _is_exact_title(text: str, title: str) -> bool:
    """Return whether the text is the title. The year may be missing, and "The Shining" is "Shining, The"."""
    spellings = (title, _TRAILING_ARTICLE.sub(r"\2 \1", title))
    text = unicodedata.normalize("NFC", text)
    return any(text in (spelling, _TRAILING_YEAR.sub("", spelling)) for spelling in spellings)


def describe_movies(db: Transaction, ids: Ints) -> list[Any]:
    """Return a row for each id, with the movie's `key`, `title`, `release_date` and `hidden`."""
    described = {row.id: row for row in db.execute(_DESCRIBED, {"ids": ids})}
    return [described[movie] for movie in ids.tolist()]


def user_keys(db: Transaction, ids: Ints | list[int]) -> dict[int, str]:
    """Return these users' keys by their ids."""
    return dict(db.rows(_USER_KEYS, ids=ids))
