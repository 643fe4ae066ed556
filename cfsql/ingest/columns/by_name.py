"""The roles that a header's names give its columns."""

import re

from cfsql.ingest.columns import names
from cfsql.ingest.columns.doubts import ask_which, holds_events
from cfsql.ingest.columns.names import DETAILS, NAMES
from cfsql.ingest.columns.sample import Roles, Sample
from cfsql.ingest.columns.values import is_unknown, mostly, repeats
from cfsql.ingest.questions import Unclear

_LONGEST_TITLE_IN_A_DESCRIPTION = 100


def add_roles_by_name(sample: Sample, roles: Roles) -> None:
    """Add to the roles that `--columns` gave. A table with a user holds ratings, and any other is a catalog."""
    _Matcher(sample, roles).match()


class _Matcher:
    """Gives each open role to the free column with the best name for it in `NAMES`."""

    def __init__(self, sample: Sample, roles: Roles) -> None:
        self._sample = sample
        self._roles = roles
        self._names = names.plain_names(sample.names)
        self._given = set(roles.columns)
        self._is_kind_given = not roles.is_open("user") or roles.is_catalog
        """Whether the options say if this is a catalog."""

    def match(self) -> None:
        roles = self._roles
        if "user" not in roles and names.is_tag_list(self._sample.names) and roles.is_open("tags"):
            self._take("movie")
            self._take_tags()
            return
        if not (roles.is_catalog and self._given - DETAILS == {"movie"}):
            self._take_user()
        if roles.has_any("user", "basket"):
            self._take_ratings()
        else:
            self._take_catalog()

    def _called(self, *patterns: str) -> list[int]:
        """The free columns that match the first pattern that any of them matches."""
        free = self._sample.free_columns(self._roles)
        for pattern in patterns:
            if found := [column for column in free if re.fullmatch(pattern, self._names[column])]:
                return found
        return []

    def _take(self, role: str, candidates: list[int] | None = None) -> None:
        """Give an open role to its one candidate, or ask which of several it is."""
        candidates = self._called(*NAMES[role]) if candidates is None else candidates
        if candidates and self._roles.is_open(role):
            if len(candidates) > 1:
                raise ask_which(self._sample, role, candidates)
            self._roles.add(role, candidates[0])

    def _cells(self, role: str) -> list[str]:
        return self._sample.cells[self._roles[role]] if role in self._roles else []

    def _name(self, role: str) -> str:
        return self._names[self._roles[role]] if role in self._roles else ""

    def _disagreeing(self, best: list[int], *patterns: str) -> list[int]:
        """The columns with these names that group the rows differently from the best-named column."""
        rivals = self._called("|".join(patterns))
        return [rival for rival in rivals if best and rival not in best and not self._agree(best[0], rival)]

    def _agree(self, one: int, other: int) -> bool:
        """Whether each value of one column always comes with the same value of the other, and the reverse."""
        pairs = {(row[one], row[other]) for row in self._sample.rows if len(row) > max(one, other)}
        pairs = {pair for pair in pairs if not any(map(is_unknown, pair))}
        return len(pairs) == len({value for value, _ in pairs}) == len({value for _, value in pairs})

    def _take_user(self) -> None:
        users = self._called(*NAMES["user"])
        if not self._called("movies|items|products|books"):  # beside an item_id, "members" says how many there are
            users = [column for column in users if not re.search("[^s]s$", self._names[column])]
        if users and not self._sample.cells[users[0]]:
            users += [column for column in self._called(names.DEVICE_ID) if column not in users]
        if users and "0" in self._sample.cells[users[0]]:  # some shops give every guest the id 0
            users += self._disagreeing(users, names.EMAIL)
        self._take("user", users)

    def _take_catalog(self) -> None:
        self._take("movie", self._called(*names.CATALOG_KEY, *NAMES["movie"]))
        is_like_an_export = self._name("movie") == "movie" or self._called("tags", "group")
        self._take("title", self._titles(names.THING) or ([] if is_like_an_export else self._short_descriptions()))
        for role in ("date", "year", "genres", "hidden"):
            self._take(role)
        self._take("description", self._called(*NAMES["description"])[:1])
        self._take("group", self._called(*NAMES["group"])[:1])
        self._take_tags()
        signs_of_ratings = [
            self._called(*NAMES["rating"], *NAMES["count"], *NAMES["event"], *NAMES["time"]),
            self._called(names.ORDER),
            repeats(self._cells("movie")),
        ]
        is_described = self._roles.has_any("title", "hidden", "description", "tags", "group")
        if not self._is_kind_given and (sum(map(bool, signs_of_ratings)) > 1 or not is_described):
            for role in DETAILS:  # it more likely holds ratings, whose user has an unknown name
                self._roles.columns.pop(role, None)
        elif "title" in self._roles and not self._called("rating"):
            self._take("date", self._called("date"))

    def _take_tags(self) -> None:
        if self._roles.is_open("tags"):
            for column in self._called(*NAMES["tags"]):
                self._roles.add("tags", column)

    def _titles(self, *more_patterns: str) -> list[int]:
        """Beside song_id, song_name comes before any other name."""
        noun = re.escape(self._name("movie").removesuffix("id") or "-")
        patterns = NAMES["title"]
        if "user" in self._roles:
            patterns = tuple(pattern for pattern in patterns if pattern != "name")  # it may be anybody's
        return self._called(f"{noun}(title|name)", *patterns, *more_patterns)

    def _short_descriptions(self) -> list[int]:
        """Shops call a product's name its description."""
        return [
            column
            for column in self._called(names.DESCRIPTION)
            if all(len(cell) <= _LONGEST_TITLE_IN_A_DESCRIPTION for cell in self._sample.cells[column])
        ]

    def _take_ratings(self) -> None:
        has_orders = "basket" in self._roles or bool(self._called(names.ORDER))
        if not (self._is_kind_given or has_orders or self._called(*NAMES["count"])):
            self._ask_if_catalog()
        self._take_movie(has_orders)
        self._take_amount(has_orders)
        self._take_event()
        self._take("time")
        if "rating" not in self._roles:
            baskets = self._called(*NAMES["basket"]) or self._order_names()
            self._take("basket", baskets[:1] + [other for other in baskets[1:] if not self._agree(baskets[0], other)])
        self._take_details()
        self._ask_if_tags()

    def _order_names(self) -> list[int]:
        """Shopify calls an order's number, such as #1001, its name."""
        cells = self._sample.cells
        return [column for column in self._called("name") if mostly(re.compile(r"#\w*\d").match, cells[column])]

    def _ask_if_catalog(self) -> None:
        """A catalog may name each movie's owner or give its email. It has titles, and a key that never repeats."""
        keys = self._called(*NAMES["movie"], "id", *NAMES["title"])
        if not keys or not self._called(*NAMES["title"]):
            return
        key_cells = self._sample.cells[keys[0]]
        is_contact = re.fullmatch(f"{names.EMAIL}|uid", self._name("user")) and not repeats(self._cells("user"))
        is_keyed_by_id = self._names[keys[0]] == "id" and not self._called(*NAMES["rating"])
        if len(key_cells) > 1 and not repeats(key_cells) and (is_contact or is_keyed_by_id):
            user = self._roles["user"]
            raise Unclear(
                "this may be a catalog",
                self._sample.choice("for ratings", ("user", user)),
                self._sample.choice("for a catalog", ("user", None)),
            )

    def _ask_if_tags(self) -> None:
        """Ask about a "tag" beside a user and a movie, where nothing else says what the user did."""
        roles = self._roles
        tags = self._called("tag")
        if tags and "movie" in roles and not (self._is_kind_given or roles.has_any("rating", "count", "event")):
            raise Unclear(
                "this may be a list of the movies' tags",
                self._sample.choice("for tags", ("user", None), ("tags", tags[0])),
                self._sample.ignoring(tags[0]),
            )

    def _take_movie(self, has_orders: bool) -> None:
        movies = self._called(*NAMES["movie"]) or self._titles("(item|product)description")
        if movies and re.fullmatch(f"{names.ITEM_ID}|{names.THING_ID}|{names.SKU}", self._names[movies[0]]):
            if has_orders and self._names[movies[0]] in ("itemid", "itemno", "itemnumber"):  # it may number the lines
                movies = self._called("product(id|code)", names.SKU) + movies
            else:
                movies += self._disagreeing(movies, "product(id|code)", names.SKU)
            movies += self._called(names.PARENT)  # catalogs often go by the parent of a product's variants
        self._take("movie", movies)

    def _take_amount(self, has_orders: bool) -> None:
        """Take the rating or the count. In orders, "weight" and "value" are those of the goods."""
        roles = self._roles
        if roles.has_any("rating", "count") or "rating" in roles.absent:
            return
        if "event" in roles:
            self._take("count", self._called(NAMES["count"][0]))
            return
        sure_rating, likely_rating, possible_rating = NAMES["rating"]
        likely_count, possible_count = NAMES["count"] if roles.is_open("count") else ("-", "-")
        patterns = [sure_rating, f"{likely_rating}|{likely_count}"]
        if not has_orders:
            patterns += [possible_count, possible_rating]
        self._take("rating", self._called(*patterns))
        if re.fullmatch(f"{likely_count}|{possible_count}", self._name("rating")):
            roles.add("count", roles.columns.pop("rating"))

    def _take_event(self) -> None:
        """In a log, or beside a mere "value", the name is enough. Any other column must hold words such as "view"."""
        is_log = "rating" not in self._roles
        if is_log or self._name("rating") == "value":
            self._take("event")
        others = self._called(".*(type|kind)|status") if is_log else self._called(*NAMES["event"])
        others = [column for column in others if not any(map(names.is_good_status, self._sample.cells[column]))]
        self._take("event", [column for column in others if holds_events(self._sample.cells[column], not is_log)][:1])
        if self._roles.is_open("event") and holds_events(self._cells("rating"), beside_ratings=False):
            self._roles.add("event", self._roles.columns.pop("rating"))

    def _take_details(self) -> None:
        """Beside stars, a description or the "title" of a text is that of the review."""
        titles = self._titles() or ([] if "rating" in self._roles else self._short_descriptions())
        is_headline = titles == self._called("title") and self._called(names.REVIEW_TEXT)
        if len(titles) == 1 and not is_headline:
            self._take("title", titles)
        if "title" in self._roles:
            self._take("date")
            self._take("genres", self._called("genres?")[:1])
