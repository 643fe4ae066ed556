"""Rows of raw cells to ratings and movies, a column at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import compress, filterfalse
from operator import itemgetter
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from cfsql.errors import InputError
from cfsql.ingest.columns import values
from cfsql.ingest.columns.by_name import is_tag_list
from cfsql.ingest.columns.layout import U_ITEM_FLAGS, Layout
from cfsql.ingest.columns.names import DETAILS
from cfsql.ingest.columns.times import TimeColumn
from cfsql.ingest.columns.values import BadValue, is_filled, is_unknown, parse_text, remembered, show, text_of
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import Row
from cfsql.keys import MAX_KEY_LENGTH, id_of, key_of
from cfsql.method.ratings import ENTRY, Entries, entries
from cfsql.method.scale import MAX_RATING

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
    description: str | None = None
    tags: tuple[str, ...] | None = None
    group_key: str | None = None


class Converter:
    """For one table. `keys[role]` collects the keys by id, and `weigh` gives the weight of an event."""

    def __init__(self, layout: Layout, options: ReadOptions, keys: dict[str, Any], weigh: Callable[..., float]) -> None:
        self._layout, self._keys, self.roles, sep = layout, keys, layout.roles, layout.table.sep
        self._guarded, self._width = sep is not None, 3 if layout.grid else len(layout.sample)
        self._is_foreign = self._guarded and not layout.is_export  # only then may a key have been reformatted
        self._checks_keys = self._is_foreign and not options.columns and not layout.grid
        self._numbered = {role for role in keys if _are_integers(layout.cells(role))}
        self._parsers: dict[str, Any] = {role: remembered(partial(self._id, role)) for role in keys} | {
            "rating": remembered(partial(values.parse_rating, sep=sep)),
            "count": remembered(partial(self._count, sep)),
            "event": remembered(lambda cell: weigh(parse_text(cell, "event"))),
        }
        self._times = {role: TimeColumn(layout.cells(role), options.dates) for role in ("time", "date")}
        self.movies: dict[int, MovieRow] = {}
        self.added_tags: set[tuple[int, str]] = set()
        """From a table with a row for each tag."""
        self.without_user = 0
        self._unread_dates: dict[int, Any] = {}

    def convert(self, rows: Any) -> Entries:
        """Raises `BadValue` or, for a cell that is a list, `TypeError`, and keeps nothing if any row is bad."""
        roles, guests = self.roles, 0
        for role in self._times.keys() & roles:
            self._times[role].learn_order(row[roles[role]] for row in rows if len(row) > roles[role])
        if isinstance(rows, np.ndarray) and (len(rows.dtype) != self._width or roles.keys() & {"event", *DETAILS}):
            rows = rows.tolist()
        if isinstance(rows, list) and set(map(len, rows)) != {self._width}:
            self._check_widths(rows)
        users = self._column("user", rows, np.int64)
        is_named = users != _NOBODY
        if not is_named.all():
            guests = sum(map(is_filled, compress(rows, ~is_named)))
            users, rows = users[is_named], list(compress(rows, is_named))
        movies = self._column("movie", rows, np.int64)
        amounts, weights = self._column("count" if "count" in roles else "rating", rows), self._column("event", rows)
        ratings = np.where(weights < 0, abs(amounts), amounts) * weights  # a return may have a minus sign of its own
        times = self._times["time"].seconds(self._cells("time", rows)) if "time" in roles else np.nan
        if "user" not in roles and roles.keys() & DETAILS == {"tags"} and self._is_tag_list():
            tagged = zip(movies.tolist(), rows, strict=True)
            self.added_tags |= {(id_, tag) for id_, row in tagged for tag in self._tags(row)}
            return np.empty(0, ENTRY)
        if "user" not in roles:
            self.movies |= {id_: self._movie(id_, row) for id_, row in zip(movies.tolist(), rows, strict=True)}
            return np.empty(0, ENTRY)
        if roles.keys() & DETAILS:  # each rating repeats its movie's details, so the first with a title is enough
            new = ((id_, row) for id_, row in zip(movies.tolist(), rows, strict=True) if id_ not in self.movies)
            first = dict(reversed([(id_, row) for id_, row in new if text_of(row[roles.get("title", 0)])]))
            self.movies |= {id_: self._movie(id_, row) for id_, row in first.items()}
        self.without_user += guests
        return entries(users, movies, ratings, times)

    def id_in(self, row: Row, role: str) -> int | None:
        """Of a bad row's user or movie, where it can be read."""
        with suppress(BadValue, LookupError, TypeError):
            return self._parsers[role](row[self.roles[role]])
        return None

    def remarks(self) -> Iterator[str]:
        yield from (f"{role} in spreadsheet days" for role, times in self._times.items() if times.spreadsheet_days)
        if unread := list(self._unread_dates.values()):
            yield f"left out {len(unread):,} of the years or dates as unreadable, such as {show(unread[0])}"

    def _check_widths(self, rows: list[Row]) -> None:
        for row in rows:
            if len(row) == 1 and isinstance(row[0], BadValue):
                raise row[0]
            if len(row) <= max(self.roles.values()) or is_filled(row[self._width :]):
                raise BadValue(f"expected {self._width} fields, found {len(row)}")

    def _cells(self, role: str, rows: Any) -> Any:
        column = self.roles[role]
        return rows[f"f{column}"] if isinstance(rows, np.ndarray) else list(map(itemgetter(column), rows))

    def _column(self, role: str, rows: Any, kind: type = float) -> Any:
        if role not in self.roles:
            return np.ones(len(rows), kind)
        cells = self._cells(role, rows)
        if isinstance(cells, np.ndarray) and cells.dtype == np.int64 and cells.max() <= MAX_RATING:
            return cells
        return np.fromiter(map(self._parsers[role], cells), kind, len(cells))

    def _count(self, sep: str | None, cell: object) -> float:
        return 1 if "event" in self.roles and is_unknown(cell) else values.parse_rating(cell, sep, is_count=True)

    def _id(self, role: str, cell: object) -> int:
        text = text_of(cell)
        if text.isdecimal() and id_of(text) >= 0:  # most keys need no more than this
            return int(text)
        is_missing = not text or (is_unknown(text) and (role in self._numbered or text.isupper()))
        if role == "user" and is_missing and "rating" not in self.roles:
            return _NOBODY
        if role == "movie" and not text:
            raise BadValue("the movie is empty: if another column has every movie, pass --columns movie=ITS_NUMBER")
        try:
            is_text = not text or isinstance(cell, str | bytes | BadValue)
            key = key_of(parse_text(cell, role, self._guarded) if is_text else cell)
        except InputError as error:
            raise BadValue(f"bad {role}: {error}") from None
        if self._is_foreign and (parts := _EXPONENT.fullmatch(key)) and len(parts[1]) >= int(parts[2]):
            number = Decimal(key.replace(",", "."))  # 1.960000e+02, as NumPy saves it. 9.78E+12 has lost digits.
            key = str(int(number)) if number == int(number) <= 2**53 else key
        if self._checks_keys and (fault := self._fault(role, key)):
            raise BadValue(f"the {role} {show(key)} {fault}: if it really is a key, --columns takes keys as spelled")
        id_ = id_of(key)
        if id_ < 0 and self._keys[role].setdefault(id_, key) != key:
            raise InputError(f"the {role} {show(key)} has the same id as {show(self._keys[role][id_])}: rename one")
        return id_

    def _fault(self, role: str, key: str) -> str | None:
        is_grouped = _GROUPED.fullmatch(key) or (key.isdecimal() and not key.isascii())
        if _EXPONENT.fullmatch(key) or (role in self._numbered and is_grouped):
            return "looks like a formatted number, not plain digits"
        if role in self._numbered and is_unknown(key):
            return "looks like a missing value"
        return "repeats the header" if key == self._layout.name(self.roles[role]) else None

    def _movie(self, id_: int, row: Row) -> MovieRow:
        cells = {role: row[column] for role, column in self.roles.items() if text_of(row[column])}
        title = parse_text(cells["title"], "title", self._guarded, values.MAX_TITLE_LENGTH) if "title" in cells else ""
        day, year = None, None if self._layout.is_export else values.year_in_title(title)
        for cell in filterfalse(is_unknown, map(cells.get, ("date", "year"))):
            try:
                if alone := re.fullmatch(r"(-?\d{1,4})(\.0+|-\d\d)?", text_of(cell)):
                    year = int(alone[1]) or year
                else:
                    day = self._times["date"].moment(cell).date()
                    year = day.year
            except BadValue:
                self._unread_dates[id_] = cell
        genres = None
        if "genres" in self.roles:
            genres = values.parse_genres(cells.get("genres"), self._guarded, commas=not self._layout.is_export)
        elif self._layout.is_u_item:
            flags = (text_of(flag) == "1" for flag in row[U_ITEM_FLAGS])
            genres = values.parse_genres(compress(_U_ITEM_GENRES.split("|"), flags))
        hidden = values.parse_hidden(cells["hidden"]) if "hidden" in cells else None
        description = group_key = None
        if "description" in cells:
            description = parse_text(cells["description"], "description", self._guarded, values.MAX_DESCRIPTION_LENGTH)
        if "group" in cells and (self._layout.is_export or not is_unknown(cells["group"])):
            group_key = parse_text(cells["group"], "group", self._guarded, MAX_KEY_LENGTH)
        tags = self._tags(row) if "tags" in self.roles else None
        return MovieRow(normalize("NFC", title) or None, day, year, genres, hidden, description, tags, group_key)

    def _is_tag_list(self) -> bool:
        return not self._layout.names or is_tag_list(self._layout.names)

    def _tags(self, row: Row) -> tuple[str, ...]:
        """Commas part the values only under a plural name: an author may be "Austen, Jane"."""
        tags: list[str] = []
        for column in self._layout.tag_columns:
            commas = self._layout.name(column).lower().endswith(("s", "cast")) and not self._layout.is_export
            tags += values.parse_genres(row[column], self._guarded, commas)
        return tuple(dict.fromkeys(tags))


def _are_integers(sample: list[str]) -> bool:
    keys = [cell.removesuffix(".0") for cell in sample if not _GROUPED.fullmatch(cell)]
    return bool(keys) and all(map(str.isdecimal, keys))
