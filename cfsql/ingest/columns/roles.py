"""The roles that a column can have, and the names that suggest each. Names are patterns for `plain`, best first."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from cfsql.ingest.columns import names, values
from cfsql.ingest.columns.names import ID, NOUN, PERSON, plain


class CatalogRole(NamedTuple):
    """A role that describes a movie. With `column` and `parse`, the importer needs nothing more to store it."""

    names: tuple[str, ...]
    column: str | None = None
    """The column of `movies` that the value goes to. Roles without one are read by their own code in `details.py`."""
    parse: Callable[[object, values.Spelling], object] | None = None
    """Returns the value of a cell that is not blank, or None to leave it out."""
    takes_first: bool = False
    """Whether the first of several columns with equally good names is taken. Otherwise the user is asked."""


_LINE_ROLES = {
    "user": (
        f"{PERSON}uniqueid",
        names.USER_ID,
        f"{PERSON}s?",
        f"{names.EMAIL}|{PERSON}name|login",
        names.DEVICE_ID,
        "session(id)?",
    ),
    "movie": (
        names.ITEM_ID,
        names.THING_ID,
        names.THING,
        names.SKU,
        f"isbn1[03]|{names.PARENT}|(imdb|tmdb)id",
        names.SEVERAL_THINGS,
    ),
    "rating": (names.SURE_RATING, names.LIKELY_RATING, names.POSSIBLE_RATING),
    "count": (names.LIKELY_COUNT, names.POSSIBLE_COUNT),
    "event": ("(user)?(event|action|feedback|behaviou?r|interaction|activity|reaction)(type|name|kind)?",),
    "basket": (names.ORDER, f"(cart|checkout|increment){ID}|baskets", f"(user|ga)?session{ID}?|visit{ID}"),
    "time": (
        "unixreviewtime",
        "rated(at|on)|(rating|review)(time|date|timestamp)|daterated",
        "(unix|event)?timestamp(ms|utc)?|ts|epoch|unixtime",
        "datetime|eventtime|(updated|modified|happened)(at|on)?",
        "date|(created|viewed|watched|purchased|played|ordered|visited|reviewed)(at|on)|(date)?created"
        "|(order|purchase|invoice|transaction|event|watch|view|visit)(date|time)|when",
        "time",
    ),
}

CATALOG_ROLES = {
    "title": CatalogRole(
        ("(movie|film|item|product|book)(title|name)", "(primary)?title", "name", f"originaltitle|{NOUN}(title|name)"),
        column="title",
        parse=values.parse_title,
    ),
    "date": CatalogRole(("released?(date|on|at)?|published(date|on|at)?|publicationdate",)),
    "year": CatalogRole(("(release|publication|start)year|yearof(release|publication)|yearpublished", "year")),
    "genres": CatalogRole(("genres?", "category|categories")),
    "hidden": CatalogRole(("(is)?hidden",), column="hidden", parse=values.parse_hidden),
    "description": CatalogRole(
        (names.DESCRIPTION, "(long|short)description|overview|synopsis|summary|plot|abstract|blurb|body(html)?"),
        column="description",
        parse=values.parse_description,
        takes_first=True,
    ),
    "tags": CatalogRole(
        (
            f"{NOUN}?(tag|keyword|author|brand|director|artist|actor|creator|developer|publisher|manufacturer|vendor"
            "|studio|writer|composer|topic|subject|theme)s?(names?)?|cast",
        )
    ),
    "group": CatalogRole(
        (f"{NOUN}?(group|series|collection|franchise)(id|key|name)?", f"{names.PARENT}|parentid"),
        column="group_key",
        parse=values.parse_group,
        takes_first=True,
    ),
}

NAMES: dict[str, tuple[str, ...]] = _LINE_ROLES | {role: declared.names for role, declared in CATALOG_ROLES.items()}
"""Each role's names. A name of several roles belongs to the first."""
ROLES = ("user", "movie", "movie-list", "rating", "count", "event", "basket", "time", *CATALOG_ROLES, "ignore")
"""The words that `--columns` takes."""


@dataclass
class Roles:
    """The role of each of a table's columns that has one so far. Columns are counted from 0."""

    columns: dict[str, int] = field(default_factory=dict)
    tags: list[int] = field(default_factory=list)
    """Every column of tags. `columns` has the first."""
    absent: set[str] = field(default_factory=set)
    """Roles that no column may take."""
    explained: set[int] = field(default_factory=set)
    """Columns without a role that the user has accounted for."""
    filters: set[int] = field(default_factory=set)
    """The columns that `--where` names. They may have a role too."""
    has_movie_lists: bool = False
    """Whether each cell of the movie's column lists several."""

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> int:
        return self.columns[role]

    def add(self, role: str, column: int) -> None:
        """Give a role to a column. Only tags can have more than their first."""
        self.columns.setdefault(role, column)
        if role == "tags":
            self.tags.append(column)

    def change(self, role: str, to: str) -> None:
        """Give a role's column another role."""
        self.add(to, self.columns.pop(role))

    def has_any(self, *roles: str) -> bool:
        return any(role in self.columns for role in roles)

    def is_open(self, role: str) -> bool:
        """Return whether a role has no column yet, and may get one."""
        return role not in self.columns and role not in self.absent

    def is_free(self, column: int) -> bool:
        """Return whether a column has no role yet, and may get one."""
        return column not in self.explained and column not in self.used

    @property
    def used(self) -> set[int]:
        """The columns that have a role."""
        return {*self.columns.values(), *self.tags}

    @property
    def details(self) -> list[str]:
        """The roles among these that describe a movie."""
        return [role for role in CATALOG_ROLES if role in self.columns]

    @property
    def is_catalog(self) -> bool:
        return not self.has_any("user", "basket") and bool(self.details)


@lru_cache(10_000)
def role_of(name: str) -> str | None:
    """Return the role that a column's name suggests on its own, or None."""
    name = plain(name)
    if name == "id":
        return "movie"
    return next((role for role, patterns in NAMES.items() if re.fullmatch("|".join(patterns), name)), None)


def plain_names(header: list[str]) -> list[str]:
    """Return a header's names in plain form.

    A nested field, such as properties.product_id, goes by its last part where no outer field has that role.
    """
    outer_roles = set(map(role_of, header))
    found = []
    for name in header:
        last_part = name.rpartition(".")[2]
        goes_by_last_part = not role_of(name) and role_of(last_part) not in outer_roles and plain(last_part) != "id"
        found.append(plain(last_part if goes_by_last_part else name))
    return found
