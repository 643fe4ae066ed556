"""One user's or visitor's list, with the keys and titles that the API gives."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.keys import Key, key_of
from cfsql.lists.by_sql import VISITOR, Answer, Target
from cfsql.method.arrays import Records, look_up
from cfsql.method.prediction import movie_baselines
from cfsql.method.ratings import entries
from cfsql.method.settings import MAX_COUNT, Settings
from cfsql.models import User
from cfsql.results import RankedMovie, Recommended
from cfsql.store import catalog, edits, packed, rankings
from cfsql.store.list_rules import pick_from
from cfsql.store.statistics import MOVIES, read_scale, read_totals

_LATEST = 1e12
"""The time of a rating that is given with the question."""
_CONTRIBUTORS = 3


def identify(db: Transaction, user: Key | None, rated: Mapping[Key, float] | None, may_be_new: bool = False) -> Target:
    """A user who comes with ratings may always be new."""
    rated = rated or {}
    if len(rated) > MAX_COUNT or (user is None and not rated and not may_be_new):
        raise InputError(f"give a user, or from 1 to {MAX_COUNT:,} ratings of a visitor")
    known = None
    if user is not None:
        known = catalog.find_id(db, User, key_of(user)) if rated or may_be_new else catalog.user_id(db, user)
    id_ = VISITOR if known is None else known
    ratings = [edits.checked_rating(rating) for rating in rated.values()]
    return Target(id_, entries(id_, catalog.movie_ids(db, rated), ratings, _LATEST))


def described(db: Transaction, answer: Answer) -> list[Recommended]:
    """Return the answer's list as it is shown."""
    places = answer.places
    named = catalog.describe_movies(db, np.concatenate([places["movie"], places["because"]]))
    movies = named[: len(places)]
    reasons = named[len(places) :]
    return [
        Recommended(
            rank=int(place["rank"]),
            movie=movie.key,
            title=movie.title,
            release_date=movie.release_date,
            score=float(place["score"]),
            predicted_rating=float(place["predicted"]),
            source="popular" if place["popular"] else "neighbors",
            from_users=users,
            because=None if because == movie else because.key,
            because_title=None if because == movie else because.title,
        )
        for place, movie, because, users in zip(places, movies, reasons, _contributors(db, answer), strict=True)
    ]


def _contributors(db: Transaction, answer: Answer) -> list[list[str]]:
    """Return for each listed movie the keys of the neighbors who add most to its score."""
    evidence = answer.listing.evidence
    counts = evidence.is_personal[evidence.votes.column]
    if answer.scorer.fitted:
        counts &= evidence.vote_shares > 0
    largest_first = np.argsort(-answer.vote_shares.astype(np.float32), kind="stable")
    votes = largest_first[counts[largest_first]]

    neighbors = answer.circle.neighbor_ids
    keys = catalog.user_keys(db, neighbors)
    found: list[list[str]] = [[] for _ in answer.listing.movies]
    voters = neighbors[evidence.votes.row[votes]]
    for place, voter in zip(evidence.votes.column[votes].tolist(), voters.tolist(), strict=True):
        found[place].append(keys[voter])
    return [users[:_CONTRIBUTORS] for users in found]


def unscored(
    db: Transaction, target: Target, again: bool, count: int, settings: Settings, wanted: rankings.Wanted
) -> list[Recommended]:
    """What to have again, with the user's own ratings, or else the trending movies, with their usual ones."""
    scale = read_scale(db)
    if again:
        found = pick_from(
            db, lambda depth: rankings.repeats(db, target.id, target.cart["movie"], depth, wanted), count, settings
        )
        own = packed.read_ratings(db, np.array([target.id]), scale)
        ratings = look_up(own["movie"], own["rating"], found["movie"])
    else:
        found = rankings.popular_list(db, count, settings, wanted, trending=True)
        ratings = movie_baselines(read_totals(db, MOVIES, found["movie"]), scale.mean)
    source: Literal["again", "popular"] = "again" if again else "popular"
    rows = zip(catalog.describe_movies(db, found["movie"]), found["score"].tolist(), ratings.tolist(), strict=True)
    return [
        Recommended(rank, movie.key, movie.title, movie.release_date, score, rating, source, from_users=[])
        for rank, (movie, score, rating) in enumerate(rows, 1)
    ]


def ranked(db: Transaction, found: Records) -> list[RankedMovie]:
    rows = zip(catalog.describe_movies(db, found["movie"]), found["score"].tolist(), strict=True)
    return [RankedMovie(rank, movie.key, movie.title, score) for rank, (movie, score) in enumerate(rows, 1)]
