"""Which lists may want a movie that is no longer hidden, or that has just been linked."""

from typing import Any

from sqlalchemy import delete, exists, func, select

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints
from cfsql.method.constants import COUNT_RANGE, USUAL_STAR
from cfsql.models import Displaced, Movie, MovieLink, MovieStats, Rating, Recommendation
from cfsql.store.state import read_settings, set_state

_FEWEST_FANS, _LINKS_EACH = 20, 10
_HIGHEST_INTEREST = max(1 / USUAL_STAR, 1 + COUNT_RANGE) ** 2


def wanting(db: Transaction, movies: Any) -> list[int]:
    """The users whose lists lost one of these that are not hidden, and those whose ratings link to them most strongly.

    The latter stand in for lists that were made while it was hidden. They are as many as it has raters.
    """
    if not len(movies := db.ids(_unhidden(movies))):
        return []
    lost = select(Displaced.user_id).where(among(Displaced.movie_id, movies))
    raters = db.scalar(select(func.sum(MovieStats.count)).where(among(MovieStats.id, movies)))
    strongest = select(MovieLink).where(among(MovieLink.linked_movie_id, movies))
    strongest = strongest.order_by(MovieLink.weight.desc(), MovieLink.movie_id).limit(_LINKS_EACH * len(movies))
    links, own = strongest.subquery().c, Rating.__table__.alias("own").c
    has_rated = exists().where(own.user_id == Rating.user_id, own.movie_id == links.linked_movie_id)
    fans = select(Rating.user_id).where(Rating.movie_id == links.movie_id, ~has_rated).group_by(Rating.user_id)
    fans = fans.order_by(func.sum(links.weight).desc(), Rating.user_id).limit(max(int(raters or 0), _FEWEST_FANS))
    return [*db.ids(lost), *db.ids(fans)]


def wanting_relinked(db: Transaction, movies: Ints) -> list[int]:
    """Return the users who rated or are offered one of these, and those whose links to one may earn it a place."""
    strength = func.sum(MovieLink.weight).label("strength")
    linked = (
        select(Rating.user_id, strength)
        .join_from(MovieLink, Rating, Rating.movie_id == MovieLink.movie_id)
        .where(among(MovieLink.linked_movie_id, movies))
        .group_by(Rating.user_id, MovieLink.linked_movie_id)
        .subquery()
    )
    is_last = Recommendation.user_id == linked.c.user_id, Recommendation.rank == read_settings(db).list_length
    last_score = func.coalesce(select(Recommendation.score).where(*is_last).scalar_subquery(), 0)
    fans = select(linked.c.user_id).where(_HIGHEST_INTEREST * linked.c.strength >= last_score)
    raters = select(Rating.user_id).where(among(Rating.movie_id, movies))
    offered = select(Recommendation.user_id).where(among(Recommendation.movie_id, movies))
    return [*db.ids(fans), *db.ids(raters), *db.ids(offered)]


def take_unhidden(db: Transaction, movies: list[int], clock: int) -> list[int]:
    """Those users, once."""
    users = wanting(db, movies)
    if db.scalar(select(_unhidden(movies).exists())):
        db.execute(delete(Displaced).where(Displaced.movie_id.in_(_unhidden(movies))))
        set_state(db, similar_due_clock=clock)
    return users


def _unhidden(movies: Any) -> Any:
    return select(Movie.id).where(among(Movie.id, movies), ~Movie.hidden)
