"""A table's first rows as text, from which the roles of its columns are told."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cfsql.ingest.columns.header import Header, TextRow, find_header, known_cells, usual_width
from cfsql.ingest.columns.names import plain
from cfsql.ingest.columns.roles import Roles
from cfsql.ingest.options import NO_COLUMN, Assignment, ReadOptions
from cfsql.ingest.questions import Choice, Preview, Question, Unclear
from cfsql.ingest.table import Table
from cfsql.text import printable

_PREVIEW_ROWS = 3
_PREVIEW_COLUMNS = 30
_PREVIEW_LENGTH = 40


class Sample:
    """A table's header and first rows. It also makes the choices of a question, since those name its columns."""

    def __init__(self, table: Table, first_rows: list[TextRow], options: ReadOptions) -> None:
        self.table = table
        self.options = options
        self.header = Header(table.names) if table.names else find_header(first_rows, options, table.sep)
        self.names = self.header.names
        self.data_start = self.header.data_start
        self.width = len(self.names) or usual_width(first_rows)
        self.all_rows = first_rows[self.data_start :]
        self.rows = [row for row in self.all_rows if len(row) >= self.width] or self.all_rows
        """Without those that are cut short."""
        self.cells = [known_cells(self.rows, column) for column in range(self.width)]
        """Each column's cells, without the blank ones."""

    def name(self, column: int) -> str:
        """Return a column's name in the header, or an empty text."""
        return self.names[column] if self.names else ""

    def label(self, column: int) -> str:
        """Return what messages call a column: its name, or "column 3"."""
        return printable(self.name(column)[:_PREVIEW_LENGTH]) or f"column {column + 1}"

    def quoted(self, column: int) -> str:
        """Return the label, in quotes if it is a name."""
        return f"'{self.label(column)}'" if self.name(column) else self.label(column)

    def free_columns(self, roles: Roles) -> list[int]:
        return list(filter(roles.is_free, range(self.width)))

    def locate(self, reference: str) -> int | None:
        """Return the one column that an option means by this name or number, or None."""
        if re.fullmatch(r"[0-9]{1,6}", reference) and 1 <= int(reference) <= self.width:
            return int(reference) - 1
        for spelling in (str, plain):
            found = [column for column, name in enumerate(self.names) if spelling(name) == spelling(reference)]
            if len(found) == 1:
                return found[0]
        return None

    def reference(self, column: int) -> str:
        """Return how an option can refer to a column: by its name where that is safe, and else by its number."""
        name = self.name(column)
        is_safe = re.fullmatch(r"[^\W\d][^,=]{0,60}", name) and name.isprintable() and name not in ("rows", "columns")
        is_named = is_safe and self.locate(name) == column and name == name.strip()
        return name if is_named and not self.options.lists_all_columns else str(column + 1)

    def choice(self, meaning: str, **columns_by_role: int | None) -> Choice:
        """Return the options so far, with these roles given to these columns. None says that a role has no column."""
        added = [
            Assignment(role, NO_COLUMN if column is None else self.reference(column))
            for role, column in columns_by_role.items()
        ]
        return self._choice_with(meaning, added)

    def ignoring(self, *columns: int, meaning: str | None = None) -> Choice:
        """Return the options so far, with these columns declared not to matter."""
        meaning = meaning or f"to do without {' and '.join(map(self.quoted, columns[:4]))}"
        return self._choice_with(meaning, [Assignment("ignore", self.reference(column)) for column in columns])

    def _choice_with(self, meaning: str, added: list[Assignment]) -> Choice:
        """Return the options so far, with these assignments in place of any for the same roles or columns."""
        roles = {assignment.role for assignment in added} - {"ignore"}
        columns = {self.locate(assignment.column) for assignment in added if assignment.column != NO_COLUMN}

        def is_replaced(earlier: Assignment) -> bool:
            column = self.locate(earlier.column)
            is_for_another_table = column is None and earlier.is_by_name
            return not is_for_another_table and (earlier.role in roles or column in columns)

        kept = [earlier for earlier in self.options.columns if not is_replaced(earlier)]
        if self.options.lists_all_columns:  # there, a column that is not listed is ignored
            added = [part for part in added if part.column != NO_COLUMN and part.role != "ignore"]
        return Choice(meaning, replace(self.options, columns=kept + added))

    def listing(self, meaning: str, roles: dict[str, int]) -> Choice:
        """Return the options so far, with every column listed in order, which leaves nothing to ask."""
        columns = [Assignment(role, str(column + 1)) for role, column in roles.items()]
        return Choice(meaning, replace(self.options, columns=columns, lists_all_columns=True))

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
        """Return a cell for the preview: cut short, or masked if it may be a secret."""
        if re.search("pass(word|wd)|pwd|secret|token", plain(self.name(column))):
            return "***"
        return row[column][:_PREVIEW_LENGTH] if column < len(row) else ""
