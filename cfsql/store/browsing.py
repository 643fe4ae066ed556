"""Reads for looking around a database: a user's history, a movie's details, activity by day, and keys by prefix."""

from collections import Counter
from datetime import date, datetime

import numpy as np
from sqlalchemy import FromClause, func, null, select
from sqlalchemy.orm import InstrumentedAttribute

from cfsql.db.transaction import Transaction
from cfsql.db.types import JoinInOrder, UtcDay
from cfsql.keys import Key, key_of
from cfsql.method.arrays import distinct
from cfsql.models import Event, LoggedPair, Movie, MovieGenre, MovieTag, Rating, User
from cfsql.results import DayActivity, Facets, FoundKey, MovieDetails, PastRating
from cfsql.store import catalog, packed, texts
from cfsql.store.rankings import YEAR
from cfsql.store.scale import scale_in_force

MAX_LABELS = 500
"""The most genres, and the most tags, that are offered as filters."""
_SECONDS_A_DAY = 86_400


def history(db: Transaction, user: Key, end: int, offset: int) -> list[PastRating]:
    """Return the user's ratings from place `offset` up to place `end`, the latest first."""
    user_id = catalog.user_id(db, user, advice="")
    query = (
        select(Movie.key, Movie.title, Rating.rating, Rating.rated_at)
        .join_from(Rating, Movie, Movie.id == Rating.movie_id)
        .where(Rating.user_id == user_id)
        .order_by(Rating.rated_at.desc().nulls_last(), Rating.rating.desc(), Rating.movie_id)
        .slice(offset, end)
    )
    return [PastRating(*row) for row in db.execute(query)]


def movie_details(db: Transaction, movie: Key) -> MovieDetails:
    """Return what the catalog says about the movie, and how it is rated."""
    ids = catalog.movie_ids(db, key_of(movie))
    (movie_id,) = ids.tolist()
    with_year = select(Movie.__table__, YEAR.label("known_year"))
    row = db.execute(with_year.where(Movie.id == movie_id)).one()
    genres = db.connection.scalars(select(MovieGenre.genre).where(MovieGenre.movie_id == movie_id)).all()
    tags = db.connection.scalars(select(MovieTag.tag).where(MovieTag.movie_id == movie_id)).all()
    count_and_mean = select(func.count(), func.avg(Rating.rating)).where(Rating.movie_id == movie_id)
    count, mean = db.execute(count_and_mean).one()
    return MovieDetails(
        movie=row.key,
        title=row.title,
        year=row.known_year,
        description=row.description,
        group=row.group_key,
        hidden=row.hidden,
        genres=sorted(genres),
        tags=sorted(tags),
        ratings=count,
        mean_rating=mean,
        words=texts.read_words(db, ids).get(movie_id, []),
    )


def activity(db: Transaction) -> list[DayActivity]:
    """Return the number of events and ratings on each day in UTC. A rating that sums up events is not counted again."""
    is_pair = (LoggedPair.user_id == Rating.user_id) & (LoggedPair.movie_id == Rating.movie_id)
    sums_of_events = JoinInOrder(LoggedPair.__table__, Rating.__table__, is_pair)
    counts = _ratings_by_day(db)
    counts -= _rows_by_day(db, sums_of_events, Rating.rated_at)
    counts += _rows_by_day(db, Event.__table__, Event.happened_at)
    return [DayActivity(day, count) for day, count in sorted(counts.items())]


def _ratings_by_day(db: Transaction) -> Counter[date]:
    """Count the ratings that have a time. Their packed copy is read far faster than SQL groups them."""
    counts: Counter[date] = Counter()
    for rated in packed.read_in_batches(db, scale_in_force(db)):
        seconds = rated["time"][~np.isnan(rated["time"])]
        days, numbers = distinct(np.floor(seconds / _SECONDS_A_DAY).astype(np.int64))
        dates = days.astype("datetime64[D]").tolist()
        counts.update(dict(zip(dates, np.bincount(numbers).tolist(), strict=True)))
    return counts


def _rows_by_day(db: Transaction, rows: FromClause, time: InstrumentedAttribute[datetime | None]) -> Counter[date]:
    """Count those of the rows that have a time."""
    day = UtcDay(time).label("day")
    query = select(day, func.count()).select_from(rows).group_by(day)
    return Counter({day: count for day, count in db.execute(query) if day is not None})


def find_keys(db: Transaction, table: type[User | Movie], prefix: str, count: int) -> list[FoundKey]:
    """Return the users or movies whose keys start with the prefix. The shortest come first, so a whole key leads."""
    title = Movie.title if table is Movie else null()
    matching = select(table.id, table.key, title.label("title"))
    if prefix.strip():
        matching = matching.where(table.key.istartswith(key_of(prefix), autoescape=True))
    shortest = matching.order_by(func.length(table.key), table.key).limit(count)
    found = shortest.subquery().c  # so that only their ratings are counted

    owner = Rating.movie_id if table is Movie else Rating.user_id
    ratings = select(func.count()).where(owner == found.id).scalar_subquery()
    query = select(found.key, found.title, ratings).order_by(func.length(found.key), found.key)
    return [FoundKey(*row) for row in db.execute(query)]


def facets(db: Transaction) -> Facets:
    """Return the catalog's commonest genres and tags, and its years."""
    year = YEAR.label("known_year")
    newest_first = select(year).where(YEAR.is_not(None)).distinct().order_by(year.desc())
    return Facets(
        genres=_commonest(db, MovieGenre.genre),
        tags=_commonest(db, MovieTag.tag),
        years=list(db.connection.scalars(newest_first)),
    )


def _commonest(db: Transaction, label: InstrumentedAttribute[str]) -> list[str]:
    """Return the genres or the tags that the most movies have, the commonest first."""
    query = select(label).group_by(label).order_by(func.count().desc(), label).limit(MAX_LABELS)
    return list(db.connection.scalars(query))
