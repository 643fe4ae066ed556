"""One call of `recommend`: whom the list is for, which kind of list they get, and whether it is stored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.keys import Key, key_of
from cfsql.lists import by_sql, linking, storing
from cfsql.lists.by_sql import VISITOR, Target
from cfsql.lists.describing import describe_answer, describe_unscored
from cfsql.lists.pages import Page
from cfsql.method.arrays import Records, look_up
from cfsql.method.prediction import movie_baselines
from cfsql.method.ratings import entries
from cfsql.method.settings import MAX_COUNT, Settings
from cfsql.models import User
from cfsql.results import Progress, Recommended, RecommendedList
from cfsql.store import catalog, due, edits, packed, rankings
from cfsql.store.filters import Filters
from cfsql.store.list_rules import pick_from
from cfsql.store.rankings import Wanted
from cfsql.store.scale import scale_in_force
from cfsql.store.state import read_settings
from cfsql.store.statistics import MOVIES, read_scale, read_totals

_CART_TIME = 1e12
"""The time of a rating that is given with the question. It is later than any stored one."""


class Request(NamedTuple):
    """The arguments of `Recommender.recommend`, which describes them."""

    user: Key | None
    rated: Mapping[Key, float] | None
    n: int | None
    offset: int | None
    filters: Filters
    again: bool
    or_trending: bool
    save: bool | None
    options: Mapping[str, object]


def recommend(database: Database, request: Request, progress: Progress) -> RecommendedList:
    """Return the requested page of a list, and store the list if it is the user's own."""
    if request.save and (request.rated is not None or request.again):
        raise InputError("only a user's own list can be saved, not one with --rated or --again")
    if request.save is not False:
        linking.catch_up(database, request.options, progress)

    with database.read() as db:
        saved = read_settings(db)
        settings = saved.one_off(request.options)
        target = find_target(db, request.user, request.rated, skip_unknown=request.or_trending)
        page = Page.of(settings.list_length if request.n is None else request.n, request.offset)
        wanted = request.filters.condition(db)
        if request.again:
            items = _to_have_again(db, target, page.end, settings, wanted)
            return RecommendedList(page.cut(items), "it has what to have again")
        if target.id == VISITOR and not len(target.cart):
            items = _trending(db, page.end, settings, wanted)
            return RecommendedList(page.cut(items), "the user is unknown")

        length = max(page.end, settings.list_length)
        answer = by_sql.recommend(db, target, replace(settings, list_length=length), wanted)
        items = describe_answer(db, answer)
        clock = due.clock_for_lists(db)

    is_one_off = settings != saved or wanted is not None
    not_stored_because = _why_not_to_store(request, target, is_one_off)
    if not_stored_because is None:
        not_stored_because = storing.store_one(database, target.id, answer.places[: settings.list_length], clock)
    return RecommendedList(page.cut(items), not_stored_because)


def find_target(
    db: Transaction, user: Key | None, rated: Mapping[Key, float] | None, *, skip_unknown: bool = False
) -> Target:
    """Return the user or visitor with their cart. A user who comes with ratings may be new, and counts as a visitor.

    With `skip_unknown` anyone may be new, and unknown movies are left out of the cart.
    """
    rated = rated or {}
    if user is None and not rated and not skip_unknown:
        raise InputError(f"give a user, or from 1 to {MAX_COUNT:,} ratings of a visitor")
    if skip_unknown:
        known = catalog.known_movies(db, rated)
        rated = {movie: rating for movie, rating in rated.items() if key_of(movie) in known}

    user_id = _find_user(db, user, may_be_new=skip_unknown or bool(rated))
    ratings = [edits.checked_rating(rating) for rating in rated.values()]
    cart = entries(user_id, catalog.movie_ids(db, rated), ratings, _CART_TIME)
    return Target(user_id, cart)


def _find_user(db: Transaction, user: Key | None, may_be_new: bool) -> int:
    """Return the user's id, or VISITOR if there is no user or they are new."""
    if user is None:
        return VISITOR
    if not may_be_new:
        return catalog.user_id(db, user)
    found = catalog.find_id(db, User, key_of(user))
    return VISITOR if found is None else found


def _why_not_to_store(request: Request, target: Target, is_one_off: bool) -> str | None:
    """Return why the list must not replace the user's stored one, or None if it should."""
    if len(target.cart):
        return "it is for a visitor" if request.user is None else "it is for a cart"
    if request.save is False:
        return "--no-save was given"
    if is_one_off and not request.save:
        return "it has one-off options (--save stores it)"
    return None


def _to_have_again(
    db: Transaction, target: Target, count: int, settings: Settings, wanted: Wanted
) -> list[Recommended]:
    """Return what the user is most likely to want again, each with their own rating as the predicted one."""

    def ranking(depth: int) -> Records:
        return rankings.repeats(db, target.id, target.cart["movie"], depth, wanted)

    found = pick_from(db, ranking, count, settings)
    own = packed.read_ratings(db, np.array([target.id]), scale_in_force(db))
    ratings = look_up(own["movie"], own["rating"], found["movie"])
    return describe_unscored(db, found, ratings, "again")


def _trending(db: Transaction, count: int, settings: Settings, wanted: Wanted) -> list[Recommended]:
    """Return the trending movies, each with its usual rating as the predicted one."""
    found = rankings.popular_list(db, count, settings, wanted, trending=True)
    ratings = movie_baselines(read_totals(db, MOVIES, found["movie"]), read_scale(db).mean)
    return describe_unscored(db, found, ratings, "popular")
