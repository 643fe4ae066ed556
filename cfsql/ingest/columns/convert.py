"""Rows of raw cells to lines and movies, a column at a time."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import compress

import numpy as np

from cfsql.ingest.columns import values
from cfsql.ingest.columns.details import Details
from cfsql.ingest.columns.keys import KeyColumn
from cfsql.ingest.columns.layout import Layout
from cfsql.ingest.columns.times import TimeColumn
from cfsql.ingest.columns.values import BadValue, is_filled, is_unknown, parse_text, remembered, show
from cfsql.ingest.gathered import Catalog
from cfsql.ingest.lines import MISSING, Lines, SkippedPair, Texts
from cfsql.ingest.table import Cells, Row, Rows, column_of, listed
from cfsql.keys import MAX_KEY_LENGTH, key_of
from cfsql.method.arrays import Floats, Ints
from cfsql.method.scale import MAX_RATING

_RECENT_BASKETS = 5000
"""The lines of a basket stand close together, so a parsed key need not be remembered for long."""
_PLAIN_KEY = re.compile(r"([#A-Za-z]{1,20}-?)?[0-9]{1,20}")


class Converter:
    """Converts the rows of one table. The keys that it meets go into the `catalog`."""

    def __init__(self, layout: Layout, catalog: Catalog, table_number: int) -> None:
        self.layout = layout
        self.details = Details(layout)
        self.without_movie = 0
        """How many rows were left out for naming no movie."""
        self.exported_weights: dict[str, float] = {}
        """By kind, from an export of events."""
        self._table_number = table_number
        self._roles = layout.roles
        self._spelling = layout.spelling
        self._key_columns = {
            "user": KeyColumn(layout, "user", catalog.user_keys),
            "movie": KeyColumn(layout, "movie", catalog.movie_keys),
        }
        self._times = TimeColumn(layout.cells("time"), layout.sample.options.dates)
        self._amount_of = remembered(self._parse_amount)
        self._kind_of = remembered(self._parse_kind)
        self._basket_of = lru_cache(_RECENT_BASKETS)(self._parse_basket)

    def convert(self, rows: Rows) -> Lines | None:
        """Return the rows as lines, or None for a catalog's.

        If any row is bad, this keeps nothing and raises `BadValue` or, for a list in place of a value, `TypeError`.
        """
        rows = self._checked(rows)
        movies = self._key_columns["movie"].ids(self._cells(rows, "movie"))
        has_movie = movies != MISSING
        without_movie = 0
        if not has_movie.all():
            without_movie = sum(map(is_filled, compress(rows, ~has_movie)))
            rows = list(compress(listed(rows), has_movie))
            movies = movies[has_movie]

        lines = None
        if self._roles.is_catalog:
            self.details.add_catalog(movies.tolist(), listed(rows))
        else:
            lines = self._lines(rows, movies)
        self.without_movie += without_movie
        return lines

    def _lines(self, rows: Rows, movies: Ints) -> Lines:
        """Return the lines of rows that each name a movie, and note the weights and the details that they carry."""
        lines = Lines(
            users=self._users(rows),
            movies=movies,
            amounts=self._amounts(rows),
            times=self._seconds(rows),
            kinds=self._texts(rows, "event", self._kind_of),
            baskets=self._texts(rows, "basket", self._basket_of),
            table_number=self._table_number,
            is_log=self.layout.is_log,
        )
        if self.layout.weight_column is not None and lines.kinds is not None:
            cells = dict(zip(lines.kinds, column_of(rows, self.layout.weight_column), strict=True))
            self.exported_weights |= {kind: values.parse_rating(cell, self._spelling) for kind, cell in cells.items()}
        if self._roles.details:
            self.details.add_lines(lines, rows)
        return lines

    def pair_of(self, bad_row: Row) -> SkippedPair:
        """Return as much as can be read of a bad row's user and movie."""
        return SkippedPair(self._id_in(bad_row, "user"), self._id_in(bad_row, "movie"))

    def _id_in(self, row: Row, role: str) -> int | None:
        with suppress(BadValue, LookupError, TypeError):
            return self._key_columns[role].id_of_cell(row[self._roles[role]])
        return None

    def is_by_guest(self, row: Row) -> bool:
        """Return whether a bad row is whole, and names no user."""
        return len(row) == self.layout.width and self._id_in(row, "user") == MISSING

    def remarks(self) -> list[str]:
        """Return what the summary should say about the values."""
        remarks = []
        if self._times.has_spreadsheet_days:
            remarks.append("time in spreadsheet days")
        if unread := list(self.details.unread_dates.values()):
            remarks.append(f"left out {len(unread):,} of the years or dates as unreadable, such as {show(unread[0])}")
        return remarks

    def _checked(self, rows: Rows) -> Rows:
        """Return the rows, once it is sure that each has every column that is used, and none too many."""
        width = self.layout.width
        if isinstance(rows, np.ndarray) and len(rows.dtype.names or ()) == width:
            return rows
        rows = listed(rows)
        if set(map(len, rows)) != {width}:
            last_used = max(self._roles.used)
            for row in rows:
                if len(row) == 1 and isinstance(row[0], BadValue):
                    raise row[0]
                if len(row) <= last_used or is_filled(row[width:]):
                    raise BadValue(f"expected {width} fields, found {len(row)}")
        return rows

    def _cells(self, rows: Rows, role: str) -> Cells:
        return column_of(rows, self._roles[role])

    def _users(self, rows: Rows) -> Ints:
        if "user" not in self._roles:
            return np.full(len(rows), MISSING, np.int64)
        return self._key_columns["user"].ids(self._cells(rows, "user"))

    def _amounts(self, rows: Rows) -> Floats:
        role = "count" if "count" in self._roles else "rating"
        if role not in self._roles:
            return np.ones(len(rows))
        cells = self._cells(rows, role)
        if isinstance(cells, np.ndarray) and cells.dtype == np.int64 and cells.max() <= MAX_RATING:
            return cells.astype(float)
        return np.fromiter(map(self._amount_of, cells), float, len(cells))

    def _seconds(self, rows: Rows) -> Floats:
        if "time" not in self._roles:
            return np.full(len(rows), np.nan)
        cells = self._cells(rows, "time")
        self._times.learn_order(cells)
        return self._times.seconds(cells)

    def _texts(self, rows: Rows, role: str, parse: Callable[[object], str | None]) -> Texts | None:
        if role not in self._roles:
            return None
        cells = self._cells(rows, role)
        if isinstance(cells, np.ndarray):
            cells = cells.tolist()  # Python's integers are looked up faster than NumPy's
        return np.fromiter(map(parse, cells), object, len(rows))

    def _parse_amount(self, cell: object) -> float:
        if "count" not in self._roles:
            return values.parse_rating(cell, self._spelling)
        if "event" in self._roles and is_unknown(cell):  # a view has no quantity
            return 1
        return values.parse_quantity(cell, self._spelling)

    def _parse_kind(self, cell: object) -> str:
        return parse_text(cell, "event", self._spelling.is_guarded, MAX_KEY_LENGTH).casefold()

    def _parse_basket(self, cell: object) -> str | None:
        if isinstance(cell, str | int) and _PLAIN_KEY.fullmatch(str(cell)):  # most need no more than this
            return str(cell)
        if not values.text_of(cell) or (is_unknown(cell) and not self._spelling.is_export):
            return None
        return key_of(parse_text(cell, "basket", self._spelling.is_guarded, MAX_KEY_LENGTH))
