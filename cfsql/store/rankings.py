"""Rankings of movies that need no neighbors: popular, trending, and to have again."""

from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    cast,
    column,
    delete,
    exists,
    extract,
    func,
    literal,
    select,
    table,
)

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints, Records
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.models import Movie, PopularMovie, Trend, TrendingMovie
from cfsql.store.list_rules import pick_from
from cfsql.store.state import read_settings
from cfsql.store.statistics import MOVIES, current, read_scale

type Wanted = ColumnElement[bool] | None
"""A condition on the movies to list."""
SCORED = np.dtype([("movie", "i8"), ("score", "f8")])
STORED_LENGTH = 100
YEAR = func.coalesce(Movie.year, cast(extract("year", Movie.release_date), Integer))
_REPEATS = table("repeat_recommendations", column("user_id"), column("movie_id"), column("score"))


def popular(db: Transaction, scale: Scale, count: int, wanted: Wanted = None, *, trending: bool = False) -> Records:
    """The most popular movies and their popularity. Wanted movies that nobody rated come last.

    With `trending`, and where the ratings have times, they go by their share of the recent interest.
    Until anything is rated, they are the newest movies that have a title or are wanted, with a popularity of 0.
    Those also fill up a short trending list, which is what a young site shows its visitors.
    """
    if not scale.count:
        return _newest(db, count, Movie.title.is_not(None) if wanted is None else wanted)
    now = current(db, MOVIES).c
    scores = [scale.popularity(now)]
    if trending and db.scalar(select(exists(Trend.id.label("any")))):
        scores.insert(0, func.coalesce(select(Trend.recent).where(Trend.id == now.id).scalar_subquery(), 0))
    query = select(now.id, scores[0]).order_by(*(score.desc() for score in scores), now.id).limit(count)
    if scale.counts:  # a movie whose dislikes outweigh the rest is not popular, however many it has
        query = query.where(now.total > 0)
    found = db.array(query.where(_listable(wanted).where(Movie.id == now.id).exists()), SCORED)
    if trending and wanted is None and len(found) < count:
        is_unrated = Movie.id.not_in(select(now.id))
        return np.r_[found, _newest(db, count - len(found), Movie.title.is_not(None) & is_unrated)]
    if wanted is None or len(found) == count:
        return found
    unrated = _listable(wanted).add_columns(literal(0)).where(~among(Movie.id, found["movie"]))
    return np.r_[found, db.array(unrated.order_by(Movie.id).limit(count - len(found)), SCORED)]


def _newest(db: Transaction, count: int, wanted: Wanted) -> Records:
    """Return the newest of the wanted movies, each with a score of 0."""
    newest_first = YEAR.desc().nulls_last(), Movie.release_date.desc().nulls_last(), Movie.id
    return db.array(_listable(wanted).add_columns(literal(0)).order_by(*newest_first).limit(count), SCORED)


def popular_list(db: Transaction, count: int, settings: Settings, wanted: Wanted, *, trending: bool) -> Records:
    """Return the most popular movies that the settings allow in one list."""
    scale = read_scale(db)
    return pick_from(db, lambda depth: popular(db, scale, depth, wanted, trending=trending), count, settings)


def store_popular(db: Transaction) -> None:
    """Fill `popular_movies` and `trending_movies`."""
    settings = read_settings(db)
    for ranking in (PopularMovie, TrendingMovie):
        found = popular_list(db, STORED_LENGTH, settings, None, trending=ranking is TrendingMovie)
        rows = [(rank, *row) for rank, row in enumerate(found.tolist(), 1)]
        if rows != db.rows(select(ranking).order_by(ranking.rank)):
            db.execute(delete(ranking))
            db.insert_rows(ranking.__table__, rows)


def repeats(db: Transaction, user: int, cart: Ints, count: int, wanted: Wanted) -> Records:
    query = _listable(wanted).add_columns(_REPEATS.c.score).join(_REPEATS, _REPEATS.c.movie_id == Movie.id)
    query = query.where(_REPEATS.c.user_id == user, ~among(Movie.id, cart))
    return db.array(query.order_by(_REPEATS.c.score.desc(), Movie.id).limit(count), SCORED)


def listable(db: Transaction, wanted: Wanted = None, ids: Ints | None = None) -> Ints:
    """Those of these, or of all, that are neither hidden, deleted nor unwanted."""
    return db.ids(_listable(wanted).where(among(Movie.id, ids)))


def is_listable(wanted: Wanted) -> ColumnElement[bool]:
    return ~Movie.hidden if wanted is None else ~Movie.hidden & wanted


def _listable(wanted: Wanted) -> Select[Any]:
    return select(Movie.id).where(is_listable(wanted))
