"""The names that people give their columns and their events."""

import re

_USER = (
    "(user|customer|cust|member|account|visitor|reviewer|reader|viewer|listener|client|person|buyer|shopper|rater"
    "|profile)"
)
_MOVIE = (
    "(movie|item|film|product|book|song|track|artist|album|game|anime|show|video|article|business|recipe"
    "|joke|course|content|app|place|restaurant|series|beer|wine)"
)
_ID = "(id|key|uuid|no|number|code|idx)"
_COUNT = (
    "(num|total)?(plays|views|visits|listens|clicks|purchases)|(play|view|visit|listen|click|purchase)?counts?"
    "|(item|product|order|net)?(quantity|qty)(ordered|purchased|sold)?|units(sold)?"
)
_AMOUNT = "weight|frequency|hours(played)?|playtime"
ORDER = f"(order|invoice|transaction|receipt|basket){_ID}?"
SURE_USER = f".*(user|customer).*|(?!uid).*{_ID}|id.*"
CATALOG_KEY = ["(movie|item)id", f"id|uid|key|{_MOVIE}id"]
NOUN = f"(?!content){_MOVIE}s?"
SKU = "(item|product|variant)?sku(id)?|isbn|asin|stockcode|tconst"
SURE_RATING = [
    "ratings?|score|stars?|overall|grade",
    f"({_USER}|{_MOVIE}|my|your|star|review)(rating|score)s?|ratingvalue|{_COUNT}",
]
TITLE = ["(movie|film|item|product|book)(title|name)", "(primary)?title", "name", f"originaltitle|{_MOVIE}(title|name)"]
DESCRIPTION = f"{_MOVIE}?description"

# Each role's names, best first. Two columns that match the same pattern are a choice for the user to make.
NAMES = {
    "user": [
        f"{_USER}uniqueid",
        f"{_USER}{_ID}|id{_USER}|uid",
        f"{_USER}s?",
        f"({_USER}|billing)?email(address)?|{_USER}name|login",
        "session(id)?",
    ],
    "movie": [
        f"(movie|item){_ID}",
        f"{_MOVIE}{_ID}|id{_MOVIE}|titleid|iid|mid",
        NOUN,
        SKU,
        "isbn1[03]|parentasin|(imdb|tmdb)id",
    ],
    "rating": [*SURE_RATING, _AMOUNT, "rate|value|preference|vote|liked?"],
    "event": ["(user)?(event|action|feedback|behaviou?r|interaction|activity|reaction)(type|name|kind)?"],
    "time": [
        "unixreviewtime",
        "rated(at|on)|(rating|review)(time|date|timestamp)|daterated",
        "(unix|event)?timestamp(ms|utc)?|ts|epoch|unixtime",
        "datetime|eventtime|(updated|modified)(at|on)?",
        "date|(created|viewed|watched|purchased|played|ordered|visited|reviewed)(at|on)|(date)?created"
        "|(order|purchase|invoice|transaction|event|watch|view|visit)(date|time)|when",
        "time",
    ],
    "title": [*TITLE, DESCRIPTION],
    "date": ["released?(date|on|at)?|published(date|on|at)?|publicationdate"],
    "year": ["(release|publication|start)year|yearof(release|publication)|yearpublished", "year"],
    "genres": ["genres?", "category|categories"],
    "hidden": ["(is)?hidden"],
    "description": [DESCRIPTION, "(long|short)description|overview|synopsis|summary|plot|abstract|blurb|body(html)?"],
    "tags": [
        f"{_MOVIE}?(tag|keyword|author|brand|director|artist|actor|creator|developer|publisher|manufacturer|vendor"
        "|studio|writer|composer|topic|subject|theme)s?(names?)?|cast"
    ],
    "group": [f"{_MOVIE}?(group|series|collection|franchise)(id|key|name)?|parent(id|sku|asin)"],
}
_DETAILS = ("title", "date", "year", "genres", "hidden", "description", "tags", "group")
ROLES = ("user", "movie", "rating", "count", "event", "time", *_DETAILS)
DETAILS = frozenset(_DETAILS)
_NEVER_A_RATING = (
    f".*({_ID}|price|cost|total|tax|discount|year|age|zip|index|time|date|timestamp)|{ORDER}"
    "|unnamed\\d*|row|month|day|hour|season|episode|"
)
_USUAL_WEIGHTS = {
    "dislike|unlike|downvote|(thumbs?)?down|no|hate|notinterested|return|refund": -5,
    "remove(from)?(cart|basket)": -3,
    "purchase|sale|buy|bought|order|transaction|like|love|upvote|(thumbs?)?up|yes": 5,
    "(add(ed)?(to)?)?(cart|basket|wishlist)|checkout|fav(ou?rite)?|save|star|bookmark|share|follow|comment": 3,
    "(page|product|item|detail)?view(item)?|pv|click|visit|read|play|watch|listen|open": 1,
}


def plain(name: str) -> str:
    """The same for "User ID", "userId" and "user_id". Drops a unit or type, as in "Rating (1-5)"."""
    name = re.sub(r"\([^()]*\)|:(token|float)\w*|[\W_]", "", re.sub(r"(?<=.)#$", "no", name[:200]))
    return name.casefold().replace("lineitem", "item") if name.casefold() != "lineitemid" else "lineid"


def role_of(name: str) -> str | None:
    name = plain(name)
    found = (role for role, patterns in NAMES.items() if re.fullmatch("|".join(patterns), name))
    return next(found, "movie" if name == "id" else None)


def is_count(name: str) -> bool:
    return bool(re.fullmatch(f"{_COUNT}|{_AMOUNT}", plain(name)))


def may_be_rating(name: str) -> bool:
    return not re.fullmatch(_NEVER_A_RATING, plain(name)) and role_of(name) in (
        None,
        "rating",
        "description",
        "tags",
        "group",
    )


def usual_weight(word: str) -> int | None:
    """What to suggest for the name of an event."""
    return next((n for words, n in _USUAL_WEIGHTS.items() if re.fullmatch(f"({words})(e?d|s)?", plain(word))), None)
