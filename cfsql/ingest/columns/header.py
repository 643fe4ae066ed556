"""Where a table's data starts, and whether a header stands above it. Titles and prose may stand above both."""

import re
from collections.abc import Collection
from statistics import mode
from typing import NamedTuple

from cfsql.ingest.columns.names import plain
from cfsql.ingest.columns.roles import role_of
from cfsql.ingest.columns.times import is_date
from cfsql.ingest.columns.values import UNREADABLE, is_number, is_truth, is_unknown, mostly, repeats
from cfsql.ingest.options import ReadOptions

_MAX_LINES_ABOVE = 100
_COLUMNS_SEEN = 500
_UNITS_LABEL = re.compile(r"(?i)units?|scale|\(.*\)|\[.*\]")

type TextRow = list[str]


class Header(NamedTuple):
    """A table's column names, and the rows at its top that are no data."""

    names: list[str]
    """Empty if the table has no header."""
    rows_above: int = 0
    """The titles and remarks above the header or, without one, above the data."""
    own_rows: int = 0
    """The rows that the header takes: none, one, or two with a row of units."""

    @property
    def data_start(self) -> int:
        """The index of the first row of data."""
        return self.rows_above + self.own_rows

    @property
    def has_second_row(self) -> bool:
        return self.own_rows == 2


def find_header(rows: list[TextRow], options: ReadOptions, sep: str | None) -> Header:
    """Return the header among a table's first rows, none of which is blank."""
    header = _find_names(rows, options, sep)
    below = rows[header.data_start :]
    if not _has_second_header_row(header.names, below):
        return header
    corner = below[0][0] if _is_lowered_corner(below[0]) else header.names[0]
    return Header([corner, *header.names[1:]], header.rows_above, own_rows=2)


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
    """Return the row of names, if there is one, and how many rows stand above it."""
    width = usual_width(rows)
    if options.rows_are_baskets:
        baskets = (index for index, row in enumerate(rows) if not _is_above_baskets(row))
        return Header([], rows_above=next(baskets, 0))
    expected = {plain(part.column) for part in options.columns if part.is_by_name and not options.grid_side}
    if header := known_header(rows, width, expected - {""}):
        return header
    if options.grid_side:
        full_rows = (index for index, row in enumerate(rows) if _may_top_a_grid(row, width))
        top_index = next(full_rows, 0)
        return Header(rows[top_index], rows_above=top_index, own_rows=1)
    start = 0
    while start < min(len(rows) - 1, _MAX_LINES_ABOVE) and _is_prose(rows[start], rows[start + 1 :], width, sep):
        start += 1
    top = rows[start]
    below = rows[start + 1 :]
    if _is_top_of_grid(top, below) or _is_unfamiliar_header(top, below):
        return Header(top, rows_above=start, own_rows=1)
    is_numbering = sep and width > 3 and top == list(map(str, range(width)))  # as pandas writes above unnamed columns
    return Header([], rows_above=start + 1 if is_numbering else start)


def usual_width(rows: list[TextRow]) -> int:
    """Return the most common number of fields. Among equals, the later rows win."""
    return mode([len(row) for row in reversed(rows) if len(row) > 1 and not is_comment(row)] or [1])


def known_header(rows: list[TextRow], width: int, expected: Collection[str] = ()) -> Header | None:
    """Return the row above the data with the most known names, if it has two or one that `--columns` expects."""
    best = None
    best_score = 1
    for index, row in enumerate(rows[:_MAX_LINES_ABOVE]):
        if _is_sentence(row):
            continue
        names = row[1:] if is_comment(row) and len(row) > width else row  # a header may follow a "#"
        score = _score(names, expected)
        value_count = sum(map(_is_value, names[:_COLUMNS_SEEN]))
        fits_width = len(names) == width
        breaks_tie = best is not None and score == best_score and fits_width and len(best.names) != width
        may_be_header = score > value_count and (fits_width or not is_comment(row))
        if may_be_header and (score > best_score or breaks_tie):
            best = Header(names, rows_above=index, own_rows=1)
            best_score = score
        elif len(row) >= width and not is_comment(row):
            has_values = value_count > (1 if width == 2 else 0)  # a title line may be a label and a date
            if best or (has_values and not _differs_from_data(row, rows[index + 1 :])):
                break  # the data has begun
    return best


def _score(names: TextRow, expected: Collection[str]) -> int:
    """Return how much a row is like a header: 1 for each role that it names, and 2 for each expected name."""
    found = set(map(plain, names[:_COLUMNS_SEEN]))
    roles = set(map(role_of, found)) - {None}
    return len(roles) + 2 * len(found.intersection(expected))


def known_cells(rows: list[TextRow], column: int) -> list[str]:
    """Return the cells of a column that are neither blank nor a spelling of NULL."""
    return [row[column] for row in rows if column < len(row) and not is_unknown(row[column])]


def _is_value(cell: str) -> bool:
    """Return whether a cell is a number or a date, which no name of a column is."""
    return is_number(cell) or is_date(cell)


def is_comment(row: TextRow) -> bool:
    return bool(re.match(r"(#+|%+|//)(\s|$)|```", row[0]))


def _is_sentence(row: TextRow) -> bool:
    """Return whether the cells are one sentence, split at commas or spaces: "Ratings of May, by user"."""
    first, *others = list(filter(None, row)) or [""]
    if not others or not first[:1].isupper() or any(map(is_number, others)):
        return False
    if " " in first and not role_of(first):
        are_clauses = all(cell[0].islower() for cell in others)
        return are_clauses and any(" " in cell or cell[-1] in ".!" for cell in others)
    has_punctuation = any(re.fullmatch(r"[^\W\d]+[,.!?]", cell) for cell in others)
    return len(others) > 2 and has_punctuation and mostly(lambda cell: cell.islower() and " " not in cell, others)


def _is_prose(row: TextRow, below: list[TextRow], width: int, sep: str | None) -> bool:
    """Return whether a row at the top is a title or a remark. One that may be damaged data is not: it is reported."""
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
    """Return whether a row starts with a label, and lacks a value past the keys where the rows below have one."""
    differing = [
        column
        for column, cell in enumerate(row[:_COLUMNS_SEEN])
        if not _is_value(cell) and mostly(_is_value, known_cells(below[-20:], column))
    ]
    has_spaces_below = not below or " " in below[-1][0]
    is_label = 0 in differing or row[0].endswith(":") or (" " in row[0] and not has_spaces_below)
    return bool(row[0]) and is_label and any(column > 1 for column in differing)


def _is_above_baskets(row: TextRow) -> bool:
    """Return whether this is a remark, or a header such as item1,item2,item3."""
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
    """Return whether a row starts with an empty corner, or with a word such as "user" that no other row has."""
    is_corner = not row[0] or role_of(row[0]) in ("user", "movie", "title")
    return len(row) > 2 and is_corner and all(other[0] != row[0] for other in below)


def _is_unfamiliar_header(row: TextRow, below: list[TextRow]) -> bool:
    """Return whether a row has only words, one of which names an id or stands above numbers or dates."""
    if UNREADABLE in row or any(map(_is_value, row)):
        return False
    for column, name in enumerate(row[:_COLUMNS_SEEN]):
        cells = known_cells(below, column)
        is_id = role_of(name) == "user" or re.search(r"([_ ](id|ID)|[a-z]Id)$", name)
        heads_values = cells and sum(map(_is_value, cells)) >= 0.8 * len(cells)
        if not is_unknown(name) and name not in cells and (is_id or heads_values):
            return True
    return False
