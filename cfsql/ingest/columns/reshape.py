"""Tables with several movies in a row: grids, a basket on each line, and lists in one cell."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

from cfsql.ingest.columns import names
from cfsql.ingest.columns.header import is_comment, may_be_title
from cfsql.ingest.columns.names import is_called, plain
from cfsql.ingest.columns.roles import Roles, role_of
from cfsql.ingest.columns.sample import Sample
from cfsql.ingest.columns.values import (
    UNREADABLE,
    BadValue,
    as_text,
    is_filled,
    is_number,
    is_truth,
    is_unknown,
    list_in,
    mostly,
    number_of,
    show,
    text_of,
)
from cfsql.ingest.options import Assignment, GridSide
from cfsql.ingest.questions import Choice, Unclear
from cfsql.ingest.table import Block, Row

MOST_STARS = 10
_MAX_TITLE_LINES = 20
_JESTERS_FILLER = 99
"""What the Jester data set has in place of an empty cell."""
_SUMMARY_NAMES = {"total", "grand total", "average"}
_LIST_SEPARATOR = re.compile(r"[,;|]")

type NumberedRows = Iterator[tuple[int, Row]]


def _numbered_rows(blocks: Iterator[Block]) -> NumberedRows:
    for block in map(Block.without_blank_rows, blocks):
        yield from zip(block.numbers, block.listed(), strict=True)


def _shape_choice(sample: Sample, meaning: str, role: str, side: str) -> Choice:
    """Return the choice whose whole `--columns` is such as users=rows."""
    return Choice(meaning, replace(sample.options, columns=[Assignment(role, side)], lists_all_columns=False))


def grid_choices(sample: Sample) -> list[Choice]:
    return [
        _shape_choice(sample, "if each row is a user", "user", "rows"),
        _shape_choice(sample, "if each column is a user", "user", "columns"),
    ]


def find_grid_side(sample: Sample) -> GridSide | None:
    """Return where the users are, if this is a grid: keys along two sides, and numbers within. Ask if it may be."""
    corner, *keys = sample.names or [""]
    cells = [cell for column in sample.cells[1:] for cell in column]
    has_keys_on_top = len(keys) >= 2 and sum(map(bool, map(role_of, keys))) <= sample.width // 10
    has_keys_on_left = len(set(sample.cells[0])) == len(sample.rows)
    has_values = sum(is_number(cell) or is_truth(cell) for cell in cells) > 0.7 * len(cells)
    if not (has_keys_on_top and has_keys_on_left and has_values):
        return None
    corner_role = {"title": "movie", "id": None}.get(plain(corner), role_of(corner))
    has_gaps = len(cells) <= 0.9 * len(sample.rows) * len(keys)
    large_numbers = _beyond_stars(sample)
    if corner_role in ("user", "movie") and has_gaps and not large_numbers:
        return "rows" if corner_role == "user" else "columns"
    has_only_stars = large_numbers <= {_JESTERS_FILLER}
    has_fitting_top = bool(corner_role) or not corner or len(keys) > 3
    if has_gaps or (has_only_stars and has_fitting_top):
        raise Unclear(
            "this may be a grid of users by movies",
            *grid_choices(sample),
            sample.choice("if each row is one rating", user=0, movie=1),
        )
    return None


def _beyond_stars(sample: Sample) -> set[float]:
    """Return the numbers in a grid that are too large for stars."""
    numbers = {number_of(cell) for cells in sample.cells[1:] for cell in cells if is_number(cell)}
    return {number for number in numbers if abs(number) > MOST_STARS}


def grid_filler(sample: Sample) -> int | None:
    """Return what stands for no rating in a grid without empty cells: 99 among stars, or else 0 (and false)."""
    heights = {len(cells) for name, cells in zip(sample.names[1:], sample.cells[1:], strict=True) if name}
    if heights != {len(sample.rows)}:
        return None
    return _JESTERS_FILLER if _beyond_stars(sample) == {_JESTERS_FILLER} else 0


def grid_rows(sample: Sample, blocks: Iterator[Block]) -> NumberedRows:
    """Yield the row's key, the column's key and the cell, for each rating of a grid."""
    filler = grid_filler(sample)
    for number, row in _numbered_rows(blocks):
        if isinstance(row[0], BadValue) and len(row) == 1:
            yield number, row
        elif is_filled(row[sample.width :]):
            yield number, [BadValue(f"expected {sample.width} fields, found {len(row)}")]
        else:
            is_summary = text_of(row[0]).lower() in _SUMMARY_NAMES
            for name, cell in zip(sample.names[1:], row[1:], strict=False):
                if is_summary or name.lower() in _SUMMARY_NAMES:
                    yield number, (row[0], name, BadValue("a total or an average is no rating"))
                elif not is_unknown(cell) and not _is_filler(text_of(cell), filler):
                    yield number, (row[0], name, cell)


def _is_filler(text: str, filler: int | None) -> bool:
    return number_of(text) == filler if is_number(text) else filler == 0 and text.lower() == "false"


def baskets_choice(sample: Sample) -> Choice:
    return _shape_choice(sample, "if each row lists the movies of one basket", "basket", "rows")


def basket_rows(sample: Sample, blocks: Iterator[Block]) -> NumberedRows:
    """Yield the basket's key and the movie, for each cell of rows that are baskets.

    A title above them looks like a basket of one movie. So such rows wait until the end, and are baskets if any other
    row has their movies. If none has, they are left out where a blank line sets them apart, and are else bad rows.
    """
    titles: dict[int, list[str]] = {}
    unseen: set[str] = set()
    first_numbers: list[int] = []  # of the first two baskets
    for number, row in _numbered_rows(blocks):
        cells = as_text(row)
        if is_comment(cells):
            continue
        if not first_numbers and len(titles) < _MAX_TITLE_LINES and may_be_title(cells) and UNREADABLE not in cells:
            titles[number] = [cell for cell in cells if not is_unknown(cell)]
            unseen.update(titles[number])
            continue
        if len(first_numbers) < 2:
            first_numbers.append(number)
        unseen.difference_update(cells)
        yield from _basket_lines(number, row)

    is_single_spaced = len(first_numbers) == 2 and first_numbers[1] == first_numbers[0] + 1
    is_set_apart = is_single_spaced and first_numbers[0] > max(titles, default=0) + 1
    for number, cells in titles.items():
        if not first_numbers or not cells or not unseen.issuperset(cells):
            yield from _basket_lines(number, cells)
        elif is_set_apart:
            sample.table.remarks.append(f"{sample.table.unit} {number} was taken for a title")
        else:
            cause = f"{show(', '.join(cells))} is in no other basket, so it may be a title"
            yield number, [BadValue(f"{cause}: delete it or, if it is a basket, move it to the end")]


def _basket_lines(number: int, row: Row) -> NumberedRows:
    """Yield the basket's key and the movie, for each cell of one row.

    The key is made of the row's number and contents. So a file that is imported again brings the same baskets, and
    another file brings its own.
    """
    movies = [cell for cell in row if not is_unknown(cell)]
    digest = hashlib.sha256(ascii(list(map(text_of, movies))).encode()).hexdigest()
    for movie in movies:
        yield number, (f"{number}-{digest[:12]}", movie)


def ask_if_movie_list(sample: Sample, roles: Roles) -> None:
    """Ask where the movie's cells seem to hold several keys each."""
    column = roles["movie"]
    cells = sample.cells[column]
    distinct = set(cells)
    is_plural = is_called(sample.name(column), names.SEVERAL_THINGS)

    def is_list(cell: str) -> bool:
        parts = _split_keys(cell)
        return list_in(cell) is not None or (len(parts) > 1 and (is_plural or distinct.issuperset(parts)))

    holds_codes = not is_plural and _are_lists_of_codes(cells)
    holds_lists = any(map(is_list, cells)) if is_plural else mostly(is_list, cells)
    if not (holds_lists or holds_codes):
        return
    cause = f"{sample.quoted(column)} seems to hold several movies in a cell"
    if any(isinstance(part, dict) for cell in cells for part in list_in(cell) or ()):
        raise Unclear(f"{cause}, as objects: give each its own record")
    raise Unclear(
        cause,
        sample.choice("to read each of them", **{"movie-list": column}),
        sample.listing("if each cell is one key", roles.columns),
    )


