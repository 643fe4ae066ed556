"""The words that people use for columns, events and statuses, as regular expressions for `plain` names."""

import re

PERSON = (
    "(user|customer|cust|member|account|visitor|reviewer|reader|viewer|listener|client|person|buyer|shopper|rater"
    "|profile|household)"
)
NOUN = (
    "(movie|item|film|product|book|song|track|artist|album|game|anime|show|video|article|business|recipe"
    "|joke|course|content|app|place|restaurant|series|beer|wine)"
)
"""What a site may call its movies."""
ID = "(id|key|uuid|no|number|code|idx)"

# Users.
USER_ID = f"{PERSON}{ID}|id{PERSON}|uid"
EMAIL = f"({PERSON}|billing)?email(address)?"
DEVICE_ID = "userpseudoid|anonymousid|distinctid"

# Movies.
ITEM_ID = f"(movie|item){ID}"
THING_ID = f"{NOUN}{ID}|id{NOUN}|titleid|iid|mid"
THING = f"(?!content){NOUN}s?"
PRODUCT_ID = "product(id|code)"
SKU = "(item|product|variant)?sku(id)?|isbn|asin|stockcode|tconst"
PARENT = "parent(asin|sku|productid)"
SEVERAL_THINGS = f"(?!business$|series$)({NOUN}{ID}?|sku|isbn|asin)(s|list)"
CATALOG_KEY = ("(movie|item)id", f"id|uid|key|{NOUN}id")
DESCRIPTION = f"{NOUN}?description"

# Ratings and counts.
SURE_RATING = "ratings?|score|stars?|overall|grade"
LIKELY_RATING = f"({PERSON}|{NOUN}|my|your|star|review)(rating|score)s?|ratingvalue"
POSSIBLE_RATING = "rate|value|preference|vote|liked?"
LIKELY_COUNT = (
    "(num|total)?(plays|views|visits|listens|clicks|purchases)|(play|view|visit|listen|click|purchase)?counts?"
    "|(item|product|order|net)?(quantity|qty)(ordered|purchased|sold)?|units(sold)?"
)
POSSIBLE_COUNT = "weight|frequency|hours(played)?|playtime"
NOT_A_RATING = (
    f".*({ID}|price|cost|total|tax|discount|revenue|year|age|zip|phone|index|time|date|timestamp)"
    "|unnamed\\d*|row|month|week|day|hour|season|episode|"
)
REVIEW_TEXT = "(review)?(text|body|content)|review|comment"

# Orders.
ORDER = f"(order|invoice|transaction|receipt|basket){ID}?"
STATUS = (
    "(order|payment|financial|fulfil+ment|line|item|invoice|transaction|review|booking|delivery|shipping)?status"
    "|(order|payment|transaction|review|booking)state"
)
VOID_FLAG = "(is|was)?(cancell?ed|refunded|returned|voided|deleted|spam)(at|on)?"

# Times.
NOT_A_TIME = f".*({ID}|phone|isbn)|.*(birth|born|signup|regist|join|since|expir|release|publi|premier).*|dob"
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
    """Return a name in the form that the patterns match: "userid" for "User ID", "userId" and "user_id".

    A unit or a type is dropped, as in "Rating (1-5)".
    """
    name = re.sub(r"(?<=.)#$", "no", name[:200])
    name = re.sub(r"\([^()]*\)|:(token|float)\w*|\.\$\w+|[\W_]", "", name).casefold()
    return "lineid" if name == "lineitemid" else name.replace("lineitem", "item")


def is_called(name: str, pattern: str) -> bool:
    """Return whether the plain form of a name matches the pattern."""
    return bool(re.fullmatch(pattern, plain(name)))


def usual_weight(word: str) -> int | None:
    """Return the weight to suggest for the name of an event, or None if it is no usual one."""
    return next((weight for words, weight in _USUAL_WEIGHTS.items() if is_called(word, f"({words})(e?d|s)?")), None)


def is_void_status(word: str) -> bool:
    """Return whether a status says that an order or a review does not count, as "cancelled" does."""
    return is_called(word, _VOID_STATUS)


def is_good_status(word: str) -> bool:
    """Return whether a status is empty or says that all went well, as "paid" does."""
    return is_called(word, _GOOD_STATUS)
