"""Reads the sources of one import, leaves out or reports bad rows, and keeps what the summary needs."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any

import numpy as np

from cfsql.errors import InputError
from cfsql.ingest.columns.by_shape import beyond_stars
from cfsql.ingest.columns.convert import Converter, MovieRow
from cfsql.ingest.columns.layout import Layout, find_layout
from cfsql.ingest.columns.names import usual_weight
from cfsql.ingest.columns.times import AmbiguousDate
from cfsql.ingest.columns.values import BadValue, is_filled, is_number, is_unknown, number_of, show, text_of
from cfsql.ingest.formats.files import tables_of
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import Block, Table, in_blocks, reading
from cfsql.method.ratings import Entries
from cfsql.results import Progress
from cfsql.text import printable

_SAMPLE_ROWS = 200
_MAX_EXAMPLES = 5
_MAX_EVENTS = 30


class Reader:
    def __init__(self, options: ReadOptions, progress: Progress = lambda *_: None) -> None:
        self._options, self._progress = options, progress
        self._events: dict[str, None] = {}
        self.keys: dict[str, dict[int, str]] = {"user": {}, "movie": {}}
        """By id, those that are not the id itself."""
        self.movies: dict[int, MovieRow] = {}
        self.added_tags: set[tuple[int, str]] = set()
        """Movies' ids with tags that join the stored ones."""
        self.is_log: bool | None = None
        """Whether the rows are quantities or events, which add up."""
        self.notes: list[str] = []
        self.skipped = self.without_user = 0
        self.skipped_examples: list[str] = []
        self.skipped_pairs: set[tuple[int | None, int | None]] = set()
        """The users and movies of the ratings that were left out. None could be any."""

    def read(self, sources: Sequence[object]) -> Iterator[Entries]:
        """The ratings, in the order of the sources."""
        with closing(tables_of(sources, self._options)) as tables:
            for table in tables:
                with reading(table.name):
                    yield from self._read_table(table)
        self._check_events()

    def _read_table(self, table: Table) -> Iterator[Entries]:
        numbers, rows = next((block for block in map(_filled, table.blocks) if block[1]), ([], []))
        if not rows:
            self.notes.append(f"{table.name}: no rows")
            return
        layout = find_layout(table, rows[:_SAMPLE_ROWS], self._options)
        if "user" in layout.roles:
            is_log = "rating" not in layout.roles
            if self.is_log not in (None, is_log):
                has, have = ("has no", "have") if is_log else ("has a", "lack")
                raise InputError(f"{table.name} {has} rating column, which earlier rows {have}: import only one kind")
            self.is_log = is_log
        if above := layout.start - bool(layout.names and not table.names):
            table.remarks.append(f"{above} {table.unit}{'s' if above > 1 else ''} above the table ignored")
        converter = Converter(layout, self._options, self.keys, self._weigh)
        size = os.fstat(table.file.fileno()).st_size if table.file else None
        blocks: Iterator[Block] = chain([(numbers[layout.start :], rows[layout.start :])], table.blocks)
        for numbers, rows in in_blocks(_grid_cells(layout, blocks)) if layout.grid else blocks:
            if len(rows):
                yield from self._sift(table, converter, numbers, rows)
                self._progress("Reading", table.file.tell() if table.file else numbers[-1], size)
        self.added_tags |= converter.added_tags
        self.without_user += converter.without_user
        for id_, movie in converter.movies.items():
            given = {name: value for name, value in movie._asdict().items() if value is not None}
            self.movies[id_] = self.movies.get(id_, movie)._replace(**given)
        self.notes.append("; ".join([f"{table.name}: {layout.describe()}", *table.remarks, *converter.remarks()]))

    def _sift(self, table: Table, converter: Converter, numbers: Sequence[int], block: Any) -> Iterator[Entries]:
        """Convert a block. If that fails, try its halves, and so on down to the bad rows."""
        try:
            yield converter.convert(block)
            return
        except (BadValue, AmbiguousDate, TypeError) as error:
            fault = BadValue("a list or an object stands in for a value") if isinstance(error, TypeError) else error
        numbers, rows = _filled((numbers, block))
        if len(block) > 1:
            half = len(rows) // 2
            yield from self._sift(table, converter, numbers[:half], rows[:half])
            yield from self._sift(table, converter, numbers[half:], rows[half:])
        elif rows:
            message = f"{table.name}, {table.unit} {numbers[0]}: {fault}"
            if isinstance(fault, AmbiguousDate):
                raise InputError(message)
            if not self._options.skip_bad:
                raise InputError(f"{message} (--skip-bad leaves such rows out)")
            self.skipped += 1
            self.skipped_examples = [*self.skipped_examples, message][:_MAX_EXAMPLES]
            if "user" in converter.roles:
                self.skipped_pairs.add((converter.id_in(rows[0], "user"), converter.id_in(rows[0], "movie")))

    def _weigh(self, event: str) -> float:
        self._events[event.casefold()] = None
        if len(self._events) > _MAX_EVENTS + len(self._options.events):
            self._check_events()
        return self._options.events.get(event.casefold(), 1)

    def _check_events(self) -> None:
        """Only one kind of event, and no dislike, can do without weights."""
        given, words = self._options.events, list(self._events)
        if given and self.is_log is not None and not words and not self.skipped:
            raise InputError("--events needs a column of event names: say which it is, as in --columns event=3")
        missing = [word for word in words if word not in given]
        if missing and (given or len(words) > 1 or (usual_weight(words[0]) or 0) < 0):
            weights = {word: f"{weight:g}" for word, weight in given.items()}
            weights |= {word[:40]: str(usual_weight(word) or "?") for word in missing}
            option = printable(shlex.quote(",".join(map("=".join, weights.items()))))
            option += " with a number for each ?" if "?" in option else ""
            cause = f"the events {', '.join(map(show, missing))} need weights, below 0 for a dislike"
            raise InputError(f"{cause}: pass --events {option} (or --columns event=- if they are no events)")


def _filled(block: Block) -> Block:
    numbers, rows = block[0], block[1].tolist() if isinstance(block[1], np.ndarray) else block[1]
    kept = [n for n, row in enumerate(rows) if is_filled(row)]
    return [numbers[n] for n in kept], [rows[n] for n in kept]


def _grid_cells(layout: Layout, blocks: Iterator[Block]) -> Iterator[tuple[int, Any]]:
    """A row for each rating. In a grid without empty cells, 99 among stars stands for none, or else 0 does."""
    names, filler = layout.names, None
    if len({len(cells) for name, cells in zip(names, layout.sample, strict=True) if name}) == 1:
        filler = 99 if beyond_stars(layout.sample) == {99} else 0
        layout.table.remarks.append(f"it has no empty cells, so {filler} is taken for no rating")
    for numbers, rows in map(_filled, blocks):
        for number, row in zip(numbers, rows, strict=True):
            if isinstance(row[0], BadValue) or is_filled(row[len(names) :]):
                yield number, [row[0] if len(row) == 1 else BadValue(f"expected {len(names)} fields, found {len(row)}")]
                continue
            for name, cell in islice(zip(names, row, strict=False), 1, None):
                if {name.lower(), text_of(row[0]).lower()} & {"total", "grand total", "average"}:
                    cell = BadValue("a total or an average is no rating")
                if not is_unknown(cell) and not (is_number(text_of(cell)) and number_of(text_of(cell)) == filler):
                    yield number, (row[0], name, cell)
