"""A table's first rows as text, from which the roles of its columns are told."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cfsql.ingest.columns.header import Header, TextRow, find_header, known_cells, usual_width
from cfsql.ingest.columns.names import DETAILS, plain
from cfsql.ingest.options import NO_COLUMN, Assignment, ReadOptions
from cfsql.ingest.questions import Choice, Preview, Question, Unclear
from cfsql.ingest.table import Table
from cfsql.text import printable

_PREVIEW_ROWS = 3
_PREVIEW_COLUMNS = 30
_PREVIEW_LENGTH = 40


@dataclass
class Roles:
    """The role of each column that has one so far. Columns are counted from 0."""

    columns: dict[str, int] = field(default_factory=dict)
    tags: list[int] = field(default_factory=list)
    """Every column of tags. `columns` has the first."""
    absent: set[str] = field(default_factory=set)
    """Roles that no column may take."""
    explained: set[int] = field(default_factory=set)
    """Columns without a role that the user has accounted for."""
    filters: set[int] = field(default_factory=set)
    """The columns that `--where` names. They may have a role too."""

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> int:
        return self.columns[role]

    def add(self, role: str, column: int) -> None:
        self.columns.setdefault(role, column)
        if role == "tags":
            self.tags.append(column)

    def has_any(self, *roles: str) -> bool:
        return any(role in self.columns for role in roles)

    def is_open(self, role: str) -> bool:
        return role not in self.columns and role not in self.absent

    def is_free(self, column: int) -> bool:
        return column not in self.explained and column not in self.tags and column not in self.columns.values()

    @property
    def is_catalog(self) -> bool:
        return not self.has_any("user", "basket") and self.has_any(*DETAILS)


class Sample:
    """Also words the choices of a question, as changes to the options with which the table was read."""

    def __init__(self, table: Table, first_rows: list[TextRow], options: ReadOptions) -> None:
        self.table = table
        self.options = options
        header = Header(table.names, 0) if table.names else find_header(first_rows, options, table.sep)
        self.names = header.names
        self.data_start = header.data_start
        self.has_units = header.has_units
        self.width = len(self.names) or usual_width(first_rows)
        self.all_rows = first_rows[self.data_start :]
        self.rows = [row for row in self.all_rows if len(row) >= self.width] or self.all_rows
        """Without those that are cut short."""
        self.cells = [known_cells(self.rows, column) for column in range(self.width)]
        """Each column's cells, without the blank ones."""

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def label(self, column: int) -> str:
        """What messages call a column."""
        return printable(self.name(column)[:_PREVIEW_LENGTH]) or f"column {column + 1}"

    def quoted(self, column: int) -> str:
        return f"'{self.label(column)}'" if self.name(column) else self.label(column)

    def free_columns(self, roles: Roles) -> list[int]:
        return list(filter(roles.is_free, range(self.width)))

    def locate(self, reference: str) -> int | None:
        """The one column that an option means by this name or number."""
        if re.fullmatch(r"[0-9]{1,6}", reference) and 1 <= int(reference) <= self.width:
            return int(reference) - 1
        for spelling in (str, plain):
            found = [column for column, name in enumerate(self.names) if spelling(name) == spelling(reference)]
            if len(found) == 1:
                return found[0]
        return None

    def reference(self, column: int) -> str:
        """How an option can refer to a column: by its name where that is safe, and else by its number."""
        name = self.name(column)
        is_safe = re.fullmatch(r"[^\W\d][^,=]{0,60}", name) and name.isprintable() and name not in ("rows", "columns")
        is_named = is_safe and self.locate(name) == column and name == name.strip()
        return name if is_named and not self.options.complete else str(column + 1)

    def choice(self, meaning: str, *changes: tuple[str, int | None]) -> Choice:
        """The options so far, with these roles given to these columns. None says that a role has no column."""
        added = [Assignment(role, NO_COLUMN if column is None else self.reference(column)) for role, column in changes]
        roles = {role for role, _ in changes} - {"ignore"}
        columns = {column for _, column in changes if column is not None}

        def is_replaced(earlier: Assignment) -> bool:
            column = self.locate(earlier.column)
            is_for_another_table = column is None and earlier.is_by_name
            return not is_for_another_table and (earlier.role in roles or column in columns)

        kept = [earlier for earlier in self.options.columns if not is_replaced(earlier)]
        if self.options.complete:
            added = [part for part in added if part.column != NO_COLUMN and part.role != "ignore"]
        return Choice(meaning, self.options.changed(columns=kept + added))

    def ignoring(self, *columns: int) -> Choice:
        meaning = f"to do without {' and '.join(map(self.quoted, columns[:4]))}"
        return self.choice(meaning, *(("ignore", column) for column in columns))

    def listing(self, meaning: str, roles: dict[str, int]) -> Choice:
        """The options so far, with every column listed in order, which leaves nothing to ask."""
        columns = [Assignment(role, str(column + 1)) for role, column in roles.items()]
        return Choice(meaning, self.options.changed(columns=columns, complete=True))

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Turn a doubt that arises within into a `Question` about this table."""
        try:
            yield
        except Unclear as doubt:
            raise Question.about(self.table.name, doubt, self._preview()) from None

    def _preview(self) -> Preview:
        columns = range(min(self.width, _PREVIEW_COLUMNS))
        headings = [f"{column + 1}: {self.name(column)[:_PREVIEW_LENGTH]}".rstrip() for column in columns]
        rows = [[self._shown(row, column) for column in columns] for row in self.rows[:_PREVIEW_ROWS]]
        return Preview(headings, rows)

    def _shown(self, row: TextRow, column: int) -> str:
        if re.search("pass(word|wd)|pwd|secret|token", plain(self.name(column))):
            return "***"
        return row[column][:_PREVIEW_LENGTH] if column < len(row) else ""
