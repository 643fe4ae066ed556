"""A table's layout: where its data starts, and what each column is used for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from cfsql.errors import InputError
from cfsql.ingest.columns import reshape
from cfsql.ingest.columns.by_name import add_roles_by_name
from cfsql.ingest.columns.by_position import U_ITEM_FLAGS, add_roles_by_position, is_u_item
from cfsql.ingest.columns.doubts import ask_about_numbers_beside_events, ask_for_keys, explain_the_rest
from cfsql.ingest.columns.names import DETAILS, ROLES, STATUS, TIME_OF_A_TOTAL, VOID_FLAG, is_called, role_of
from cfsql.ingest.columns.sample import Roles, Sample
from cfsql.ingest.columns.values import BadValue, as_text, is_number, is_truth, mostly, repeats, show
from cfsql.ingest.options import NO_COLUMN, ReadOptions
from cfsql.ingest.questions import Choice, Unclear
from cfsql.ingest.table import Block, Row, Table, in_blocks

_MAX_UNUSED_SHOWN = 100
_EVENTS_HEADER = "user,movie,kind,basket,quantity,happened_at,weight"
_EVENTS_ROLES = {"user": 0, "movie": 1, "event": 2, "basket": 3, "count": 4, "time": 5}
_COUNTS_HEADER = "user,movie,rating,rated_at,scale"
_EXPORT_HEADERS = (
    _EVENTS_HEADER,
    _COUNTS_HEADER,
    "user,movie,rating,rated_at",
    "movie,title,release_date,year,genres,hidden",
    "movie,title,release_date,year,genres,hidden,description,tags,group",
)
_GRID_ROLES = {"rows": {"user": 0, "movie": 1, "rating": 2}, "columns": {"movie": 0, "user": 1, "rating": 2}}


class Layout:
    """Raises `Unclear` where the first rows and the options leave more than one reading."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.is_export = ",".join(sample.names) in _EXPORT_HEADERS
        """Written by `cfsql export`, so that every cell means just what it says."""
        self.is_export_of_counts = ",".join(sample.names) == _COUNTS_HEADER and set(sample.cells[-1]) == {"counts"}
        self.weight_column: int | None = None
        """In an export of events, the column with each kind's weight."""
        self.is_u_item = "user" not in sample.options.roles and is_u_item(sample)
        self.has_movie_lists = False
        self.grid_side = self._find_grid_side()
        self.roles: Roles
        """The columns of the rows that `reshaped` yields, and `width` is their number."""
        if self.grid_side:
            self.roles = Roles(dict(_GRID_ROLES[self.grid_side]))
            self.width = 3
        elif sample.options.rows_are_baskets:
            self.roles = Roles({"basket": 0, "movie": 1})
            self.width = 2
        elif ",".join(sample.names) == _EVENTS_HEADER and not sample.options.columns:
            self.roles = Roles(dict(_EVENTS_ROLES))
            self.weight_column = len(_EVENTS_ROLES)
            self.width = sample.width
        else:
            self.roles = self._given_roles()
            self.width = sample.width
            self._find_roles()
        self.wanted_values = self._find_wanted_values()
        """For each column that `--where` applies to, the values of the rows to keep."""

    @property
    def is_reshaped(self) -> bool:
        """Whether the roles are not those of the table's own columns."""
        return bool(self.grid_side) or self.sample.options.rows_are_baskets

    @property
    def is_log(self) -> bool:
        """Whether each row is an event. Totals have no basket and no time, or just that of their last change."""
        roles = self.roles
        if "rating" in roles or roles.is_catalog:
            return False
        is_timed = "time" in roles and not is_called(self.sample.name(roles["time"]), TIME_OF_A_TOTAL)
        return is_timed or roles.has_any("basket", "event")

    @property
    def is_tag_list(self) -> bool:
        """Whether each row adds one tag to a movie, as in MovieLens's tags.csv."""
        has_only_tags = self.roles.is_catalog and self.roles.columns.keys() & DETAILS == {"tags"}
        return has_only_tags and (not self.sample.names or is_called(self.sample.name(self.roles["tags"]), "tag"))

    def status_columns(self) -> list[int]:
        """The unexplained columns that may say that a row does not stand, as that of a cancelled order."""
        if self.roles.is_catalog or self.is_reshaped or self.sample.options.complete:
            return []
        free = self.sample.free_columns(self.roles)
        return [column for column in free if is_called(self.sample.name(column), f"{STATUS}|{VOID_FLAG}")]

    def cells(self, role: str) -> list[str]:
        """The first cells of a role's column, without the blank ones."""
        return self.sample.cells[self.roles[role]] if role in self.roles and not self.is_reshaped else []

    def reshaped(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Give each movie of a row a row of its own."""
        if self.grid_side:
            return in_blocks(reshape.grid_rows(self.sample, blocks))
        if self.sample.options.rows_are_baskets:
            return in_blocks(reshape.basket_rows(self.sample, blocks))
        if self.has_movie_lists:
            return in_blocks(reshape.movie_list_rows(self.roles["movie"], blocks))
        return blocks

    def describe(self) -> str:
        """Say what every column is used for."""
        sample = self.sample
        roles = self.roles
        if self.grid_side:
            filler = reshape.grid_filler(sample)
            remark = "" if filler is None else f"; it has no empty cells, so {filler or '0 or false'} is no rating"
            return f"a grid whose {self.grid_side} are users{remark}"
        if self.is_reshaped:
            return "each row is a basket, and each cell a movie"
        uses = [
            f"{'movie-list' if role == 'movie' and self.has_movie_lists else role} = {sample.label(column)}"
            for role in ROLES
            if role in roles
            for column in (roles.tags if role == "tags" else [roles[role]])
        ]
        uses += [f"rows chosen by {sample.label(column)}" for column in self.wanted_values]
        used = {*roles.columns.values(), *roles.tags, *self.wanted_values}
        if self.weight_column or self.is_export_of_counts:
            uses.append(f"{sample.names[-1]} = {sample.label(sample.width - 1)}")
            used.add(sample.width - 1)
        if self.is_u_item:
            uses.append("genres = columns 6-24")
            used.update(range(sample.width)[U_ITEM_FLAGS])
        unused = [column for column in range(sample.width) if column not in used]
        if roles.is_catalog:
            ratings = [column for column in unused if role_of(sample.name(column)) == "rating"]
            uses += [f"{sample.label(column)} was left out for lack of a user column" for column in ratings]
        elif not roles.has_any("rating", "count", "event"):
            uses.append("no rating column, so each row counts as 1")
        labels = [sample.label(column) for column in unused if sample.name(column) or sample.cells[column]]
        if len(labels) > _MAX_UNUSED_SHOWN:
            labels[_MAX_UNUSED_SHOWN:] = [f"{len(labels) - _MAX_UNUSED_SHOWN:,} more"]
        return ", ".join(uses) + (f"; not used: {', '.join(labels)}" if labels else "")

    def _find_grid_side(self) -> str | None:
        sample = self.sample
        side = sample.options.grid_side if sample.options.columns else reshape.grid_side(sample)
        edges = [list(filter(None, sample.names)), sample.cells[0]] if side else []
        if any(repeats(keys) and (mostly(is_number, keys) or mostly(is_truth, keys)) for keys in edges):
            raise InputError(f"{sample.table.name}: {reshape.KEYLESS_GRID}")
        return side

    def _find_wanted_values(self) -> dict[int, list[str]]:
        """Among several tables, `--where` is meant for the ratings: a catalog's "status" is another thing."""
        sample = self.sample
        if self.roles.is_catalog and not sample.table.is_alone:
            return {}
        wanted = {}
        for reference, values in sample.options.where.items():
            if (column := sample.locate(reference)) is not None:
                wanted[column] = values
            elif sample.table.is_alone:
                raise Unclear(f"--where asks for column {show(reference)}, but there is no single such column")
        return wanted

    def _given_roles(self) -> Roles:
        """The roles that the options give. Among several tables, a name is meant for those that have it."""
        sample = self.sample
        roles = Roles(filters={column for column in map(sample.locate, sample.options.where) if column is not None})
        for assignment in sample.options.columns:
            role, reference = assignment
            if reference == NO_COLUMN:
                roles.absent.add(role)
            elif (column := sample.locate(reference)) is None:
                if sample.table.is_alone or not assignment.is_by_name:
                    others = [other for other in sample.options.columns if other != assignment]
                    raise Unclear(
                        f"--columns asks for column {show(reference)}, but there is no single such column",
                        Choice("to do without it", sample.options.changed(columns=others)),
                    )
            elif role == "ignore":
                roles.explained.add(column)
            elif role in roles and role != "tags":
                raise InputError(f"--columns gives the {role} twice")
            else:
                self.has_movie_lists |= role == "movie-list"
                roles.add("movie" if role == "movie-list" else role, column)
        return roles

    def _find_roles(self) -> None:
        sample = self.sample
        roles = self.roles
        is_complete = sample.options.complete
        if self.is_u_item:
            roles.columns = roles.columns or {"movie": 0, "title": 1, "date": 2}
        elif not is_complete:
            (add_roles_by_name if sample.names else add_roles_by_position)(sample, roles)

        has_only_guests = "basket" in roles and (is_complete or "user" in roles.absent)
        if "movie" not in roles or not ("user" in roles or roles.is_catalog or has_only_guests):
            missing = " or ".join(role for role in ("user", "movie") if role not in roles)
            raise ask_for_keys(sample, roles, f"found no {missing} column (if there is none, add it)")
        if roles.columns.get("user") == roles["movie"]:
            raise InputError("--columns takes the same column for the user and the movie")
        if roles.is_catalog:
            return
        self._settle_amount()
        if is_complete or self.is_export:
            return
        roles.explained |= roles.filters
        if sample.names:
            explain_the_rest(sample, roles)
        if not self.has_movie_lists:
            reshape.ask_if_movie_list(sample, roles)

    def _settle_amount(self) -> None:
        """A table has either ratings, or counts and events."""
        roles = self.roles
        if "rating" not in roles:
            return
        rating = roles["rating"]
        if role_of(self.sample.name(rating)) == "count":
            roles.add("count", rating)
        is_settled = "count" in roles or "event" in self.sample.options.roles
        if "event" in roles and roles["event"] != rating and not is_settled:
            raise ask_about_numbers_beside_events(self.sample, roles, [rating])
        if roles.has_any("count", "event"):
            del roles.columns["rating"]


def find_layout(table: Table, first_rows: Sequence[Row], options: ReadOptions) -> Layout | None:
    """Return the layout of a table, or None for a tags file in a folder that holds something else."""
    rows = list(map(as_text, first_rows))
    _refuse_netflix(table, rows)
    layout = None
    for own_options in _options_for_a_companion(table, options):
        with suppress(InputError):
            candidate = _layout(table, rows, first_rows[0], own_options)
            if candidate.roles.is_catalog == (table.kind != "ratings"):
                layout = candidate
                break
    if layout is None and table.kind == "tags" and table.is_picked:
        return None
    layout = layout or _layout(table, rows, first_rows[0], options)
    has_header_row = bool(layout.sample.names) and not table.names
    if above := layout.sample.data_start - has_header_row - layout.sample.has_units:
        table.remarks.append(f"{above} {table.unit}{'s' if above > 1 else ''} above the table ignored")
    if layout.sample.has_units:
        table.remarks.append(f"the {table.unit} under the header holds no data")
    return layout


def _options_for_a_companion(table: Table, options: ReadOptions) -> list[ReadOptions]:
    """Return the options to try first on a table whose name says that `--columns` is meant for another.

    One `--columns` serves a whole import. So movies.csv takes from that of the ratings only the names it can use.
    """
    other_kind = "ratings" if options.is_for_catalog else "titles"
    is_companion = "tags" not in options.roles if table.kind == "tags" else options.columns and table.kind == other_kind
    if not is_companion:
        return []
    usable = {"movie", "ignore"} if options.is_for_catalog else {"movie", "ignore", *DETAILS}
    named = [part for part in options.columns if part.is_by_name and part.role in usable]
    return [options.changed(columns=columns, complete=False) for columns in (named, [])]


def _layout(table: Table, rows: list[list[str]], first_row: Row, options: ReadOptions) -> Layout:
    sample = Sample(table, rows, options)
    if sample.width < 2 and not options.rows_are_baskets:
        cause = first_row[0] if isinstance(first_row[0], BadValue) else "there is only one column"
        cure = ": if there are more, name the separator with --sep" if table.sep else ""
        raise InputError(f"{table.name}: {cause}, and a user and a movie take two{cure}")
    with sample.asking():
        return Layout(sample)


def _refuse_netflix(table: Table, rows: list[list[str]]) -> None:
    if any(re.fullmatch(r"\d+:", "".join(row)) for row in rows[:2]):
        raise InputError(
            f"{table.name}: this is the Netflix Prize layout, in which a line such as 7: names the movie of the "
            "lines below: put the movie on each line, as user,movie,rating,date"
        )
