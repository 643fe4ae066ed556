"""Data frames, Arrow tables and Parquet files.

An index that holds keys becomes a column. It comes last, so that the others keep their numbers, but first in a grid.
These libraries are optional, so their objects are typed as `Any`.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import IO, Any, NamedTuple
from uuid import UUID

from cfsql.errors import require
from cfsql.ingest.columns.roles import role_of
from cfsql.ingest.table import BLOCK_ROWS, Row, Table, in_blocks, reading

_UNNAMED_INDEX = "__index_level_0__"


class _Index(NamedTuple):
    """The index of a data frame, with a name and a key in each row for each of its levels."""

    names: list[str]
    keys: Iterable[Row]


def pandas_table(frame: Any, is_grid: bool) -> Table:
    """Return the table of a pandas data frame. Columns that are merely numbered count as having no header."""
    names = list(map(str, frame.columns))
    rows = frame.itertuples(index=False, name=None)
    if levels := _levels_with_keys(frame, is_grid):
        index = _Index(
            names=[str(frame.index.names[level] or "") for level in levels],
            keys=zip(*map(frame.index.get_level_values, levels), strict=True),
        )
        return _with_index("data frame", rows, names, index, is_grid)
    has_header = is_grid or any(isinstance(name, str) for name in frame.columns)
    return Table("data frame", in_blocks(enumerate(rows, 1)), names if has_header else [])


def _levels_with_keys(frame: Any, is_grid: bool) -> list[int]:
    """Return the named levels of a frame's index or, in a grid whose first column holds no keys, its first level."""
    index = frame.index
    named = [level for level, name in enumerate(index.names) if name is not None and name not in frame.columns]
    if named or not is_grid or not len(frame.columns) or role_of(str(frame.columns[0])):
        return named
    if index.dtype.kind != "i":
        return [0]
    just_numbers_the_rows = list(index) == list(range(len(index)))
    has_text_first = frame.dtypes.iloc[0].kind == "O"
    return [] if just_numbers_the_rows or has_text_first else [0]


def polars_table(frame: Any) -> Table:
    return Table("data frame", in_blocks(enumerate(frame.iter_rows(), 1)), list(frame.columns))


def parquet_table(name: str, stream: IO[bytes], is_grid: bool) -> Table:
    parquet = require("pyarrow.parquet", "parquet")
    with reading(name, Exception):
        file = parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us")  # nanoseconds overflow in 2262
        return arrow_table(name, file.schema_arrow, file.iter_batches(BLOCK_ROWS), is_grid)


def arrow_table(name: str, schema: Any, batches: Iterable[Any], is_grid: bool) -> Table:
    """Return the table of Arrow batches.

    pandas saves an index as a column or, if its keys are evenly spaced, only as a note in the schema.
    """
    names = _flattened(schema.empty_table()).column_names
    index, *_ = (schema.pandas_metadata or {}).get("index_columns") or [None]
    if isinstance(index, dict):
        holds_keys = index["name"] or (is_grid and index["start"])
        if holds_keys and index["name"] not in names:
            spaced = _Index([str(index["name"] or "")], keys=zip(count(index["start"], index["step"])))
            return _with_index(name, _arrow_rows(name, batches, names), names, spaced, is_grid)
    order = list(range(len(names)))
    if is_grid and index in names and not (index == _UNNAMED_INDEX and role_of(names[0])):
        order.sort(key=lambda column: names[column] != index)
    rows = _arrow_rows(name, batches, order)
    headings = [names[column].replace(_UNNAMED_INDEX, "") for column in order]
    return Table(name, in_blocks(enumerate(rows, 1)), headings, has_index=index in names)


def _with_index(name: str, rows: Iterable[Row], names: list[str], index: _Index, is_grid: bool) -> Table:
    """Return a table of these rows, with the index as its last columns or, in a grid, as its first."""
    keyed_rows = zip(rows, index.keys, strict=False)
    joined = ((*key, *row) if is_grid else (*row, *key) for row, key in keyed_rows)
    headings = index.names + names if is_grid else names + index.names
    return Table(name, in_blocks(enumerate(joined, 1)), headings, has_index=True)


def _flattened(table: Any) -> Any:
    """Return an Arrow table with a column for each field of its structs."""
    while any(str(kind).startswith("struct") for kind in table.schema.types):
        table = table.flatten()
    return table


def _arrow_rows(name: str, batches: Iterable[Any], columns: Sequence[int | str]) -> Iterator[Row]:
    arrow = require("pyarrow", "parquet")
    with reading(name, Exception):
        for batch in batches:
            table = _flattened(arrow.Table.from_batches([batch])).select(columns)
            yield from zip(*map(_arrow_cells, table.columns), strict=True)


def _arrow_cells(column: Any) -> list[object]:
    """Return an Arrow column's values as Python objects."""
    if str(column.type) == "fixed_size_binary[16]":  # how many programs write UUIDs
        return [cell and UUID(bytes=cell) for cell in column.to_pylist()]
    if str(column.type).startswith("timestamp[ns"):  # too fine for Python's datetime
        column = column.cast("timestamp[us]", safe=False)
    return column.to_pylist()
