"""Records, which are dicts or sequences, as tables. A nested field is a column such as properties.product_id."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import batched, groupby

from cfsql.errors import InputError
from cfsql.ingest.columns.roles import role_of
from cfsql.ingest.columns.values import BadValue, show
from cfsql.ingest.table import BLOCK_ROWS, Block, Row, Table

MAX_FIELDS = 1000
_MAX_DEPTH = 5
_ENOUGH_FIELDS = 200
"""Past this many, a nested field becomes a column only if its name has a role. Some objects have free keys."""

type Fields = dict[object, object]
"""Its keys are the fields met so far, in order. Its values do not matter."""


def record_tables(name: str, records: Iterable[tuple[int, object]], unit: str) -> Iterator[Table]:
    """Yield the table of these numbered records. A block that brings new fields starts a new table."""
    fields: Fields = {}
    for _, blocks in groupby(_blocks(name, records, fields), key=lambda _: len(fields)):
        yield Table(name, blocks, list(map(str, fields)), unit)


def _blocks(name: str, numbered_records: Iterable[tuple[int, object]], fields: Fields) -> Iterator[Block]:
    """Yield the records as rows with a cell for each of the `fields`, which grow as the records bring new ones."""
    for batch in batched(numbered_records, BLOCK_ROWS, strict=False):
        numbers = [number for number, _ in batch]
        records = [record for _, record in batch]
        fields.update(dict.fromkeys(getattr(records[0], "_fields", ())))  # those of a named tuple
        for index, record in enumerate(records):
            if not isinstance(record, tuple) and isinstance(record, Mapping):  # the first test is much the faster
                is_nested = dict in map(type, record.values())
                flat = dict(_flat_items(record, fields)) if is_nested else record
                records[index] = flat
                fields.update(flat)
        if len(fields) > MAX_FIELDS:
            raise InputError(f"{name}: the records have over {MAX_FIELDS} fields: give each rating its own")
        yield Block(numbers, [_row(record, fields) for record in records])


def _flat_items(record: Mapping[object, object], fields: Fields, path: str = "") -> Iterator[tuple[object, object]]:
    """Yield the name and the value of each field of a record, and of each field within those."""
    for key, value in record.items():
        name = f"{path}{key}" if path else key
        if isinstance(value, dict) and path.count(".") < _MAX_DEPTH:
            yield from _flat_items(value, fields, f"{name}.")
        elif not path or name in fields or len(fields) < _ENOUGH_FIELDS or role_of(str(key)):
            yield name, value


def _row(record: object, fields: Fields) -> Row:
    if isinstance(record, tuple | list):
        return record
    if isinstance(record, Mapping):
        return list(map(record.get, fields))
    if isinstance(record, Iterable) and not isinstance(record, str | bytes):
        return tuple(record)
    return [BadValue(f"{show(record)} is not a row of values")]
