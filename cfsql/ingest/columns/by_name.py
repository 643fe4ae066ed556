"""The roles of columns that have names. Where there is doubt, the user is asked."""

import re
from collections.abc import Collection, Iterable

from cfsql.ingest.columns import names as known
from cfsql.ingest.columns.names import DETAILS, NAMES, is_count, may_be_rating, plain, usual_weight
from cfsql.ingest.columns.values import is_number, mostly, repeats, show

type Sample = list[list[str]]
"""The first cells of each column, without the blank ones."""
type Roles = dict[str, int | None]
"""None says that there is no such column."""


class Unclear(Exception):
    """The cause, and then each value of `--columns` that could be the answer. N stands for a column's number."""


def is_for_titles(roles: Collection[str]) -> bool:
    return "user" not in roles and not DETAILS.isdisjoint(roles)


def is_tag_list(names: list[str]) -> bool:
    """Whether each row gives one tag of a movie, and at most says who gave it and when."""
    return "tag" in map(plain, names) and set(map(known.role_of, names)) <= {"user", "movie", "tags", "time"}


class ByName:
    """Adds to the roles that `--columns` gave. A table with a user holds ratings, and any other titles."""

    def __init__(self, names: list[str], sample: Sample, given: Roles) -> None:
        self._names, self._sample, self.roles = names, sample, dict(given)
        self.tag_columns: list[int] = []
        self._free = {column: plain(name) for column, name in enumerate(names) if column not in given.values()}
        self._knows_kind = "user" in given or is_for_titles(given)
        if not self._called("movies|items|products|books"):  # beside an item_id, "members" says how many there are
            self._drop(n for n in self._called(*NAMES["user"]) if re.search("[^s]s$", self._free[n]))
        long_texts = [n for n in self._called(".*description") if any(len(cell) > 100 for cell in sample[n])]
        self._drop(long_texts)
        if not given and is_tag_list(names):
            self.roles["user"] = None
        if not (is_for_titles(given) and given.keys() - DETAILS == {"movie"}):
            self._take("user")
        user = self.roles.get("user")
        if user is None:
            self._take_catalog(long_texts)
        else:
            self._take_ratings(user)

    def _called(self, *patterns: str) -> list[int]:
        """The free columns that match the first pattern that any does."""
        matches = ([n for n, name in self._free.items() if re.fullmatch(pattern, name)] for pattern in patterns)
        return next(filter(None, matches), [])

    def _drop(self, columns: Iterable[int]) -> None:
        for column in list(columns):
            self._free.pop(column, None)

    def _take(self, role: str, found: list[int] | None = None) -> None:
        found = self._called(*NAMES[role]) if found is None else found
        if found and role not in self.roles:
            if len(found) > 1:
                raise Unclear(f"the {role} could be {self._either(found)}", *(f"{role}={n + 1}" for n in found[:4]))
            self.roles[role] = found[0]
            self._drop(found)

    def _either(self, columns: list[int]) -> str:
        return " or ".join(show(self._names[n]) for n in columns[:4])

    def _has(self, *roles: str) -> bool:
        return any(self.roles.get(role) is not None for role in roles)

    def _column(self, role: str) -> tuple[str, list[str]]:
        """The plain name and the first cells of a role's column, if it has one."""
        column = self.roles.get(role)
        return ("", []) if column is None else (plain(self._names[column]), self._sample[column])

    def _titles(self, *patterns: str) -> list[int]:
        """Beside song_id, song_name comes before any other name."""
        noun = self._column("movie")[0].removesuffix("id") or "-"
        return self._called(f"{re.escape(noun)}(title|name)", *patterns)

    def _take_catalog(self, long_texts: list[int]) -> None:
        self._take("movie", self._called(*known.CATALOG_KEY, *NAMES["movie"]))
        self._take("title", self._titles(*known.TITLE, known.NOUN, known.DESCRIPTION))
        for role in ("date", "year", "genres", "hidden"):
            self._take(role)
        self._take("description", (long_texts or self._called(*NAMES["description"]))[:1])
        self._take("group", self._called(*NAMES["group"])[:1])
        if "tags" not in self.roles:
            self.tag_columns = self._called(*NAMES["tags"])
            self._take("tags", self.tag_columns[:1])
        signs = [self._called(*NAMES["rating"], *NAMES["event"], *NAMES["time"]), self._called(known.ORDER)]
        is_log = sum(map(bool, [*signs, repeats(self._column("movie")[1])])) > 1
        is_told = self._knows_kind or "user" in self.roles
        if not is_told and (is_log or not self._has("title", "hidden", "description", "tags", "group")):
            self.roles = {"movie": self.roles.get("movie")}  # more likely ratings, whose user has an unknown name
        elif "title" in self.roles and not self._called("rating"):
            self._take("date", self._called("date"))

    def _take_ratings(self, user: int) -> None:
        is_order, is_titled = self._called(known.ORDER), self._called(*NAMES["title"])
        has_other_key = self._called("id") and not self._called(*NAMES["movie"])
        if is_order and (lines := self._called("item(id|no|number)")):  # this may number the lines of an order
            self._take("movie", self._called("product(id|code)", known.SKU) + lines)
        self._drop(self._called("name"))  # it may be anybody's
        self._take("movie", self._called(*NAMES["movie"], *known.TITLE, "(item|product)description"))
        self._drop(n for n in self._free if "count" in self.roles and is_count(self._names[n]))
        if not self._has("count", "event"):
            self._take("rating", self._called(*known.SURE_RATING) if is_order else None)
        is_counted = is_count(self._column("rating")[0])
        is_log = is_counted or not self._has("rating")
        if is_titled and not (self._knows_kind or is_order or is_counted):
            self._ask_if_catalog(user, bool(has_other_key) and is_log)
        emails = self._called("(customer|billing)?email")
        if is_order and emails and "0" in self._sample[user] and not self._knows_kind:
            raise Unclear("the user 0 may stand for every guest", f"user={emails[0] + 1}", f"user={user + 1} if not")
        self._take_event(is_log)
        self._take("time")
        if self._has("movie") and "rating" not in self.roles and not self._has("count", "event"):
            self._ask_about_numbers()
        self._take_details(is_log)

    def _take_event(self, is_log: bool) -> None:
        """In a log, or beside a mere "value", the name is enough. Any other column must hold words such as "view"."""
        name, ratings = self._column("rating")
        if is_log or name == "value":
            self._take("event")
        others = self._called(".*type|status") if is_log else self._called(*NAMES["event"])
        found = [n for n in others if are_events(self._sample[n], not is_log)]
        if found or are_events(ratings, False):
            self.roles.setdefault("event", found[0] if found else self.roles["rating"])

    def _take_details(self, is_log: bool) -> None:
        """Beside stars, a description or the "title" of a text is that of the review."""
        titles = self._titles(*NAMES["title"]) if is_log else self._titles(*known.TITLE)
        is_headline = titles == self._called("title") and self._called("(review)?(text|body|content)|review|comment")
        if len(titles) == 1 and not is_headline:
            self._take("title", titles)
        if self._has("title"):
            self._take("date")
            self._take("genres", self._called("genres?")[:1])

    def _ask_if_catalog(self, user: int, has_other_key: bool) -> None:
        """A catalog, in which no movie comes twice, may name each one's owner or give its email."""
        (name, users), movies = self._column("user"), self._column("movie")[1]
        is_contact = not re.fullmatch(known.SURE_USER, name) and not repeats(users)
        if len(movies) > 1 and not repeats(movies) and (is_contact or has_other_key):
            raise Unclear("this may be a catalog", f"user={user + 1} for ratings", "user=- for titles")

    def _ask_about_numbers(self) -> None:
        found = [n for n in self._free if may_be_rating(self._names[n]) and mostly(is_number, self._sample[n])]
        if found:
            choices = rating_choices(found[0] + 1 if len(found) == 1 else "N")
            raise Unclear(f"{self._either(found)} may or may not be the rating", *choices)


def rating_choices(column: int | str, keys: str = "") -> list[str]:
    return [f"{keys}rating={column} for stars", f"{keys}count={column} for quantities", f"{keys}rating=- to count rows"]


def are_events(cells: list[str], beside_ratings: bool) -> bool:
    """Beside ratings, a word that never changes says nothing."""
    return mostly(usual_weight, cells) and (len(set(cells)) > 1 or not beside_ratings)
