"""The names that people give their columns, their events and their orders' statuses."""

import re
from functools import lru_cache

_DETAILS = ("title", "date", "year", "genres", "hidden", "description", "tags", "group")
DETAILS = frozenset(_DETAILS)
"""The roles that describe a movie."""
ROLES = ("user", "movie", "movie-list", "rating", "count", "event", "basket", "time", *_DETAILS, "ignore")

_PERSON = (
    "(user|customer|cust|member|account|visitor|reviewer|reader|viewer|listener|client|person|buyer|shopper|rater"
    "|profile|household)"
)
_THING = (
    "(movie|item|film|product|book|song|track|artist|album|game|anime|show|video|article|business|recipe"
    "|joke|course|content|app|place|restaurant|series|beer|wine)"
)
_ID = "(id|key|uuid|no|number|code|idx)"

# Names that the rules also refer to on their own.
USER_ID = f"{_PERSON}{_ID}|id{_PERSON}|uid"
EMAIL = f"({_PERSON}|billing)?email(address)?"
DEVICE_ID = "userpseudoid|anonymousid|distinctid"
ITEM_ID = f"(movie|item){_ID}"
THING_ID = f"{_THING}{_ID}|id{_THING}|titleid|iid|mid"
THING = f"(?!content){_THING}s?"
SKU = "(item|product|variant)?sku(id)?|isbn|asin|stockcode|tconst"
PARENT = "parent(asin|sku|productid)"
SEVERAL_THINGS = f"(?!business$|series$)({_THING}{_ID}?|sku|isbn|asin)(s|list)"
ORDER = f"(order|invoice|transaction|receipt|basket){_ID}?"
DESCRIPTION = f"{_THING}?description"
CATALOG_KEY = ("(movie|item)id", f"id|uid|key|{_THING}id")
REVIEW_TEXT = "(review)?(text|body|content)|review|comment"

NAMES: dict[str, tuple[str, ...]] = {
    "user": (
        f"{_PERSON}uniqueid",
        USER_ID,
        f"{_PERSON}s?",
        f"{EMAIL}|{_PERSON}name|login",
        DEVICE_ID,
        "session(id)?",
    ),
    "movie": (ITEM_ID, THING_ID, THING, SKU, f"isbn1[03]|{PARENT}|(imdb|tmdb)id", SEVERAL_THINGS),
    "rating": (
        "ratings?|score|stars?|overall|grade",
        f"({_PERSON}|{_THING}|my|your|star|review)(rating|score)s?|ratingvalue",
        "rate|value|preference|vote|liked?",
    ),
    "count": (
        "(num|total)?(plays|views|visits|listens|clicks|purchases)|(play|view|visit|listen|click|purchase)?counts?"
        "|(item|product|order|net)?(quantity|qty)(ordered|purchased|sold)?|units(sold)?",
        "weight|frequency|hours(played)?|playtime",
    ),
    "event": ("(user)?(event|action|feedback|behaviou?r|interaction|activity|reaction)(type|name|kind)?",),
    "basket": (ORDER, f"(cart|checkout|increment){_ID}|baskets", f"(user|ga)?session{_ID}?|visit{_ID}"),
    "time": (
        "unixreviewtime",
        "rated(at|on)|(rating|review)(time|date|timestamp)|daterated",
        "(unix|event)?timestamp(ms|utc)?|ts|epoch|unixtime",
        "datetime|eventtime|(updated|modified|happened)(at|on)?",
        "date|(created|viewed|watched|purchased|played|ordered|visited|reviewed)(at|on)|(date)?created"
        "|(order|purchase|invoice|transaction|event|watch|view|visit)(date|time)|when",
        "time",
    ),
    "title": (
        "(movie|film|item|product|book)(title|name)",
        "(primary)?title",
        "name",
        f"originaltitle|{_THING}(title|name)",
    ),
    "date": ("released?(date|on|at)?|published(date|on|at)?|publicationdate",),
    "year": ("(release|publication|start)year|yearof(release|publication)|yearpublished", "year"),
    "genres": ("genres?", "category|categories"),
    "hidden": ("(is)?hidden",),
    "description": (DESCRIPTION, "(long|short)description|overview|synopsis|summary|plot|abstract|blurb|body(html)?"),
    "tags": (
        f"{_THING}?(tag|keyword|author|brand|director|artist|actor|creator|developer|publisher|manufacturer|vendor"
        "|studio|writer|composer|topic|subject|theme)s?(names?)?|cast",
    ),
    "group": (f"{_THING}?(group|series|collection|franchise)(id|key|name)?", f"{PARENT}|parentid"),
}
"""Each role's names as patterns for `plain` names, best first. A name of several roles belongs to the first."""

