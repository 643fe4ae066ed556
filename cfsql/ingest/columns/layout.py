"""A table's layout: where its data starts, and the role of each column."""

import re
from contextlib import suppress

from cfsql.errors import InputError
from cfsql.ingest.columns.by_name import ByName, Roles, Unclear, is_for_titles
from cfsql.ingest.columns.by_shape import KEYLESS_GRID, by_shape, find_header, grid_side, known_cells, usual_width
from cfsql.ingest.columns.names import DETAILS, ROLES, is_count, plain, role_of
from cfsql.ingest.columns.values import BadValue, as_text, is_number, mostly, repeats, show
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import Row, Table
from cfsql.text import printable

U_ITEM_FLAGS = slice(5, 24)
_GRID_ROLES = {"rows": {"user": 0, "movie": 1, "rating": 2}, "columns": {"movie": 0, "user": 1, "rating": 2}}
_EXPORT_HEADERS = (
    "user,movie,rating,rated_at",
    "movie,title,release_date,year,genres,hidden",
    "movie,title,release_date,year,genres,hidden,description,tags,group",
)


class Layout:
    """Told from a table's first rows that are not blank."""

    def __init__(self, table: Table, first_rows: list[Row], options: ReadOptions) -> None:
        self.table, self._options, self.is_u_item = table, options, False
        self.tag_columns: list[int] = []
        rows = list(map(as_text, first_rows))
        if any(re.fullmatch(r"\d+:", "".join(row)) for row in rows[:2]):
            raise InputError(
                f"{table.name}: this is the Netflix Prize layout, in which a line such as 7: names the movie of the "
                "lines below: put the movie on each line, as user,movie,rating,date"
            )
        self.names, self.start = (table.names, 0) if table.names else find_header(rows, options.columns, table.sep)
        width = len(self.names) or usual_width(rows)
        if width < 2:
            cure = ": if there are more, name the separator with --sep" if table.sep else ""
            cause = first_rows[0][0] if isinstance(first_rows[0][0], BadValue) else "there is only one column"
            raise InputError(f"{table.name}: {cause}, and a user and a movie take two{cure}")
        self._data = [row for row in rows[self.start :] if len(row) >= width] or rows[self.start :]
        self.sample = [known_cells(self._data, column) for column in range(width)]
        self.is_export = ",".join(self.names) in _EXPORT_HEADERS
        """Written by `cfsql export`, so that every cell means just what it says."""
        try:
            self.grid = self._grid_side()
            """Whether the users are the "rows" or the "columns". The roles are then those of (row, column, cell)."""
            self.roles = _GRID_ROLES[self.grid] if self.grid else self._settled(self._find_roles())
        except Unclear as doubt:
            raise InputError(self._question(*doubt.args)) from None
        if "tags" in self.roles and not self.tag_columns:
            self.tag_columns = [self.roles["tags"]]

    def cells(self, role: str) -> list[str]:
        return self.sample[self.roles[role]] if role in self.roles else []

    def name(self, column: int) -> str:
        return printable(self.names[column][:40] if self.names else "") or f"column {column + 1}"

    def describe(self) -> str:
        if self.grid:
            return f"a grid whose {self.grid} are users"
        parts = [f"{role} = {self.name(self.roles[role])}" for role in ROLES if role in self.roles]
        parts += [f"tags = {self.name(column)}" for column in self.tag_columns[1:]]
        if self.is_u_item:
            parts.append("genres = columns 6-24")
        if "user" not in self.roles:
            unused = (self.name(n) for n, name in enumerate(self.names) if role_of(name) == "rating")
            parts += [f"{name} was left out for lack of a user column" for name in unused]
        elif not self.roles.keys() & {"rating", "count", "event"}:
            parts.append("no rating column, so each row counts as 1")
        return ", ".join(parts)

    def _grid_side(self) -> str | None:
        given = self._options.columns
        side = given.get("user") if given else grid_side(self.names, self.sample, len(self._data))
        if side in _GRID_ROLES and repeats(list(filter(None, self.names))) and mostly(is_number, self.names):
            raise InputError(f"{self.table.name}: {KEYLESS_GRID}")
        return side if side in _GRID_ROLES else None

    def _find_roles(self) -> Roles:
        names, sample = self.names, self.sample
        given = {role: self._locate(role, column) for role, column in self._options.columns.items()}
        if self.table.sep and not given and self._data[:1] == [["0", "1", "2"]] and sample[0].count("0") == 1:
            raise Unclear("the first line, 0,1,2, may be a header. If so delete it", "user,movie,rating to import it")
        flags = [cells for cells in sample[U_ITEM_FLAGS] if mostly(lambda cell: cell in ("0", "1"), cells)]
        if not names and "user" not in given and len(flags) == 19 and not mostly(is_number, sample[2]):
            self.is_u_item = True
            return given or {"movie": 0, "title": 1, "date": 2}
        if self._options.complete:
            return given
        if not names:
            return {"movie": 1, "tags": 2} if self.table.kind == "tags" else by_shape(sample, given, self.table.kind)
        found = ByName(names, sample, given)
        self.tag_columns = found.tag_columns
        return found.roles

    def _locate(self, role: str, column: str) -> int | None:
        if column in ("-", ""):
            return None
        if re.fullmatch(r"[0-9]{1,6}", column) and 1 <= int(column) <= len(self.sample):
            return int(column) - 1
        for spelling in (str, plain):
            found = [n for n, name in enumerate(self.names) if spelling(name) == spelling(column)]
            if len(found) == 1:
                return found[0]
        raise Unclear(f"--columns asks for column {show(column)}, but there is no single such column", f"{role}=N,...")

    def _settled(self, found: Roles) -> dict[str, int]:
        """The keys must be there, and a table has either ratings, or counts and events."""
        roles = {role: column for role, column in found.items() if column is not None}
        if "movie" not in roles or not roles.keys() & {"user", *DETAILS}:
            answer = ",".join(f"{role}={roles[role] + 1 if role in roles else 'N'}" for role in ("user", "movie"))
            others = [] if "user" in roles else ["movie=N,title=N for titles"]
            missing = " or ".join(role for role in ("user", "movie") if role not in roles)
            raise Unclear(f"found no {missing} column (if there is none, add it)", answer, *others)
        if roles.get("user") == roles["movie"]:
            raise InputError("--columns takes the same column for the user and the movie")
        if "rating" in roles and self.names and is_count(self.names[roles["rating"]]):
            roles.setdefault("count", roles["rating"])
        rating, event = roles.get("rating"), roles.get("event")
        is_settled = rating == event or "count" in roles or "event" in self._options.columns
        if rating is not None and event is not None and not is_settled:
            events = f"event={event + 1}"
            choices = f"{events},count={rating + 1} for amounts", f"{events} for the events alone", "event=- for stars"
            raise Unclear(f"there are numbers in column {rating + 1} beside the events", *choices)
        if roles.keys() & {"count", "event"}:
            roles.pop("rating", None)
        return roles

    def _question(self, cause: str, *answers: str) -> str:
        """An answer adds to the --columns that was given, unless it numbers the columns anew."""
        options = self._options
        given = "" if options.complete else "".join(f"{role}={name}," for role, name in options.columns.items())
        cure = " or ".join(f"--columns {'' if '=N,' in answer else given}{answer}" for answer in answers)
        cure += ", where N is a column's number" if "=N" in cure else ""
        shown = []
        for n in range(len(self.sample))[:20]:
            cells = [*self.names[n : n + 1], *(show(row[n]) for row in self._data[:2] if n < len(row))]
            shown.append(f"{n + 1}: {' '.join(cells)[:120]}")
        columns = "The columns begin" if self.names else "The columns have no names, and begin"
        return printable(f"{self.table.name}: {cause}: pass {cure}. {columns} {' | '.join(shown)}")


def find_layout(table: Table, first_rows: list[Row], options: ReadOptions) -> Layout:
    """One --columns serves every file of an import, but is meant for either the ratings or the titles."""
    if table.kind == "tags" and "tags" not in options.columns:
        with suppress(InputError):
            return Layout(table, first_rows, ReadOptions())
    if options.columns and table.kind == ("ratings" if is_for_titles(options.columns) else "titles"):
        with suppress(InputError):
            layout = Layout(table, first_rows, ReadOptions())
            if ("user" in layout.roles) == (table.kind == "ratings"):
                return layout
    return Layout(table, first_rows, options)
