"""Which column plays which role, by its name or else by its values. Where there is doubt, the user is asked."""

import re
from typing import Any

from cfsql.ingest.columns import names as known
from cfsql.ingest.columns.names import DETAILS, NAMES, is_count, may_be_rating, plain, role_of, usual_weight
from cfsql.ingest.columns.times import is_date, is_time
from cfsql.ingest.columns.values import is_number, mostly, number_of, show, year_in_title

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
        if self._called(*NAMES["title"]):  # in a catalog, "members" says how many there are
            self._drop(n for n in self._called(*NAMES["user"]) if re.search("[^s]s$", self._free[n]))
        self._drop(n for n in self._called(".*description") if any(len(str(cell)) > 100 for cell in sample[n]))
        if not (is_for_titles(given) and "movie" in given) or given.keys() & {"rating", "count", "event", "time"}:
            self._take("user")
        if self.roles.get("user") is None:
            self._take_catalog(bool(given))
        else:
            self._take_ratings("user" in given)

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

    def _take_catalog(self, told: bool) -> None:
        self._take("movie", self._called(*known.CATALOG_KEY, *NAMES["movie"]))
        self._take("title", self._titles(*NAMES["title"][:-1], NAMES["movie"][2], NAMES["title"][-1]))
        for role in ("date", "year", "genres", "hidden"):
            self._take(role)
        repeats = _repeats(self._cells("movie")) and self._called(*NAMES["rating"], *NAMES["event"], known.ORDER)
        if not self.roles.keys() & {"title", "hidden"} or (repeats and not told):  # more likely ratings
            self.roles = self.roles if told else {"movie": self.roles.get("movie")}
        self._take("date", self._called("date") if "title" in self.roles else [])

    def _take_ratings(self, told: bool) -> None:
        is_order, is_titled = bool(self._called(known.ORDER)), bool(self._called(*NAMES["title"]))
        if is_order and (lines := self._called("item(id|no|number)")):  # this may number the lines of an order
            self._take("movie", self._called("product(id|code)", NAMES["movie"][3]) + lines)
        self._drop(self._called("name"))  # it may be anybody's
        has_other_key = self._called("id") and not self._called(*NAMES["movie"])
        self._take("movie", self._called(*NAMES["movie"], *NAMES["title"][:-1], "(item|product)description"))
        if "count" not in self.roles and self.roles.get("event") is None:
            self._take("rating", self._called(*NAMES["rating"][: 2 if is_order else None]))
        rating, user = self.roles.get("rating"), self.roles["user"] or 0
        is_log = rating is None or is_count(self._names[rating])
        is_doubtful = not re.fullmatch(known.SURE_USER, plain(self._names[user])) and (rating is None or not is_log)
        is_listing = len(keys := self._cells("movie")) > 1 and not _repeats(keys) and is_titled and not is_order
        if (
            is_listing
            and not told
            and ((has_other_key and rating is None) or (is_doubtful and not _repeats(self._cells("user"))))
        ):
            raise Unclear("this may be a catalog", f"user={user + 1} for ratings", "user=- for titles")
        self._take_event(rating, is_log)
        self._take("time")
        if self.roles.get("movie") is not None and "rating" not in self.roles:
            self._ask_about_numbers()
        # Beside the text of a review, "title" is the review's headline.
        titles = self._titles(*NAMES["title"][: None if is_log else -1])
        if len(titles) == 1 and not self._called("(review)?(text|body|content)|review|comment"):
            self._take("title", titles)
        if self.roles.get("title") is not None:
            self._take("date")
            self._take("genres", self._called("genres?")[:1])

    def _take_event(self, rating: int | None, is_log: bool) -> None:
        """In a log the name is enough. Any other column must hold words such as "view"."""
        self._take("event", self._called(*NAMES["event"]) if is_log else [])
        others = self._called(".*type|status" if is_log else NAMES["event"][0])
        found = [n for n in others if _are_events(self._sample[n], not is_log)]
        found += [rating] if rating is not None and _are_events(self._sample[rating], False) else []
        self.roles.setdefault("event", found[0] if found else None)

    def _ask_about_numbers(self) -> None:
        found = [n for n in self._free if may_be_rating(self._names[n]) and mostly(is_number, self._sample[n])]
        if found and self.roles.get("count") is None and self.roles.get("event") is None:
            n = found[0] + 1 if len(found) == 1 else "N"
            cause = f"{' or '.join(show(self._names[n]) for n in found[:4])} may or may not be the rating"
            raise Unclear(cause, f"rating={n} for stars", f"count={n} for quantities", "rating=- to count the rows")


