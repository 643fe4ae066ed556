"""Single cells: what they look like, and their values. Each parser raises `BadValue` for a bad row."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from cfsql.method.scale import MAX_RATING
from cfsql.text import unguard_cell

MAX_TITLE_LENGTH = 2000
MAX_GENRE_LENGTH = 500
MAX_DESCRIPTION_LENGTH = 100_000
UNREADABLE = "#N/A"

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_UNKNOWN = {"", "\\n", "null", "none", "na", "n/a", "#n/a", "nan", "nat", "-", "0000-00-00", "0000-00-00 00:00:00"}
_UNKNOWN.add("0001-01-01t00:00:00z")  # as Go writes no time
_TRUTH = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}


class BadValue(ValueError):
    """Makes its row a bad row. A format puts one in place of a cell, or as a row's only cell, that it cannot read."""


remembered = lru_cache(250_000)
"""Parses each distinct cell once."""


def text_of(cell: object) -> str:
    """A cell of any type without surrounding spaces. A missing value is empty."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="surrogateescape")
    is_nan = isinstance(cell, float) and cell != cell
    return "" if is_nan or type(cell).__name__ in ("NoneType", "NAType", "NaTType") else str(cell).strip()


def as_text(row: Iterable[Any]) -> list[str]:
    """All that is guessed about a table is guessed from its first rows as text, whatever their format."""
    return [UNREADABLE if isinstance(cell, BadValue) else text_of(cell) for cell in row]


def show(cell: object) -> str:
    """A cell for a message: short, and with control characters escaped."""
    text = text_of(cell)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def is_filled(cells: Iterable[Any]) -> bool:
    return any(map(text_of, cells))


def is_unknown(cell: object) -> bool:
    """Blank, or one of the ways in which exports spell NULL."""
    return text_of(cell).lower() in _UNKNOWN


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def number_of(text: str) -> float:
    return float(text.replace(",", "."))


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    return bool(cells) and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)


def repeats(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells)


def parse_text(cell: object, what: str, guarded: bool = False, limit: int | None = None) -> str:
    """`guarded` text may have an apostrophe that keeps a spreadsheet from running it."""
    if isinstance(cell, BadValue):
        raise cell
    text = text_of(cell)
    if not text:
        raise BadValue(f"the {what} is empty")
    if re.search("[\ud800-\udfff]", text):
        raise BadValue(f"the {what} {show(text)} is not valid in this encoding: name the right one with --encoding")
    if "\0" in text:
        raise BadValue(f"the {what} {show(text)} holds a NUL character")
    if limit and len(text) > limit:
        raise BadValue(f"the {what} is longer than {limit} characters")
    return unguard_cell(text) if guarded else text


def parse_rating(cell: object, sep: str | None, is_count: bool = False) -> float:
    """A comma may set off thousands. Between semicolons it does not, but in a count either mark may."""
    text = parse_text(cell, "rating", guarded=True).replace("−", "-")
    if is_count:  # as ledgers write them: 1 200, (3) and 3-
        text = re.sub(r"(?<=\d)\s(?=\d{3}\b)", "", text)
        text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text) and (is_count if sep == ";" else "," in text):
        left, right = text[:-4], text[-3:]
        raise BadValue(f"the rating {show(text)} has two readings: write it as {left}{right} or {left}.{right}0")
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    if not is_number(text):
        raise BadValue(f"the rating {show(text)} is not a number")
    if abs(number_of(text)) > MAX_RATING:
        raise BadValue(f"the rating {show(text)} is not a number between -1e15 and 1e15")
    return number_of(text)


def parse_hidden(cell: object) -> bool:
    word = parse_text(cell, "hidden").lower().removesuffix(".0")
    if word not in _TRUTH:
        raise BadValue(f"hidden is true or false, not {show(cell)}")
    return _TRUTH[word]


def year_in_title(title: str) -> int | None:
    """1995 for "Toy Story (1995)" and for "Land Before Time III (1995) (V)"."""
    year = re.search(r"\((1[89]\d\d|20\d\d)([-–]\d{0,4})?\)( ?\(\w{1,2}\))?$", title)
    return int(year[1]) if year else None


def parse_genres(cell: Any, guarded: bool = False, commas: bool = True) -> tuple[str, ...]:
    """From a list, or from text joined by bars, or else by `commas`."""
    if isinstance(cell, str | bytes) or not isinstance(cell, Iterable):
        text = parse_text(cell, "genre", guarded) if text_of(cell) else ""
        cell = text.split("," if commas and "|" not in text else "|")
        if commas and re.match(r"\[['\"\]]", text):  # a list, saved as text
            cell = [part.strip("[]'\" ") for part in cell]
    parts = (parse_text(part, "genre", limit=MAX_GENRE_LENGTH) for part in filter(text_of, cell))
    return tuple(dict.fromkeys(part for part in parts if part.lower() not in ("(no genres listed)", "unknown", "\\n")))
