"""Columns of keys to columns of ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import InputError
from cfsql.keys import id_of
from cfsql.sources.values import BadValue, Memo, is_formatted_number, parse_key, show


class KeyColumn:
    """Gives ids for one column. A key reaches `keys` only once its block is confirmed to be good.

    Where `sample` shows a column of integers, one that a spreadsheet has formatted (1,300) is a bad value,
    because as a key it would not be 1300.
    """

    def __init__(self, role: str, keys: dict[int, str], guarded: bool, sample: Sequence[Any]) -> None:
        self._role = role
        self._keys = keys
        self._guarded = guarded
        unformatted = [cell for cell in sample if not is_formatted_number(cell)]
        self._integers = bool(unformatted) and all(str(cell).strip().isdecimal() for cell in unformatted)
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
        key = parse_key(cell, self._role, self._guarded)
        if self._integers and not key.isdecimal() and is_formatted_number(key):
            raise BadValue(
                f"the {self._role} {show(key)} looks like a formatted number: save it as plain digits, "
                "or pass --columns to keep keys as they are spelled"
            )
        id_ = id_of(key)
        other = self._keys.get(id_) or self._unconfirmed.setdefault(id_, key)
        if other != key:
            raise InputError(
                f"the {self._role} keys {show(other)} and {show(key)} have the same id: rename one"
            )
        return id_
