"""The names and the phrases of SQL that the log's triggers share with the Python that reads and writes it."""

DIRECT = "(direct)"
"""The kind of a line that stands for an amount which was written straight to `ratings`. Its weight is 1."""
DIRECT_DISLIKE = "(direct dislike)"
"""The same with a weight of -1."""
DIRECT_KINDS = (DIRECT, DIRECT_DISLIKE)
PURCHASE = "purchase"
"""The kind of a line from a log that names none."""
PURCHASE_KINDS = (PURCHASE, "purchased", "buy", "bought", "order", "ordered", "order completed", "transaction", "sale")
BROWSING_KINDS = (
    *("view", "viewed", "view_item", "pageview", "page_view", "pv", "detail", "click", "impression", "search"),
    *("cart", "addtocart", "add_to_cart", "add-to-cart", "begin_checkout", "wishlist", "add_to_wishlist", "fav"),
)
RETURN_KINDS = ("return", "returned", "refund", "refunded")
UNDOING_KINDS = ("remove", "remove_from_cart", "removefromcart", "product removed")
DISLIKE_KINDS = ("dislike", "disliked", "downvote", "thumbs_down", "not_interested")
ALL_LINES = 10**9
"""A number of changed lines that makes the links of any number of baskets due."""
LINE = "movie_id, coalesce(user_id, -1), kind, coalesce(basket, ''), coalesce(happened_at, '-infinity')"
"""What identifies a line, as its unique index and an upsert spell it."""


def _quoted(*kinds: str) -> str:
    return ", ".join(f"'{kind}'" for kind in kinds)


PHRASES = {
    "DIRECT": _quoted(DIRECT),
    "DIRECT_DISLIKE": _quoted(DIRECT_DISLIKE),
    "PURCHASE_KINDS": _quoted(*PURCHASE_KINDS),
    "BROWSING_KINDS": _quoted(*BROWSING_KINDS),
    "RETURN_KINDS": _quoted(*RETURN_KINDS),
    "UNDOING_KINDS": _quoted(*UNDOING_KINDS),
    "NEGATIVE_KINDS": _quoted(*RETURN_KINDS, *UNDOING_KINDS, *DISLIKE_KINDS),
    "ALL_LINES": str(ALL_LINES),
    "line": LINE,
    "new_pair": "user_id = NEW.user_id AND movie_id = NEW.movie_id",
    "old_pair": "user_id = OLD.user_id AND movie_id = OLD.movie_id",
    "not_summing": "current_setting('cfsql.summing', true) IS DISTINCT FROM 'on'",
    "kind_in_use": "'there are events of this kind: delete them first, or set its weight to 0'",
    # The kind and the quantity of the line that takes a row of cfsql_event_sums to the rating `written`.
    "difference": f"""CASE WHEN written >= disliked THEN '{DIRECT}' ELSE '{DIRECT_DISLIKE}' END,
        CASE WHEN written >= disliked THEN written - disliked - liked ELSE rating - written END""",
}
