"""Reads the sources of one import, leaves out or reports bad rows, and keeps what the summary needs."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain

from cfsql.errors import InputError
from cfsql.ingest.columns.convert import Converter
from cfsql.ingest.columns.doubts import MAX_KINDS, ask_for_weights
from cfsql.ingest.columns.find_layout import find_layout
from cfsql.ingest.columns.layout import Layout
from cfsql.ingest.columns.selection import Selection
from cfsql.ingest.columns.times import AmbiguousDate
from cfsql.ingest.columns.values import BadValue, show
from cfsql.ingest.formats.files import tables_of
from cfsql.ingest.gathered import Catalog, LeftOut
from cfsql.ingest.lines import MISSING, Lines
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.questions import Choice, Unclear
from cfsql.ingest.table import Block, Table, reading
from cfsql.results import Progress

_SAMPLE_ROWS = 200
_MAX_EXAMPLES = 5

type Fault = BadValue | AmbiguousDate


class Reader:
    """Turns sources into `Lines`. Its public attributes are complete once `read` has ended."""

    def __init__(
        self, options: ReadOptions, progress: Progress = lambda *_: None, saved_kinds: Iterable[str] = ()
    ) -> None:
        """`saved_kinds` are the kinds of event that have a weight in the database."""
        self.catalog = Catalog()
        self.left_out = LeftOut()
        self.notes: list[str] = []
        """For each table, what its columns were used for."""
        self.holds_counts: bool | None = None
        """Whether the lines are quantities or events, and no stars. None until a table of lines is read."""
        self.holds_exported_counts = False
        self.exported_weights: dict[str, float] = {}
        """The kinds' weights, as an export of events gives them."""

        self._options = options
        self._progress = progress
        self._saved_kinds = set(saved_kinds)
        self._kinds: dict[str, None] = {}
        """The events' names, in the order of their first lines."""
        self._table_count = 0
        self._has_logs = False
        self._layout_with_events: Layout | None = None
        self._unmatched_names = {assignment.column for assignment in options.columns if assignment.is_by_name}
        """The columns that `--columns` names and no table has had so far."""
        self._unmatched_filters = set(options.where)
        """The same for `--where`."""

    def read(self, sources: Sequence[object]) -> Generator[Lines]:
        """Yield the lines in blocks, in the order of the sources.

        A `Question` can come after the last block, so nothing may be committed before this has ended.
        """
        with closing(tables_of(sources, self._options)) as tables:
            for table in tables:
                with reading(table.name):
                    yield from self._read_table(table)
        self._refuse_unmatched_options()
        self._check_kinds()

    def _read_table(self, table: Table) -> Iterator[Lines]:
        """Find a table's layout from its first rows, and yield its lines."""
        filled_blocks = (block for block in map(Block.without_blank_rows, table.blocks) if block.rows)
        first_block = next(filled_blocks, None)
        if first_block is None:
            self._unmatched_names.clear()  # it may be the table that they were meant for
            self._unmatched_filters.clear()
            self.notes.append(f"{table.name}: no rows")
            return
        layout = find_layout(table, first_block.listed()[:_SAMPLE_ROWS], self._options)
        if layout is None:
            self.notes.append(f"{table.name}: left out, since it is no list of the movies' tags")
            return
        self._note_matched_options(layout)
        if not layout.roles.is_catalog:
            self._note_kind_of_lines(layout)
        first_data = first_block.part(slice(layout.sample.data_start, None))
        yield from self._read_data(layout, chain([first_data], table.blocks))

    def _read_data(self, layout: Layout, blocks: Iterator[Block]) -> Iterator[Lines]:
        """Select, reshape and convert the rows under a table's header."""
        table = layout.sample.table
        file_size = os.fstat(table.file.fileno()).st_size if table.file else None
        self._table_count += 1
        selection = Selection(layout)
        converter = Converter(layout, self.catalog, self._table_count)
        with layout.sample.asking():
            for block in layout.reshaped(selection.kept(blocks)):
                if len(block.rows):
                    yield from self._convert(converter, block)
                    self._progress("Reading", table.file.tell() if table.file else block.numbers[-1], file_size)
            selection.ask_about_statuses()

        converter.details.merge_into(self.catalog)
        self.exported_weights |= converter.exported_weights
        self.left_out.filtered += selection.left_out
        self.left_out.without_movie += converter.without_movie
        self.notes.append("; ".join([f"{table.name}: {layout.describe()}", *table.remarks, *converter.remarks()]))

    def _note_matched_options(self, layout: Layout) -> None:
        """Strike off the columns that the options name and this table has."""
        locate = layout.sample.locate
        self._unmatched_names -= {
            name for name in self._unmatched_names if layout.is_reshaped or locate(name) is not None
        }
        self._unmatched_filters -= {name for name in self._unmatched_filters if locate(name) in layout.wanted_values}

    def _refuse_unmatched_options(self) -> None:
        if self._unmatched_names:
            raise InputError(f"--columns asks for column {show(min(self._unmatched_names))}, which no source has")
        if self._unmatched_filters:
            cause = f"--where asks for column {show(min(self._unmatched_filters))}, which the ratings lack"
            raise InputError(f"{cause}: to choose among a catalog's rows, import it on its own")

    def _note_kind_of_lines(self, layout: Layout) -> None:
        """Note whether a table holds stars, totals or events, and refuse a mix of stars with the others."""
        holds_counts = "rating" not in layout.roles
        name = layout.sample.table.name
        if holds_counts and self.holds_counts is False:
            raise InputError(f"{name} has no rating column, which earlier rows have: import only one kind")
        if not holds_counts and self.holds_counts:
            raise InputError(f"{name} has a rating column, which earlier rows lack: import only one kind")
        self.holds_counts = holds_counts
        self.holds_exported_counts |= layout.is_export_of_counts
        self._has_logs |= layout.is_log
        if "event" in layout.roles and not layout.is_export:
            self._layout_with_events = layout

    def _convert(self, converter: Converter, block: Block) -> Iterator[Lines]:
        """Yield a block's lines. If it has a bad row, try its halves, and so on down to that row."""
        fault: Fault
        try:
            lines = converter.convert(block.rows)
        except (BadValue, AmbiguousDate) as error:
            fault = error
        except TypeError:
            fault = BadValue("a list or an object stands in for a value")
        else:
            if lines:
                self._count(lines)
                yield lines
            return
        filled = block.without_blank_rows()
        if len(block.rows) > 1:
            for half in filled.halves():
                yield from self._convert(converter, half)
        elif filled.rows:
            self._reject(converter, filled, fault)

    def _count(self, lines: Lines) -> None:
        """Count the guests' lines and note the kinds of event. Far too many kinds stop the import early."""
        self.left_out.without_user += int((lines.users == MISSING).sum())
        if lines.kinds is not None:
            self._kinds |= dict.fromkeys(lines.kinds)
            if len(self._kinds) > MAX_KINDS + len(self._options.events) + len(self._saved_kinds):
                self._check_kinds()

    def _reject(self, converter: Converter, block: Block, fault: Fault) -> None:
        """Stop at the one row of this block, or count it as left out."""
        table = converter.layout.sample.table
        (row,) = block.listed()
        place = f"{table.unit} {block.numbers[0]}"
        if isinstance(fault, AmbiguousDate):
            raise Unclear(
                f"{fault} ({place})",
                Choice("if the day is first", replace(self._options, dates="dmy")),
                Choice("if the month is first", replace(self._options, dates="mdy")),
            )
        if converter.is_by_guest(row):  # shops book fees and corrections as lines without a customer
            self.left_out.without_user += 1
            return
        message = f"{table.name}, {place}: {fault}"
        if not self._options.skip_bad:
            raise InputError(f"{message} (--skip-bad leaves such rows out)")
        self.left_out.skipped += 1
        if len(self.left_out.skipped_examples) < _MAX_EXAMPLES:
            self.left_out.skipped_examples.append(message)
        if "user" in converter.layout.roles:
            self.left_out.skipped_pairs.add(converter.pair_of(row))

    def _check_kinds(self) -> None:
        """Ask for the weights that the kinds of event lack, and refuse `--events` where it applies to nothing."""
        events = self._options.events
        if layout := self._layout_with_events:
            with layout.sample.asking():
                ask_for_weights(layout.sample, layout.roles, list(self._kinds), self._saved_kinds)
        elif events and self.holds_counts is not None:
            applies = self._has_logs and (bool(self._kinds) or self._options.default_kind in events)
            if not applies:
                raise InputError("--events needs a column of event names: say which it is, as in --columns event=3")
