"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from cfsql.errors import require
from cfsql.ingest.columns.values import BadValue
from cfsql.ingest.table import Block, Row, Table, in_blocks, reading
from cfsql.text import printable


@contextmanager
def open_workbook(name: str, stream: IO[bytes]) -> Iterator[dict[str, Table]]:
    """Yield the sheets that are visible and hold anything, by title."""
    openpyxl = require("openpyxl", "excel")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # it warns about mere styling
        with reading(name, Exception):
            book = openpyxl.load_workbook(stream, read_only=True)
            results = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            for sheet in book.worksheets + results.worksheets:
                sheet.reset_dimensions()  # some programs write wrong ones, which would cut the data short
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = [sheet for sheet in visible if any(map(any, sheet.values))]
        tables = {}
        for sheet in sheets:
            label = f"{name} [{printable(sheet.title)}]" if len(sheets) > 1 else name
            tables[sheet.title] = Table(label, _blocks(label, sheet, results[sheet.title]))
        yield tables


def _blocks(name: str, sheet: Any, results: Any) -> Iterator[Block]:
    """Yield a sheet's rows, filled up to the width of the first block."""
    width = 0
    with reading(name, Exception):
        for numbers, rows in in_blocks(_numbered_rows(sheet, results)):
            width = width or max(map(len, rows))
            yield Block(numbers, [[*row, *[None] * (width - len(row))] for row in rows])


def _numbered_rows(sheet: Any, results: Any) -> Iterator[tuple[int, Row]]:
    """Yield a sheet's rows with their numbers.

    `results` is the same sheet with the formulas' saved values. It is read only as far as the last formula.
    """
    result_rows = enumerate(results.iter_rows(), 1)
    for number, row in enumerate(sheet.iter_rows(), 1):
        result_row = row
        if any(cell.data_type == "f" for cell in row):
            result_row = next(found for found_number, found in result_rows if found_number == number)
        yield number, list(map(_cell_value, row, result_row, strict=True))


def _cell_value(cell: Any, result: Any) -> object:
    """Return a cell's value, for which a formula must have been saved with its result."""
    if cell.data_type == "f" and result.value is None and result.data_type == "n":
        return BadValue("a formula has no saved value: open the workbook in a spreadsheet program, and save it")
    return None if result.data_type == "e" else result.value  # an error such as #N/A is no value