# What else a column's name can tell.
STATUS = (
    "(order|payment|financial|fulfil+ment|line|item|invoice|transaction|review|booking|delivery|shipping)?status"
    "|(order|payment|transaction|review|booking)state"
)
VOID_FLAG = "(is|was)?(cancell?ed|refunded|returned|voided|deleted|spam)(at|on)?"
NOT_A_RATING = (
    f".*({_ID}|price|cost|total|tax|discount|revenue|year|age|zip|phone|index|time|date|timestamp)"
    "|unnamed\\d*|row|month|week|day|hour|season|episode|"
)
NOT_A_TIME = f".*({_ID}|phone|isbn)|.*(birth|born|signup|regist|join|since|expir|release|publi|premier).*|dob"
TIME_OF_A_TOTAL = "(date)?(last|latest).*|(updated|modified)(at|on)?"
TIME_LIKE = ".*(time|date|stamp|epoch).*|.*(dt|ts|at)"

_USUAL_WEIGHTS = {
    "dislike|unlike|downvote|(thumbs?)?down|no|hate|notinterested|return|refund": -5,
    "remove(from)?(cart|basket)|productremove": -3,
    "purchase|sale|buy|bought|order(complete)?|transaction|like|love|upvote|(thumbs?)?up|yes": 5,
    "(add(ed)?(to)?)?(cart|basket|wishlist)|productadd|checkout|fav(ou?rite)?|save|star|bookmark|share|follow"
    "|comment": 3,
    "(page|product|item|detail)?view(item)?|pv|(product)?click|visit|read|play|watch|listen|open": 1,
}
_VOID_STATUS = (
    "(wc|order|payment)?(cancell?ed|failed|refunded|returned|void(ed)?|declined|rejected|expired|abandoned|unpaid"
    "|chargeback|fraud|spam|trash|deleted|(checkout)?draft)"
)
_GOOD_STATUS = (
    "(wc)?(completed?|paid|shipped|delivered|(un)?fulfilled|processing|confirmed|approved|published|success(ful)?"
    "|succeeded|invoiced|ok)|"
)


def plain(name: str) -> str:
    """The same for "User ID", "userId" and "user_id". Drops a unit or type, as in "Rating (1-5)"."""
    name = re.sub(r"(?<=.)#$", "no", name[:200])
    name = re.sub(r"\([^()]*\)|:(token|float)\w*|\.\$\w+|[\W_]", "", name).casefold()
    return "lineid" if name == "lineitemid" else name.replace("lineitem", "item")


def plain_names(names: list[str]) -> list[str]:
    """A nested field, such as properties.product_id, goes by its last part where no outer field has that role."""
    outer_roles = set(map(role_of, names))
    found = []
    for name in names:
        last_part = name.rpartition(".")[2]
        is_told_by_last_part = not role_of(name) and role_of(last_part) not in outer_roles
        found.append(plain(last_part if is_told_by_last_part and plain(last_part) != "id" else name))
    return found


@lru_cache(10_000)
def role_of(name: str) -> str | None:
    """The role that a name suggests on its own."""
    name = plain(name)
    if name == "id":
        return "movie"
    return next((role for role, patterns in NAMES.items() if re.fullmatch("|".join(patterns), name)), None)


def is_called(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, plain(name)))


def is_tag_list(names: list[str]) -> bool:
    """Whether each row gives one tag of a movie, and at most says who gave it and when."""
    roles = {role_of(name) for name in names if name}
    return "tag" in map(plain, names) and {"movie", "tags"} <= roles <= {"user", "movie", "tags", "time"}


def usual_weight(word: str) -> int | None:
    """The weight to suggest for the name of an event, if it is a usual one."""
    return next((weight for words, weight in _USUAL_WEIGHTS.items() if is_called(word, f"({words})(e?d|s)?")), None)


def is_void_status(word: str) -> bool:
    """Whether a status says that an order or a review does not stand."""
    return is_called(word, _VOID_STATUS)


def is_good_status(word: str) -> bool:
    return is_called(word, _GOOD_STATUS)
