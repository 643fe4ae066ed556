"""The roles that a header's names give its columns."""

import re

from cfsql.ingest.columns import names
from cfsql.ingest.columns.doubts import ask_which, holds_events, holds_several_events
from cfsql.ingest.columns.roles import CATALOG_ROLES, NAMES, Roles, plain_names, role_of
from cfsql.ingest.columns.sample import Sample
from cfsql.ingest.columns.values import is_unknown, mostly, repeats
from cfsql.ingest.questions import Unclear

_LONGEST_TITLE_IN_A_DESCRIPTION = 100
_ROLES_THAT_MAKE_A_CATALOG = ("title", "hidden", "description", "tags", "group")
"""Ratings and orders often carry the other details too, such as a date or a category."""
_ORDER_NAME = re.compile(r"#\w*\d")


def add_roles_by_name(sample: Sample, roles: Roles) -> None:
    """Add to the roles that `--columns` gave. A table with a user holds lines, and any other is a catalog."""
    _Matcher(sample, roles).match()


def _is_tag_list(header: list[str]) -> bool:
    """Return whether each row gives one tag of a movie, and at most says who gave it and when."""
    roles = {role_of(name) for name in header if name}
    return "tag" in map(names.plain, header) and {"movie", "tags"} <= roles <= {"user", "movie", "tags", "time"}


