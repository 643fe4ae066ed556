"""Where a table's data starts, and whether a header stands above it. Titles and prose may stand above both."""

import re
from collections.abc import Collection
from statistics import mode
from typing import NamedTuple

from cfsql.ingest.columns.names import plain, role_of
from cfsql.ingest.columns.times import is_date
from cfsql.ingest.columns.values import UNREADABLE, is_number, is_truth, is_unknown, mostly, repeats
from cfsql.ingest.options import ReadOptions

_MAX_LINES_ABOVE = 100
_COLUMNS_SEEN = 500
_UNITS_LABEL = re.compile(r"(?i)units?|scale|\(.*\)|\[.*\]")

type TextRow = list[str]


class Header(NamedTuple):
    names: list[str]
    """Empty if the table has no header."""
    data_start: int
    """The index of the first row of data."""
    has_units: bool = False
    """Whether a row of units stands between the names and the data."""


def find_header(rows: list[TextRow], options: ReadOptions, sep: str | None) -> Header:
    """Return the header among a table's first rows, none of which is blank."""
    names, data_start, _ = _find_names(rows, options, sep)
    if not (names and _has_second_header_row(names, rows[data_start:])):
        return Header(names, data_start)
    second_row = rows[data_start]
    if _is_lowered_corner(second_row):
        names = [second_row[0], *names[1:]]
    return Header(names, data_start + 1, has_units=True)


def _has_second_header_row(names: TextRow, below: list[TextRow]) -> bool:
    """Return whether a full row of names has a row under it that is no data either."""
    if len(below) < 2 or len(names) < 2 or not all(names[1:]) or repeats(names):
        return False
    return _is_lowered_corner(below[0]) or _is_row_of_units(below[0], below[1:])


def _is_lowered_corner(row: TextRow) -> bool:
    """Return whether a row only names the keys on a grid's left side, as pandas writes it under a pivot's header."""
    return role_of(row[0]) in ("user", "movie") and len(row) > 2 and not any(row[1:])


def _is_row_of_units(row: TextRow, below: list[TextRow]) -> bool:
    """Return whether a row has no key, and just words or dashes above columns of values, such as ",stars,stars"."""
    if not (is_unknown(row[0]) or _UNITS_LABEL.fullmatch(row[0])):
        return False
    if len(row) > 2 and not any(map(is_unknown, row[1:])) and not repeats(row):  # these may be a grid's keys
        return False
    for column, cell in enumerate(row[1:_COLUMNS_SEEN], 1):
        if _is_value(cell) or is_truth(cell) or cell == UNREADABLE:
            return False
        data = known_cells(below, column)
        if not is_unknown(cell) and data and not (mostly(_is_value, data) or mostly(is_truth, data)):
            return False
    return True


def _find_names(rows: list[TextRow], options: ReadOptions, sep: str | None) -> Header:
    """Return the row of names, if there is one, and the place of the row after it or after the prose."""
    width = usual_width(rows)
    if options.rows_are_baskets:
        return Header([], next((index for index, row in enumerate(rows) if not _is_above_baskets(row)), 0))
    expected = {plain(part.column) for part in options.columns if part.is_by_name and not options.grid_side}
    if header := known_header(rows, width, expected - {""}):
        return header
    if options.grid_side:
        full_rows = (index for index, row in enumerate(rows) if _may_top_a_grid(row, width))
        top_index = next(full_rows, 0)
        return Header(rows[top_index], top_index + 1)
    start = 0
    while start < min(len(rows) - 1, _MAX_LINES_ABOVE) and _is_prose(rows[start], rows[start + 1 :], width, sep):
        start += 1
    top = rows[start]
    below = rows[start + 1 :]
    if _is_top_of_grid(top, below) or _is_unfamiliar_header(top, below):
        return Header(top, start + 1)
    is_numbering = sep and width > 3 and top == list(map(str, range(width)))  # as pandas writes above unnamed columns
    return Header([], start + 1 if is_numbering else start)


def usual_width(rows: list[TextRow]) -> int:
    """The most common number of fields. Among equals, the later rows win."""
    return mode([len(row) for row in reversed(rows) if len(row) > 1 and not is_comment(row)] or [1])


def known_header(rows: list[TextRow], width: int, expected: Collection[str] = ()) -> Header | None:
    """The row above the data with the most known column names, if it has two or an expected one."""
    best = None
    best_score = 1
    for index, row in enumerate(rows[:_MAX_LINES_ABOVE]):
        is_remark = is_comment(row)
        names = row[1:] if is_remark and len(row) > width else row
        found = set(map(plain, names[:_COLUMNS_SEEN]))
        score = len(set(map(role_of, found)) - {None}) + 2 * len(found.intersection(expected))
        values = sum(map(_is_value, names[:_COLUMNS_SEEN]))
        is_better = score > best_score or (best and score == best_score and len(best.names) != width == len(names))
        if is_better and score > values and (len(names) == width or not is_remark) and not _is_sentence(row):
            best = Header(names, index + 1)
            best_score = score
        elif len(row) >= width and not is_remark and not _is_sentence(row):
            is_data = values > 1 if width == 2 else values > 0  # a title line may be a label and a date
            if best or (is_data and not _differs_from_data(row, rows[index + 1 :])):
                break
    return best


