"""Records, which are dicts or sequences, as tables. A nested field is a column such as properties.product_id."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from cfsql.errors import InputError
from cfsql.ingest.columns.roles import role_of
from cfsql.ingest.columns.values import BadValue, show
from cfsql.ingest.table import Block, Row, Table, in_blocks

MAX_FIELDS = 1000
_MAX_DEPTH = 5
_ENOUGH_FIELDS = 200
"""Past this many, a nested field becomes a column only if its name has a role. Some objects have free keys."""


def record_tables(name: str, records: Iterable[tuple[int, Any]], unit: str) -> Iterator[Table]:
    """Yield the table of these numbered records. A block that brings new fields starts a new table."""
    fields: dict[Any, Any] = {}

    def flattened(block: Block) -> Block:
        records: list[Any] = list(block.rows)
        fields.update(dict.fromkeys(getattr(records[0], "_fields", ())))  # those of a named tuple
        for index, record in enumerate(records):
            if not isinstance(record, tuple) and isinstance(record, Mapping):  # the first test is much the faster
                if dict in map(type, record.values()):
                    records[index] = dict(_flat_items(record, fields))
                fields.update(records[index])
        if len(fields) > MAX_FIELDS:
            raise InputError(f"{name}: the records have over {MAX_FIELDS} fields: give each rating its own")
        return Block(block.numbers, [_row(record, fields) for record in records])

    for _, blocks in groupby(map(flattened, in_blocks(records)), lambda _: len(fields)):
        yield Table(name, blocks, list(map(str, fields)), unit)


def _flat_items(record: Mapping[Any, Any], fields: Mapping[Any, Any], path: str = "") -> Iterator[tuple[Any, Any]]:
    for key, value in record.items():
        name = f"{path}{key}" if path else key
        if isinstance(value, dict) and path.count(".") < _MAX_DEPTH:
            yield from _flat_items(value, fields, f"{name}.")
        elif not path or name in fields or len(fields) < _ENOUGH_FIELDS or role_of(str(key)):
            yield name, value


def _row(record: object, fields: Iterable[Any]) -> Row:
    if isinstance(record, tuple | list):
        return record
    if isinstance(record, Mapping):
        return list(map(record.get, fields))
    if isinstance(record, Iterable) and not isinstance(record, str | bytes):
        return tuple(record)
    return [BadValue(f"{show(record)} is not a row of values")]