def by_shape(sample: Sample, given: Roles, kind: str | None) -> Roles:
    """Adds to the roles that `--columns` gave. The user is taken to come first and the movie second."""
    free = [column for column, cells in enumerate(sample) if column not in given.values() and (cells or column < 2)]
    if is_for_titles(given):
        return {"movie": free[0] if free else None} | given
    if not given and kind != "ratings" and (catalog := _catalog_by_shape(sample, free[2:], kind)):
        return catalog
    roles, anew = dict(given), "user=N,movie=N,rating=N"
    for role in ("user", "movie"):
        if role not in roles and free:
            column = roles[role] = free.pop(0)
            if mostly(is_date, sample[column]) or (free and mostly(_is_fraction, sample[column])):
                raise Unclear(f"there is no header, and column {column + 1} does not look like the {role}", anew)
    times = [n for n in free if mostly(is_time, sample[n])]
    numbers = [n for n in free if n not in times and mostly(_is_rating, sample[n])]
    events = [n for n in free if _are_events(sample[n], bool(numbers))]
    second = sample[1] if free and not given and len(sample[1]) >= 20 else []
    if {"3", "4"} <= {c for c in second if isinstance(c, str)} <= set("12345") and not any(
        mostly(_is_stars, sample[n]) for n in numbers
    ):
        raise Unclear("there is no header, and column 2 looks more like the rating than the movie", anew)
    if kind == "ratings" and not given and free == [2, 3] and not times:
        times, numbers = numbers[1:], numbers[:1]
    for role, found in (("event", events), ("time", times), ("rating", [] if "count" in roles else numbers)):
        if role not in roles and len(found) > 1:
            cause = f"there is no header, and the {role} could be column {found[0] + 1} or {found[1] + 1}"
            raise Unclear(cause, f"{role}=N" if given else anew)
        if role not in roles and found:
            roles[role] = found[0]
    if not given and not numbers and not events and (words := [n for n in free if n not in times]):
        cause = f"there is no header, and column {words[0] + 1} is not a rating or a time"
        raise Unclear(cause, "user=N,movie=N", "movie=N,title=N for titles")
    return roles


def _catalog_by_shape(sample: Sample, rest: list[int], kind: str | None) -> Roles | None:
    ids, titles = sample[0], [str(cell).strip() for cell in sample[1]]
    years = [n for n in rest if mostly(lambda cell: re.fullmatch(r"\s*(1[89]|20)\d\d\s*", str(cell)), sample[n])]
    dates = [n for n in rest if mostly(is_date, sample[n])]
    words = [n for n in rest if n not in years + dates]
    if all(map(is_number, titles)) or any(mostly(is_number, sample[n]) for n in words):
        return None
    if kind == "titles" or (words and mostly(year_in_title, titles)):
        if len(words) > 1 or len(years) > 1 or len(dates) > 1:
            raise Unclear("there is no header, and several columns could be the details", "movie=1,title=2,genres=N")
        details = {"movie": [0], "title": [1], "year": years, "date": dates, "genres": words}
        return {role: found[0] for role, found in details.items() if found}
    numbered = all(map(is_number, ids))
    wordy = mostly(lambda title: " " in title or (numbered and title.isalpha() and len(title) > 2), titles)
    if wordy and not _repeats(ids):
        raise Unclear("there is no header, and these could be titles or users' choices", "movie,title", "user,movie")
    return None


def grid_side(names: list[str], sample: Sample, rows: int) -> str | None:
    """Whether the users are the "rows" or the "columns", if this is a grid: keys along two sides, numbers within."""
    filled = sum(map(len, sample[1:]))
    cells = [cell for column in sample[1:] for cell in column if is_number(cell)]
    if len(names) < 3 or sum(map(bool, map(role_of, names[1:]))) > len(names) // 10:
        return None
    if len(cells) <= 0.7 * filled or len(set(map(str, sample[0]))) < rows:
        return None
    side = {"user": "rows", "movie": "columns"}.get("movie" if plain(names[0]) == "title" else role_of(names[0]) or "")
    side = None if plain(names[0]) == "id" else side
    is_stars = all(map(_is_stars, cells))
    has_gaps = filled <= 0.9 * rows * (len(names) - 1)
    if side and is_stars and has_gaps:
        return side
    if has_gaps or (is_stars and (side or not names[0] or len(names) > 4)):
        choices = "users=rows if each row is a user", "users=columns if each column is", "user=N,movie=N if neither"
        raise Unclear("this may be a grid of users by movies", *choices)
    return None


def _repeats(cells: list[Any]) -> bool:
    return len(set(map(str, cells))) < len(cells)


def _are_events(cells: list[Any], beside_ratings: bool) -> bool:
    return mostly(usual_weight, cells) and len(set(map(str, cells))) > beside_ratings


def _is_stars(cell: object) -> bool:
    return is_number(cell) and abs(number_of(cell)) <= 10


def _is_rating(cell: object) -> bool:
    return is_number(cell) or str(cell).strip().lower().lstrip("+-") in ("nan", "inf", "infinity", "true", "false")


def _is_fraction(cell: object) -> bool:
    return is_number(cell) and 0 < (number := number_of(cell)) < 10 and not number.is_integer()
