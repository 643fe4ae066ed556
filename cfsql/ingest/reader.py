"""Reads the sources of one import, leaves out or reports bad rows, and keeps what the summary needs."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain

from cfsql.errors import InputError
from cfsql.ingest.columns.convert import Converter
from cfsql.ingest.columns.details import Details, MovieRow
from cfsql.ingest.columns.doubts import MAX_KINDS, ask_for_weights
from cfsql.ingest.columns.layout import Layout, find_layout
from cfsql.ingest.columns.selection import Selection
from cfsql.ingest.columns.times import AmbiguousDate
from cfsql.ingest.columns.values import BadValue, show
from cfsql.ingest.formats.files import tables_of
from cfsql.ingest.lines import MISSING, Lines
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.questions import Choice, Unclear
from cfsql.ingest.table import Block, Table, reading
from cfsql.results import Progress

_SAMPLE_ROWS = 200
_MAX_EXAMPLES = 5


class Reader:
    """`read` yields the lines. The attributes are whole once it has ended."""

    def __init__(
        self, options: ReadOptions, progress: Progress = lambda *_: None, saved_kinds: Iterable[str] = ()
    ) -> None:
        """`saved_kinds` are the kinds of event that have a weight in the database."""
        self._options = options
        self._saved_kinds = set(saved_kinds)
        self._tables = 0
        self._has_logs = False
        self._progress = progress
        self._layout_with_events: Layout | None = None
        self._unmatched_names = {part.column for part in options.columns if part.is_by_name}
        """The columns that `--columns` names and no table has had so far."""
        self._unmatched_filters = set(options.where)
        self.keys: dict[str, dict[int, str]] = {"user": {}, "movie": {}}
        """By id, the keys that are not the id itself."""
        self.kinds: dict[str, None] = {}
        """The events' names, in the order of their first lines."""
        self.movies: dict[int, MovieRow] = {}
        self.guests_movies: dict[int, MovieRow] = {}
        """Details that only lines without a user give. Shops book "damaged" stock so, so they replace no others."""
        self.added_tags: set[tuple[int, str]] = set()
        """Movies' ids with tags that join the stored ones."""
        self.is_log: bool | None = None
        """Whether the lines are quantities or events, which add up. None until a table of lines is read."""
        self.exported_weights: dict[str, float] = {}
        """The kinds' weights, as an export of events gives them."""
        self.holds_exported_counts = False
        self.notes: list[str] = []
        self.without_user = 0
        self.without_movie = 0
        self.filtered = 0
        self.skipped = 0
        self.skipped_examples: list[str] = []
        self.skipped_pairs: set[tuple[int | None, int | None]] = set()
        """The users and movies of the bad rows that were left out. None could be any."""

    def read(self, sources: Sequence[object]) -> Generator[Lines]:
        """Yield the lines in blocks, in the order of the sources.

        A `Question` can come after the last block, so nothing may be committed before this has ended.
        """
        with closing(tables_of(sources, self._options)) as tables:
            for table in tables:
                with reading(table.name):
                    yield from self._read_table(table)
        if self._unmatched_names:
            raise InputError(f"--columns asks for column {show(min(self._unmatched_names))}, which no source has")
        if self._unmatched_filters:
            cause = f"--where asks for column {show(min(self._unmatched_filters))}, which the ratings lack"
            raise InputError(f"{cause}: to choose among a catalog's rows, import it on its own")
        self._check_kinds()

    def _read_table(self, table: Table) -> Iterator[Lines]:
        first = next((block for block in map(Block.without_blank_rows, table.blocks) if block.rows), None)
        if first is None:
            self._unmatched_names.clear()  # it may be the table that they were meant for
            self._unmatched_filters.clear()
            self.notes.append(f"{table.name}: no rows")
            return
        layout = find_layout(table, first.listed()[:_SAMPLE_ROWS], self._options)
        if layout is None:
            self.notes.append(f"{table.name}: left out, since it is no list of the movies' tags")
            return
        self._admit(layout)
        selection = Selection(layout)
        self._tables += 1
        converter = Converter(layout, self.keys, self._tables)
        size = os.fstat(table.file.fileno()).st_size if table.file else None
        blocks = chain([first.part(slice(layout.sample.data_start, None))], table.blocks)
        with layout.sample.asking():
            for block in layout.reshaped(selection.kept(blocks)):
                if len(block.rows):
                    yield from self._convert(layout, converter, block)
                    self._progress("Reading", table.file.tell() if table.file else block.numbers[-1], size)
            selection.ask_about_statuses()
        self.exported_weights |= converter.weights
        self.filtered += selection.left_out
        self.without_movie += converter.without_movie
        self._keep_details(layout, converter.details)
        self.notes.append("; ".join([f"{table.name}: {layout.describe()}", *table.remarks, *converter.remarks()]))

    def _admit(self, layout: Layout) -> None:
        """Note what a table holds, and refuse a mix of stars and logs."""
        sample = layout.sample
        self._unmatched_names -= {
            name for name in self._unmatched_names if layout.is_reshaped or sample.locate(name) is not None
        }
        self._unmatched_filters -= {
            name for name in self._unmatched_filters if sample.locate(name) in layout.wanted_values
        }
        if layout.roles.is_catalog:
            return
        is_log = "rating" not in layout.roles
        if self.is_log not in (None, is_log):
            cause = (
                "no rating column, which earlier rows have" if is_log else "a rating column, which earlier rows lack"
            )
            raise InputError(f"{sample.table.name} has {cause}: import only one kind")
        self.is_log = is_log
        self._has_logs |= layout.is_log
        self.holds_exported_counts |= layout.is_export_of_counts
        if "event" in layout.roles and not layout.is_export:
            self._layout_with_events = layout

    def _convert(self, layout: Layout, converter: Converter, block: Block) -> Iterator[Lines]:
        """Convert a block. If that fails, try its halves, and so on down to the bad rows."""
        fault: Exception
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
            middle = len(filled.rows) // 2
            for half in (filled.part(slice(middle)), filled.part(slice(middle, None))):
                if half.rows:
                    yield from self._convert(layout, converter, half)
        elif filled.rows:
            self._reject(layout, converter, filled, fault)

    def _count(self, lines: Lines) -> None:
        self.without_user += int((lines.users == MISSING).sum())
        if lines.kinds is not None:
            self.kinds |= dict.fromkeys(lines.kinds)
            if len(self.kinds) > MAX_KINDS + len(self._options.events) + len(self._saved_kinds):
                self._check_kinds()

    def _reject(self, layout: Layout, converter: Converter, block: Block, fault: Exception) -> None:
        """Stop at the one row of this block, or count it as left out."""
        table = layout.sample.table
        (row,) = block.listed()
        place = f"{table.unit} {block.numbers[0]}"
        if isinstance(fault, AmbiguousDate):
            raise Unclear(
                f"{fault} ({place})",
                Choice("if the day is first", self._options.changed(dates="dmy")),
                Choice("if the month is first", self._options.changed(dates="mdy")),
            )
        if converter.is_by_guest(row):  # shops book fees and corrections as lines without a customer
            self.without_user += 1
            return
        message = f"{table.name}, {place}: {fault}"
        if not self._options.skip_bad:
            raise InputError(f"{message} (--skip-bad leaves such rows out)")
        self.skipped += 1
        if len(self.skipped_examples) < _MAX_EXAMPLES:
            self.skipped_examples.append(message)
        if "user" in layout.roles:
            self.skipped_pairs.add((converter.id_in(row, "user"), converter.id_in(row, "movie")))

    def _keep_details(self, layout: Layout, details: Details) -> None:
        """Merge a table's details. A later catalog wins over an earlier one, and any catalog over ratings."""
        self.added_tags |= details.added_tags
        if details.titles_vary and "title" not in self._options.roles:
            column = layout.roles.columns.pop("title")
            layout.sample.table.remarks.append(f"{layout.sample.label(column)} varies within a movie, so is no title")
            details.movies = {id_: movie._replace(title=None, year=None) for id_, movie in details.movies.items()}
        for id_ in details.named_by_guests:
            self.guests_movies.setdefault(id_, details.movies.pop(id_))
        for id_, movie in details.movies.items():
            known = self.movies.get(id_, MovieRow())
            if movie != MovieRow() or layout.roles.is_catalog:
                self.movies[id_] = movie.over(known) if layout.roles.is_catalog else known.over(movie)

    def _check_kinds(self) -> None:
        events = self._options.events
        if layout := self._layout_with_events:
            with layout.sample.asking():
                ask_for_weights(layout.sample, layout.roles, list(self.kinds), self._saved_kinds)
        elif events and self.is_log is not None:
            is_usable = self._has_logs and (bool(self.kinds) or self._options.default_kind in events)
            if not is_usable:
                raise InputError("--events needs a column of event names: say which it is, as in --columns event=3")
