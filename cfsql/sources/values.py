"""Single cells: what they look like, and their values. Each parser raises `BadValue` for a bad row."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from cfsql.errors import InputError
from cfsql.keys import key_of
from cfsql.models import MAX_RATING
from cfsql.text import unguard_cell

MAX_TITLE_LENGTH = 2000
MAX_GENRE_LENGTH = 500

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_UNDECODED = re.compile("[\ud800-\udfff]")
_UNKNOWN = {
    *("\\n", "null", "none", "na", "n/a", "#n/a", "nan", "nat", "-"),
    *("0000-00-00", "0000-00-00 00:00:00"),
}
_YES = ("true", "t", "yes", "1")
_TRUTH = {"true": "1", "false": "0"}
_NO_GENRE = {"", "(no genres listed)", "unknown"}

T = TypeVar("T")


class BadValue(ValueError):
    """A cell that makes its row a bad row."""


class Memo(dict[Any, T], Generic[T]):
    """Parsed cells by raw cell, so that `map(memo.__getitem__, column)` stays in C for repeated values."""

    def __init__(self, parse: Callable[[Any], T], limit: int = 100_000) -> None:
        self._parse = parse
        self._limit = limit

    def __missing__(self, cell: Any) -> T:
        if len(self) >= self._limit:
            self.clear()
        value = self[cell] = self._parse(cell)
        return value


def show(cell: object) -> str:
    """A cell for a message: short, and with control characters escaped."""
    text = str(cell).strip()
    return repr(text if len(text) <= 40 else text[:40] + "...")


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_unknown(cell: object) -> bool:
    """Blank, or one of the ways in which exports spell NULL."""
    return is_blank(cell) or str(cell).strip().lower() in _UNKNOWN


def is_number(cell: object) -> bool:
    return bool(_NUMBER.fullmatch(str(cell).strip()))


def number_of(cell: object) -> float:
    """The value of a cell that `is_number`."""
    return float(str(cell).replace(",", "."))


def mostly(test: Callable[[Any], object], cells: Sequence[Any]) -> bool:
    return bool(cells) and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)


def _text(cell: object, what: str, guarded: bool) -> str:
    text = (cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)).strip()
    if _UNDECODED.search(text):
        raise BadValue(f"the {what} {show(text)} is not valid in this encoding: name the right one with --encoding")
    if "\0" in text:
        raise BadValue(f"the {what} {show(text)} holds a NUL character")
    return unguard_cell(text) if guarded else text


def parse_key(cell: object, what: str, guarded: bool) -> str:
    if is_blank(cell):
        raise BadValue(f"the {what} is empty")
    try:
        return key_of(_text(cell, what, guarded) if isinstance(cell, str | bytes) else cell)
    except InputError as error:
        raise BadValue(f"bad {what}: {error}") from None


def parse_rating(cell: Any, unclear_marks: str) -> float:
    """`unclear_marks` are those of "." and "," that might set off thousands in this column."""
    number = cell
    if isinstance(cell, str):
        text = unguard_cell(cell.strip())
        if _THOUSANDS_OR_DECIMAL.fullmatch(text) and text[-4] in unclear_marks:
            whole, decimal = text[:-4] + text[-3:], f"{text[:-4]}.{text[-3:]}0"
            raise BadValue(f"the rating {show(text)} has two readings: write it as {whole} or {decimal}")
        number = None if "_" in text else _TRUTH.get(text.lower(), text.replace(",", "."))
    try:
        rating = float(number)
    except (TypeError, ValueError, OverflowError):
        cause = "is empty" if is_blank(cell) else f"{show(cell)} is not a number"
        raise BadValue(f"the rating {cause}") from None
    if not abs(rating) <= MAX_RATING:
        raise BadValue(f"the rating {show(cell)} is not a number between -1e15 and 1e15")
    return rating


def parse_hidden(cell: object) -> bool | None:
    if is_blank(cell):
        return None
    text = str(cell).strip().lower().removesuffix(".0")
    if text not in (*_YES, "false", "f", "no", "0"):
        raise BadValue(f"hidden is true or false, not {show(cell)}")
    return text in _YES


def parse_title(cell: object, guarded: bool) -> str | None:
    if is_blank(cell):
        return None
    title = _text(cell, "title", guarded)
    if len(title) > MAX_TITLE_LENGTH:
        raise BadValue(f"the title is longer than {MAX_TITLE_LENGTH} characters")
    return unicodedata.normalize("NFC", title)


def parse_year(cell: object) -> int | None:
    if is_unknown(cell):
        return None
    year = re.fullmatch(r"(-?\d{1,4})(\.0+)?", str(cell).strip())
    if not year:
        raise BadValue(f"the year {show(cell)} is not a year")
    return int(year[1]) or None


def year_in_title(title: str | None) -> int | None:
    """1995 for "Toy Story (1995)" and for "Land Before Time III (1995) (V)"."""
    year = re.search(r"\((1[89]\d\d|20\d\d)([-–]\d{0,4})?\)( ?\(\w{1,2}\))?$", title or "")
    return int(year[1]) if year else None


def parse_genres(cell: object, guarded: bool, commas: bool = True) -> tuple[str, ...]:
    """From a list, or from text joined by bars, or else by `commas`."""
    if is_blank(cell) or str(cell) == "\\N":
        return ()
    if isinstance(cell, Iterable) and not isinstance(cell, str | bytes):
        parts = [_text(part, "genre", False) for part in cell if not is_blank(part)]
    else:
        text = _text(cell, "genre", guarded)
        parts = [part.strip() for part in text.split("," if commas and "|" not in text else "|")]
    if any(len(part) > MAX_GENRE_LENGTH for part in parts):
        raise BadValue(f"a genre is longer than {MAX_GENRE_LENGTH} characters")
    return tuple(dict.fromkeys(part for part in parts if part.lower() not in _NO_GENRE))
