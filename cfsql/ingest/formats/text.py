"""Delimited text and JSON."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import median
from typing import IO, Any

import numpy as np
lazy import ijson

from cfsql.errors import InputError
from cfsql.ingest.columns.by_shape import known_header, usual_width
from cfsql.ingest.columns.names import role_of
from cfsql.ingest.columns.values import BadValue, as_text, is_number, show
from cfsql.ingest.formats.objects import record_tables
from cfsql.ingest.table import Block, Row, Table, in_blocks

MAX_LINE_LENGTH = 1_000_000
MAX_COLUMNS = 10_000
_PIECE = 1 << 19
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_JSON_ARRAY = re.compile(r"\s*\[\s*(\{|\[|\]\s*$)")
_NESTED_JSON = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{[^{}]*\}\s*(\}|,\s*"[^"]*"\s*:\s*\{|$)')
_JSON_LINES = re.compile(r'\s*(\{\s*["}]|\[ *["\d][^\n]*,[^\n]*\][ \r]*(\n|$))')


def text_tables(name: str, text: IO[str], sep: str | None, kind: str | None) -> Iterator[Table]:
    start = text.read(_PIECE).removeprefix("\ufeff")
    pieces = chain([start], iter(lambda: text.read(_PIECE), ""))
    if _JSON_ARRAY.match(start):
        yield from record_tables(name, enumerate(_json_values(name, pieces, "items", "item"), 1), "item")
    elif _NESTED_JSON.match(start):
        yield Table(name, in_blocks(_nested(name, pieces)), ["user", "movie", "rating"], "user")
    elif _JSON_LINES.match(start[:10_000]):
        lines = enumerate(chain.from_iterable(_lines(name, pieces, text)), 1)
        yield from record_tables(name, ((number, _record(line)) for number, line in lines if line.strip()), "line")
    else:
        # A --sep that was meant for the ratings need not suit the titles that come with them.
        if not sep or kind == "titles":
            sep = _find_separator(start, (*_SEPARATORS, sep) if sep else _SEPARATORS)
        yield Table(name, _blocks(name, _lines(name, pieces, text), sep), unit="line", sep=sep)


def _lines(name: str, pieces: Iterator[str], text: IO[str]) -> Iterator[list[str]]:
    done = 0
    for piece in pieces:
        lines = io.StringIO(piece + text.readline(MAX_LINE_LENGTH + 2), newline="").readlines()
        done += len(lines)
        if lines and len(lines[-1].rstrip("\r\n")) > MAX_LINE_LENGTH:
            raise InputError(f"{name}, line {done}: the line is longer than {MAX_LINE_LENGTH:,} characters")
        yield lines


def _find_separator(start: str, separators: tuple[str, ...]) -> str:
    """The first that splits most lines, reveals a header, leaves no tab in a field and gives the most numbers."""
    lines = [line for line in islice(io.StringIO(start[:100_000].lstrip(), newline=""), 150) if line.strip()]
    if lines and (told := re.fullmatch(r"sep=([^\"\0])[\r\n]+", lines[0])):
        return told[1]

    def merit(sep: str) -> tuple[float, ...]:
        rows = [as_text(row) for row in _split(lines, 1, sep, last=True)[1] if row]
        data = [row for row in rows if not row[0].startswith(("#", "%"))][-20:] or rows
        split = [row for row in data if len(row) > 1]
        if not split or 2 * len(split) < len(data):
            return ()
        width = usual_width(split)
        header = known_header(rows, width)
        has_tabs = all("\t" in "".join(row) for row in split)
        numbers = [[is_number(cell) and not cell.endswith(",") for cell in row[:50]] for row in split]
        if sep == " ":  # spaces also occur within titles and names, so only whole rows count
            header = header if header and len(header[0]) == width else None
            numbers = [row if all(row) else [] for row in numbers]
        return bool(header), not has_tabs, median(map(sum, numbers))

    return max(separators, key=merit)


def _blocks(name: str, pieces: Iterator[list[str]], sep: str) -> Iterator[Block]:
    first, lines = 1, []
    for piece in chain(pieces, [[]]):
        lines += piece
        if first > 1 and (table := _as_array(lines, sep)) is not None:
            numbers, rows, done = range(first, first + len(lines)), table, len(lines)
        else:
            numbers, rows, done = _split(lines, first, sep, last=not piece)
            if max(map(len, rows), default=0) > MAX_COLUMNS:
                raise InputError(f"{name}: a line has over {MAX_COLUMNS:,} fields: give each rating its own line")
        yield numbers, rows
        first, lines = first + done, lines[done:]


def _split(lines: list[str], first: int, sep: str, last: bool) -> tuple[Any, Any, int]:
    """The rows' numbers, the rows, and how many lines they took: unless these are the `last`, a row may run on."""
    dialect: dict[str, Any] = {"delimiter": sep, "skipinitialspace": True, "strict": True}
    if sep == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    elif len(sep) > 1:
        lines, dialect = [line.replace(sep, "\x1f") for line in lines], {"delimiter": "\x1f", "quotechar": None}
    rows: list[Row] = []
    numbers, done = [], 0
    while (start := done) < len(lines):
        reader = csv.reader(map(lines.__getitem__, range(start, len(lines))), **dialect)
        try:
            for row in reader:
                end = start + reader.line_num
                if end > done + 1 and sep in "\t|" and all(s.count(sep) >= len(row) - 1 for s in lines[done:end]):
                    raise csv.Error("stray quotes join whole rows")
                numbers.append(first + done)
                rows.append(row)
                done = end
        except csv.Error as error:
            if not last and done and start + reader.line_num == len(lines):
                break
            # Between tabs or bars, quotes are often ordinary characters.
            bad = BadValue(f'the quotes do not pair up (write "" within a field), or a field is too long ({error})')
            numbers.append(first + done)
            rows.append(lines[done].split(sep) if sep in "\t|" or '"' not in lines[done] else [bad])
            done += 1
    return numbers, rows, done


