"""Questions about one user, each answered by the SQL engine within one snapshot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection

from cfsql.db.types import among
from cfsql.errors import InputError
from cfsql.keys import Key, key_of
from cfsql.lists.making import make_lists, predictions
from cfsql.method.arrays import Floats, Ints, find
from cfsql.method.history import Targets
from cfsql.method.neighborhood import baselines
from cfsql.method.neighbors import nearest
from cfsql.method.ranking import Lists
from cfsql.method.ratings import Ratings, entries
from cfsql.method.scoring import Scores, Terms
from cfsql.method.settings import MAX_COUNT, Settings
from cfsql.models import Movie, User
from cfsql.results import Neighbor, Prediction, RankedMovie, Recommended
from cfsql.store.barred import read_dismissed
from cfsql.store.catalog import describe_movies, find_id, movie_ids, user_id, user_keys
from cfsql.store.charts import popular_movies, repeats
from cfsql.store.edits import checked_rating
from cfsql.store.packed import read_ratings
from cfsql.store.statistics import MOVIES, read_scale, read_totals
from cfsql.sums.sql import SqlEngine

VISITOR = 2**63 - 1
"""The id of someone who is not in the tables."""
_LATEST = 1e12
"""The time of a rating that is given with the question."""
_CONTRIBUTORS = 3


class Who(NamedTuple):
    """A user or a visitor, and any ratings of theirs that are not in the table."""

    id: int
    rated: Mapping[Key, float] | None = None

    @property
    def is_unknown(self) -> bool:
        return self.id == VISITOR and not self.rated


def identify(
    connection: Connection, user: Key | None, rated: Mapping[Key, float] | None, may_be_new: bool = False
) -> Who:
    """A user who comes with ratings may always be new."""
    if len(rated or ()) > MAX_COUNT or (user is None and not rated and not may_be_new):
        raise InputError(f"give a user, or from 1 to {MAX_COUNT:,} ratings of a visitor")
    if user is not None and not rated and not may_be_new:
        return Who(user_id(connection, user))
    known = None if user is None else find_id(connection, User, key_of(user))
    return Who(VISITOR if known is None else known, rated)


def target(connection: Connection, who: Who, engine: SqlEngine) -> Targets:
    user = np.array([who.id])
    rated = read_ratings(connection, user, engine.scale)
    if who.rated:
        values = engine.scale.clip([checked_rating(rating) for rating in who.rated.values()])
        rated = np.r_[entries(who.id, movie_ids(connection, who.rated), values, _LATEST)[::-1], rated]
        rated = rated[np.unique(rated["movie"], return_index=True)[1]]
    return Targets.of(Ratings.of(rated, user), engine.settings, read_dismissed(connection, user))


def recommend(
    connection: Connection, who: Who, settings: Settings, length: int, wanted: ColumnElement[bool] | None
) -> tuple[Lists, list[Recommended]]:
    engine = SqlEngine(connection, settings, wanted=wanted, stored=not who.rated)
    lists, scores, terms = make_lists(engine, target(connection, who, engine), length)
    sources = _contributors(scores, terms["neighbors"], lists)
    keys = user_keys(connection, np.array([user for users in sources for user in users], np.int64))
    described = describe_movies(connection, np.r_[lists.movies, lists.because])
    return lists, [
        Recommended(
            rank=place + 1,
            movie=movie.key,
            title=movie.title,
            release_date=movie.release_date,
            score=float(lists.scores[place]),
            predicted_rating=float(lists.predicted[place]),
            source="popular" if lists.popular[place] else "neighbors",
            from_users=[keys[user] for user in sources[place]],
            because=None if because is movie else because.key,
            because_title=None if because is movie else because.title,
        )
        for place, (movie, because) in enumerate(zip(described, described[len(lists.movies) :], strict=False))
    ]


def _contributors(scores: Scores, votes: Terms, lists: Lists) -> list[list[int]]:
    """For each listed movie, the neighbors who add most to its score."""
    order = np.argsort(-votes.value.astype(np.float32), kind="stable")
    order = order[~lists.popular[votes.movie[order]] & ((votes.value[order] > 0) | ("links" not in scores.joins))]
    found: list[list[int]] = [[] for _ in lists.movies]
    for movie, user in zip(votes.movie[order].tolist(), scores.voters(votes)[order].tolist(), strict=True):
        found[movie].append(user)
    return [users[:_CONTRIBUTORS] for users in found]


def neighbors(connection: Connection, user: int, settings: Settings) -> list[Neighbor]:
    engine = SqlEngine(connection, settings.exact())
    candidates = engine.co_rated_sums(target(connection, Who(user), engine))
    found = nearest(candidates, engine.scale, engine.settings)
    others, similarity = found.columns, found.values
    overlap, keys = candidates.sums["n"][0, find(candidates.others, others)], user_keys(connection, others)
    return [
        Neighbor(place + 1, keys[other], float(similarity[place]), int(overlap[place]))
        for place, other in enumerate(others.tolist())
    ]


def predict(connection: Connection, user: int, movies: Sequence[Key], settings: Settings) -> list[Prediction]:
    given = movie_ids(connection, movies)
    asked, places = np.unique(given, return_inverse=True)
    engine = SqlEngine(connection, settings, asked=asked)
    ratings, _, terms = predictions(engine, target(connection, Who(user), engine), np.zeros_like(asked), asked)
    support, key = np.bincount(terms["neighbors"].movie, minlength=len(asked)), user_keys(connection, [user])[user]
    return [
        Prediction(key, movie.key, movie.title, float(ratings[place]), int(support[place]))
        for place, movie in zip(places, describe_movies(connection, given), strict=True)
    ]


def unscored(
    connection: Connection, who: Who, again: bool, count: int, wanted: ColumnElement[bool] | None
) -> list[Recommended]:
    """What to have again, with the user's own ratings, or else the trending movies, with their usual ones."""
    scale = read_scale(connection)
    if again:
        in_cart = among(Movie.id, movie_ids(connection, who.rated or ()))
        movies, scores = repeats(connection, who.id, count, ~in_cart if wanted is None else wanted & ~in_cart)
        own = read_ratings(connection, np.array([who.id]), scale)
        ratings = own["rating"][own["movie"].searchsorted(movies)]
    else:
        movies, scores = popular_movies(connection, count, wanted, scale, trending=True)
        ratings = baselines(read_totals(connection, MOVIES, movies), scale)
    described = zip(describe_movies(connection, movies), scores.tolist(), ratings.tolist(), strict=True)
    return [
        Recommended(
            rank, movie.key, movie.title, movie.release_date, score, rating, "again" if again else "popular", []
        )
        for rank, (movie, score, rating) in enumerate(described, 1)
    ]


def ranked(connection: Connection, movies: Ints, scores: Floats) -> list[RankedMovie]:
    return [
        RankedMovie(place + 1, movie.key, movie.title, float(scores[place]))
        for place, movie in enumerate(describe_movies(connection, movies))
    ]
