"""Rankings of movies that need no neighbors: popular, trending, and to have again."""

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    Subquery,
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
"""A movie's id with its score."""
STORED_LENGTH = 100
YEAR = func.coalesce(Movie.year, cast(extract("year", Movie.release_date), Integer))
_HAS_TITLE = Movie.title.is_not(None)
_REPEATS = table("repeat_recommendations", column("user_id"), column("movie_id"), column("score"))


def popular(db: Transaction, scale: Scale, count: int, wanted: Wanted = None, *, trending: bool = False) -> Records:
    """Return SCORED records of the most popular movies or, with `trending`, of those with most recent interest.

    Movies that nobody has rated, with a score of 0, fill up a filtered list and a trending one.
    Until anything is rated, the list is of the newest movies.
    """
    if not scale.count:
        return _newest(db, count, _HAS_TITLE if wanted is None else wanted)
    stats = current(db, MOVIES)
    found = db.array(_by_popularity(db, stats, scale, wanted, trending).limit(count), SCORED)
    free_places = count - len(found)
    if not free_places:
        return found
    if wanted is not None:
        others = _listable(wanted).add_columns(literal(0)).where(~among(Movie.id, found["movie"]))
        return np.concatenate([found, db.array(others.order_by(Movie.id).limit(free_places), SCORED)])
    if trending:
        is_unrated = Movie.id.not_in(select(stats.c.id))
        return np.concatenate([found, _newest(db, free_places, _HAS_TITLE & is_unrated)])
    return found


def _by_popularity(
    db: Transaction, stats: Subquery, scale: Scale, wanted: Wanted, trending: bool
) -> Select[int, float]:
    """Return the query for the wanted movies that have ratings, with their scores, the best first."""
    movie = stats.c.id
    popularity = scale.popularity(stats.c)
    if trending and db.scalar(select(exists(Trend.id.label("any")))):
        recent = func.coalesce(select(Trend.recent).where(Trend.id == movie).scalar_subquery(), 0)
        query = select(movie, recent).order_by(recent.desc(), popularity.desc(), movie)
    else:
        query = select(movie, popularity).order_by(popularity.desc(), movie)
    if scale.counts:  # a movie whose dislikes outweigh the rest is not popular, however many it has
        query = query.where(stats.c.total > 0)
    return query.where(_listable(wanted).where(Movie.id == movie).exists())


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
    """Return SCORED records of what the user is most likely to want again, apart from what is in the cart."""
    movie = _REPEATS.c.movie_id
    is_wanted = _listable(wanted).where(Movie.id == movie).exists()  # with a join, SQLite would go through all movies
    query = select(movie, _REPEATS.c.score).where(_REPEATS.c.user_id == user, ~among(movie, cart), is_wanted)
    return db.array(query.order_by(_REPEATS.c.score.desc(), movie).limit(count), SCORED)


def listable(db: Transaction, wanted: Wanted = None, ids: Ints | None = None) -> Ints:
    """Return those of these ids, or of all, whose movies are neither hidden, deleted nor unwanted."""
    return db.ids(_listable(wanted).where(among(Movie.id, ids)))


def is_listable(wanted: Wanted) -> ColumnElement[bool]:
    """Return the SQL condition that a movie is wanted and not hidden."""
    return ~Movie.hidden if wanted is None else ~Movie.hidden & wanted


def _listable(wanted: Wanted) -> Select[int]:
    return select(Movie.id).where(is_listable(wanted))
