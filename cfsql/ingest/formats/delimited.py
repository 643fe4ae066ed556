"""Text with a separator between its fields."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfsql.errors import InputError
from cfsql.ingest.columns.header import known_header, usual_width
from cfsql.ingest.columns.values import BadValue, as_text, is_number
from cfsql.ingest.table import Block, Row

MAX_COLUMNS = 10_000
SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_UNIT_SEPARATOR = "\x1f"
_MAX_ARRAY_COLUMNS = 100
_SAMPLE_LENGTH = 100_000
_SAMPLE_LINES = 150
_PLAIN_INTEGERS = re.compile(r"(0|[1-9][0-9]*)(,(0|[1-9][0-9]*))*")
_POWERS_OF_TEN = 10 ** np.arange(1, 19)


class _Merit(NamedTuple):
    """How well a separator suits some lines, with what matters most first."""

    splits_most_lines: bool = False
    reveals_header: bool = False
    leaves_no_tabs: bool = False
    numbers_in_a_row: float = 0


class _Split(NamedTuple):
    """The rows that some lines hold, and how many of the lines they took."""

    block: Block
    lines_used: int


def find_separator(start: str, candidates: Sequence[str], rows_are_baskets: bool = False) -> str:
    """Return the separator that best suits the start of a text. Among equals the first wins."""
    all_lines = io.StringIO(start[:_SAMPLE_LENGTH].lstrip(), newline="")
    lines = [line for line in islice(all_lines, _SAMPLE_LINES) if line.strip()]
    if lines and (declared := re.fullmatch(r"sep=([^\"\0])[\r\n]+", lines[0])):
        return declared[1]
    if rows_are_baskets:
        return _basket_separator(lines, candidates)
    return max(candidates, key=lambda sep: _merit(lines, sep))


def _basket_separator(lines: list[str], candidates: Sequence[str]) -> str:
    """Return the mark that splits most lines, or a space if hardly any line has one.

    Most baskets may hold one movie, whose name may hold spaces. So a mark need not split most lines.
    """
    lines_split = {}
    for sep in candidates:
        rows = _split(lines, 1, sep, is_last=True).block.rows
        lines_split[sep] = sum(len(row) > 1 for row in rows)
    best_mark = max((sep for sep in candidates if sep != " "), key=lines_split.__getitem__)
    return best_mark if lines_split[best_mark] > lines_split[" "] / 20 else " "


def _merit(lines: list[str], sep: str) -> _Merit:
    """Return how well a separator suits these lines. The last of them count most, as the first may be prose."""
    rows = [as_text(row) for row in _split(lines, 1, sep, is_last=True).block.rows if row]
    last_rows = [row for row in rows if not row[0].startswith(("#", "%"))][-20:] or rows
    split_rows = [row for row in last_rows if len(row) > 1]
    if not split_rows or 2 * len(split_rows) < len(last_rows):
        return _Merit()
    width = usual_width(split_rows)
    header = known_header(rows, width)
    are_numbers = [[is_number(cell) and not cell.endswith(",") for cell in row[:50]] for row in split_rows]
    if sep == " ":  # spaces also occur within titles and names, so only whole rows count
        header = header if header and len(header.names) == width else None
        are_numbers = [row if all(row) else [] for row in are_numbers]
    return _Merit(
        splits_most_lines=True,
        reveals_header=header is not None,
        leaves_no_tabs=not all("\t" in "".join(row) for row in split_rows),
        numbers_in_a_row=median(map(sum, are_numbers)),
    )


def delimited_blocks(name: str, batches: Iterator[list[str]], sep: str) -> Iterator[Block]:
    """Yield a block for each batch of lines. A quoted field may run on into the next batch."""
    first_number = 1
    lines: list[str] = []
    for batch in chain(batches, [[]]):
        lines += batch
        array = _as_array(lines, sep) if first_number > 1 else None
        if array is not None:
            block = Block(range(first_number, first_number + len(lines)), array)
            lines_used = len(lines)
        else:
            block, lines_used = _split(lines, first_number, sep, is_last=not batch)
            if max(map(len, block.rows), default=0) > MAX_COLUMNS:
                raise InputError(f"{name}: a line has over {MAX_COLUMNS:,} fields: give each rating its own line")
        yield block
        first_number += lines_used
        lines = lines[lines_used:]


def _split(lines: list[str], first_number: int, sep: str, is_last: bool) -> _Split:
    """Return the rows in these lines. A line with broken quotes is a row of its own, and the reading goes on after it.

    Unless these are the last lines, a quoted field that is still open at their end is left for the next call.
    """
    dialect: dict[str, Any] = {"delimiter": sep, "skipinitialspace": True, "strict": True}
    if sep == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    elif len(sep) > 1:
        lines = [line.replace(sep, _UNIT_SEPARATOR) for line in lines]
        dialect = {"delimiter": _UNIT_SEPARATOR, "quotechar": None}
    may_have_plain_quotes = sep in ("\t", "|")
    rows: list[Row] = []
    numbers = []
    used = 0
    while used < len(lines):
        start = used
        reader = csv.reader(map(lines.__getitem__, range(start, len(lines))), **dialect)
        try:
            for row in reader:
                end = start + reader.line_num
                if may_have_plain_quotes and end > used + 1 and _are_whole_rows(lines[used:end], sep, len(row)):
                    raise csv.Error("stray quotes join whole rows")
                numbers.append(first_number + used)
                rows.append(row)
                used = end
        except csv.Error as error:
            may_run_on = not is_last and used and start + reader.line_num == len(lines)
            if may_run_on:
                break
            numbers.append(first_number + used)
            if may_have_plain_quotes or '"' not in lines[used]:
                rows.append(lines[used].split(sep))
            else:
                cause = 'the quotes do not pair up (write "" within a field), or a field is too long'
                rows.append([BadValue(f"{cause} ({error})")])
            used += 1
    return _Split(Block(numbers, rows), used)


def _are_whole_rows(lines: list[str], sep: str, width: int) -> bool:
    """Return whether each line has enough separators to be a row, so that a quote in it joins nothing."""
    return all(line.count(sep) >= width - 1 for line in lines)


def _as_array(lines: list[str], sep: str) -> NDArray[np.void] | None:
    """Return even, unquoted lines as split by NumPy, which is faster. Return None for any others.

    NumPy also parses the columns of integers, unless a cell in them is spelled like 007 or +7, which is another key.
    """
    text = "".join(lines)
    if len(sep) > 1 or '"' in text or not text.strip():
        return None
    delimiter = None if sep == " " else sep
    first_rows = [line.strip("\r\n").split(delimiter) for line in lines[:_SAMPLE_LINES]]
    columns = list(zip(*first_rows, strict=False))
    if not 1 < len(columns) < _MAX_ARRAY_COLUMNS:
        return None
    are_integers = [bool(_PLAIN_INTEGERS.fullmatch(",".join(cells))) for cells in columns]
    if any(are_integers):
        array = _load(lines, delimiter, are_integers)
        if array is not None and _shortest_length(array) == len(text) - text.count("\n") - text.count("\r"):
            return array
    return _load(lines, delimiter, are_integers=[False] * len(columns))


def _load(lines: list[str], delimiter: str | None, are_integers: list[bool]) -> NDArray[np.void] | None:
    """Return a row for each line, with integers or text in each column. Return None if any line does not fit."""
    types = ",".join("i8" if is_integer else "O" for is_integer in are_integers)
    try:
        array = np.loadtxt(lines, types, delimiter=delimiter, comments=None, ndmin=1)
    except ValueError:
        return None
    return array if len(array) == len(lines) else None


def _shortest_length(array: NDArray[np.void]) -> int:
    """Return the number of characters in these rows, if no integer has a sign, a space or a leading zero."""
    names = array.dtype.names or ()
    length = len(array) * (len(names) - 1)
    for name in names:
        cells = array[name]
        if cells.dtype == np.int64:
            length += len(cells) + int(_POWERS_OF_TEN.searchsorted(cells, "right").sum())
        else:
            length += len("".join(cells.tolist()))
    return length
