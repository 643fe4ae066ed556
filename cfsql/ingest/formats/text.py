"""Text: tells JSON from delimited text, and reads JSON."""

import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, Any, cast

lazy import ijson

from cfsql.errors import InputError
from cfsql.ingest.columns.roles import role_of
from cfsql.ingest.columns.values import BadValue, show
from cfsql.ingest.formats.delimited import SEPARATORS, delimited_blocks, find_separator
from cfsql.ingest.formats.records import record_tables
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import Kind, Row, Table, in_blocks

MAX_LINE_LENGTH = 1_000_000
_MAX_JSON_DEPTH = 1000
_PIECE = 1 << 19
_JSON_PIECE = 10_000
_JSON_ARRAY = re.compile(r"\s*\[\s*(\{|\[|\]\s*$)")
_NESTED_JSON = re.compile(r'\s*\{\s*"([^"]*)"\s*:\s*\{[^{}]*\}\s*(\}|,\s*"[^"]*"\s*:\s*\{|$)')
_JSON_LINES = re.compile(r'\s*(\{\s*["}]|\[ *["\d][^\n]*,[^\n]*\][ \r]*(\n|$))')
_PROSE_ABOVE_JSON_LINES = re.compile(r'((?:[^{\[\t\n][^\t\n]*\n|\n){1,20})\{\s*".*\}\s*(\n|$)')
_SECOND_RECORD = re.compile(r"\s*\{.*\}\s*\n\s*\{")
_ENDLESS_NUMBER = re.compile(r"(?<![0-9])[0-9]{2000}")


def text_tables(name: str, text: IO[str], options: ReadOptions, kind: Kind | None) -> Iterator[Table]:
    """Yield the tables of a text, whose start tells whether it is JSON or delimited."""
    start = text.read(_PIECE).removeprefix("\ufeff")
    pieces = chain([start], iter(lambda: text.read(_PIECE), ""))
    if _JSON_ARRAY.match(start):
        items = _json_values(name, pieces, ijson.items_coro, "item")
        yield from record_tables(name, enumerate(items, 1), "item")
    elif _is_nested_json(start):
        yield Table(name, in_blocks(_nested_rows(name, pieces)), ["user", "movie", "rating"], "user")
    elif _JSON_LINES.match(start[:10_000]):
        yield from _json_lines_tables(name, _line_batches(name, pieces, text), lines_above=0)
    elif prose := _PROSE_ABOVE_JSON_LINES.match(start):
        yield from _json_lines_tables(name, _line_batches(name, pieces, text), prose[1].count("\n"))
    else:
        sep = options.sep
        if not sep:
            sep = find_separator(start, SEPARATORS, options.rows_are_baskets)
        elif kind in ("titles", "tags"):  # a --sep that was meant for the ratings need not suit these
            sep = find_separator(start, (*SEPARATORS, sep))
        yield Table(name, delimited_blocks(name, _line_batches(name, pieces, text), sep), unit="line", sep=sep)


def _is_nested_json(start: str) -> bool:
    """Return whether this is {user: {movie: rating}}, and not lines of records like {"user": {"id": 1}}."""
    nested = _NESTED_JSON.match(start)
    return bool(nested and not (role_of(nested[1]) and _SECOND_RECORD.match(start)))


def _line_batches(name: str, pieces: Iterator[str], text: IO[str]) -> Iterator[list[str]]:
    """Yield the lines of each piece, with the last one read to its end."""
    count = 0
    for piece in pieces:
        lines = io.StringIO(piece + text.readline(MAX_LINE_LENGTH + 2), newline="").readlines()
        count += len(lines)
        if lines and len(lines[-1].rstrip("\r\n")) > MAX_LINE_LENGTH:
            raise InputError(f"{name}, line {count}: the line is longer than {MAX_LINE_LENGTH:,} characters")
        yield lines


def _json_lines_tables(name: str, batches: Iterator[list[str]], lines_above: int) -> Iterator[Table]:
    lines = islice(enumerate(chain.from_iterable(batches), 1), lines_above, None)
    records = ((number, _record(line)) for number, line in lines if line.strip())
    for table in record_tables(name, records, "line"):
        if lines_above:
            table.remarks.append(f"the records start in line {lines_above + 1}")
        yield table


def _record(line: str) -> object:
    """Return the value on a line of JSON, or a bad row."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        return [BadValue(f"this is not one JSON record ({getattr(error, 'msg', 'too large')})")]


def _json_values(name: str, pieces: Iterator[str], make_parser: Callable[..., Any], prefix: str) -> Iterator[object]:
    """Yield the values that an ijson parser finds, and refuse one that is too large before it is held whole."""
    found = ijson.sendable_list()
    parser = make_parser(found, prefix, multiple_values=True)
    count = 0
    pending_length = 0
    pending_depth = 0
    try:
        for part in _short_pieces(pieces):
            pending_depth += part.count("[") + part.count("{") - part.count("]") - part.count("}")
            if pending_length > MAX_LINE_LENGTH or pending_depth > _MAX_JSON_DEPTH:
                cause = f"it is longer than {MAX_LINE_LENGTH:,} characters, or nested too deeply"
                raise InputError(f"{name}, item {count + 1}: {cause}")
            if _ENDLESS_NUMBER.search(part):  # ijson crashes on an integer that Python refuses to parse
                raise InputError(f"{name}, near item {count + 1}: a number has 2,000 digits or more")
            parser.send(part.encode())
            pending_length += len(part)
            if found:
                count += len(found)
                pending_length = 0
                pending_depth = 0
                yield from found
                found.clear()
        parser.close()
    except (ijson.JSONError, ArithmeticError) as error:
        cause = show(str(error).partition("\n")[0])
        raise InputError(f"{name}, item {count + len(found) + 1}: this is not JSON, or is cut off ({cause})") from None


def _short_pieces(pieces: Iterator[str]) -> Iterator[str]:
    for piece in pieces:
        for start in range(0, len(piece), _JSON_PIECE):
            yield piece[start : start + _JSON_PIECE]


def _nested_rows(name: str, pieces: Iterator[str]) -> Iterator[tuple[int, Row]]:
    """Yield a row for each rating of {user: {movie: rating}}."""
    users = cast(Iterator[tuple[str, object]], _json_values(name, pieces, ijson.kvitems_coro, ""))
    for number, (user, ratings) in enumerate(users, 1):
        if not isinstance(ratings, dict) or (number == 1 and _has_column_names([user, *islice(ratings, 3)])):
            raise InputError(f"{name}: {show(user)} is not a user with {{movie: rating}}: save an array of records")
        for movie, rating in ratings.items():
            if rating is not None:
                yield number, (user, movie, rating)


def _has_column_names(keys: list[str]) -> bool:
    """Return whether any key is the name of a column, as when a data frame was saved column by column."""
    return any(role_of(key) in ("user", "movie", "rating", "title") for key in keys)
