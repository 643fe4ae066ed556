"""Single cells: what they look like, and their values. Each parser raises `BadValue` for a bad row."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from cfsql.models import MAX_RATING
from cfsql.text import unguard_cell

MAX_TITLE_LENGTH = 2000
MAX_GENRE_LENGTH = 500

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_UNKNOWN = {"\\n", "null", "none", "na", "n/a", "#n/a", "nan", "nat", "-", "0000-00-00", "0000-00-00 00:00:00"}
_UNKNOWN |= {"0001-01-01t00:00:00z"}  # as Go writes no time
_TRUTH = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}


class BadValue(ValueError):
    """Makes its row a bad row. A format puts one in place of a cell, or as a row's only cell, that it cannot read."""


remembered = lru_cache(250_000)
"""Parses each distinct cell once."""


def show(cell: object) -> str:
    """A cell for a message: short, and with control characters escaped."""
    text = str(cell).strip()
    return repr(text if len(text) <= 40 else text[:40] + "...")


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell)


def is_unknown(cell: object) -> bool:
    """Blank, or one of the ways in which exports spell NULL."""
    return is_blank(cell) or str(cell).strip().lower() in _UNKNOWN


def is_number(cell: object) -> bool:
    return bool(_NUMBER.fullmatch(str(cell).strip()))


def number_of(cell: object) -> float:
    return float(str(cell).replace(",", "."))


def mostly(test: Callable[[Any], object], cells: Sequence[Any]) -> bool:
    return bool(cells) and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)


def parse_text(cell: object, what: str, guarded: bool = False, limit: int | None = None) -> str:
    """`guarded` text may have an apostrophe that keeps a spreadsheet from running it."""
    if isinstance(cell, BadValue):
        raise cell
    if is_blank(cell):
        raise BadValue(f"the {what} is empty")
    text = (cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)).strip()
    if re.search("[\ud800-\udfff]", text):
        raise BadValue(f"the {what} {show(text)} is not valid in this encoding: name the right one with --encoding")
    if "\0" in text:
        raise BadValue(f"the {what} {show(text)} holds a NUL character")
    if limit and len(text) > limit:
        raise BadValue(f"the {what} is longer than {limit} characters")
    return unguard_cell(text) if guarded else text


def parse_rating(cell: object, sep: str | None, is_count: bool = False) -> float:
    unclear_marks = "," if sep != ";" else ".," if is_count else ""  # those that might set off thousands
    text = parse_text(cell, "rating", guarded=True).replace("−", "-")
    if is_count:  # as ledgers write them: 1 200, (3) and 3-
        text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", re.sub(r"(?<=\d)\s(?=\d{3}\b)", "", text))
    if isinstance(cell, str) and re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text) and text[-4] in unclear_marks:
        whole, decimal = text[:-4] + text[-3:], f"{text[:-4]}.{text[-3:]}0"
        raise BadValue(f"the rating {show(text)} has two readings: write it as {whole} or {decimal}")
    if text.lower() in ("true", "false"):
        return float(_TRUTH[text.lower()])
    if not is_number(text) or abs(number_of(text)) > MAX_RATING:
        raise BadValue(f"the rating {show(text)} is not a number{' between -1e15 and 1e15' * is_number(text)}")
    return number_of(text)


def parse_hidden(cell: object) -> bool:
    if (word := parse_text(cell, "hidden").lower().removesuffix(".0")) not in _TRUTH:
        raise BadValue(f"hidden is true or false, not {show(cell)}")
    return _TRUTH[word]


def parse_title(cell: object, guarded: bool) -> str:
    return unicodedata.normalize("NFC", parse_text(cell, "title", guarded, MAX_TITLE_LENGTH))


def year_in_title(title: object) -> int | None:
    """1995 for "Toy Story (1995)" and for "Land Before Time III (1995) (V)"."""
    year = re.search(r"\((1[89]\d\d|20\d\d)([-–]\d{0,4})?\)( ?\(\w{1,2}\))?$", str(title).strip())
    return int(year[1]) if year else None


def parse_genres(cell: Any, guarded: bool = False, commas: bool = True) -> tuple[str, ...]:
    """From a list, or from text joined by bars, or else by `commas`."""
    if isinstance(cell, str | bytes) or not isinstance(cell, Iterable):
        text = "" if is_blank(cell) else parse_text(cell, "genre", guarded)
        cell = text.split("," if commas and "|" not in text else "|")
        if commas and re.match(r"\[['\"\]]", text):  # a list, saved as text
            cell = [part.strip("[]'\" ") for part in cell]
    parts = (parse_text(part, "genre", limit=MAX_GENRE_LENGTH) for part in cell if not is_blank(part))
    return tuple(dict.fromkeys(part for part in parts if part.lower() not in ("(no genres listed)", "unknown", "\\n")))
