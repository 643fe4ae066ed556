"""Which column of a table plays which role."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from cfsql.errors import InputError
from cfsql.sources.by_name import roles_by_name
from cfsql.sources.by_shape import U_ITEM_FLAGS, is_u_item, roles_by_shape
from cfsql.sources.choice import ColumnChoice
from cfsql.sources.header import Head, find_head, is_numbering
from cfsql.sources.names import DETAILS, ROLES, plain
from cfsql.sources.tables import Row, Sample, Table
from cfsql.sources.values import is_blank, show
from cfsql.text import printable

_EXPORT_HEADERS = (
    ["user", "movie", "rating", "rated_at"],
    ["movie", "title", "release_date", "year", "genres", "hidden"],
)


@dataclass(frozen=True)
class Layout:
    head: Head
    roles: dict[str, int]
    sample: Sample
    genre_flags: Sequence[int] = ()

    @property
    def used(self) -> list[int]:
        return [*self.roles.values(), *self.genre_flags]

    @property
    def is_export(self) -> bool:
        """Written by `cfsql export`, so that every cell means just what it says."""
        return self.head.names in _EXPORT_HEADERS

    def name(self, role: str) -> str:
        name = self.head.names[self.roles[role]] if self.head.names else ""
        return printable(name[:40]) or f"column {self.roles[role] + 1}"

    def describe(self) -> str:
        parts = [f"{role} = {self.name(role)}" for role in ROLES if role in self.roles]
        if self.genre_flags:
            parts.append(f"genres = columns {self.genre_flags[0] + 1}-{self.genre_flags[-1] + 1}")
        if "user" in self.roles and "rating" not in self.roles:
            parts.append("no rating column, so each row counts as 1")
        return ", ".join(parts)


def find_layout(table: Table, rows: Sequence[Row], choice: ColumnChoice) -> Layout:
    """`rows` are the table's first ones that are not blank."""
    # One --columns serves every file of an import, but is meant for either the ratings or the titles.
    if choice.columns and table.kind == ("ratings" if choice.is_for_titles else "titles"):
        with suppress(InputError):
            layout = _layout(table, rows, ColumnChoice({}))
            if ("user" in layout.roles) == (table.kind == "ratings"):
                return layout
    try:
        return _layout(table, rows, choice)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _layout(table: Table, rows: Sequence[Row], choice: ColumnChoice) -> Layout:
    head = Head(list(table.names), 0, len(table.names)) if table.names else find_head(rows, choice.header_names)
    if head.width < 2:
        cure = ": if there are more, name the separator with --sep" if table.sep else ""
        raise InputError(f"there is only one column, and a user and a movie take two{cure}")
    data = [row for row in rows[head.start :] if len(row) >= head.width] or rows[head.start :]
    sample = [[row[i] for row in data if i < len(row) and not is_blank(row[i])] for i in range(head.width)]
    if table.sep and not choice.columns and data and is_numbering(data[0]) and sample[0].count("0") == 1:
        raise InputError(
            "the first line, 0,1,2, may be a header: delete it, or pass --columns user,movie,rating to import it"
        )
    found = {role: _locate(column, head) for role, column in choice.columns.items()}
    if not choice.complete:
        found = roles_by_name(head.names, sample, found) if head.names else roles_by_shape(sample, found, table.kind)
    roles = {role: column for role, column in found.items() if column is not None}
    if "movie" not in roles or not roles.keys() & {"user", *DETAILS}:
        missing = " or ".join(role for role in ("user", "movie") if role not in roles)
        raise InputError(
            f"found no {missing} column{_among(head)}: name them, as in "
            "--columns user=NAME,movie=NAME,rating=NAME or, for titles, --columns movie=NAME,title=NAME"
        )
    if roles.get("user") == roles["movie"]:
        raise InputError("--columns takes the same column for the user and the movie")
    has_flags = not head.names and not roles.keys() & {"user", "genres"} and is_u_item(sample)
    return Layout(head, roles, sample, U_ITEM_FLAGS if has_flags else ())


def _among(head: Head) -> str:
    return f" among {', '.join(map(show, head.names[:12]))}" if head.names else f" among its {head.width} columns"


def _locate(column: str, head: Head) -> int | None:
    if column in ("-", ""):
        return None
    if re.fullmatch(r"[0-9]{1,6}", column) and 1 <= int(column) <= head.width:
        return int(column) - 1
    for spelling in (str, plain):
        found = [i for i, name in enumerate(head.names or ()) if spelling(name) == spelling(column)]
        if len(found) > 1:
            raise InputError(f"several columns are called {show(column)}: give --columns the number of one")
        if found:
            return found[0]
    raise InputError(f"--columns asks for column {show(column)}, which is not{_among(head)}")
