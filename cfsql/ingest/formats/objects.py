"""Sources whose cells have types: data frames, Arrow and Parquet, workbooks, queries, and rows."""

import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain, groupby
from typing import IO, Any
from uuid import UUID

from sqlalchemy.exc import SQLAlchemyError

from cfsql.db.readonly import connect_read_only
from cfsql.db.urls import display, first_line, parse_url
from cfsql.errors import InputError, require
from cfsql.ingest.columns.values import BadValue, show
from cfsql.ingest.table import BLOCK_ROWS, Block, Table, in_blocks, reading
from cfsql.text import printable

MAX_FIELDS = 1000


def object_tables(source: Any) -> Iterator[Table]:
    if hasattr(source, "to_batches"):
        yield Table("table", _arrow_blocks("table", source.to_batches(BLOCK_ROWS)), source.column_names)
    elif hasattr(source, "columns") and hasattr(source, "shape"):
        names = list(map(str, source.columns)) if any(isinstance(name, str) for name in source.columns) else []
        rows = source.itertuples(index=False, name=None) if hasattr(source, "itertuples") else source.iter_rows()
        yield Table("data frame", in_blocks(enumerate(rows, 1)), names)
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes) and not hasattr(source, "readline"):
        yield from record_tables("rows", enumerate(source, 1), "row")
    else:
        cure = "pass a path, a URL, a data frame, or rows as tuples or dicts"
        raise InputError(f"cannot import a {type(source).__name__}: {cure}")


def record_tables(name: str, records: Iterator[tuple[int, Any]], unit: str) -> Iterator[Table]:
    """From numbered dicts or sequences. A block that brings new fields starts a new table."""
    fields: dict[Any, Any] = {}

    def widen(block: Block) -> int:
        fields.update(dict.fromkeys(getattr(block[1][0], "_fields", ())))
        for record in block[1]:
            if not isinstance(record, tuple) and isinstance(record, Mapping):  # the first test is much the faster
                fields.update(record)
        if len(fields) > MAX_FIELDS:
            raise InputError(f"{name}: the records have over {MAX_FIELDS} fields: give each rating its own")
        return len(fields)

    def row(record: Any) -> Any:
        if isinstance(record, tuple | list):
            return record
        if isinstance(record, Mapping):
            return list(map(record.get, fields))
        is_row = isinstance(record, Iterable) and not isinstance(record, str | bytes)
        return tuple(record) if is_row else [BadValue(f"{show(record)} is not a row of values")]

    for _, blocks in groupby(in_blocks(records), widen):
        yield Table(name, ((numbers, list(map(row, some))) for numbers, some in blocks), list(map(str, fields)), unit)


def query_tables(source: Any, query: str | None) -> Iterator[Table]:
    url = parse_url(source)
    name = printable(display(url))
    if not query:
        raise InputError(f'{name} is a database: say what to read, as in --query "SELECT user_id, movie_id FROM t"')

    def names_then_rows() -> Generator[Any]:
        try:
            with connect_read_only(url) as connection:
                connection.execution_options(stream_results=True, max_row_buffer=BLOCK_ROWS, no_parameters=True)
                with connection.exec_driver_sql(query) as result:
                    if not result.returns_rows:
                        raise InputError(f"{name}: --query must be a SELECT")
                    yield list(result.keys())
                    yield from chain.from_iterable(result.partitions(BLOCK_ROWS))
        except (SQLAlchemyError, UnicodeError) as error:
            raise InputError(f"{name}: cannot run the query: {printable(first_line(error, url))}") from None

    with closing(names_then_rows()) as rows:
        yield Table(name, in_blocks(enumerate(rows, 1)), next(rows))


def parquet_tables(name: str, stream: IO[bytes]) -> Iterator[Table]:
    parquet = require("pyarrow.parquet", "parquet")
    with reading(name, Exception):
        file = parquet.ParquetFile(stream)
    yield Table(name, _arrow_blocks(name, file.iter_batches(BLOCK_ROWS)), file.schema_arrow.names)


def _arrow_blocks(name: str, batches: Iterable[Any]) -> Iterator[Block]:
    def cells(column: Any) -> list[Any]:
        if str(column.type) == "fixed_size_binary[16]":  # how many programs write UUIDs
            return [cell and UUID(bytes=cell) for cell in column.to_pylist()]
        if str(column.type).startswith("timestamp[ns"):  # too fine for Python's datetime
            column = column.cast("timestamp[us]", safe=False)
        return column.to_pylist()

    with reading(name, Exception):
        rows = chain.from_iterable(zip(*map(cells, batch.columns), strict=True) for batch in batches)
        yield from in_blocks(enumerate(rows, 1))


@contextmanager
def open_workbook(name: str, stream: IO[bytes]) -> Iterator[dict[str, Table]]:
    """The sheets that are visible and hold anything, by title."""
    load = require("openpyxl", "excel").load_workbook
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # it warns about mere styling
        with reading(name, Exception):
            book, saved = load(stream, read_only=True), load(stream, read_only=True, data_only=True)
            for sheet in book.worksheets + saved.worksheets:
                sheet.reset_dimensions()  # some programs write wrong ones, which would cut the data short
            titles = [s.title for s in book.worksheets if s.sheet_state == "visible" and any(map(any, s.values))]
        labels = {title: f"{name} [{printable(title)}]" if len(titles) > 1 else name for title in titles}
        yield {title: Table(label, _sheet_blocks(label, book[title], saved[title])) for title, label in labels.items()}


def _sheet_blocks(name: str, sheet: Any, saved: Any) -> Iterator[Block]:
    """`saved` has the values of the formulas, and is read only as far as the last of them."""
    saved_rows, width = enumerate(saved.iter_rows(), 1), 0

    def values(number: int, row: Any) -> list[Any]:
        has_formula = any(cell.data_type == "f" for cell in row)
        results = next(found for n, found in saved_rows if n == number) if has_formula else row
        return list(map(_cell_value, row, results, strict=True))

    with reading(name, Exception):
        for numbers, rows in in_blocks((n, values(n, row)) for n, row in enumerate(sheet.iter_rows(), 1)):
            width = width or max(map(len, rows))
            yield numbers, [row + [None] * (width - len(row)) for row in rows]


def _cell_value(cell: Any, result: Any) -> Any:
    if cell.data_type == "f" and result.value is None and result.data_type == "n":
        return BadValue("a formula has no saved value: open the workbook in a spreadsheet program, and save it")
    return None if result.data_type == "e" else result.value  # an error such as #N/A is no value
