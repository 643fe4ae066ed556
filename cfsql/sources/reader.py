"""Read sources into batches, and keep what the import's summary needs."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from cfsql.errors import InputError
from cfsql.sources.batches import MovieBatch, RatingBatch, ReadOptions
from cfsql.sources.choice import ColumnChoice
from cfsql.sources.convert import Converter
from cfsql.sources.files import path_tables, stdin_tables
from cfsql.sources.layout import Layout, find_layout
from cfsql.sources.objects import object_table
from cfsql.sources.query import is_database, query_tables
from cfsql.sources.tables import Problem, Rows, Table
from cfsql.sources.times import AmbiguousDate
from cfsql.sources.values import is_blank

_SAMPLE_ROWS = 200
_MAX_EXAMPLES = 5


class Reader:
    """Reads the sources of one import. `progress(done, total)` counts bytes or rows of the current table."""

    def __init__(self, options: ReadOptions, progress: Callable[[int, int | None], None] | None = None) -> None:
        self.user_keys: dict[int, str] = {}
        self.movie_keys: dict[int, str] = {}
        self.notes: list[str] = []
        self.skipped = 0
        self.skipped_examples: list[str] = []
        self._options = options
        self._choice = ColumnChoice.parse(options.columns)
        self._progress = progress
        self._titles_read: set[Path] = set()

    def read(self, source: object) -> Iterator[RatingBatch | MovieBatch]:
        """Stream a path, "-" for stdin, a database URL, a data frame or an iterable of rows."""
        with closing(self._tables(source)) as tables:
            for table in tables:
                yield from self._read_table(table)

    def _tables(self, source: object) -> Generator[Table, None, None]:
        if isinstance(source, str) and source == "-":
            yield from stdin_tables(self._options)
        elif is_database(source):
            yield from query_tables(source, self._options.query)
        elif isinstance(source, str | os.PathLike):
            yield from path_tables(source, self._options, self._titles_read)
        else:
            yield object_table(source)

    def _read_table(self, table: Table) -> Iterator[RatingBatch | MovieBatch]:
        first = self._first_rows(table)
        if first is None:
            self.notes.append(f"{table.name}: no rows")
            return
        filled = (n for n, row in enumerate(first.rows) if not all(map(is_blank, row)))
        places = list(islice(filled, _SAMPLE_ROWS))
        sample = [first.rows[n] for n in places]
        layout = find_layout(table, sample, self._choice)
        start = places[layout.head.start - 1] + 1 if layout.head.start else 0
        above = first.numbers[start - 1] if start else 0
        first = Rows(first.numbers[start:], first.rows[start:], [p for p in first.problems if p[0] > above])

        keys = {"user": self.user_keys, "movie": self.movie_keys}
        converter = Converter(table, layout, self._options, keys)
        note = len(self.notes)
        self.notes.append(_note(table, layout, converter))
        rows = 0
        for block in chain([first], table.blocks):
            if table.names and len(table.names) > layout.head.width:
                layout = self._widen(table, layout, block.by_row())
                converter = Converter(table, layout, self._options, keys)
                self.notes[note] = _note(table, layout, converter)
            try:
                batches, problems = converter.convert(block)
            except AmbiguousDate as error:
                raise InputError(f"{table.name}, {error}") from None
            self._leave_out(table, problems)
            rows += len(block.numbers)
            if self._progress:
                self._progress(*(table.position() if table.position else (rows, table.length)))
            yield from batches

    def _first_rows(self, table: Table) -> Rows | None:
        for block in table.blocks:
            rows = block.by_row()
            if not all(all(map(is_blank, row)) for row in rows.rows):
                return rows
            self._leave_out(table, rows.problems)
        return None

    def _widen(self, table: Table, layout: Layout, block: Rows) -> Layout:
        """Records may bring a field that the first ones lacked."""
        wider = find_layout(table, block.rows[-_SAMPLE_ROWS:], self._choice)
        for role in ("user", "movie", "rating"):
            if wider.roles.get(role) != layout.roles.get(role):
                raise InputError(
                    f"{table.name}: the first records have no {wider.name(role)}, which later ones have: "
                    f"add it to them, or choose the {role} with --columns"
                )
        return wider

    def _leave_out(self, table: Table, problems: list[Problem]) -> None:
        messages = [f"{table.name}, {table.unit} {number}: {cause}" for number, cause in problems[:_MAX_EXAMPLES]]
        if messages and not self._options.skip_bad:
            raise InputError(f"{messages[0]} (--skip-bad leaves such rows out)")
        self.skipped += len(problems)
        self.skipped_examples += messages[: _MAX_EXAMPLES - len(self.skipped_examples)]


def _note(table: Table, layout: Layout, converter: Converter) -> str:
    remarks = list(table.remarks)
    if above := layout.head.start - bool(layout.head.names and not table.names):
        remarks.append(f"{above} {table.unit}{'s' * (above > 1)} above the table ignored")
    remarks += [f"{role} in spreadsheet days" for role, times in converter.times.items() if times.spreadsheet_days]
    return "; ".join([f"{table.name}: {layout.describe()}", *remarks])
