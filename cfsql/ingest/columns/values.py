"""Single cells: what they look like, and their values. Each parser raises `BadValue` for a bad row."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from cfsql.keys import MAX_KEY_LENGTH, key_of
from cfsql.method.scale import MAX_RATING
from cfsql.text import split_escaped, unguard_cell

MAX_TITLE_LENGTH = 2000
MAX_LABEL_LENGTH = 500
MAX_DESCRIPTION_LENGTH = 100_000
UNREADABLE = "#N/A"
"""The text that stands for a `BadValue` in a sample."""

_SHOWN_LENGTH = 40
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_PLACEHOLDERS = {"(not set)", "(not provided)", "(none)", "(blank)", "(other)", "(unknown)", "undefined", "<na>"}
_NO_TIME = {"nat", "0000-00-00", "0000-00-00 00:00:00", "0001-01-01t00:00:00z"}
_UNKNOWN = {"", "\\n", "null", "none", "na", "n/a", "#n/a", "nan", "-", *_NO_TIME, *_PLACEHOLDERS}
_NO_LABEL = {"(no genres listed)", "unknown", "\\n", *_PLACEHOLDERS}
_NOT_A_LITERAL = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
_TRUTH = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}


class BadValue(ValueError):
    """Makes its row a bad row. A format puts one in place of a cell, or as a row's only cell, that it cannot read."""


class Spelling(NamedTuple):
    """How a table writes its cells."""

    sep: str | None
    """The separator, if it is delimited text."""
    is_export: bool
    """Whether `cfsql export` wrote it, so that no text is a placeholder."""

    @property
    def is_guarded(self) -> bool:
        """Whether text may start with an apostrophe that keeps a spreadsheet from running it as a formula."""
        return self.sep is not None


remembered = lru_cache(250_000)
"""Wraps a parser so that it runs once for each distinct cell."""


def text_of(cell: object) -> str:
    """Return a cell of any type as text without surrounding spaces. A missing value is empty."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bytes):
        return cell.decode(errors="surrogateescape").strip()
    is_nan = isinstance(cell, float) and cell != cell
    if is_nan or type(cell).__name__ in ("NoneType", "NAType", "NaTType"):
        return ""
    return str(cell).strip()


def as_text(row: Iterable[object]) -> list[str]:
    """Return a row as a CSV file would have it, so that the roles of columns are told alike for every format."""
    return list(map(_as_csv_cell, row))


def _as_csv_cell(cell: object) -> str:
    if isinstance(cell, BadValue):
        return UNREADABLE
    if isinstance(cell, list | tuple | np.ndarray):
        return json.dumps(list(cell), default=str, skipkeys=True)
    return text_of(cell)


def show(cell: object) -> str:
    """Return a cell as a message quotes it: short, and with control characters escaped."""
    text = text_of(cell)
    return repr(text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "...")


def is_filled(cells: Iterable[object]) -> bool:
    """Return whether any of the cells is not blank."""
    return any(map(text_of, cells))


def is_unknown(cell: object) -> bool:
    """Return whether a cell is blank, or one of the ways in which exports spell NULL."""
    return text_of(cell).lower() in _UNKNOWN


def is_placeholder(text: str) -> bool:
    """Return whether this is a mark for "no value" that nobody would choose as a key, such as "(not set)"."""
    return text.lower() in _PLACEHOLDERS


def is_number(text: str) -> bool:
    """Return whether the text is a number, with a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(text))


def is_truth(text: str) -> bool:
    return text.lower() in ("true", "false")


def truth_of(text: str) -> bool | None:
    """Return what a flag such as "yes", "f" or "1" means, or None for any other text."""
    return _TRUTH.get(text.lower().removesuffix(".0"))


def number_of(text: str) -> float:
    return float(text.replace(",", "."))


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Return whether there are cells, and at least half of them pass the test."""
    return bool(cells) and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)


def repeats(cells: Sequence[str]) -> bool:
    """Return whether any cell occurs twice."""
    return len(set(cells)) < len(cells)


def list_in(cell: object) -> list[object] | None:
    """Return the items of a cell that is a list, or that spells one as JSON or Python does."""
    if isinstance(cell, list | tuple | set | np.ndarray):
        return list(cell)
    text = text_of(cell)
    if not (text.startswith("[") and text.endswith("]")):
        return None
    for parse in (json.loads, ast.literal_eval):
        # Python warns about a backslash that escapes nothing.
        with suppress(*_NOT_A_LITERAL), warnings.catch_warnings(action="ignore"):
            return list(parse(text))
    return None


def parse_text(cell: object, what: str, guarded: bool = False, limit: int | None = None) -> str:
    """Return a cell's text. `guarded` text may have an apostrophe that keeps a spreadsheet from running it."""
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


