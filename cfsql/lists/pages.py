"""The part of a list that a caller asks for."""

from numbers import Integral
from typing import NamedTuple, Self

from cfsql.errors import InputError
from cfsql.method.settings import MAX_COUNT

DEFAULT_COUNT = 20


class Page(NamedTuple):
    """The places after the first `offset`, up to the rank `end`."""

    offset: int
    end: int

    @classmethod
    def of(cls, n: int | None, offset: int | None = None) -> Self:
        """Return the page of `n` places that skips `offset`. None stands for the default of each."""
        n = DEFAULT_COUNT if n is None else n
        offset = 0 if offset is None else offset
        if not isinstance(n, Integral) or not isinstance(offset, Integral):
            raise InputError(f"n and the offset must be whole numbers, not {n!r} and {offset!r}")
        if not 1 <= n <= MAX_COUNT:
            raise InputError(f"n must be from 1 to {MAX_COUNT:,}, not {n}")
        if not 0 <= offset <= MAX_COUNT - n:
            raise InputError(f"the offset must be from 0 to {MAX_COUNT - n:,}, not {offset}")
        return cls(int(offset), int(offset + n))

    def cut[T](self, items: list[T]) -> list[T]:
        """Return this page of a list that starts at rank 1."""
        return items[self.offset : self.end]
