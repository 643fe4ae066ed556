"""One user's link scores, from SQL."""

from typing import Any

from sqlalchemy import Select, column, func, select, table

from cfsql.db.types import among, given_ratings
from cfsql.method.arrays import Floats, Ints
from cfsql.models import MovieLink

_LIVE = table("cfsql_link_scores", column("user_id"), column("movie_id"), column("score"))


def live_scores(user: int) -> Select[Any]:
    """The sums of `live_recommendations`, before it leaves out what cannot be listed."""
    return select(_LIVE.c.movie_id, _LIVE.c.score).where(_LIVE.c.user_id == user)


def cart_scores(movies: Ints, interests: Floats) -> Select[Any, Any]:
    """The same sum for ratings that are not in the table."""
    mine = given_ratings(movies, interests)
    query = select(MovieLink.linked_movie_id, func.sum(mine.c.rating * MovieLink.weight))
    return query.join_from(mine, MovieLink, MovieLink.movie_id == mine.c.movie_id).group_by(MovieLink.linked_movie_id)


def links_between(movies: Ints, linked: Ints) -> Select[Any]:
    return select(MovieLink).where(among(MovieLink.movie_id, movies), among(MovieLink.linked_movie_id, linked))
