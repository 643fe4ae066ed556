"""A column of users' or movies' keys, read as ids."""

import re
from decimal import Decimal

import numpy as np

from cfsql.errors import InputError
from cfsql.ingest.columns.layout import Layout
from cfsql.ingest.columns.values import BadValue, is_placeholder, is_unknown, parse_text, remembered, show, text_of
from cfsql.ingest.lines import MISSING
from cfsql.ingest.table import Cells
from cfsql.keys import MAX_KEY_LENGTH, id_of, key_of
from cfsql.method.arrays import Ints

_EXPONENT = re.compile(r"[0-9](?:[.,]|(?=[eE]))([0-9]*)[eE]\+([0-9]{1,2})")
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,. \xa0\u202f]\d{3})+")
_WORDS_FOR_A_GUEST = ("guest", "anonymous")


class KeyColumn:
    """Reads the "user" or the "movie" of one table. `keys` collects, by id, the keys that are not the id itself."""

    def __init__(self, layout: Layout, role: str, keys: dict[int, str]) -> None:
        sample = layout.sample
        roles = layout.roles
        self._role = role
        self._keys = keys
        self._is_export = layout.is_export
        self._is_delimited = sample.table.sep is not None
        self._may_be_reformatted = self._is_delimited and not layout.is_export
        self._refuses_damage = self._may_be_reformatted and not sample.options.columns and not layout.is_reshaped
        self._heading = layout.name(role)
        self._holds_integers = _are_integers(layout.cells(role))
        has_guests = role == "user" and "rating" not in roles
        has_events_without_movies = role == "movie" and "event" in roles  # such as a search
        self._may_be_blank = has_guests or has_events_without_movies
        self.id_of_cell = remembered(self._id_of_cell)

    def ids(self, cells: Cells) -> Ints:
        """Return the id of each cell, or `MISSING` where it rightly names nobody."""
        if isinstance(cells, np.ndarray) and cells.dtype == np.int64:
            return cells
        return np.fromiter(map(self.id_of_cell, cells), np.int64, len(cells))

    def _id_of_cell(self, cell: object) -> int:
        """Return the id of a cell, and note its key. Raise `BadValue` for one that is empty or damaged."""
        text = text_of(cell)
        if text.isdecimal() and id_of(text) >= 0:  # most keys need no more than this
            return int(text)
        if self._names_nobody(text):
            return MISSING
        if self._role == "movie" and not text:
            raise BadValue("the movie is empty: if another column has every movie, pass --columns movie=ITS_NUMBER")
        key = self._key_of_cell(cell)
        if self._refuses_damage and (damage := self._damage(key)):
            cure = "if it really is a key, --columns takes keys as spelled"
            raise BadValue(f"the {self._role} {show(key)} {damage}: {cure}")
        id_ = id_of(key)
        if id_ < 0 and self._keys.setdefault(id_, key) != key:
            raise InputError(f"the {self._role} {show(key)} has the same id as {show(self._keys[id_])}: rename one")
        return id_

    def _names_nobody(self, text: str) -> bool:
        """Return whether a cell is a placeholder or, where a line needs no such key, blank or a word for a guest."""
        if self._is_export:
            return self._may_be_blank and not text
        if is_placeholder(text):
            return True
        is_null = is_unknown(text) and (self._holds_integers or text.isupper())  # "Nan" may be somebody's name
        is_guest = self._role == "user" and text.lower() in _WORDS_FOR_A_GUEST
        return self._may_be_blank and (not text or is_null or is_guest)

    def _key_of_cell(self, cell: object) -> str:
        if isinstance(cell, Decimal) and cell.adjusted() > MAX_KEY_LENGTH:
            raise BadValue(f"the {self._role} is longer than {MAX_KEY_LENGTH} characters")
        if isinstance(cell, str | bytes | BadValue) or not text_of(cell):
            cell = parse_text(cell, self._role, guarded=self._is_delimited)
        try:
            key = key_of(cell)
        except InputError as error:
            raise BadValue(f"bad {self._role}: {error}") from None
        return _without_exponent(key) if self._may_be_reformatted else key

    def _damage(self, key: str) -> str | None:
        """Return how a key seems to have been damaged, as by a spreadsheet or by joining files, or None."""
        is_formatted = _GROUPED_DIGITS.fullmatch(key) or (key.isdecimal() and not key.isascii())
        if _EXPONENT.fullmatch(key) or (self._holds_integers and is_formatted):
            return "looks like a formatted number, not plain digits"
        if self._holds_integers and is_unknown(key):
            return "looks like a missing value"
        return "repeats the header" if key == self._heading else None


def _without_exponent(key: str) -> str:
    """Return 196 for 1.960000e+02, as NumPy saves it. 9.78E+12 has lost digits, and stays as it is."""
    parts = _EXPONENT.fullmatch(key)
    if not parts or len(parts[1]) < int(parts[2]):
        return key
    number = Decimal(key.replace(",", "."))
    return str(int(number)) if number == int(number) <= 2**53 else key


def _are_integers(cells: list[str]) -> bool:
    """Return whether the keys are integers, apart from those with grouped digits such as 1,300."""
    keys = [cell.removesuffix(".0") for cell in cells if not _GROUPED_DIGITS.fullmatch(cell)]
    return bool(keys) and all(map(str.isdecimal, keys))
