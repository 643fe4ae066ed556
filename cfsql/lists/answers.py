"""Questions about one user, each answered by the SQL engine within one snapshot."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.keys import Key, key_of
from cfsql.lists.making import make_lists
from cfsql.method.arrays import Records, find, look_up
from cfsql.method.neighborhood import baselines
from cfsql.method.neighbors import nearest
from cfsql.method.ratings import Entries, entries
from cfsql.method.scoring import Scores, Terms
from cfsql.method.settings import MAX_COUNT, Settings
from cfsql.models import User
from cfsql.results import Neighbor, Prediction, RankedMovie, Recommended
from cfsql.store import catalog, charts, edits, packed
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
    cart: Entries


def identify(db: Transaction, user: Key | None, rated: Mapping[Key, float] | None, may_be_new: bool = False) -> Who:
    """A user who comes with ratings may always be new."""
    rated, may_be_new = rated or {}, may_be_new or bool(rated)
    if len(rated) > MAX_COUNT or (user is None and not may_be_new):
        raise InputError(f"give a user, or from 1 to {MAX_COUNT:,} ratings of a visitor")
    known = None
    if user is not None:
        known = catalog.find_id(db, User, key_of(user)) if may_be_new else catalog.user_id(db, user)
    id_, ratings = VISITOR if known is None else known, list(map(edits.checked_rating, rated.values()))
    return Who(id_, entries(id_, catalog.movie_ids(db, rated), ratings, _LATEST))


def recommend(
    db: Transaction, who: Who, settings: Settings, wanted: charts.Wanted
) -> tuple[Records, list[Recommended]]:
    engine = SqlEngine(db, settings, wanted, who.cart)
    listed, scores, terms = make_lists(engine, engine.targets(np.array([who.id])))
    sources = _contributors(db, scores, terms["neighbors"], listed)
    movies = catalog.describe_movies(db, np.r_[listed["movie"], listed["because"]])
    items = []
    for (_, rank, movie, score, predicted, popular, because), users in zip(listed.tolist(), sources, strict=True):
        reason = (None, None) if because == movie else movies[because][:2]
        source: Literal["popular", "neighbors"] = "popular" if popular else "neighbors"
        items.append(Recommended(rank, *movies[movie], score, predicted, source, users, *reason))
    return listed, items


def _contributors(db: Transaction, scores: Scores, votes: Terms, listed: Records) -> list[list[str]]:
    """For each listed movie, the keys of the neighbors who add most to its score."""
    order = np.argsort(-votes.value.astype(np.float32), kind="stable")
    order = order[~listed["popular"][votes.movie[order]] & ((votes.value[order] > 0) | (not scores.settings.fitted))]
    keys, found = catalog.user_keys(db, np.unique(scores.voters(votes))), [list[str]() for _ in listed]
    for movie, user in zip(votes.movie[order].tolist(), scores.voters(votes)[order].tolist(), strict=True):
        found[movie].append(keys[user])
    return [users[:_CONTRIBUTORS] for users in found]


def unscored(db: Transaction, who: Who, again: bool, count: int, wanted: charts.Wanted) -> list[Recommended]:
    """What to have again, with the user's own ratings, or else the trending movies, with their usual ones."""
    scale = read_scale(db)
    if again:
        found = charts.repeats(db, who.id, who.cart["movie"], count, wanted)
        own = packed.read_ratings(db, np.array([who.id]), scale)
        ratings = look_up(own["movie"], own["rating"], found["movie"])
    else:
        found = charts.popular(db, scale, count, wanted, trending=True)
        ratings = baselines(read_totals(db, MOVIES, found["movie"]), scale)
    movies = catalog.describe_movies(db, found["movie"])
    return [
        Recommended(rank, *movies[movie], score, rating, "again" if again else "popular", [])
        for rank, ((movie, score), rating) in enumerate(zip(found.tolist(), ratings.tolist(), strict=True), 1)
    ]


def neighbors(db: Transaction, user: Key, settings: Settings) -> list[Neighbor]:
    engine = SqlEngine(db, settings.exact())
    sums = engine.co_rated_sums(engine.targets(np.array([catalog.user_id(db, user)])))
    found = nearest(sums, engine.scale, engine.settings)
    overlap, keys = sums.sums["n"][0, find(sums.others, found.columns)], catalog.user_keys(db, found.columns)
    return [
        Neighbor(place + 1, keys[other], float(found.values[place]), int(overlap[place]))
        for place, other in enumerate(found.columns.tolist())
    ]


def predict(db: Transaction, user: Key, movies: object, settings: Settings) -> list[Prediction]:
    engine, target, given = (
        SqlEngine(db, settings),
        np.array([catalog.user_id(db, user)]),
        catalog.movie_ids(db, movies),
    )
    asked, places = np.unique(given, return_inverse=True)
    listed, _, terms = make_lists(engine, engine.targets(target), (np.zeros_like(asked), asked))
    support, described = np.bincount(terms["neighbors"].movie, minlength=len(asked)), catalog.describe_movies(db, asked)
    return [
        Prediction(key_of(user), *described[movie][:2], float(listed["predicted"][place]), int(support[place]))
        for place, movie in zip(places, given.tolist(), strict=True)
    ]


def ranked(db: Transaction, found: Records) -> list[RankedMovie]:
    movies = catalog.describe_movies(db, found["movie"])
    return [RankedMovie(rank, *movies[id_][:2], score) for rank, (id_, score) in enumerate(found.tolist(), 1)]
