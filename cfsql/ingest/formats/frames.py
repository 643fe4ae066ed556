"""Data frames, Arrow tables and Parquet files.

An index that holds keys becomes a column. It comes last, so that the others keep their numbers, but first in a grid.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import IO, Any
from uuid import UUID

from cfsql.errors import require
from cfsql.ingest.columns.roles import role_of
from cfsql.ingest.table import BLOCK_ROWS, Row, Table, in_blocks, reading

_UNNAMED_INDEX = "__index_level_0__"


def pandas_table(frame: Any, is_grid: bool) -> Table:
    index = frame.index
    has_names = any(isinstance(name, str) for name in frame.columns)
    names = list(map(str, frame.columns)) if has_names or is_grid else []
    levels = [level for level, name in enumerate(index.names) if name is not None and name not in frame.columns]
    if is_grid and not levels and names and not role_of(names[0]):
        is_default = index.dtype.kind == "i" and list(index) == list(range(len(index)))
        has_text_first = frame.dtypes.iloc[0].kind == "O" and index.dtype.kind == "i"
        levels = [] if is_default or has_text_first else [0]
    rows = frame.itertuples(index=False, name=None)
    if not levels:
        return Table("data frame", in_blocks(enumerate(rows, 1)), names)
    keys = zip(*map(index.get_level_values, levels), strict=True)
    key_names = [str(index.names[level] or "") for level in levels]
    return _with_index("data frame", rows, list(map(str, frame.columns)), keys, key_names, is_grid)


def polars_table(frame: Any) -> Table:
    return Table("data frame", in_blocks(enumerate(frame.iter_rows(), 1)), list(frame.columns))


def parquet_table(name: str, stream: IO[bytes], is_grid: bool) -> Table:
    parquet = require("pyarrow.parquet", "parquet")
    with reading(name, Exception):
        file = parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us")  # nanoseconds overflow in 2262
        return arrow_table(name, file.schema_arrow, file.iter_batches(BLOCK_ROWS), is_grid)


def arrow_table(name: str, schema: Any, batches: Iterable[Any], is_grid: bool) -> Table:
    """pandas saves an index as a column or, if its keys are evenly spaced, only as a note in the schema."""
    names = _flattened(schema.empty_table()).column_names
    index, *_ = (schema.pandas_metadata or {}).get("index_columns") or [None]
    if isinstance(index, dict) and (index["name"] or (is_grid and index["start"])) and index["name"] not in names:
        keys = zip(count(index["start"], index["step"]))
        return _with_index(name, _arrow_rows(name, batches, names), names, keys, [str(index["name"] or "")], is_grid)
    order = list(range(len(names)))
    if is_grid and index in names and not (index == _UNNAMED_INDEX and role_of(names[0])):
        order.insert(0, order.pop(names.index(index)))
    rows = _arrow_rows(name, batches, order)
    headings = [names[column].replace(_UNNAMED_INDEX, "") for column in order]
    return Table(name, in_blocks(enumerate(rows, 1)), headings, has_index=index in names)


def _with_index(
    name: str, rows: Iterable[Row], names: list[str], keys: Iterable[Row], key_names: list[str], is_grid: bool
) -> Table:
    joined = ((*key, *row) if is_grid else (*row, *key) for row, key in zip(rows, keys, strict=False))
    headings = key_names + names if is_grid else names + key_names
    return Table(name, in_blocks(enumerate(joined, 1)), headings, has_index=True)


def _flattened(table: Any) -> Any:
    """Give each field of a struct a column of its own."""
    while any(str(kind).startswith("struct") for kind in table.schema.types):
        table = table.flatten()
    return table


def _arrow_rows(name: str, batches: Iterable[Any], columns: Sequence[int | str]) -> Iterator[Row]:
    arrow = require("pyarrow", "parquet")
    with reading(name, Exception):
        tables = (_flattened(arrow.Table.from_batches([batch])).select(columns) for batch in batches)
        yield from chain.from_iterable(zip(*map(_arrow_cells, table.columns), strict=True) for table in tables)


def _arrow_cells(column: Any) -> list[object]:
    if str(column.type) == "fixed_size_binary[16]":  # how many programs write UUIDs
        return [cell and UUID(bytes=cell) for cell in column.to_pylist()]
    if str(column.type).startswith("timestamp[ns"):  # too fine for Python's datetime
        column = column.cast("timestamp[us]", safe=False)
    return column.to_pylist()
