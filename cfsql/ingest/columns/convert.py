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
from cfsql.ingest.columns.names import DETAILS
from cfsql.ingest.columns.times import TimeColumn
from cfsql.ingest.columns.values import BadValue, is_filled, is_unknown, parse_text, remembered, show
from cfsql.ingest.lines import MISSING, Lines, Texts
from cfsql.ingest.table import Cells, Row, Rows, column_of, listed
from cfsql.keys import MAX_KEY_LENGTH, key_of
from cfsql.method.arrays import Floats, Ints
from cfsql.method.scale import MAX_RATING

_RECENT_BASKETS = 5000
"""The lines of a basket stand close together, so a parsed key need not be remembered for long."""
_PLAIN_KEY = re.compile(r"([#A-Za-z]{1,20}-?)?[0-9]{1,20}")


class Converter:
    """Converts the rows of one table. `keys["user"]` and `keys["movie"]` collect the keys by id."""

    def __init__(self, layout: Layout, keys: dict[str, dict[int, str]], table: int) -> None:
        self._table = table
        self._is_log = layout.is_log
        self._weight_column = layout.weight_column
        self._roles = layout.roles
        self._width = layout.width
        self._sep = layout.sample.table.sep
        self._key_columns = {role: KeyColumn(layout, role, known) for role, known in keys.items()}
        self._times = TimeColumn(layout.cells("time"), layout.sample.options.dates)
        self._amount_of = remembered(self._parse_amount)
        self._kind_of = remembered(self._parse_kind)
        self._basket_of = lru_cache(_RECENT_BASKETS)(self._parse_basket)
        self._is_export = layout.is_export
        self.details = Details(layout)
        self.without_movie = 0
        self.weights: dict[str, float] = {}
        """By kind, from an export of events."""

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
            lines = Lines(
                users=self._users(rows),
                movies=movies,
                amounts=self._amounts(rows),
                times=self._seconds(rows),
                kinds=self._texts(rows, "event", self._kind_of),
                baskets=self._texts(rows, "basket", self._basket_of),
                table_number=self._table,
                is_log=self._is_log,
            )
            if self._weight_column is not None and lines.kinds is not None:
                cells = dict(zip(lines.kinds, column_of(rows, self._weight_column), strict=True))
                self.weights |= {kind: values.parse_rating(cell, self._sep) for kind, cell in cells.items()}
            if self._roles.has_any(*DETAILS):
                self.details.add_lines(lines, rows)
        self.without_movie += without_movie
        return lines

    def id_in(self, row: Row, role: str) -> int | None:
        """Return the id of a bad row's user or movie, if it can be read."""
        with suppress(BadValue, LookupError, TypeError):
            return self._key_columns[role].id_of_cell(row[self._roles[role]])
        return None

    def is_by_guest(self, row: Row) -> bool:
        """Whether a bad row is whole, and names no user."""
        return len(row) == self._width and self.id_in(row, "user") == MISSING

    def remarks(self) -> list[str]:
        remarks = []
        if self._times.has_spreadsheet_days:
            remarks.append("time in spreadsheet days")
        if unread := list(self.details.unread_dates.values()):
            remarks.append(f"left out {len(unread):,} of the years or dates as unreadable, such as {show(unread[0])}")
        return remarks

    def _checked(self, rows: Rows) -> Rows:
        """Return the rows, once it is sure that each has every column that is used, and none too many."""
        if isinstance(rows, np.ndarray) and len(rows.dtype.names or ()) == self._width:
            return rows
        rows = listed(rows)
        if set(map(len, rows)) != {self._width}:
            last_used = max([*self._roles.columns.values(), *self._roles.tags])
            for row in rows:
                if len(row) == 1 and isinstance(row[0], BadValue):
                    raise row[0]
                if len(row) <= last_used or is_filled(row[self._width :]):
                    raise BadValue(f"expected {self._width} fields, found {len(row)}")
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
        return np.fromiter(map(parse, self._cells(rows, role)), object, len(rows))

    def _parse_amount(self, cell: object) -> float:
        if "count" not in self._roles:
            return values.parse_rating(cell, self._sep)
        if "event" in self._roles and is_unknown(cell):  # a view has no quantity
            return 1
        return values.parse_quantity(cell, self._sep)

    def _parse_kind(self, cell: object) -> str:
        return parse_text(cell, "event", self._sep is not None, MAX_KEY_LENGTH).casefold()

    def _parse_basket(self, cell: object) -> str | None:
        if isinstance(cell, str) and _PLAIN_KEY.fullmatch(cell):  # most need no more than this
            return cell
        if not values.text_of(cell) or (is_unknown(cell) and not self._is_export):
            return None
        return key_of(parse_text(cell, "basket", self._sep is not None, MAX_KEY_LENGTH))
