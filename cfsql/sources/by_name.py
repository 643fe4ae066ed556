"""The roles of columns that have names."""

import re

from cfsql.errors import InputError
from cfsql.sources.names import best_matches, is_for_titles, may_be_rating, plain
from cfsql.sources.tables import Sample
from cfsql.sources.values import is_number, mostly, show


class _Columns:
    """Hands out each column to at most one role."""

    def __init__(self, names: list[str], given: dict[str, int | None]) -> None:
        self.names = names
        self.roles = dict(given)
        self.free = {column: plain(name) for column, name in enumerate(names) if column not in given.values()}

    def suited(self, role: str) -> list[int]:
        return best_matches(role, self.free)

    def called(self, pattern: str) -> list[int]:
        return [column for column, name in self.free.items() if re.fullmatch(pattern, name)]

    def take(self, role: str, found: list[int] | None = None) -> None:
        found = self.suited(role) if found is None else found
        if role in self.roles or not found:
            return
        if len(found) > 1:
            one, other = (f"{show(self.names[n])} (--columns {role}={n + 1})" for n in found[:2])
            raise InputError(f"the {role} could be {one} or {other}: say which")
        self.roles[role] = found[0]
        del self.free[found[0]]


def roles_by_name(names: list[str], sample: Sample, given: dict[str, int | None]) -> dict[str, int | None]:
    """Add to the roles that `--columns` gave. A table with a user holds ratings, and any other titles."""
    columns = _Columns(names, given)
    if not (is_for_titles(given) and "movie" in given) or given.keys() & {"rating", "time"}:
        columns.take("user")
    if columns.roles.get("user") is not None:
        _take_rating_roles(columns, sample)
        return columns.roles
    _take_title_roles(columns)
    keys = [] if (movie := columns.roles.get("movie")) is None else sample[movie]
    repeats = len(set(map(str, keys))) < len(keys)
    described = any(columns.roles.get(role) is not None for role in ("title", "hidden"))
    if not described or (repeats and not given and columns.suited("rating")):
        return {"movie": movie} | given  # more likely ratings, whose user column has an unknown name
    return columns.roles


def _take_title_roles(columns: _Columns) -> None:
    if not any(columns.free[column].endswith("id") for column in columns.suited("movie")):
        columns.take("movie", columns.called("id|key"))
    columns.take("movie")
    columns.take("title")
    columns.take("title", columns.suited("movie")[:1])
    for role in ("date", "year", "genres", "hidden"):
        columns.take(role)
    columns.take("date", columns.called("date"))


def _take_rating_roles(columns: _Columns, sample: Sample) -> None:
    columns.take("movie")
    columns.take("movie", columns.suited("title"))
    columns.take("rating")
    columns.take("time")
    if columns.roles.get("movie") is not None and "rating" not in columns.roles:
        for column in columns.free:
            if may_be_rating(columns.names[column]) and mostly(is_number, sample[column]):
                raise InputError(
                    f"{show(columns.names[column])} may or may not be the rating: "
                    f"pass --columns rating={column + 1}, or --columns rating=- to count each row as 1"
                )
    # Beside the text of a review, "title" is the review's headline, and "name" may be anybody's.
    if not columns.called("(review)?(text|body|content)|review|comment"):
        columns.take("title", [n for n in columns.suited("title") if columns.free[n] != "name"][:1])
    if columns.roles.get("title") is not None:
        columns.take("date")
        columns.take("genres", columns.called("genres?")[:1])
