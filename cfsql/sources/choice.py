"""The `--columns` option."""

from dataclasses import dataclass

from cfsql.errors import InputError
from cfsql.sources.names import ROLES, is_for_titles, plain, role_of
from cfsql.sources.values import show


@dataclass(frozen=True)
class ColumnChoice:
    """What `--columns` says: for each role a header name, a number from 1, or "-" for no such column."""

    columns: dict[str, str]
    complete: bool = False
    """The positional form leaves nothing to be detected."""

    @classmethod
    def parse(cls, option: str | None) -> "ColumnChoice":
        parts = [part.strip() for part in option.split(",")] if option else []
        named = ["=" in part for part in parts]
        if any(named) and not all(named):
            raise InputError("write --columns either as user,movie,-,rating or as user=NAME,movie=NAME,rating=3")
        if any(named):
            pairs = [(part.partition("=")[0].strip(), part.partition("=")[2].strip()) for part in parts]
        else:
            pairs = [(part, str(number)) for number, part in enumerate(parts, 1) if part not in ("-", "_", "")]
        columns: dict[str, str] = {}
        for word, column in pairs:
            role = word.lower() if word.lower() in ROLES else role_of(word)
            if role is None:
                raise InputError(f"--columns has no role {show(word)}: use {', '.join(ROLES)}, or - to skip one")
            if role in columns:
                raise InputError(f"--columns gives the {role} twice")
            columns[role] = column
        if "date" in columns and "user" in columns and not columns.keys() & {"time", "title"}:
            columns["time"] = columns.pop("date")
        return cls(columns, complete=bool(parts) and not any(named))

    @property
    def header_names(self) -> set[str]:
        return {plain(name) for name in self.columns.values() if not name.isdecimal()} - {""}

    @property
    def is_for_titles(self) -> bool:
        return is_for_titles(self.columns)
