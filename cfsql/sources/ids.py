"""Columns of keys to columns of ids."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import InputError
from cfsql.keys import id_of
from cfsql.sources.values import BadValue, Memo, is_unknown, show

_EXPONENT = re.compile(r"[0-9][.,]([0-9]+)[eE]\+([0-9]{1,2})")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. \xa0\u202f]\d{3})+")


class KeyColumn:
    """Gives ids for one column. A key reaches `keys` only once its block is confirmed to be good."""

    def __init__(self, role: str, keys: dict[int, str], parse: Callable[[object], str]) -> None:
        self._role = role
        self._keys = keys
        self._parse = parse
        self._memo = Memo(self._id, limit=500_000)
        self._unconfirmed: dict[int, str] = {}

    def ids(self, cells: Sequence[Any]) -> NDArray[np.int64]:
        return np.fromiter(map(self._memo.__getitem__, cells), np.int64, len(cells))

    def check(self, cell: object) -> None:
        self._memo[cell]

    def confirm(self) -> None:
        self._keys.update(self._unconfirmed)
        self._unconfirmed.clear()

    def forget_unconfirmed(self) -> None:
        if self._unconfirmed:
            self._unconfirmed.clear()
            self._memo.clear()

    def _id(self, cell: object) -> int:
        key = self._parse(cell)
        id_ = id_of(key)
        other = self._keys.get(id_) or self._unconfirmed.setdefault(id_, key)
        if other != key:
            raise InputError(f"the {self._role} keys {show(other)} and {show(key)} have the same id: rename one")
        return id_


def without_exponent(key: str) -> str:
    """196 for 1.960000e+02, as NumPy saves it. 9.78E+12 has lost digits, and stays as it is."""
    parts = _EXPONENT.fullmatch(key)
    if not parts or len(parts[1]) < int(parts[2]):
        return key
    number = Decimal(key.replace(",", "."))
    return str(int(number)) if number == int(number) and number <= 2**53 else key


class KeyCheck:
    """Refuses keys of a text file that would silently stand for another user or movie than was meant."""

    def __init__(self, role: str, header: str, sample: Sequence[str]) -> None:
        self._role, self._header = role, header
        keys = [key for key in map(str.strip, sample) if not is_unknown(key) and not _GROUPED.fullmatch(key)]
        self._integers = bool(keys) and all(map(str.isdecimal, keys))

    def __call__(self, key: str) -> None:
        if key.isascii() and key.isdecimal():
            return
        if key == self._header:
            fault = "repeats the header"
        elif _EXPONENT.fullmatch(key) or (self._integers and (key.isdecimal() or _GROUPED.fullmatch(key))):
            fault = "looks like a formatted number, not plain digits"
        elif self._integers and is_unknown(key):
            fault = "looks like a missing value"
        else:
            return
        raise BadValue(f"the {self._role} {show(key)} {fault}: with --columns, keys are taken as spelled")
