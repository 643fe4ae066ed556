"""The lists that need no user: similar movies, what is bought together, and popular movies."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cfsql.db.database import Database
from cfsql.keys import Movies
from cfsql.lists import basket_links, linking
from cfsql.lists.describing import describe_ranking
from cfsql.lists.pages import Page
from cfsql.lists.similar import find_similar, goes_by_words
from cfsql.results import Progress, RankedMovie
from cfsql.store import baskets, rankings
from cfsql.store.filters import Filters, find_ids
from cfsql.store.state import read_settings


class Request(NamedTuple):
    """How a caller wants such a list."""

    page: Page
    filters: Filters
    options: Mapping[str, object]
    """One-off settings."""
    or_trending: bool = False
    """Whether to leave unknown movies out, and to fall back on the trending ones."""


def similar(database: Database, movies: Movies, request: Request, progress: Progress) -> list[RankedMovie]:
    """Return the movies that are most like these."""
    page = request.page
    with database.read() as db:
        ids = find_ids(db, movies, skip_unknown=request.or_trending)
        settings = read_settings(db).changed(request.options).for_similar_movies(page.end)
        needs_links = settings.varied or goes_by_words(db, ids, settings)
    if needs_links:
        linking.catch_up_with_links(database, progress)

    with database.read() as db:
        wanted = request.filters.condition(db)
        if request.or_trending and not len(ids):
            found = rankings.popular_list(db, page.end, settings, wanted, trending=True)
        else:
            found = find_similar(db, ids, settings, wanted)
        return page.cut(describe_ranking(db, found))


def together(database: Database, movies: Movies, request: Request, progress: Progress) -> list[RankedMovie]:
    """Return the movies that are bought with a cart of these."""
    page = request.page
    basket_links.link_if_missing(database, progress)
    with database.read() as db:
        cart = find_ids(db, movies, skip_unknown=request.or_trending)
        settings = read_settings(db).changed(request.options)
        in_no_basket = np.setdiff1d(cart, baskets.linked_movies(db, cart))
    if settings.varied or len(in_no_basket) or not len(cart):
        linking.catch_up_with_links(database, progress)

    with database.read() as db:
        wanted = baskets.beside_cart(db, cart, request.filters.condition(db))
        found = baskets.together(db, cart, page.end, settings, wanted)
        if request.or_trending and not len(found):
            found = rankings.popular_list(db, page.end, settings, wanted, trending=True)
        return page.cut(describe_ranking(db, found))


def popular(database: Database, trending: bool, request: Request, progress: Progress) -> list[RankedMovie]:
    """Return the movies that are most popular, of all time or, with `trending`, lately."""
    page = request.page
    with database.read() as db:
        settings = read_settings(db).changed(request.options)
    if settings.varied or trending:
        linking.catch_up_with_links(database, progress)

    with database.read() as db:
        found = rankings.popular_list(db, page.end, settings, request.filters.condition(db), trending=trending)
        return page.cut(describe_ranking(db, found))
