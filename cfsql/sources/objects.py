"""Python objects as tables: data frames, Arrow tables, and iterables of tuples or dicts."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

from cfsql.errors import InputError
from cfsql.sources.tables import BLOCK_ROWS, Columns, Row, Rows, Table
from cfsql.sources.values import BadValue, show

MAX_FIELDS = 1000


def object_table(source: Any) -> Table:
    if hasattr(source, "to_batches"):
        return Table("table", arrow_blocks(source.to_batches(BLOCK_ROWS)), source.column_names, length=len(source))
    if hasattr(source, "columns") and hasattr(source, "shape"):
        named = any(isinstance(name, str) for name in source.columns)
        names = list(map(str, source.columns)) if named else None
        return Table("data frame", _frame_blocks(source), names, length=len(source))
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes) or hasattr(source, "readline"):
        raise InputError(
            f"cannot import a {type(source).__name__}: pass a path, a URL, a data frame, or rows as tuples or dicts"
        )
    return record_table("rows", enumerate(source, 1), "row")


def _frame_blocks(frame: Any) -> Iterator[Columns]:
    def column(start: int, index: int) -> list[Any]:
        return list(getattr(frame, "iloc", frame)[start : start + BLOCK_ROWS, index].to_list())

    for start in range(0, len(frame), BLOCK_ROWS):
        numbers = range(start + 1, min(start + BLOCK_ROWS, len(frame)) + 1)
        yield Columns(numbers, len(frame.columns), partial(column, start))


def arrow_blocks(batches: Iterable[Any]) -> Iterator[Columns]:
    def column(batch: Any, index: int) -> list[Any]:
        cells = batch.column(index)
        if str(cells.type).startswith("timestamp[ns"):  # Python's datetime cannot hold nanoseconds
            cells = cells.cast("timestamp[us]", safe=False)
        return list(cells.to_pylist())

    done = 0
    for batch in filter(len, batches):
        yield Columns(range(done + 1, done + len(batch) + 1), batch.num_columns, partial(column, batch))
        done += len(batch)


def record_table(name: str, records: Iterator[tuple[int, Any]], unit: str) -> Table:
    """From numbered dicts or sequences. A `BadValue` in place of a record is a bad row."""
    first = list(islice(records, 1))
    names = list(getattr(first[0][1], "_fields", ())) if first else []
    return Table(name, _record_blocks(chain(first, records), names), names, unit)


def _record_blocks(records: Iterator[tuple[int, Any]], names: list[str]) -> Iterator[Rows]:
    """Adds to `names` each field as it first appears."""
    fields: dict[Any, None] = {}
    while True:
        numbers: list[int] = []
        rows: list[Row] = []
        problems = []
        for number, record in islice(records, BLOCK_ROWS):
            if isinstance(record, tuple):
                rows.append(record)
            elif isinstance(record, Mapping):
                if not record.keys() <= fields.keys():
                    fields.update(dict.fromkeys(record))
                    names[:] = map(str, fields)
                    if len(fields) > MAX_FIELDS:
                        raise InputError(f"the records have over {MAX_FIELDS} fields: give each rating its own record")
                rows.append(list(map(record.get, fields)))
            elif isinstance(record, Iterable) and not isinstance(record, str | bytes):
                rows.append(tuple(record))
            else:
                cause = str(record) if isinstance(record, BadValue) else f"{show(record)} is not a row of values"
                problems.append((number, cause))
                continue
            numbers.append(number)
        if not rows and not problems:
            return
        for row in rows:
            if isinstance(row, list):
                row += [None] * (len(fields) - len(row))
        yield Rows(numbers, rows, problems)