def parse_rating(cell: object, spelling: Spelling) -> float:
    """Return a rating. Between semicolons, 1,234 has a decimal comma."""
    text = parse_text(cell, "rating", guarded=True)
    return _parse_amount(text, "rating", thousands_marks="" if spelling.sep == ";" else ",")


def parse_quantity(cell: object, spelling: Spelling) -> float:
    """Return a count, also as ledgers write them: 1 200, (3) and 3-."""
    text = parse_text(cell, "quantity", guarded=True)
    text = re.sub(r"(?<=\d)\s(?=\d{3}\b)", "", text)
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)
    return _parse_amount(text, "quantity", thousands_marks=".," if spelling.sep == ";" else ",")


def _parse_amount(text: str, what: str, thousands_marks: str) -> float:
    """Return a number, and refuse one whose only mark could set off either thousands or decimals."""
    if is_truth(text):
        return float(text.lower() == "true")
    text = text.replace("−", "-")
    if parts := re.fullmatch(r"([+-]?[1-9]\d{0,2})([.,])(\d{3})", text):
        left, mark, right = parts.groups()
        if mark in thousands_marks:
            raise BadValue(f"the {what} {show(text)} has two readings: write it as {left}{right} or {left}.{right}0")
    if not is_number(text):
        raise BadValue(f"the {what} {show(text)} is not a number")
    if abs(number_of(text)) > MAX_RATING:
        raise BadValue(f"the {what} {show(text)} is not a number between -1e15 and 1e15")
    return number_of(text)


def parse_title(cell: object, spelling: Spelling) -> str | None:
    """Return a title with its accents composed, or None for a placeholder."""
    title = _parse_detail(cell, "title", spelling, MAX_TITLE_LENGTH)
    return title and normalize("NFC", title)


def parse_description(cell: object, spelling: Spelling) -> str | None:
    """Return a description, which may come as a list of paragraphs, or None for a placeholder."""
    if isinstance(cell, list):
        cell = " ".join(map(text_of, cell))
    return _parse_detail(cell, "description", spelling, MAX_DESCRIPTION_LENGTH)


def parse_group(cell: object, spelling: Spelling) -> str | None:
    """Return the key of a group, or None for a placeholder or a spelling of NULL."""
    group = _parse_detail(cell, "group", spelling, MAX_KEY_LENGTH)
    if group is None or spelling.is_export:
        return group
    return None if is_unknown(group) else key_of(group)


def _parse_detail(cell: object, what: str, spelling: Spelling, limit: int) -> str | None:
    text = text_of(cell)
    if not text or (is_placeholder(text) and not spelling.is_export):
        return None
    return parse_text(cell, what, spelling.is_guarded, limit)


def parse_hidden(cell: object, spelling: Spelling) -> bool:
    """Return what a flag such as "true", "no" or "1" says."""
    is_hidden = truth_of(parse_text(cell, "hidden"))
    if is_hidden is None:
        raise BadValue(f"hidden is true or false, not {show(cell)}")
    return is_hidden


def year_in_title(title: str) -> int | None:
    """Return 1995 for "Toy Story (1995)" and for "Land Before Time III (1995) (V)"."""
    year = re.search(r"\((1[89]\d\d|20\d\d)([-–]\d{0,4})?\)( ?\(\w{1,2}\))?$", title)
    return int(year[1]) if year else None


def parse_labels(cell: object, what: str, spelling: Spelling, commas: bool) -> tuple[str, ...]:
    """Return the genres or tags in a cell: a list, or text joined by bars or, where `commas` allows, by commas."""
    if not text_of(cell):
        return ()
    if spelling.is_export and isinstance(cell, str):
        labels = split_escaped(parse_text(cell, what, spelling.is_guarded))
        checked = (parse_text(label, what, limit=MAX_LABEL_LENGTH) for label in labels if label.strip())
        return tuple(dict.fromkeys(checked))
    if (items := list_in(cell)) is not None:
        return distinct_labels(items, what)
    text = parse_text(cell, what, spelling.is_guarded)
    return distinct_labels(text.split("," if commas and "|" not in text else "|"), what)


def distinct_labels(items: Iterable[object], what: str) -> tuple[str, ...]:
    """Return each genre or tag once. An object stands for its name, and an inner list for its items."""
    labels: list[str] = []
    for item in items:
        if isinstance(item, Mapping):
            if "name" not in item:
                raise BadValue(f"the {what} {show(item)} is an object without a 'name'")
            labels += distinct_labels([item["name"]], what)
        elif isinstance(item, list):
            labels += distinct_labels(item, what)
        elif text_of(item):
            labels.append(normalize("NFC", parse_text(item, what, limit=MAX_LABEL_LENGTH)))
    return tuple(dict.fromkeys(label for label in labels if label.lower() not in _NO_LABEL))
