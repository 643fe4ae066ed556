"""Where the data starts: after any title and comment lines, and after the header if there is one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cfsql.sources.names import plain, role_of
from cfsql.sources.tables import Row
from cfsql.sources.times import is_date
from cfsql.sources.values import is_blank, is_number

_MAX_LINES_ABOVE = 100
_MAX_NAMES = 500


@dataclass(frozen=True)
class Head:
    names: list[str] | None
    start: int
    """The index of the first row of data."""
    width: int


def find_head(rows: Sequence[Row], expected: Collection[str] = ()) -> Head:
    """`rows` are the first ones that are not blank. `expected` are plain names to look for."""
    width = usual_width(rows)
    if head := named_head(rows, width, expected):
        return head
    if width > 3 and is_numbering(rows[0]):
        return Head(None, 1, width)
    start = 0
    while start < len(rows) - 1 and _is_remark(rows[start], rows[-1], width):
        start += 1
    if _is_unfamiliar_header(rows[start], rows[start + 1 :]):
        return Head(_names(rows[start]), start + 1, len(rows[start]))
    return Head(None, start, width)


def is_numbering(row: Row) -> bool:
    """0, 1, 2 and so on, which pandas writes above unnamed columns, perhaps after a blank for its index."""
    cells = list(row[1:] if is_blank(row[0]) else row)
    return len(cells) > 2 and cells == list(map(str, range(len(cells))))


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1 and not _is_comment(row))
    return widths.most_common(1)[0][0] if widths else len(rows[-1])


def named_head(rows: Sequence[Row], width: int, expected: Collection[str] = ()) -> Head | None:
    """The row above the data with the most known column names, if it has two or an expected one."""
    best, most = None, 1
    for index, row in enumerate(rows[:_MAX_LINES_ABOVE]):
        names = _names(row)
        if _is_comment(row):
            names = names[1:] if not plain(names[0]) and len(names) > width else names
            if len(names) != width:
                continue
        found = {plain(name) for name in names[:_MAX_NAMES]}
        known = len({role_of(name) for name in found} - {None}) + 2 * len(found.intersection(expected))
        values = sum(map(_is_value, names[:_MAX_NAMES]))
        if known > most and known > values:
            best, most = Head(names, index + 1, len(names)), known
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
    if _is_comment(row) or (len(row) != width and str(row[0]).startswith(("#", "%"))):
        return True
    if len(filled) == 1:
        return not is_number(filled[0])
    return len(row) != width and not _is_value(row[0]) and (_is_value(data[0]) or str(row[0]).endswith(":"))


def _is_unfamiliar_header(row: Row, below: Sequence[Row]) -> bool:
    """Words only, with a column of numbers or dates below one of them, or a word for the user or an id."""
    if any(map(_is_value, row)):
        return False
    for column, cell in enumerate(row[:_MAX_NAMES]):
        cells = [other[column] for other in below if column < len(other) and not is_blank(other[column])]
        if is_blank(cell) or cell in cells:
            continue
        if cells and sum(map(_is_value, cells)) >= 0.8 * len(cells):
            return True
        if role_of(cell) == "user" or re.search(r"([_ ](id|ID)|[a-z]Id)$", str(cell).strip()):
            return True
    return False
