"""The baskets in the log, and the links that were fitted on them."""

from itertools import chain

import numpy as np
from sqlalchemy import column, delete, exists, func, insert, select, table, union_all

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints, Records
from cfsql.method.ratings import Ratings, entries
from cfsql.method.settings import Settings
from cfsql.models import BasketChange, BasketLink, Event, EventKind, Movie, MovieLink
from cfsql.store.due import DRIFT
from cfsql.store.list_rules import outside_groups_of, pick_from
from cfsql.store.rankings import SCORED, Wanted, is_listable
from cfsql.store.state import read_state

MOST_LINES = 3_000_000
"""Of a longer log only the latest baskets are read."""
LARGEST_BASKET = 1000
"""One with more movies says little about any two of them, and its pairs would take long to count."""
UNFINISHED = -1
"""In place of `State.basket_rows`, until all links are stored."""

_PURCHASE_KINDS = select(table("cfsql_purchase_kinds", column("kind")).c.kind)
_OTHER_KINDS = select(EventKind.kind).where(EventKind.weight >= 0)


def clock(db: Transaction) -> int:
    """Return how many lines of baskets were ever written or deleted."""
    return int(db.scalar(select(func.sum(BasketChange.lines))) or 0)


def compact_changes(db: Transaction) -> None:
    """Put one row in place of those that the triggers wrote."""
    if db.rows(select(BasketChange.lines).offset(1).limit(1)):
        total = sum(db.execute(delete(BasketChange).returning(BasketChange.lines)).scalars())
        db.execute(insert(BasketChange).values(lines=total))


def have_changed_much(db: Transaction) -> bool:
    """Return whether the lines that changed since the links were fitted reach `DRIFT` of all."""
    state = read_state(db)
    return bool(clock(db) - state.basket_clock >= max(DRIFT * state.basket_lines, 1))


def links_are_due(db: Transaction) -> bool:
    """Return whether the baskets have changed much, or the links are unfinished or were deleted."""
    return have_changed_much(db) or db.scalar(select(func.count(BasketLink.weight))) != read_state(db).basket_rows


def read_baskets(db: Transaction) -> Ratings:
    """Return the baskets as if each were a user who rated its movies 1, numbered from the latest.

    They hold the purchases or, if no purchase has a basket, all events that are no dislikes.
    """
    lines = _read_lines(db)
    movies, movie_numbers = np.unique(lines["movie"], return_inverse=True)
    distinct_pairs = np.unique(lines["basket"] * len(movies) + movie_numbers)
    baskets, movie_numbers = np.divmod(distinct_pairs, max(len(movies), 1))
    kept = np.bincount(baskets)[baskets] <= LARGEST_BASKET
    return Ratings.of(entries(baskets[kept], movies[movie_numbers[kept]], np.ones(kept.sum()), np.nan))


def _read_lines(db: Transaction) -> Records:
    """Return the latest lines that count, each as its basket's number and its movie's id."""
    in_basket = Event.basket.is_not(None) & (Event.quantity > 0)
    has_purchases = db.scalar(select(exists().where(in_basket, Event.kind.in_(_PURCHASE_KINDS))))
    query = (
        select(Event.user_id, Event.basket, Event.movie_id)
        .where(in_basket, Event.kind.in_(_PURCHASE_KINDS if has_purchases else _OTHER_KINDS))
        .order_by(Event.happened_at.desc().nulls_last(), Event.basket.desc(), Event.user_id.nulls_last())
        .limit(MOST_LINES)
    )
    numbers: dict[tuple[int | None, str | None], int] = {}  # some shops number each customer's orders from 1
    with db.execute(query.execution_options(yield_per=50_000)) as result:
        rows = chain.from_iterable(result.partitions())
        numbered = ((numbers.setdefault((user, basket), len(numbers)), movie) for user, basket, movie in rows)
        return np.fromiter(numbered, [("basket", np.int64), ("movie", np.int64)])


def linked_movies(db: Transaction, movies: Ints) -> Ints:
    """Return those of these movies that have links by baskets."""
    return db.ids(select(BasketLink.movie_id).where(among(BasketLink.movie_id, movies)).distinct())


def beside_cart(db: Transaction, cart: Ints, wanted: Wanted) -> Wanted:
    """Narrow the condition on the movies to list, so that it leaves out the cart and the groups of its movies."""
    others = ~among(Movie.id, cart)
    return outside_groups_of(db, cart, others if wanted is None else others & wanted)


def together(db: Transaction, cart: Ints, count: int, settings: Settings, wanted: Wanted) -> Records:
    """Rank the wanted movies by the sum of the cart's links. A movie that is in no basket adds its `movie_links`."""
    unlinked = np.setdiff1d(cart, linked_movies(db, cart))
    links = union_all(
        select(BasketLink.linked_movie_id, BasketLink.weight).where(among(BasketLink.movie_id, cart)),
        select(MovieLink.linked_movie_id, MovieLink.weight).where(among(MovieLink.movie_id, unlinked)),
    ).subquery()
    score = func.sum(links.c.weight)
    query = select(Movie.id, score).join_from(links, Movie, Movie.id == links.c.linked_movie_id)
    query = query.where(is_listable(wanted)).group_by(Movie.id).order_by(score.desc(), Movie.id)
    return pick_from(db, lambda depth: db.array(query.limit(depth), SCORED), count, settings)