class _Matcher:
    """Gives each open role to the free column with the best name for it."""

    def __init__(self, sample: Sample, roles: Roles) -> None:
        self._sample = sample
        self._roles = roles
        self._names = plain_names(sample.names)
        self._is_kind_given = not roles.is_open("user") or roles.is_catalog
        """Whether the options say if this is a catalog."""

    def match(self) -> None:
        roles = self._roles
        if "user" not in roles and roles.is_open("tags") and _is_tag_list(self._sample.names):
            self._take("movie")
            self._take_tags()
            return
        is_given_as_catalog = roles.is_catalog and set(roles.columns) == {"movie", *roles.details}
        if not is_given_as_catalog:
            self._take_user()
        if roles.has_any("user", "basket"):
            self._take_lines()
        else:
            self._take_catalog()

    # Looking up columns.

    def _called(self, *patterns: str) -> list[int]:
        """Return the free columns that match the first pattern that any of them matches."""
        free = self._sample.free_columns(self._roles)
        for pattern in patterns:
            if found := [column for column in free if re.fullmatch(pattern, self._names[column])]:
                return found
        return []

    def _take(self, role: str, candidates: list[int] | None = None) -> None:
        """Give an open role to its one candidate, or ask which of several it is. By default they go by `NAMES`."""
        if candidates is None:
            candidates = self._called(*NAMES[role])
        if not candidates or not self._roles.is_open(role):
            return
        if len(candidates) > 1:
            raise ask_which(self._sample, role, candidates)
        self._roles.add(role, candidates[0])

    def _cells(self, role: str) -> list[str]:
        """Return the first cells of a role's column, or none if it has no column."""
        return self._sample.cells[self._roles[role]] if role in self._roles else []

    def _name(self, role: str) -> str:
        """Return the plain name of a role's column, or an empty text if it has no column."""
        return self._names[self._roles[role]] if role in self._roles else ""

    def _rivals(self, best: list[int], pattern: str) -> list[int]:
        """Return the other columns of this name that group the rows differently from the first of the `best`."""
        return [rival for rival in self._called(pattern) if rival not in best and not self._agree(best[0], rival)]

    def _agree(self, one: int, other: int) -> bool:
        """Return whether each value of one column always comes with the same value of the other, and the reverse."""
        whole_rows = [row for row in self._sample.rows if len(row) > max(one, other)]
        pairs = {
            (row[one], row[other]) for row in whole_rows if not is_unknown(row[one]) and not is_unknown(row[other])
        }
        values_of_one = {value for value, _ in pairs}
        values_of_other = {value for _, value in pairs}
        return len(pairs) == len(values_of_one) == len(values_of_other)

    def _titles(self, *more_patterns: str) -> list[int]:
        """Return the columns best named for a title. Beside song_id, song_name comes before any other."""
        patterns = [*NAMES["title"], *more_patterns]
        if noun := self._name("movie").removesuffix("id"):
            patterns.insert(0, f"{re.escape(noun)}(title|name)")
        if "user" in self._roles:
            patterns.remove("name")  # it may be anybody's
        return self._called(*patterns)

    def _short_descriptions(self) -> list[int]:
        """Return the descriptions that may be titles. Shops call a product's name its description."""
        return [
            column
            for column in self._called(names.DESCRIPTION)
            if all(len(cell) <= _LONGEST_TITLE_IN_A_DESCRIPTION for cell in self._sample.cells[column])
        ]

    # Catalogs.

    def _take_catalog(self) -> None:
        self._take("movie", self._called(*names.CATALOG_KEY, *NAMES["movie"]))
        titles = self._titles(names.THING)
        is_like_an_export = self._name("movie") == "movie" or self._called("tags", "group")
        if not titles and not is_like_an_export:
            titles = self._short_descriptions()
        self._take("title", titles)
        for role, declared in CATALOG_ROLES.items():
            if role == "tags":
                self._take_tags()
            elif role != "title":
                candidates = self._called(*declared.names)
                self._take(role, candidates[:1] if declared.takes_first else candidates)

        if not self._is_kind_given and self._may_hold_lines():
            for role in self._roles.details:  # so that the user's column is asked for
                del self._roles.columns[role]
        elif "title" in self._roles and not self._called("rating"):
            self._take("date", self._called("date"))

    def _may_hold_lines(self) -> bool:
        """Return whether a table without a user more likely holds lines, whose user has an unknown name."""
        has_amount_or_time = bool(self._called(*NAMES["rating"], *NAMES["count"], *NAMES["event"], *NAMES["time"]))
        has_orders = bool(self._called(names.ORDER))
        signs = sum([has_amount_or_time, has_orders, repeats(self._cells("movie"))])
        return signs > 1 or not self._roles.has_any(*_ROLES_THAT_MAKE_A_CATALOG)

    def _take_tags(self) -> None:
        if self._roles.is_open("tags"):
            for column in self._called(*NAMES["tags"]):
                self._roles.add("tags", column)

    # Ratings, totals and logs.

    def _take_user(self) -> None:
        """Take the user. An id that is empty, or 0 as some shops give every guest, has to compete with other keys."""
        users = self._called(*NAMES["user"])
        if not self._called("movies|items|products|books"):  # beside an item_id, "members" says how many there are
            users = [column for column in users if not re.search("[^s]s$", self._names[column])]
        if not users:
            return
        cells = self._sample.cells[users[0]]
        if not cells:
            users += [column for column in self._called(names.DEVICE_ID) if column not in users]
        elif "0" in cells:
            users += self._rivals(users, names.EMAIL)
        self._take("user", users)

    def _take_lines(self) -> None:
        has_orders = "basket" in self._roles or bool(self._called(names.ORDER))
        if not (self._is_kind_given or has_orders or self._called(*NAMES["count"])):
            self._ask_if_catalog()
        self._take_movie(has_orders)
        self._take_amount(has_orders)
        self._take_event()
        self._take("time")
        if "rating" not in self._roles:
            self._take_basket()
        self._take_details()
        self._ask_if_tags()

    def _ask_if_catalog(self) -> None:
        """Ask if the "user" may be each movie's owner or contact: there are titles, and a key that never repeats."""
        if not self._called(*NAMES["title"]):
            return
        key = self._called(*NAMES["movie"], "id", *NAMES["title"])[0]
        key_cells = self._sample.cells[key]
        is_contact = re.fullmatch(f"{names.EMAIL}|uid", self._name("user")) and not repeats(self._cells("user"))
        is_keyed_by_id = self._names[key] == "id" and not self._called(*NAMES["rating"])
        if len(key_cells) > 1 and not repeats(key_cells) and (is_contact or is_keyed_by_id):
            raise Unclear(
                "this may be a catalog",
                self._sample.choice("for ratings", user=self._roles["user"]),
                self._sample.choice("for a catalog", user=None),
            )

    def _take_movie(self, has_orders: bool) -> None:
        """Take the movie. An id has to compete with a SKU that disagrees, and with the key of a variant's parent."""
        movies = self._called(*NAMES["movie"]) or self._titles("(item|product)description")
        if not movies:
            return
        name = self._names[movies[0]]
        if re.fullmatch(f"{names.ITEM_ID}|{names.THING_ID}|{names.SKU}", name):
            if has_orders and name in ("itemid", "itemno", "itemnumber"):  # it may number the lines
                movies = self._called(names.PRODUCT_ID, names.SKU) + movies
            else:
                movies += self._rivals(movies, f"{names.PRODUCT_ID}|{names.SKU}")
            movies += self._called(names.PARENT)
        self._take("movie", movies)

    def _take_amount(self, has_orders: bool) -> None:
        """Take the rating or the count. In orders, "weight" and "value" are those of the goods."""
        roles = self._roles
        if not roles.is_open("rating") or "count" in roles:
            return
        if "event" in roles:
            self._take("count", self._called(names.LIKELY_COUNT))
            return
        likely = [names.LIKELY_RATING]
        possible = [names.POSSIBLE_RATING]
        if roles.is_open("count"):
            likely.append(names.LIKELY_COUNT)
            possible.insert(0, names.POSSIBLE_COUNT)
        self._take("rating", self._called(names.SURE_RATING, "|".join(likely), *([] if has_orders else possible)))
        if re.fullmatch("|".join(NAMES["count"]), self._name("rating")):
            roles.change("rating", to="count")

    def _take_event(self) -> None:
        """Take the event. In a log its name is enough, and any other column must hold words such as "view"."""
        cells = self._sample.cells
        is_log = "rating" not in self._roles
        if is_log or self._name("rating") == "value":
            self._take("event")
        if is_log:
            others = [column for column in self._called(".*(type|kind)|status") if holds_events(cells[column])]
        else:
            others = [column for column in self._called(*NAMES["event"]) if holds_several_events(cells[column])]
        others = [column for column in others if not any(map(names.is_good_status, cells[column]))]
        self._take("event", others[:1])
        if self._roles.is_open("event") and holds_events(self._cells("rating")):
            self._roles.change("rating", to="event")

    def _take_basket(self) -> None:
        """Take the order or the session. Shopify calls an order's number, such as #1001, its name."""
        baskets = self._called(*NAMES["basket"])
        if not baskets:
            baskets = [
                column for column in self._called("name") if mostly(_ORDER_NAME.match, self._sample.cells[column])
            ]
        if baskets:
            first, *others = baskets
            self._take("basket", [first, *(other for other in others if not self._agree(first, other))])

    def _take_details(self) -> None:
        """Take the details that lines carry. Beside stars, a description or the "title" of a text is the review's."""
        titles = self._titles()
        if not titles and "rating" not in self._roles:
            titles = self._short_descriptions()
        is_headline = titles == self._called("title") and self._called(names.REVIEW_TEXT)
        if len(titles) == 1 and not is_headline:
            self._take("title", titles)
        if "title" in self._roles:
            self._take("date")
            self._take("genres", self._called("genres?")[:1])

    def _ask_if_tags(self) -> None:
        """Ask about a "tag" beside a user and a movie, where nothing else says what the user did."""
        roles = self._roles
        tags = self._called("tag")
        if tags and "movie" in roles and not (self._is_kind_given or roles.has_any("rating", "count", "event")):
            raise Unclear(
                "this may be a list of the movies' tags",
                self._sample.choice("for tags", user=None, tags=tags[0]),
                self._sample.ignoring(tags[0]),
            )
