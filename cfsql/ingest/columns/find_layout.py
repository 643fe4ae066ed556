"""Deciding on a table's layout from its first rows and the options. A doubt raises a `Question`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from cfsql.errors import InputError
from cfsql.ingest.columns import reshape
from cfsql.ingest.columns.by_name import add_roles_by_name
from cfsql.ingest.columns.by_position import add_roles_by_position, is_u_item
from cfsql.ingest.columns.doubts import ask_about_numbers_beside_events, ask_for_keys, explain_the_rest
from cfsql.ingest.columns.layout import Layout
from cfsql.ingest.columns.roles import CATALOG_ROLES, Roles, role_of
from cfsql.ingest.columns.sample import Sample
from cfsql.ingest.columns.values import BadValue, as_text, is_number, is_truth, mostly, repeats, show
from cfsql.ingest.options import NO_COLUMN, Assignment, GridSide, ReadOptions
from cfsql.ingest.questions import Choice, Unclear
from cfsql.ingest.table import Row, Table
from cfsql.store import export

_GRID_ROLES = {"rows": {"user": 0, "movie": 1, "rating": 2}, "columns": {"movie": 0, "user": 1, "rating": 2}}
_BASKET_ROLES = {"basket": 0, "movie": 1}
_U_ITEM_ROLES = {"movie": 0, "title": 1, "date": 2}
_EXPORTED_EVENT_ROLES = {"user": 0, "movie": 1, "event": 2, "basket": 3, "count": 4, "time": 5}
_FEWEST_EXPORTED_DETAILS = 6
"""An export of movies has at least this many columns. New ones are added at its end."""

_exported_header = cache(export.column_names)


def find_layout(table: Table, first_rows: Sequence[Row], options: ReadOptions) -> Layout | None:
    """Return the layout of a table, or None for a tags file in a folder that holds something else."""
    _refuse_netflix(table, first_rows)
    layout = _layout_as_companion(table, first_rows, options)
    if layout is None:
        if table.kind == "tags" and table.is_picked:
            return None
        layout = _layout_with_options(table, first_rows, options)

    header = layout.sample.header
    if above := header.rows_above:
        table.remarks.append(f"{above} {table.unit}{'s' if above > 1 else ''} above the table ignored")
    if header.has_second_row:
        table.remarks.append(f"the {table.unit} under the header holds no data")
    return layout


def _refuse_netflix(table: Table, first_rows: Sequence[Row]) -> None:
    """Raise for the layout of the Netflix Prize, whose ratings would pass for movies."""
    if any(re.fullmatch(r"\d+:", "".join(as_text(row))) for row in first_rows[:2]):
        raise InputError(
            f"{table.name}: this is the Netflix Prize layout, in which a line such as 7: names the movie of the "
            "lines below: put the movie on each line, as user,movie,rating,date"
        )


def _layout_as_companion(table: Table, first_rows: Sequence[Row], options: ReadOptions) -> Layout | None:
    """Return the layout of a table whose name says that `--columns` is meant for another. Else return None.

    One `--columns` serves a whole import. So movies.csv takes from that of the ratings only the names it can use.
    """
    if table.kind == "tags":
        is_companion = "tags" not in options.roles
    else:
        is_companion = bool(options.columns) and table.kind == ("ratings" if options.is_for_catalog else "titles")
    if not is_companion:
        return None
    usable_roles = {"movie", "ignore"} if options.is_for_catalog else {"movie", "ignore", *CATALOG_ROLES}
    usable = [assignment for assignment in options.columns if assignment.is_by_name and assignment.role in usable_roles]
    for columns in (usable, []):
        with suppress(InputError):
            own_options = replace(options, columns=columns, lists_all_columns=False)
            layout = _layout_with_options(table, first_rows, own_options)
            if layout.roles.is_catalog == (table.kind != "ratings"):
                return layout
    return None


def _layout_with_options(table: Table, first_rows: Sequence[Row], options: ReadOptions) -> Layout:
    sample = Sample(table, list(map(as_text, first_rows)), options)
    if sample.width < 2 and not options.rows_are_baskets:
        first_cell = first_rows[0][0]
        cause = first_cell if isinstance(first_cell, BadValue) else "there is only one column"
        cure = ": if there are more, name the separator with --sep" if table.sep else ""
        raise InputError(f"{table.name}: {cause}, and a user and a movie take two{cure}")
    with sample.asking():
        layout = _layout_of(sample)
        layout.wanted_values = _wanted_values(sample, layout.roles)
    return layout


def _layout_of(sample: Sample) -> Layout:
    """Return the layout of a grid, of baskets, or of a table with a role for each column."""
    options = sample.options
    if side := _grid_side(sample):
        return Layout(sample, Roles(dict(_GRID_ROLES[side])), grid_side=side)
    if options.rows_are_baskets:
        return Layout(sample, Roles(dict(_BASKET_ROLES)))
    if sample.names == _exported_header("events") and not options.columns:
        return Layout(sample, Roles(dict(_EXPORTED_EVENT_ROLES)), is_export=True, weight_column=sample.width - 1)

    roles = _given_roles(sample)
    layout = Layout(
        sample,
        roles,
        is_export=_is_export(sample.names),
        is_export_of_counts=_has_scale_column(sample.names) and set(sample.cells[-1]) == {"counts"},
        is_u_item="user" not in options.roles and is_u_item(sample),
    )
    if layout.is_u_item:
        roles.columns = roles.columns or dict(_U_ITEM_ROLES)
    elif not options.lists_all_columns:
        add_roles = add_roles_by_name if sample.names else add_roles_by_position
        add_roles(sample, roles)
    _check_keys(sample, roles)
    if not roles.is_catalog:
        _settle_amount(sample, roles)
        if not (options.lists_all_columns or layout.is_export):
            _explain_other_columns(sample, roles)
    return layout


def _is_export(names: list[str]) -> bool:
    """Return whether `cfsql export` writes this header."""
    is_catalog = len(names) >= _FEWEST_EXPORTED_DETAILS and names == _exported_header("movies")[: len(names)]
    return is_catalog or _has_scale_column(names) or names in (_exported_header("ratings"), _exported_header("events"))


def _has_scale_column(names: list[str]) -> bool:
    return names == [*_exported_header("ratings"), "scale"]


def _grid_side(sample: Sample) -> GridSide | None:
    """Return where the users are, if this is a grid. One with ratings in place of its keys is refused."""
    side = sample.options.grid_side if sample.options.columns else reshape.find_grid_side(sample)
    if side is None:
        return None
    top_keys = list(filter(None, sample.names))
    left_keys = sample.cells[0]
    for keys in (top_keys, left_keys):
        if repeats(keys) and (mostly(is_number, keys) or mostly(is_truth, keys)):
            cause = "a grid needs a first line of keys and a first column of keys"
            raise InputError(f"{sample.table.name}: {cause}: add them")
    return side


def _given_roles(sample: Sample) -> Roles:
    """Return the roles that the options give. Among several tables, a name is meant for those that have it."""
    roles = Roles(filters={column for column in map(sample.locate, sample.options.where) if column is not None})
    for assignment in sample.options.columns:
        role = assignment.role
        if assignment.column == NO_COLUMN:
            roles.absent.add(role)
        elif (column := sample.locate(assignment.column)) is None:
            if sample.table.is_alone or not assignment.is_by_name:
                raise _no_such_column(sample.options, assignment)
        elif role == "ignore":
            roles.explained.add(column)
        elif role == "movie-list":
            roles.add("movie", column)
            roles.has_movie_lists = True
        elif role in roles and role != "tags":
            raise InputError(f"--columns gives the {role} twice")
        else:
            roles.add(role, column)
    return roles


def _no_such_column(options: ReadOptions, assignment: Assignment) -> Unclear:
    others = [other for other in options.columns if other != assignment]
    return Unclear(
        f"--columns asks for column {show(assignment.column)}, but there is no single such column",
        Choice("to do without it", replace(options, columns=others)),
    )


def _check_keys(sample: Sample, roles: Roles) -> None:
    """Raise unless there is a movie and, apart from catalogs and guests' baskets, a user."""
    has_only_guests = "basket" in roles and (sample.options.lists_all_columns or "user" in roles.absent)
    lacks_user = not ("user" in roles or roles.is_catalog or has_only_guests)
    if "movie" not in roles or lacks_user:
        missing = " or ".join(role for role in ("user", "movie") if role not in roles)
        raise ask_for_keys(sample, roles, f"found no {missing} column (if there is none, add it)")
    if roles.columns.get("user") == roles["movie"]:
        raise InputError("--columns takes the same column for the user and the movie")


