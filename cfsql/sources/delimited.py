"""Delimited text: finding the separator, and splitting lines into fields."""

import csv
import re
from collections.abc import Callable, Iterator
from statistics import median

from cfsql.errors import InputError
from cfsql.sources.header import named_head, usual_width
from cfsql.sources.streams import MAX_LINE_LENGTH, Text, lines_of, with_newlines
from cfsql.sources.tables import Block, Columns, Problem, Row, Rows, Table
from cfsql.sources.values import is_number

MAX_COLUMNS = 10_000
_SPACES = " "
_SEPARATORS = ("::", "\t", ";", ",", "|", _SPACES)
_SPELLED = {
    "tab": "\t",
    "\\t": "\t",
    "space": _SPACES,
    "spaces": _SPACES,
    "whitespace": _SPACES,
    "\\s+": _SPACES,
}


def delimited_table(text: Text, sep: str | None, sep_is_certain: bool) -> Table:
    sep = _SPELLED.get(sep or "", sep)
    if sep and re.search('["\r\n\0]', sep):
        raise InputError("--sep cannot be a quote, a line end or NUL")
    if not (sep and sep_is_certain):
        sep = _find_separator(text.start, (*_SEPARATORS, sep) if sep else _SEPARATORS)
    return Table(text.name, _blocks(text, sep), unit="line", sep=sep)


def _find_separator(start: str, separators: tuple[str, ...]) -> str:
    """The first that best splits the lines, reveals a header, leaves no tab in a field and gives numbers."""
    lines = [line for line in lines_of(start[:100_000].lstrip())[:150] if line.strip()]
    if lines and (told := re.fullmatch(r"sep=([^\"\0])[\r\n]+", lines[0])):
        return told[1]

    def merit(sep: str) -> tuple[bool, bool, bool, float]:
        rows = _parse(list(lines), 1, sep, lambda: "").rows
        data = [row for row in rows if row and not row[0].startswith(("#", "%"))][-20:] or rows
        split = [row for row in data if len(row) > 1]
        if not split or 2 * len(split) < len(data):
            return False, False, False, 0
        width = usual_width(split)
        head = named_head([row for row in rows if row], width)
        has_header = head is not None and (sep != _SPACES or head.width == width)
        has_tabs = all(any("\t" in cell.strip() for cell in row) for row in split)
        return True, has_header, not has_tabs, median(_numbers_in(row[:50], sep) for row in split)

    return max(separators, key=merit)


def _numbers_in(row: Row, sep: str) -> int:
    """Spaces also occur within titles and names, so they win on numbers only if they leave nothing else."""
    count = sum(is_number(cell) and not cell.endswith(",") for cell in row)
    return 0 if sep == _SPACES and count < len(row) else count


def _blocks(text: Text, sep: str) -> Iterator[Block]:
    number = 1
    while piece := text.read_lines(number):
        if piece.isspace():
            number += with_newlines(piece).count("\n")
        elif block := _split_evenly(piece, number, sep):
            number += len(block.numbers)
            yield _narrow(text.name, block, block.width)
        else:
            lines = lines_of(piece)
            rows = _parse(lines, number, sep, text.read_line)
            number += len(lines)
            yield _narrow(text.name, rows, max(map(len, rows.rows), default=0))


def _narrow(name: str, block: Block, width: int) -> Block:
    if width > MAX_COLUMNS:
        raise InputError(f"{name}: a line has over {MAX_COLUMNS:,} fields: give each rating its own line")
    return block


def _split_evenly(piece: str, number: int, sep: str) -> Columns | None:
    """Split a whole piece in one call, if it has no quotes and all its lines have as many fields.

    Each line end becomes a NUL field, and the lines are even if those fields come at a fixed stride.
    """
    if '"' in piece or "\0" in piece:
        return None
    piece = with_newlines(piece).removesuffix("\n")
    marked = piece.replace("\n", f"{sep}\0{sep}")
    count = (len(marked) - len(piece)) // (2 * len(sep)) + 1
    fields = marked.split(None if sep == _SPACES else sep)
    stride, extra = divmod(len(fields) + 1, count)
    if extra or stride < 2 or fields[stride - 1 :: stride].count("\0") != count - 1:
        return None
    return Columns(range(number, number + count), stride - 1, lambda index: fields[index::stride])


def _split(line: str, sep: str) -> list[str]:
    return line.split() if sep == _SPACES else line.rstrip("\r\n").split(sep)


def _parse(lines: list[str], first: int, sep: str, read_line: Callable[[], str]) -> Rows:
    """Parse line by line. Where a quoted field runs on past `lines`, its other lines are added to them."""
    if len(sep) > 1:
        return Rows(range(first, first + len(lines)), [_split(line, sep) for line in lines])
    done, spare = 0, MAX_LINE_LENGTH

    def feed() -> Iterator[str]:
        nonlocal done, spare
        while True:
            if done == len(lines):
                if spare < 0 or not (line := read_line()):
                    return
                spare -= len(line)
                lines.append(line)
            done += 1
            yield lines[done - 1]

    def parse(source: Iterator[str] | list[str]) -> Iterator[list[str]]:
        return csv.reader(source, delimiter=sep, skipinitialspace=True, strict=True)

    numbers: list[int] = []
    rows: list[Row] = []
    problems: list[Problem] = []
    reader = parse(feed())
    while done < len(lines):
        start, line = done, lines[done]
        try:
            if '"' in line:
                row = next(reader)
            else:
                row, done = _split(line, sep), done + 1
        except csv.Error:
            reader, done = parse(feed()), start + 1
            try:
                row = next(parse([re.sub(rf'" +(?={re.escape(sep)}|\s*$)', '"', line)]))
            except csv.Error as error:
                if sep not in "\t|":  # files with these separators often use quotes as ordinary characters
                    problems.append((first + start, f"the quotes do not pair up ({error})"))
                    continue
                row = _split(line, sep)
        numbers.append(first + start)
        rows.append(row)
    return Rows(numbers, rows, problems)