def _as_array(lines: list[str], sep: str) -> Any:
    """NumPy splits even, unquoted lines faster. It also parses integers, unless one may be spelled like 007 or +7."""
    text, delimiter = "\n" + "".join(lines), None if sep == " " else sep
    if len(sep) > 1 or '"' in text or not text.strip() or not 1 < len(cells := lines[0].split(delimiter)) < 100:
        return None
    others = text.encode(errors="replace").translate(None, f"0123456789.\r\n{sep}".encode())
    is_plain = not others and not any(re.search(rf"{re.escape(mark)}0\d", text) for mark in (sep, "\n", "\r"))
    kinds = ",".join("i8" if is_plain and "." not in cell else "O" for cell in cells)
    with suppress(ValueError):
        table = np.loadtxt(lines, kinds, delimiter=delimiter, comments=None, ndmin=1)
        return table if len(table) == len(lines) else None
    return None


def _record(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        return [BadValue(f"this is not one JSON record ({getattr(error, 'msg', 'too large')})")]


def _json_values(name: str, pieces: Iterator[str], method: str, prefix: str) -> Iterator[Any]:
    found, done, length, depth = ijson.sendable_list(), 0, 0, 0
    parser = getattr(ijson, f"{method}_coro")(found, prefix, multiple_values=True, use_float=True)
    try:
        for part in (piece[at : at + 10_000] for piece in pieces for at in range(0, len(piece), 10_000)):
            depth += part.count("[") + part.count("{") - part.count("]") - part.count("}")
            if length > MAX_LINE_LENGTH or depth > 1000:
                fault = f"it is longer than {MAX_LINE_LENGTH:,} characters, or nested too deeply"
                raise InputError(f"{name}, item {done + 1}: {fault}")
            parser.send(part.encode())
            done, length, depth = (done + len(found), 0, 0) if found else (done, length + len(part), depth)
            yield from found
            found.clear()
        parser.close()
    except ijson.JSONError as error:
        cause = show(str(error).partition("\n")[0])
        raise InputError(f"{name}, item {done + len(found) + 1}: this is not JSON, or is cut off ({cause})") from None


def _nested(name: str, pieces: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """{user: {movie: rating}}"""
    for number, (user, rated) in enumerate(_json_values(name, pieces, "kvitems", ""), 1):
        fields = number == 1 and {role_of(user), *map(role_of, islice(rated, 3))} & {"user", "movie", "rating", "title"}
        if fields or not isinstance(rated, dict):
            raise InputError(f"{name}: {show(user)} is not a user with {{movie: rating}}: save an array of records")
        yield from ((number, (user, movie, rating)) for movie, rating in rated.items() if rating is not None)
