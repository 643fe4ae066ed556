"""Finding the users whose lists may want a movie that is no longer hidden, or that has just been linked.

Only their lists are refreshed, so that one movie does not cost a refresh of everyone's.
"""

from sqlalchemy import delete, exists, func, select

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints
from cfsql.method.constants import COUNT_RANGE, USUAL_STAR
from cfsql.models import Displaced, Movie, MovieLink, MovieStats, Rating, Recommendation
from cfsql.store.state import read_settings, set_state

_FEWEST_FANS = 20
_LINKS_PER_MOVIE = 10
_HIGHEST_INTEREST = max(1 / USUAL_STAR, 1 + COUNT_RANGE) ** 2
"""No rating shows more interest than this, on a scale of stars or of counts."""


def wanting_unhidden(db: Transaction, movies: Ints) -> list[int]:
    """Return the users whose lists may want those of these movies that are not hidden now.

    A list that lost one when it was hidden has a row in `Displaced`. A list that was made while it was hidden
    has none, so the movies' likeliest fans are added.
    """
    unhidden = _not_hidden(db, movies)
    if not len(unhidden):
        return []
    displaced = db.ids(select(Displaced.user_id).where(among(Displaced.movie_id, unhidden)))
    return [*displaced, *_likeliest_fans(db, unhidden)]


def take_unhidden(db: Transaction, movies: Ints, clock: int) -> list[int]:
    """Return the users to refresh after unhiding, clear their displaced rows, and make the similar movies due."""
    unhidden = _not_hidden(db, movies)
    if not len(unhidden):
        return []
    users = wanting_unhidden(db, unhidden)
    db.execute(delete(Displaced).where(among(Displaced.movie_id, unhidden)))
    set_state(db, similar_due_clock=clock)
    return users


def _not_hidden(db: Transaction, movies: Ints) -> Ints:
    return db.ids(select(Movie.id).where(among(Movie.id, movies), ~Movie.hidden))


def _likeliest_fans(db: Transaction, movies: Ints) -> Ints:
    """Return the users whose ratings link most strongly to these movies, about as many as the movies have raters."""
    raters = db.scalar(select(func.sum(MovieStats.count)).where(among(MovieStats.id, movies)))
    strongest_links = (
        select(MovieLink)
        .where(among(MovieLink.linked_movie_id, movies))
        .order_by(MovieLink.weight.desc(), MovieLink.movie_id)
        .limit(_LINKS_PER_MOVIE * len(movies))
    )
    link = strongest_links.subquery().c
    own = Rating.__table__.alias("own").c
    has_rated_it = exists().where(own.user_id == Rating.user_id, own.movie_id == link.linked_movie_id)
    fans = (
        select(Rating.user_id)
        .where(Rating.movie_id == link.movie_id, ~has_rated_it)
        .group_by(Rating.user_id)
        .order_by(func.sum(link.weight).desc(), Rating.user_id)
        .limit(max(int(raters or 0), _FEWEST_FANS))
    )
    return db.ids(fans)


def wanting_relinked(db: Transaction, movies: Ints) -> list[int]:
    """Return the users whose lists may change now that these movies have new links."""
    raters = db.ids(select(Rating.user_id).where(among(Rating.movie_id, movies)))
    offered = db.ids(select(Recommendation.user_id).where(among(Recommendation.movie_id, movies)))
    return [*_within_reach(db, movies), *raters, *offered]


def _within_reach(db: Transaction, movies: Ints) -> Ints:
    """Return the users for whom the links to one of these movies could outscore the last entry of their list."""
    summed_links = (
        select(Rating.user_id, func.sum(MovieLink.weight).label("weight"))
        .join_from(MovieLink, Rating, Rating.movie_id == MovieLink.movie_id)
        .where(among(MovieLink.linked_movie_id, movies))
        .group_by(Rating.user_id, MovieLink.linked_movie_id)
    )
    linked = summed_links.subquery().c
    last_rank = read_settings(db).list_length
    last_entry = select(Recommendation.score).where(
        Recommendation.user_id == linked.user_id, Recommendation.rank == last_rank
    )
    score_to_beat = func.coalesce(last_entry.scalar_subquery(), 0)
    return db.ids(select(linked.user_id).where(_HIGHEST_INTEREST * linked.weight >= score_to_beat))