def _are_lists_of_codes(cells: list[str]) -> bool:
    """Return whether all parts are keys with digits, such as N17, and some cells have several. "1,300" is one key."""
    lists = [_split_keys(cell) for cell in cells if not re.fullmatch(r"\d{1,3}([, ]\d{3})+|[\d,]+E\+\d+", cell)]
    prefixes = {re.sub(r"\d.*", "0", key) for keys in lists for key in keys}
    has_one_pattern = len(prefixes) == 1 and prefixes.pop().endswith("0")
    lengths = list(map(len, lists))
    return has_one_pattern and len(set(lengths)) > 1 and sum(length > 1 for length in lengths) > len(lengths) / 10


def _split_keys(text: str) -> list[str]:
    """Return the keys between commas, semicolons or bars. Spaces part only keys that all have digits."""
    words = text.split()
    if not _LIST_SEPARATOR.search(text) and all(re.search(r"\d", word) for word in words):
        return words
    return [key for key in map(str.strip, _LIST_SEPARATOR.split(text)) if key]


def movie_list_rows(column: int, blocks: Iterator[Block]) -> NumberedRows:
    """Yield a copy of each row for every movie that its cell lists."""
    for number, row in _numbered_rows(blocks):
        if len(row) <= column or isinstance(row[column], BadValue):
            yield number, row  # to be reported as a bad row
            continue
        movies = list_in(row[column])
        if movies is None:
            movies = list(_split_keys(text_of(row[column])))
        for movie in movies:
            yield number, (*row[:column], movie, *row[column + 1 :])
