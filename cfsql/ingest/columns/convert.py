"""Rows of raw cells to ratings and movies, a column at a time."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from cfsql.errors import InputError
from cfsql.ingest.columns import values
from cfsql.ingest.columns.header import Row
from cfsql.ingest.columns.layout import U_ITEM_FLAGS, Layout
from cfsql.ingest.columns.names import DETAILS
from cfsql.ingest.columns.times import AmbiguousDate, TimeColumn
from cfsql.ingest.columns.values import BadValue, is_blank, is_unknown, parse_text, remembered, show
from cfsql.ingest.options import ReadOptions
from cfsql.keys import id_of, key_of
from cfsql.method.ratings import Entries, entries
from cfsql.models import MAX_RATING

_NOBODY = -1
_EXPONENT = re.compile(r"[0-9][.,]([0-9]+)[eE]\+([0-9]{1,2})")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. \xa0\u202f]\d{3})+")
_U_ITEM_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|Horror|Musical"
    "|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)


class MovieRow(NamedTuple):
    """None means that the source does not say."""

    title: str | None
    release_date: date | None
    year: int | None
    genres: tuple[str, ...] | None
    hidden: bool | None


class Converter:
    """For one table. `keys[role]` collects the keys by id, and `weigh` gives the weight of an event."""

    def __init__(
        self, layout: Layout, sep: str | None, options: ReadOptions, keys: dict[str, Any], weigh: Callable[..., float]
    ) -> None:
        self._layout, self._keys, self._guarded, roles = layout, keys, sep is not None, layout.roles
        self._roles, self._width = roles, 3 if layout.grid else len(layout.sample)
        self._is_foreign = self._guarded and not layout.is_export  # only then may a key have been reformatted
        self._checks_keys = self._is_foreign and not options.columns and not layout.grid
        self._numbered = {role for role in keys if role in roles and _are_integers(layout.sample[roles[role]])}
        self._memos: dict[str, Callable[[Any], Any]] = {role: remembered(partial(self._id, role)) for role in keys} | {
            "rating": remembered(partial(values.parse_rating, sep=sep)),
            "count": remembered(partial(self._count, sep)),
            "event": remembered(lambda cell: weigh(parse_text(cell, "event"))),
        }
        self.times = {r: TimeColumn(layout.sample[roles[r]], options.dates) for r in ("time", "date") if r in roles}
        self.movies: dict[int, MovieRow] = {}
        self.without_user = 0
        self.unread_dates: dict[int, Any] = {}

    def convert(self, rows: Any) -> Entries:
        """Raises `BadValue` or, for a cell that is a list, `TypeError`, and keeps nothing if any row is bad."""
        roles, guests = self._roles, 0
        if isinstance(rows, np.ndarray) and (len(rows.dtype) != self._width or roles.keys() & {"event", *DETAILS}):
            rows = rows.tolist()
        for row in rows if isinstance(rows, list) and set(map(len, rows)) != {self._width} else ():
            if len(row) <= max(roles.values()) or not all(map(is_blank, row[self._width :])):
                is_unread = len(row) == 1 and isinstance(row[0], BadValue)
                raise row[0] if is_unread else BadValue(f"expected {self._width} fields, found {len(row)}")
        users = self._column("user", rows, np.int64)
        if (nobody := users == _NOBODY).any():
            rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
            guests = sum(not all(map(is_blank, row)) for row in compress(rows, nobody))
            users, rows = users[~nobody], list(compress(rows, ~nobody))
        movies = self._column("movie", rows, np.int64)
        amounts, weights = self._column("count" if "count" in roles else "rating", rows), self._column("event", rows)
        ratings = np.where(weights < 0, abs(amounts), amounts) * weights  # a return may have a minus sign of its own
        times = self.times["time"].seconds(self._cells("time", rows)) if "time" in roles else np.nan
        if "user" not in roles:
            self.movies.update(list(zip(movies.tolist(), map(self._movie, movies.tolist(), rows), strict=True)))
        elif roles.keys() & DETAILS:  # each rating repeats its movie's details, so one row a movie is enough
            new = ((id_, row) for id_, row in zip(movies.tolist(), rows, strict=True) if id_ not in self.movies)
            first = dict(reversed([(id_, row) for id_, row in new if not is_blank(row[roles.get("title", 0)])]))
            self.movies |= {id_: self._movie(id_, row) for id_, row in first.items()}
        self.without_user += guests
        return entries(users, movies, ratings, times)[: None if "user" in roles else 0]

    def id_in(self, row: Row, role: str) -> int | None:
        """Of a bad row's user or movie, where it can be read."""
        with suppress(BadValue, LookupError, TypeError):
            return self._memos[role](row[self._roles[role]])
        return None

    def _cells(self, role: str, rows: Any) -> Any:
        column = self._roles[role]
        return rows[f"f{column}"] if isinstance(rows, np.ndarray) else list(map(itemgetter(column), rows))

    def _column(self, role: str, rows: Any, kind: type = float) -> Any:
        if role not in self._roles:
            return np.ones(len(rows), kind)
        cells = self._cells(role, rows)
        if isinstance(cells, np.ndarray) and cells.dtype == np.int64 and cells.max() <= MAX_RATING:
            return cells
        return np.fromiter(map(self._memos[role], cells), kind, len(cells))

    def _count(self, sep: str | None, cell: object) -> float:
        return 1 if "event" in self._roles and is_unknown(cell) else values.parse_rating(cell, sep, True)

    def _id(self, role: str, cell: object) -> int:
        if isinstance(cell, str) and cell.isascii() and cell.isdecimal() and (id_ := id_of(cell)) >= 0:
            return id_
        is_missing = is_blank(cell) or (is_unknown(cell) and (role in self._numbered or str(cell).isupper()))
        if role == "user" and is_missing and "rating" not in self._roles:
            return _NOBODY
        if role == "movie" and is_blank(cell):
            raise BadValue("the movie is empty: if another column has every movie, pass --columns movie=ITS_NUMBER")
        try:
            is_text = is_blank(cell) or isinstance(cell, str | bytes | BadValue)
            key = key_of(parse_text(cell, role, self._guarded) if is_text else cell)
        except InputError as error:
            raise BadValue(f"bad {role}: {error}") from None
        if self._is_foreign and (parts := _EXPONENT.fullmatch(key)) and len(parts[1]) >= int(parts[2]):
            number = Decimal(key.replace(",", "."))  # 1.960000e+02, as NumPy saves it. 9.78E+12 has lost digits.
            key = str(int(number)) if number == int(number) <= 2**53 else key
        if self._checks_keys and not (key.isascii() and key.isdecimal()) and (fault := self._fault(role, key)):
            raise BadValue(f"the {role} {show(key)} {fault}: if it really is a key, --columns takes keys as spelled")
        if (id_ := id_of(key)) < 0 and (other := self._keys[role].setdefault(id_, key)) != key:
            raise InputError(f"the {role} keys {show(other)} and {show(key)} have the same id: rename one")
        return id_

    def _fault(self, role: str, key: str) -> str | None:
        if key == self._layout.name(self._roles[role]):
            return "repeats the header"
        if _EXPONENT.fullmatch(key) or (role in self._numbered and (key.isdecimal() or _GROUPED.fullmatch(key))):
            return "looks like a formatted number, not plain digits"
        return "looks like a missing value" if role in self._numbered and is_unknown(key) else None

    def _movie(self, id_: int, row: Row) -> MovieRow:
        cells = {role: row[column] for role, column in self._roles.items() if not is_blank(row[column])}
        title = values.parse_title(cells["title"], self._guarded) if "title" in cells else None
        day, year = None, None if self._layout.is_export else values.year_in_title(title)
        for cell in (cells[role] for role in ("date", "year") if role in cells and not is_unknown(cells[role])):
            try:
                if alone := re.fullmatch(r"(-?\d{1,4})(\.0+|-\d\d)?", parse_text(cell, "year")):
                    year = int(alone[1]) or year
                else:
                    year = (day := self.times.get("date", TimeColumn([], None)).moment(cell).date()).year
            except AmbiguousDate:
                raise
            except BadValue:
                self.unread_dates[id_] = cell
        genres = None
        if "genres" in self._roles:
            genres = values.parse_genres(cells.get("genres"), self._guarded, commas=not self._layout.is_export)
        elif self._layout.is_u_item:
            flags = (str(flag).strip() == "1" for flag in row[U_ITEM_FLAGS])
            genres = values.parse_genres(compress(_U_ITEM_GENRES.split("|"), flags))
        return MovieRow(title, day, year, genres, values.parse_hidden(cells["hidden"]) if "hidden" in cells else None)


def _are_integers(sample: list[Any]) -> bool:
    keys = [str(cell).strip().removesuffix(".0") for cell in sample if not _GROUPED.fullmatch(str(cell).strip())]
    return bool(keys) and all(map(str.isdecimal, keys))