def _settle_amount(sample: Sample, roles: Roles) -> None:
    """Drop the rating where there is a count or an event, or ask which is meant. No table has both."""
    if "rating" not in roles:
        return
    rating = roles["rating"]
    if role_of(sample.name(rating)) == "count":
        roles.add("count", rating)
    is_settled = "count" in roles or "event" in sample.options.roles
    if "event" in roles and roles["event"] != rating and not is_settled:
        raise ask_about_numbers_beside_events(sample, roles, rating)
    if roles.has_any("count", "event"):
        del roles.columns["rating"]


def _explain_other_columns(sample: Sample, roles: Roles) -> None:
    """Ask about whatever else in a table of lines could change the result."""
    roles.explained |= roles.filters
    if sample.names:
        explain_the_rest(sample, roles)
    if not roles.has_movie_lists:
        reshape.ask_if_movie_list(sample, roles)


def _wanted_values(sample: Sample, roles: Roles) -> dict[int, list[str]]:
    """Return `--where` by column. Among several tables it passes over a catalog, whose "status" is another thing."""
    if roles.is_catalog and not sample.table.is_alone:
        return {}
    wanted = {}
    for reference, values in sample.options.where.items():
        column = sample.locate(reference)
        if column is not None:
            wanted[column] = values
        elif sample.table.is_alone:
            raise Unclear(f"--where asks for column {show(reference)}, but there is no single such column")
    return wanted
