"""What is due when a hidden movie may be listed again."""

import numpy as np
from sqlalchemy import Connection, exists, func, select, update

from cfsql.db.types import among
from cfsql.method.arrays import Ints
from cfsql.models import Change, Displaced, Movie, MovieLink, MovieStats, Rating, SimilarMovie, State
from cfsql.store.changes import read_ids

_FEWEST_FANS, _LINKS_EACH = 20, 10


def unhidden(connection: Connection) -> Ints:
    """The movies that were unhidden since the last fold."""
    logged = select(Change.movie_id).where(Change.user_id.is_(None))
    return read_ids(connection, select(Movie.id).where(Movie.id.in_(logged), ~Movie.hidden))


def wanting(connection: Connection, movies: Ints) -> Ints:
    """The users whose lists lost one of the movies, and those whose ratings link to them most strongly.

    The latter stand in for lists that were made while it was hidden. They are as many as it has raters.
    """
    if not len(movies):
        return movies
    lost = read_ids(connection, select(Displaced.user_id).where(among(Displaced.movie_id, movies)))
    raters = connection.scalar(select(func.sum(MovieStats.count)).where(among(MovieStats.id, movies)))
    strongest = select(MovieLink).where(among(MovieLink.linked_movie_id, movies))
    links = (
        strongest.order_by(MovieLink.weight.desc(), MovieLink.movie_id).limit(_LINKS_EACH * len(movies)).subquery().c
    )
    own = Rating.__table__.alias("own").c
    has_rated = exists().where(own.user_id == Rating.user_id, own.movie_id == links.linked_movie_id)
    fans = select(Rating.user_id).where(Rating.movie_id == links.movie_id, ~has_rated).group_by(Rating.user_id)
    fans = fans.order_by(func.sum(links.weight).desc(), Rating.user_id).limit(max(int(raters or 0), _FEWEST_FANS))
    return np.union1d(lost, read_ids(connection, fans))


def similar_is_due(connection: Connection) -> bool:
    """Whether `similar_movies` is in use, and lacks a movie that was hidden."""
    due = (State.unhidden_clock > State.similar_clock) & exists(SimilarMovie.rank.label("any"))
    return bool(connection.scalar(select(due)))


def similar_was_stored(connection: Connection, clock: int) -> None:
    """`clock` is that of the snapshot from which the job began."""
    connection.execute(update(State).values(similar_clock=clock))
