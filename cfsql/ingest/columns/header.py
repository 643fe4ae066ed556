"""Where the data starts: after any title and comment lines, and after the header if there is one."""

import re
from collections.abc import Collection
from statistics import mode

from cfsql.ingest.columns.names import plain, role_of
from cfsql.ingest.columns.times import is_date
from cfsql.ingest.columns.values import BadValue, is_number, is_unknown, text_of
from cfsql.ingest.table import Row

_UNREADABLE = "#N/A"


def as_text(row: Row) -> list[str]:
    """All that is guessed about a table is guessed from its first rows as text, whatever their format."""
    return [_UNREADABLE if isinstance(cell, BadValue) else text_of(cell) for cell in row]


def find_header(rows: list[list[str]], columns: dict[str, str], sep: str | None) -> tuple[list[str], int]:
    """The names, if any, and the index of the first row of data. `columns` may give names to look for."""
    width, is_grid = usual_width(rows), columns.get("user") in ("rows", "columns")
    expected = {plain(name) for name in columns.values() if not name.isdecimal()} - {"", "rows", "columns"}
    if found := known_header(rows, width, expected):
        return found
    start = next((n for n, row in enumerate(rows) if not _is_remark(row, rows[-1], width)), len(rows) - 1)
    top, below = rows[start], rows[start + 1 :]
    is_corner = width > 2 and (not top[0] or role_of(top[0]) in ("user", "movie", "title"))
    if is_grid or (is_corner and all(row[0] != top[0] for row in below)) or _is_unfamiliar_header(top, below):
        return top, start + 1
    is_numbering = sep and width > 3 and top == list(map(str, range(width)))  # as pandas writes above unnamed columns
    return [], start + 1 if is_numbering else start


def usual_width(rows: list[list[str]]) -> int:
    return mode([len(row) for row in reversed(rows) if len(row) > 1 and not _is_comment(row)] or [1])


def known_header(rows: list[list[str]], width: int, expected: Collection[str] = ()) -> tuple[list[str], int] | None:
    """The row above the data with the most known column names, if it has two or an expected one."""
    best, most = None, 1
    for index, row in enumerate(rows[:100]):
        names = row[1:] if _is_comment(row) and len(row) > width else row
        found = set(map(plain, names[:500]))
        known = len(set(map(role_of, found)) - {None}) + 2 * len(found.intersection(expected))
        values = sum(map(_is_value, names[:500]))
        is_data = values > 1 if width == 2 else values > 0  # a title line may be a label and a date
        if known > max(most, values) and (len(names) == width or not _is_comment(row)):
            best, most = (names, index + 1), known
        elif len(row) >= width and not _is_comment(row) and (best or is_data):
            break
    return best


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_comment(row: list[str]) -> bool:
    return bool(re.match(r"(#+|%+|//)(\s|$)", row[0]))


def _is_remark(row: list[str], data: list[str], width: int) -> bool:
    filled = list(filter(None, row))
    if _is_comment(row) or len(filled) == 1:
        return not is_number(filled[0]) and filled[0] != _UNREADABLE
    is_prose = _is_value(data[0]) or re.search("^[#%]|:$", row[0]) or len(filled) > width + 1
    return len(row) != width and not _is_value(row[0]) and bool(is_prose or not any(map(_is_value, row)))


def _is_unfamiliar_header(row: list[str], below: list[list[str]]) -> bool:
    """Words only, with a column of numbers or dates below one of them, or a word for the user or an id."""
    if _UNREADABLE in row or any(map(_is_value, row)):
        return False
    for column, name in enumerate(row[:500]):
        cells = known_cells(below, column)
        is_id = role_of(name) == "user" or re.search(r"([_ ](id|ID)|[a-z]Id)$", name)
        heads_values = cells and sum(map(_is_value, cells)) >= 0.8 * len(cells)
        if not is_unknown(name) and name not in cells and (is_id or heads_values):
            return True
    return False


def known_cells(rows: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and not is_unknown(row[column])]
