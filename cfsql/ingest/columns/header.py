"""Where the data starts: after any title and comment lines, and after the header if there is one."""

import re
from collections.abc import Collection, Sequence
from statistics import mode
from typing import Any

from cfsql.ingest.columns.names import plain, role_of
from cfsql.ingest.columns.times import is_date
from cfsql.ingest.columns.values import BadValue, is_blank, is_number, is_unknown

Row = Sequence[Any]


def find_header(rows: Sequence[Row], expected: Collection[str] = ()) -> tuple[list[str], int]:
    """The names, if any, and the index of the first row of data. `expected` are plain names to look for."""
    width = usual_width(rows)
    if found := known_header(rows, width, expected):
        return found
    start = next((n for n, row in enumerate(rows) if not _is_remark(row, rows[-1], width)), len(rows) - 1)
    top, below = rows[start], rows[start + 1 :]
    if width > 3 and top == list(map(str, range(width))):  # as pandas writes above unnamed columns
        return [], start + 1
    is_corner = width > 2 and (is_blank(top[0]) or role_of(top[0]) in ("user", "movie", "title"))
    if (is_corner and top[0] not in (row[0] for row in below)) or _is_unfamiliar_header(top, below):
        return _names(top), start + 1
    return [], start


def usual_width(rows: Sequence[Row]) -> int:
    return mode([len(row) for row in reversed(rows) if len(row) > 1 and not _is_comment(row)] or [1])


def known_header(rows: Sequence[Row], width: int, expected: Collection[str] = ()) -> tuple[list[str], int] | None:
    """The row above the data with the most known column names, if it has two or an expected one."""
    best, most = None, 1
    for index, row in enumerate(rows[:100]):
        names = _names(row[1:] if _is_comment(row) and len(row) > width else row)
        found = {plain(name) for name in names[:500]}
        known = len({role_of(name) for name in found} - {None}) + 2 * len(found.intersection(expected))
        values = sum(map(_is_value, names[:500]))
        if known > max(most, values) and (len(names) == width or not _is_comment(row)):
            best, most = (names, index + 1), known
        elif len(row) >= width and not _is_comment(row) and (best or values > (width == 2)):
            break
    return best


def _names(row: Row) -> list[str]:
    return ["" if is_blank(cell) else str(cell).strip() for cell in row]


def _is_value(cell: object) -> bool:
    return is_number(cell) or is_date(cell)


def _is_comment(row: Row) -> bool:
    return bool(re.match(r"\s*(#+|%+|//)(\s|$)", str(row[0])))


def _is_remark(row: Row, data: Row, width: int) -> bool:
    filled = [cell for cell in row if not is_blank(cell)]
    if _is_comment(row) or len(filled) == 1:
        return not is_number(filled[0]) and not isinstance(filled[0], BadValue)
    is_prose = _is_value(data[0]) or re.search("^[#%]|:$", str(row[0])) or len(filled) > width + 1
    return len(row) != width and not _is_value(row[0]) and bool(is_prose or not any(map(_is_value, row)))


def _is_unfamiliar_header(row: Row, below: Sequence[Row]) -> bool:
    """Words only, with a column of numbers or dates below one of them, or a word for the user or an id."""
    if any(_is_value(cell) or isinstance(cell, BadValue) for cell in row):
        return False
    for column, cell in enumerate(row[:500]):
        cells = [other[column] for other in below if column < len(other) and not is_unknown(other[column])]
        is_id = role_of(cell) == "user" or re.search(r"([_ ](id|ID)|[a-z]Id)$", str(cell).strip())
        if not is_unknown(cell) and cell not in cells and (is_id or sum(map(_is_value, cells)) >= 0.8 * len(cells) > 0):
            return True
    return False
