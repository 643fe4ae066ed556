"""The filters of a question, such as a genre or some years, as one condition on `movies`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from sqlalchemy import ColumnElement, and_, exists, select
from sqlalchemy.orm import InstrumentedAttribute

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.errors import InputError, NotFoundError
from cfsql.keys import Movies, several
from cfsql.method.arrays import Ints
from cfsql.models import Movie, MovieGenre, MovieTag
from cfsql.store.catalog import known_movies, movie_ids, simplified
from cfsql.store.rankings import YEAR, Wanted

type Labels = str | Iterable[str]
"""One genre or tag, or several."""
type Years = str | int | range | tuple[int | None, int | None]
"""Such as "2015..2020", "2015..", 2015, range(2015, 2021) or (2015, 2020)."""

_SPAN = re.compile(r"([0-9]{1,4})?\s*(?:\.\.|-)\s*([0-9]{1,4})?")
_LAST_YEAR = 9999
_MOST_CHOICES = 30


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Which movies a caller wants in a list. None is no filter.

    An unknown genre, tag or movie in `only` is an error. With `skip_unknown` it matches nothing instead.
    """

    genre: Labels | None = None
    tag: Labels | None = None
    years: Years | None = None
    only: Movies | None = None
    exclude: Movies | None = None
    skip_unknown: bool = False

    def condition(self, db: Transaction) -> Wanted:
        """Return the condition on the movies that pass every filter, or None if there is no filter."""
        conditions: list[ColumnElement[bool]] = []
        if genres := _as_list(self.genre):
            spellings = _stored_spellings(db, MovieGenre.genre, genres, self.skip_unknown)
            conditions.append(exists().where(MovieGenre.movie_id == Movie.id, MovieGenre.genre.in_(spellings)))
        if tags := _as_list(self.tag):
            spellings = _stored_spellings(db, MovieTag.tag, tags, self.skip_unknown)
            conditions.append(exists().where(MovieTag.movie_id == Movie.id, MovieTag.tag.in_(spellings)))
        if self.years is not None:
            conditions.append(YEAR.between(*_first_and_last(self.years)))
        if self.only is not None:
            conditions.append(among(Movie.id, find_ids(db, self.only, skip_unknown=self.skip_unknown)))
        if excluded := _as_list(self.exclude):
            conditions.append(~among(Movie.id, find_ids(db, excluded, skip_unknown=True)))
        return and_(*conditions) if conditions else None


def find_ids(db: Transaction, movies: object, *, skip_unknown: bool) -> Ints:
    """Return the ids of these movies. An unknown one is an error or, with `skip_unknown`, is left out."""
    if not skip_unknown:
        return movie_ids(db, movies)
    known = known_movies(db, movies)
    return np.array(list(known.values()), np.int64)


def _as_list(given: object) -> list[object]:
    return [] if given is None else several(given)


def _stored_spellings(
    db: Transaction, column: InstrumentedAttribute[str], names: list[object], skip_unknown: bool
) -> list[str]:
    """Return the genres or tags in this column that equal one of the names, whatever their case and accents."""
    stored = {label: simplified(label) for label in db.connection.scalars(select(column).distinct())}
    wanted = {simplified(str(name).strip()): name for name in names}
    unknown = wanted.keys() - stored.values()
    if unknown and not skip_unknown:
        missing = min(unknown)
        nearest_first = sorted(stored, key=lambda label: (missing not in stored[label], label))
        cure = f"choose from {', '.join(nearest_first[:_MOST_CHOICES])}" if stored else f"import {column.key}s first"
        raise NotFoundError(f"no movie has the {column.key} {wanted[missing]}: {cure}")
    return [label for label, plain in stored.items() if plain in wanted]


def _first_and_last(years: Years) -> tuple[int, int]:
    """Return the first and the last year to include. An open end becomes the earliest or the latest possible year."""
    match years:
        case range(step=1):
            text = f"{years.start}..{years.stop - 1}"
        case (Integral() | None as start, Integral() | None as end):
            text = f"{start or ''}..{end or ''}"
        case _:
            text = str(years).strip()
    span = _SPAN.fullmatch(f"{text}..{text}" if text.isdecimal() else text)
    if span is None:
        raise InputError(f"give the years as 2015..2020, 2015.., ..2020 or 2015, not {years!r}")
    first = int(span[1] or 0)
    last = int(span[2] or _LAST_YEAR)
    if first > last:
        raise InputError(f"the years {text} end before they begin: give the earlier one first, in full")
    return first, last
