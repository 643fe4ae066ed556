"""The roles of columns that have names. Where there is doubt, the user is asked."""

import re
from typing import Any

from cfsql.ingest.columns import names as known
from cfsql.ingest.columns.names import DETAILS, NAMES, is_count, may_be_rating, plain, usual_weight
from cfsql.ingest.columns.values import is_number, mostly, show

Sample = list[list[Any]]
"""The first cells of each column, without the blank ones."""
Roles = dict[str, int | None]
"""None says that there is no such column."""


class Unclear(Exception):
    """The cause, and then each value of `--columns` that could be the answer. N stands for a column's number."""


def is_for_titles(roles: dict[str, Any]) -> bool:
    return "user" not in roles and not DETAILS.isdisjoint(roles)


class ByName:
    """Adds to the roles that `--columns` gave. A table with a user holds ratings, and any other titles."""

    def __init__(self, names: list[str], sample: Sample, given: Roles) -> None:
        self._names, self._sample, self.roles = names, sample, dict(given)
        self._free = {column: plain(name) for column, name in enumerate(names) if column not in given.values()}
        if not self._called("movies|items|products|books"):  # beside an item_id, "members" says how many there are
            self._drop(n for n in self._called(*NAMES["user"]) if re.search("[^s]s$", self._free[n]))
        self._drop(n for n in self._called(".*description") if any(len(str(cell)) > 100 for cell in sample[n]))
        self._told = "user" in given or is_for_titles(given)
        if not (is_for_titles(given) and "movie" in given) or given.keys() & {"rating", "count", "event", "time"}:
            self._take("user")
        if self.roles.get("user") is None:
            self._take_catalog()
        else:
            self._take_ratings()

    def _called(self, *patterns: str) -> list[int]:
        """The free columns that match the first pattern that any does."""
        matches = ([n for n, name in self._free.items() if re.fullmatch(pattern, name)] for pattern in patterns)
        return next(filter(None, matches), [])

    def _drop(self, columns: Any) -> None:
        for column in list(columns):
            del self._free[column]

    def _take(self, role: str, found: list[int] | None = None) -> None:
        found = self._called(*NAMES[role]) if found is None else found
        if found and role not in self.roles:
            if len(found) > 1:
                cause = f"the {role} could be {' or '.join(show(self._names[n]) for n in found[:4])}"
                raise Unclear(cause, *(f"{role}={n + 1}" for n in found[:4]))
            self.roles[role] = found[0]
            self._drop(found)

    def _cells(self, role: str) -> list[str]:
        return [] if (column := self.roles.get(role)) is None else list(map(str, self._sample[column]))

    def _titles(self, *patterns: str) -> list[int]:
        """Beside song_id, song_name comes before any other name."""
        key = "" if (movie := self.roles.get("movie")) is None else plain(self._names[movie])
        return self._called(f"{re.escape(key.removesuffix('id') or '-')}(title|name)", *patterns)

    def _take_catalog(self) -> None:
        self._take("movie", self._called(*known.CATALOG_KEY, *NAMES["movie"]))
        self._take("title", self._titles(*NAMES["title"][:-1], NAMES["movie"][2], NAMES["title"][-1]))
        for role in ("date", "year", "genres", "hidden"):
            self._take(role)
        signs = [self._called(*NAMES["rating"], *NAMES["event"], *NAMES["time"]), self._called(known.ORDER)]
        is_log = sum(map(bool, [*signs, repeats(self._cells("movie"))])) > 1
        if not self._told and (is_log or not self.roles.keys() & {"title", "hidden"}):
            self.roles = {"movie": self.roles.get("movie")}  # more likely ratings, whose user has an unknown name
        self._take("date", self._called("date") if "title" in self.roles and not self._called("rating") else [])

    def _take_ratings(self) -> None:
        is_order, is_titled = self._called(known.ORDER), self._called(*NAMES["title"])
        if is_order and (lines := self._called("item(id|no|number)")):  # this may number the lines of an order
            self._take("movie", self._called("product(id|code)", NAMES["movie"][3]) + lines)
        self._drop(self._called("name"))  # it may be anybody's
        has_other_key = self._called("id") and not self._called(*NAMES["movie"])
        self._take("movie", self._called(*NAMES["movie"], *NAMES["title"][:-1], "(item|product)description"))
        self._drop(n for n in self._free if "count" in self.roles and is_count(self._names[n]))
        if self.roles.get("count") is None and self.roles.get("event") is None:
            self._take("rating", self._called(*NAMES["rating"][: 2 if is_order else None]))
        rating, user = self.roles.get("rating"), self.roles["user"] or 0
        is_log = rating is None or is_count(self._names[rating])
        # A catalog may name each movie's owner, or give its email.
        is_listing = is_titled and not is_order and len(keys := self._cells("movie")) > 1 and not repeats(keys)
        is_contact = not re.fullmatch(known.SURE_USER, plain(self._names[user])) and not repeats(self._cells("user"))
        is_unsure = (is_contact or has_other_key) if rating is None else is_contact and not is_log
        if is_listing and is_unsure and not self._told:
            raise Unclear("this may be a catalog", f"user={user + 1} for ratings", "user=- for titles")
        emails = self._called("(customer|billing)?email")
        if is_order and emails and "0" in self._cells("user") and not self._told:
            raise Unclear("the user 0 may stand for every guest", f"user={emails[0] + 1}", f"user={user + 1} if not")
        self._take_event(rating, is_log)
        self._take("time")
        if self.roles.get("movie") is not None and "rating" not in self.roles:
            self._ask_about_numbers()
        # Beside the text of a review, "title" is the review's headline.
        titles = self._titles(*NAMES["title"][: None if is_log else -1])
        is_headline = titles == self._called("title") and self._called("(review)?(text|body|content)|review|comment")
        if len(titles) == 1 and not is_headline:
            self._take("title", titles)
        if self.roles.get("title") is not None:
            self._take("date")
            self._take("genres", self._called("genres?")[:1])

    def _take_event(self, rating: int | None, is_log: bool) -> None:
        """In a log, or beside a mere "value", the name is enough. Any other column must hold words such as "view"."""
        is_value = rating is not None and plain(self._names[rating]) == "value"
        self._take("event", self._called(*NAMES["event"]) if is_log or is_value else [])
        others = self._called(".*type|status" if is_log else NAMES["event"][0])
        found = [n for n in others if are_events(self._sample[n], not is_log)]
        found += [rating] if rating is not None and are_events(self._sample[rating], False) else []
        self.roles.setdefault("event", found[0] if found else None)

    def _ask_about_numbers(self) -> None:
        found = [n for n in self._free if may_be_rating(self._names[n]) and mostly(is_number, self._sample[n])]
        if found and self.roles.get("count") is None and self.roles.get("event") is None:
            n = found[0] + 1 if len(found) == 1 else "N"
            cause = f"{' or '.join(show(self._names[n]) for n in found[:4])} may or may not be the rating"
            raise Unclear(cause, *rating_choices(n))


def rating_choices(column: int | str, keys: str = "") -> list[str]:
    return [f"{keys}rating={column} for stars", f"{keys}count={column} for quantities", f"{keys}rating=- to count rows"]


def repeats(cells: list[Any]) -> bool:
    return len(set(map(str, cells))) < len(cells)


def are_events(cells: list[Any], beside_ratings: bool) -> bool:
    return mostly(usual_weight, cells) and len(set(map(str, cells))) > beside_ratings