def known_cells(rows: list[TextRow], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and not is_unknown(row[column])]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def is_comment(row: TextRow) -> bool:
    return bool(re.match(r"(#+|%+|//)(\s|$)|```", row[0]))


def _is_sentence(row: TextRow) -> bool:
    """Whether the cells are one sentence, split at its commas or spaces: "Ratings of May, by user, newest first"."""
    first, *others = list(filter(None, row)) or [""]
    if not others or not first[:1].isupper() or any(map(is_number, others)):
        return False
    if " " in first and not role_of(first):
        are_clauses = all(cell[0].islower() for cell in others)
        return are_clauses and any(" " in cell or cell[-1] in ".!" for cell in others)
    has_punctuation = any(re.fullmatch(r"[^\W\d]+[,.!?]", cell) for cell in others)
    return len(others) > 2 and has_punctuation and mostly(lambda cell: cell.islower() and " " not in cell, others)


def _is_prose(row: TextRow, below: list[TextRow], width: int, sep: str | None) -> bool:
    """Whether a row at the top is a title or a remark. One that may be damaged data is not, so it gets reported."""
    filled = list(filter(None, row))
    if is_comment(row) or len(filled) == 1:
        return not is_number(filled[0]) and filled[0] != UNREADABLE
    if _is_value(row[0]) or (len(row) == width and _has_second_header_row(row, below)):
        return False
    has_values = any(map(_is_value, row))
    if len(row) != width:
        is_label = re.search("^[#%]|:$", row[0])
        return bool(not has_values or is_label or _is_value(below[-1][0]) or len(filled) > width + 1)
    if has_values:
        return not role_of(row[0]) and _differs_from_data(row, below)
    if not any(map(_is_value, below[-1])):
        return _is_sentence(row) and not any(map(_is_sentence, below[-3:]))
    is_words = sep == " " and row[0].istitle() and all(word.islower() and not role_of(word) for word in row[1:-1])
    return _is_sentence(row) or (is_words and not role_of(row[0])) or not any(map(_is_value, below[0]))


def _differs_from_data(row: TextRow, below: list[TextRow]) -> bool:
    """Whether a row has words, or nothing, both in the first column and past the keys, where the data has values."""
    differing = [
        column
        for column, cell in enumerate(row[:_COLUMNS_SEEN])
        if not _is_value(cell) and mostly(_is_value, known_cells(below[-20:], column))
    ]
    has_spaces_below = not below or " " in below[-1][0]
    is_label = 0 in differing or row[0].endswith(":") or (" " in row[0] and not has_spaces_below)
    return bool(row[0]) and is_label and any(column > 1 for column in differing)


def _is_above_baskets(row: TextRow) -> bool:
    """Whether this is a remark, or a header such as item1,item2,item3."""
    is_header = len(row) > 1 and all(role_of(cell.rstrip("0123456789")) == "movie" for cell in row)
    is_numbered = all(cell.endswith(str(number)) for number, cell in enumerate(row, 1))
    return is_comment(row) or row[0].startswith("sep=") or (is_header and is_numbered)


def may_be_title(row: TextRow) -> bool:
    """Return whether a row above baskets has the look of a title, a date of export, or a header such as 0,1,2."""
    cells = list(filter(None, row))
    if len(cells) == 1:
        is_code = " " not in cells[0] and any(map(str.isdigit, cells[0]))
        return not is_code or is_date(cells[0])
    is_numbering = cells == list(map(str, range(len(cells))))
    return is_numbering or _is_sentence(row) or cells[0].endswith(":") or any(map(is_date, cells))


def _may_top_a_grid(row: TextRow, width: int) -> bool:
    return len(row) >= width and any(row[1:]) and not is_comment(row) and not _is_sentence(row)


def _is_top_of_grid(row: TextRow, below: list[TextRow]) -> bool:
    is_corner = not row[0] or role_of(row[0]) in ("user", "movie", "title")
    return len(row) > 2 and is_corner and all(other[0] != row[0] for other in below)


def _is_unfamiliar_header(row: TextRow, below: list[TextRow]) -> bool:
    """Words only, with a column of numbers or dates below one of them, or a word for the user or an id."""
    if UNREADABLE in row or any(map(_is_value, row)):
        return False
    for column, name in enumerate(row[:_COLUMNS_SEEN]):
        cells = known_cells(below, column)
        is_id = role_of(name) == "user" or re.search(r"([_ ](id|ID)|[a-z]Id)$", name)
        heads_values = cells and sum(map(_is_value, cells)) >= 0.8 * len(cells)
        if not is_unknown(name) and name not in cells and (is_id or heads_values):
            return True
    return False
