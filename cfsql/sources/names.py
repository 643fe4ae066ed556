"""The names that people give their columns."""

import re
from collections.abc import Collection

_USER = "(user|customer|member|account|visitor|reviewer|reader|viewer|listener|client|person|buyer|rater|profile)"
_MOVIE = (
    "(movie|item|film|product|book|song|track|artist|album|game|anime|show|video|article|business|recipe"
    "|joke|course|content|app|place|restaurant|series|beer|wine)"
)
_ID = "(id|key|uuid|no|number|code|idx)"
_COUNT = "(play|view|visit|listen|click|purchase)(s|count)|counts?|quantity|qty|weight|frequency|hours(played)?"

# Each role's names, best first. Two columns that match the same pattern are a choice for the user to make.
_NAMES = {
    "user": [f"{_USER}{_ID}|id{_USER}|uid", f"{_USER}s?", f"{_USER}(name|email)|email|login", "session(id)?"],
    "movie": [
        f"(movie|item){_ID}",
        f"{_MOVIE}{_ID}|id{_MOVIE}|titleid|iid|mid",
        f"{_MOVIE}s?",
        "sku|isbn|asin|stockcode|tconst",
        "isbn1[03]|parentasin|(imdb|tmdb)id",
    ],
    "rating": [
        "ratings?|score|stars?|overall|rate|grade",
        f"({_USER}|{_MOVIE}|my|your|star|review)(rating|score)|ratingvalue",
        _COUNT,
        "value|preference|vote|liked?",
    ],
    "time": [
        "rated(at|on)|(rating|review)(time|date|timestamp)|daterated",
        "(unix|event)?timestamp(ms|utc)?|ts|epoch|unix(review)?time",
        "datetime|eventtime|(updated|modified)(at|on)?",
        "date|(created|viewed|watched|purchased|played|ordered|visited|reviewed)(at|on)|created"
        "|(order|purchase|invoice|event|watch|view|visit)(date|time)|when",
        "time",
    ],
    "title": [f"{_MOVIE}(title|name)", "title|primarytitle", "name", "originaltitle"],
    "date": ["released?(date|on|at)?|published(date|on|at)?|publicationdate"],
    "year": ["(release|publication|start)year|yearof(release|publication)", "year"],
    "genres": ["genres?", "category|categories"],
    "hidden": ["(is)?hidden"],
}
ROLES = tuple(_NAMES)
DETAILS = frozenset({"title", "date", "year", "genres", "hidden"})
_NEVER_A_RATING = re.compile(
    f".*({_ID}|price|cost|year|age|zip|index|time|date|timestamp)|unnamed\\d*|row|month|day|hour|season|episode|"
)


def plain(name: object) -> str:
    """The same for "User ID", "userId" and "user_id". Drops a unit or type, as in "Rating (1-5)"."""
    return re.sub(r"\([^()]*\)|:(token|float)\w*|[\W_]", "", str(name)[:200]).casefold()


def best_matches(role: str, names: dict[int, str]) -> list[int]:
    """The columns whose plain names suit a role best."""
    for pattern in _NAMES[role]:
        if found := [column for column, name in names.items() if re.fullmatch(pattern, name)]:
            return found
    return []


def role_of(name: object) -> str | None:
    names = {0: plain(name)}
    return next((role for role in _NAMES if best_matches(role, names)), "movie" if names[0] == "id" else None)


def is_for_titles(roles: Collection[str]) -> bool:
    return "user" not in roles and not DETAILS.isdisjoint(roles)


def is_count(name: str) -> bool:
    return bool(re.fullmatch(_COUNT, plain(name)))


def may_be_rating(name: str) -> bool:
    return not _NEVER_A_RATING.fullmatch(plain(name)) and role_of(name) is None
