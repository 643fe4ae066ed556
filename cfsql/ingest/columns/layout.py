"""A table's layout: where its data starts, and the role of each column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cfsql.errors import InputError
from cfsql.ingest.columns.by_name import ByName, Roles, Sample, Unclear, is_for_titles, repeats
from cfsql.ingest.columns.by_shape import KEYLESS_GRID, by_shape, grid_side
from cfsql.ingest.columns.header import Row, find_header, usual_width
from cfsql.ingest.columns.names import DETAILS, ROLES, is_count, plain, role_of
from cfsql.ingest.columns.values import BadValue, is_number, is_unknown, mostly, show
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import Table
from cfsql.text import printable

U_ITEM_FLAGS = slice(5, 24)
_EXPORT_HEADERS = ("user,movie,rating,rated_at", "movie,title,release_date,year,genres,hidden")


@dataclass
class Layout:
    names: list[str]
    start: int
    sample: Sample
    roles: dict[str, int] = field(default_factory=dict)
    grid: str | None = None
    """Whether the users are the "rows" or the "columns". The roles are then those of (row, column, cell)."""
    is_u_item: bool = False

    @property
    def is_export(self) -> bool:
        """Written by `cfsql export`, so that every cell means just what it says."""
        return ",".join(self.names) in _EXPORT_HEADERS

    def name(self, column: int) -> str:
        return printable(self.names[column][:40] if self.names else "") or f"column {column + 1}"

    def describe(self) -> str:
        if self.grid:
            return f"a grid whose {self.grid} are users"
        parts = [f"{role} = {self.name(self.roles[role])}" for role in ROLES if role in self.roles]
        if self.is_u_item:
            parts.append("genres = columns 6-24")
        if "user" not in self.roles:
            unused = (self.name(n) for n, name in enumerate(self.names) if role_of(name) == "rating")
            parts += [f"{name} was left out for lack of a user column" for name in unused]
        elif not self.roles.keys() & {"rating", "count", "event"}:
            parts.append("no rating column, so each row counts as 1")
        return ", ".join(parts)


def find_layout(table: Table, rows: Sequence[Row], options: ReadOptions) -> Layout:
    """`rows` are the table's first ones that are not blank."""
    # One --columns serves every file of an import, but is meant for either the ratings or the titles.
    if options.columns and table.kind == ("ratings" if is_for_titles(options.columns) else "titles"):
        with suppress(InputError):
            layout = find_layout(table, rows, ReadOptions())
            if ("user" in layout.roles) == (table.kind == "ratings"):
                return layout
    if any(re.fullmatch(r"\d+:", "".join(map(str, row)).strip()) for row in rows[:2]):
        raise InputError(
            f"{table.name}: this is the Netflix Prize layout, in which a line such as 7: names the movie of the "
            "lines below: put the movie on each line, as user,movie,rating,date"
        )
    expected = {plain(name) for name in options.columns.values() if not name.isdecimal()} - {"", "rows", "columns"}
    names, start = (table.names, 0) if table.names else find_header(rows, expected)
    if not names and options.columns.get("user") in ("rows", "columns"):
        names, start = [str(cell).strip() for cell in rows[start]], start + 1
    width = len(names) or usual_width(rows)
    if width < 2:
        cure = ": if there are more, name the separator with --sep" if table.sep else ""
        cause = rows[0][0] if isinstance(rows[0][0], BadValue) else "there is only one column"
        raise InputError(f"{table.name}: {cause}, and a user and a movie take two{cure}")
    data = [row for row in rows[start:] if len(row) >= width] or rows[start:]
    columns = ([row[n] for row in data if n < len(row)] for n in range(width))
    sample = [[cell for cell in cells if not is_unknown(cell) and not isinstance(cell, BadValue)] for cells in columns]
    layout = Layout(names, start, sample)
    try:
        _assign(layout, table, data, options)
    except Unclear as doubt:
        cause, *answers = doubt.args
        given = "" if options.complete else "".join(f"{role}={name}," for role, name in options.columns.items())
        cure = " or ".join(f"--columns {'' if '=N,' in answer else given}{answer}" for answer in answers)
        cure += ", where N is a column's number" if "=N" in cure else ""
        firsts = ([*names[n : n + 1], *(show(row[n]) for row in data[:2] if n < len(row))] for n in range(width)[:20])
        shown = " | ".join(f"{number}: {printable(' '.join(cells)[:120])}" for number, cells in enumerate(firsts, 1))
        raise InputError(f"{table.name}: {cause}: pass {printable(cure)}. The columns begin {shown}") from None
    return layout


def _assign(layout: Layout, table: Table, data: Sequence[Row], options: ReadOptions) -> None:
    names, sample = layout.names, layout.sample
    layout.grid = options.columns.get("user") if options.columns else grid_side(names, sample, len(data))
    if layout.grid in ("rows", "columns"):
        if repeats(list(filter(None, names))) and mostly(is_number, names):
            raise InputError(f"{table.name}: {KEYLESS_GRID}")
        layout.roles = {"user": int(layout.grid == "columns"), "movie": int(layout.grid == "rows"), "rating": 2}
        return
    layout.grid = None
    if not options.columns and list(data[:1]) == [["0", "1", "2"]] and sample[0].count("0") == 1:
        raise Unclear("the first line, 0,1,2, may be a header. If so delete it", "user,movie,rating to import it")
    found: Roles = {role: _locate(role, column, layout) for role, column in options.columns.items()}
    flags = sample[U_ITEM_FLAGS]
    if not names and "user" not in found and len(flags) == 19 and not mostly(is_number, sample[2]):
        layout.is_u_item = all(mostly(lambda cell: str(cell).strip() in ("0", "1"), cells) for cells in flags)
    if layout.is_u_item:
        found = found or {"movie": 0, "title": 1, "date": 2}
    elif not options.complete:
        found = ByName(names, sample, found).roles if names else by_shape(sample, found, table.kind)
    roles = layout.roles = {role: column for role, column in found.items() if column is not None}
    if "movie" not in roles or not roles.keys() & {"user", *DETAILS}:
        answer = ",".join(f"{role}={roles[role] + 1 if role in roles else 'N'}" for role in ("user", "movie"))
        missing = " or ".join(role for role in ("user", "movie") if role not in roles)
        raise Unclear(
            f"found no {missing} column (if there is none, add it)",
            answer,
            *["movie=N,title=N for titles"] * ("user" not in roles),
        )
    if roles.get("user") == roles["movie"]:
        raise InputError("--columns takes the same column for the user and the movie")
    if "rating" in roles and names and is_count(names[roles["rating"]]):
        roles.setdefault("count", roles["rating"])
    rating, event = roles.get("rating"), roles.get("event")
    if rating is not None and event not in (None, rating) and "count" not in roles and "event" not in options.columns:
        events = f"event={roles['event'] + 1}"
        choices = f"{events},count={rating + 1} for amounts", f"{events} for the events alone", "event=- for stars"
        raise Unclear(f"there are numbers in column {rating + 1} beside the events", *choices)
    if roles.keys() & {"count", "event"}:
        roles.pop("rating", None)


def _locate(role: str, column: str, layout: Layout) -> int | None:
    if column in ("-", ""):
        return None
    if re.fullmatch(r"[0-9]{1,6}", column) and 1 <= int(column) <= len(layout.sample):
        return int(column) - 1
    for spelling in (str, plain):
        if len(found := [n for n, name in enumerate(layout.names) if spelling(name) == spelling(column)]) == 1:
            return found[0]
    raise Unclear(f"--columns asks for column {show(column)}, but there is no single such column", f"{role}=N,...")
