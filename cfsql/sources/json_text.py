"""JSON Lines, and one JSON array of any size."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from cfsql.errors import InputError
from cfsql.sources.objects import record_table
from cfsql.sources.streams import MAX_LINE_LENGTH, Text, lines_of
from cfsql.sources.tables import Table
from cfsql.sources.values import BadValue

_ARRAY = re.compile(r"\s*\[(?=\s*(\{|\[|\]\s*$))")
_LINES = re.compile(r'\s*(\{\s*["}]|\[ *["\d][^\n]*,[^\n]*\][ \r]*(\n|$))')
_SPACE = re.compile(r"\s*")


def is_json(text: Text) -> bool:
    return bool(_ARRAY.match(text.start) or _LINES.match(text.start[:10_000]))


def json_table(text: Text) -> Table:
    if _ARRAY.match(text.start):
        return record_table(text.name, _items(text), "item")
    return record_table(text.name, _lines(text), "line")


def _lines(text: Text) -> Iterator[tuple[int, Any]]:
    number = 1
    while piece := text.read_lines(number):
        for line in lines_of(piece):
            if not line.isspace():
                try:
                    yield number, json.loads(line)
                except (ValueError, RecursionError) as error:
                    yield (
                        number,
                        BadValue(f"this is not one JSON record ({getattr(error, 'msg', 'too large')})"),
                    )
            number += 1


def _items(text: Text) -> Iterator[tuple[int, Any]]:
    decode = json.JSONDecoder().raw_decode
    buffer = text.read()
    at = buffer.index("[") + 1

    def peek() -> str:
        """The next character that is not a space, with enough read after it to hold any item."""
        nonlocal buffer, at
        while True:
            space = _SPACE.match(buffer, at)
            at = space.end() if space else at
            if len(buffer) - at >= MAX_LINE_LENGTH or not (piece := next(pieces, "")):
                return buffer[at : at + 1]
            buffer, at = buffer[at:] + piece, 0

    pieces = iter(text.read, "")
    number = 0
    for number in count(1) if peek() != "]" else ():
        try:
            item, at = decode(buffer, at)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{text.name}, item {number}: this is not JSON, or is longer than {MAX_LINE_LENGTH:,} "
                f"characters ({getattr(error, 'msg', 'too large')})"
            ) from None
        yield number, item
        if peek() != ",":
            break
        at += 1
        peek()
    closed = peek() == "]"
    at += 1
    if not closed or peek():
        raise InputError(f"{text.name}, after item {number}: expected a comma, or ] and the end of the file")
