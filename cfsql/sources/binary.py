"""Excel workbooks and Parquet files, each through its library."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any
from zipfile import ZipFile

from cfsql.errors import InputError, require
from cfsql.sources.folders import choose, kind_of
from cfsql.sources.objects import arrow_blocks
from cfsql.sources.streams import File
from cfsql.sources.tables import BLOCK_ROWS, Block, Rows, Table
from cfsql.text import printable

MAX_WORKBOOK_EXPANSION = 100


@contextmanager
def _library(name: str) -> Iterator[None]:
    """On a damaged file these libraries raise all kinds of errors, and openpyxl warns about mere styling."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        cause = printable(str(error).partition("\n")[0][:200]) or type(error).__name__
        raise InputError(f"{name}: cannot be read: {cause}") from None


def _guarded(name: str, blocks: Iterator[Block]) -> Iterator[Block]:
    while True:
        with _library(name):
            block = next(blocks, None)
        if block is None:
            return
        yield block


def parquet_tables(file: File) -> Iterator[Table]:
    parquet, stream = require("pyarrow.parquet", "parquet"), file.rewound()
    with _library(file.name):
        source = parquet.ParquetFile(stream)
    blocks = _guarded(file.name, arrow_blocks(source.iter_batches(BLOCK_ROWS)))
    yield Table(file.name, blocks, source.schema_arrow.names, kind=file.kind, length=source.metadata.num_rows)


def excel_tables(file: File, archive: ZipFile) -> Iterator[Table]:
    for part in archive.infolist():
        if part.file_size > max(20_000_000, MAX_WORKBOOK_EXPANSION * part.compress_size):
            raise InputError(f"{file.name}: it unpacks to over {MAX_WORKBOOK_EXPANSION} times its size: save it as CSV")
    openpyxl, stream = require("openpyxl", "excel"), file.rewound()
    with _library(file.name):
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    with closing(workbook):
        with _library(file.name):
            sheets = {sheet.title: sheet for sheet in workbook.worksheets if _has_data(sheet)}
        if not sheets:
            yield Table(file.name, iter(()))
        cure = "call the sheets 'ratings' and 'movies', or save one as CSV"
        for title in choose(file.name, sheets, cure) if len(sheets) > 1 else sheets:
            name = f"{file.name} [{printable(title)}]" if len(sheets) > 1 else file.name
            yield Table(name, _guarded(name, _sheet_blocks(sheets[title])), kind=kind_of(title) or file.kind)


def _has_data(sheet: Any) -> bool:
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the data short
    return sheet.sheet_state == "visible" and any(any(row) for row in sheet.iter_rows(values_only=True))


def _sheet_blocks(sheet: Any) -> Iterator[Rows]:
    cells = sheet.iter_rows()
    done = width = 0
    while rows := [[_value(cell) for cell in row] for row in islice(cells, BLOCK_ROWS)]:
        width = width or max(map(len, rows))
        yield Rows(range(done + 1, done + len(rows) + 1), [row + [None] * (width - len(row)) for row in rows])
        done += len(rows)


def _value(cell: Any) -> Any:
    """An error such as #N/A is no value."""
    return None if cell.data_type == "e" else cell.value
