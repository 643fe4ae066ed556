"""The options that settle what cannot be told from a source."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from cfsql.db.events import PURCHASE
from cfsql.errors import InputError
from cfsql.ingest.columns.roles import CATALOG_ROLES, ROLES, role_of
from cfsql.ingest.columns.values import show, text_of
from cfsql.keys import several
from cfsql.store.events import parse_weights

NO_COLUMN = "-"
_SPELLED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " ", "whitespace": " ", "\\s+": " "}

type Where = str | Sequence[str] | Mapping[str, object]

type GridSide = Literal["rows", "columns"]


class Assignment(NamedTuple):
    """One part of `--columns`. The column is a header name, a number from 1, or `NO_COLUMN`."""

    role: str
    column: str

    @property
    def is_by_name(self) -> bool:
        return self.column != NO_COLUMN and not self.column.isdecimal()


@dataclass(frozen=True)
class ReadOptions:
    """The reading options of `cfsql import`. `parse` makes them from what the user typed."""

    columns: list[Assignment] = field(default_factory=list)
    lists_all_columns: bool = False
    """Whether `--columns` lists the columns in order, which leaves nothing to be detected."""
    sep: str | None = None
    encoding: str | None = None
    query: str | None = None
    skip_bad: bool = False
    dates: str | None = None
    """Either "dmy" or "mdy", if given."""
    events: dict[str, float] = field(default_factory=dict)
    """The weight of each kind of event."""
    where: dict[str, list[str]] = field(default_factory=dict)
    """For a column's name or number, the values of the rows to keep."""

    @classmethod
    def parse(
        cls,
        columns: str | Sequence[str] | None = None,
        sep: str | None = None,
        encoding: str | None = None,
        query: str | None = None,
        skip_bad: bool = False,
        dates: str | None = None,
        events: str | Mapping[str, float] | None = None,
        where: Where | None = None,
    ) -> Self:
        """Return the options that these arguments of `Recommender.import_data` stand for, or raise `InputError`."""
        if dates not in (None, "dmy", "mdy"):
            raise InputError(f"--dates is dmy or mdy, not {dates!r}")
        if sep and set(sep) & set('"\r\n\0'):
            raise InputError("--sep cannot be a quote, a line end or NUL")
        try:
            " ".encode(encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"--encoding {encoding!r} is unknown: try utf-8, cp1252 or utf-16") from None
        parts = columns.split(",") if columns and isinstance(columns, str) else list(columns or ())
        lists_all_columns = bool(parts) and not any("=" in part for part in parts)
        return cls(
            columns=_parse_columns(parts, lists_all_columns),
            lists_all_columns=lists_all_columns,
            sep=_SPELLED_SEPARATORS.get(sep or "", sep),
            encoding=encoding,
            query=query,
            skip_bad=skip_bad,
            dates=dates,
            events=parse_weights(events or {}),
            where=_parse_where(where or {}),
        )

    @property
    def roles(self) -> set[str]:
        """The roles to which `--columns` gives a column."""
        return {role for role, column in self.columns if column != NO_COLUMN}

    @property
    def default_kind(self) -> str:
        """The kind of the lines of a log that names none: the only one in `--events`, or else a purchase."""
        return next(iter(self.events)) if len(self.events) == 1 else PURCHASE

    @property
    def is_for_catalog(self) -> bool:
        """Whether `--columns` describes a catalog."""
        return self.roles.isdisjoint(["user", "basket"]) and not self.roles.isdisjoint(CATALOG_ROLES)

    @property
    def grid_side(self) -> GridSide | None:
        """Where a grid's users are, if `--columns` says so."""
        if Assignment("user", "rows") in self.columns:
            return "rows"
        return "columns" if Assignment("user", "columns") in self.columns else None

    @property
    def rows_are_baskets(self) -> bool:
        return Assignment("basket", "rows") in self.columns

    def arguments(self) -> list[str]:
        """Return the options that a question can change, as command-line arguments."""
        arguments = []
        if self.columns:
            arguments += ["--columns", self._spell_columns()]
        for column, values in self.where.items():
            arguments += ["--where", f"{column}={_join_values(values)}"]
        if self.events:
            weights = [f"{kind}={weight:.12g}" for kind, weight in self.events.items()]
            arguments += ["--events", _join_values(weights)]
        if self.dates:
            arguments += ["--dates", self.dates]
        return arguments

    def _spell_columns(self) -> str:
        if self.lists_all_columns:
            roles = {int(column): role for role, column in self.columns}
            return ",".join(roles.get(number, NO_COLUMN) for number in range(1, max(roles) + 1))
        if self.grid_side:
            return f"users={self.grid_side}"
        if self.rows_are_baskets:
            return "baskets=rows"
        return ",".join(f"{role}={column}" for role, column in self.columns)


def _parse_columns(parts: list[str], in_order: bool) -> list[Assignment]:
    """Return what the parts of `--columns` assign. A role may have several names, for several tables."""
    columns: list[Assignment] = []
    for number, part in enumerate(parts, 1):
        word, equals, column = map(str.strip, part.partition("="))
        if not equals and not in_order:
            raise InputError("write --columns either as user,movie,-,rating or as user=NAME,movie=NAME,rating=3")
        if word in (NO_COLUMN, "_", ""):
            continue
        role = word.lower() if word.lower() in ROLES else role_of(word)
        if role not in ROLES:
            raise InputError(f"--columns has no role {show(word)}: use {', '.join(ROLES)}, or - to skip one")
        assignment = Assignment(role, str(number) if in_order else column or NO_COLUMN)
        is_repeated = any(earlier.role == role and not earlier.is_by_name for earlier in columns)
        if is_repeated and role not in ("tags", "ignore"):
            raise InputError(f"--columns gives the {role} twice")
        columns.append(assignment)
    roles = {role for role, _ in columns}
    if "user" in roles and not roles & {"time", "title"}:  # the date of a rating, then, and no release date
        return [Assignment("time" if role == "date" else role, column) for role, column in columns]
    return columns


def _parse_where(where: Where) -> dict[str, list[str]]:
    """Return the values to keep, by column."""
    if isinstance(where, Mapping):
        return {str(column): list(map(text_of, several(values))) for column, values in where.items()}
    conditions: dict[str, list[str]] = {}
    for condition in several(where):
        column, equals, values = map(str.strip, str(condition).partition("="))
        if not column or not equals:
            raise InputError("--where takes a column and the values to keep, as in --where status=paid,shipped")
        conditions.setdefault(column, []).extend(map(str.strip, _split_values(values)))
    return conditions


def _split_values(text: str) -> list[str]:
    """Return the values between commas. As in CSV, a value with a comma stands in double quotes."""
    try:
        return next(csv.reader([text], skipinitialspace=True)) or [""]
    except csv.Error:
        raise InputError(f"{show(text)} is not one line of values with commas between them") from None


def _join_values(values: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()
