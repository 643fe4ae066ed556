"""From lists of ids to what the API returns, which has keys and titles."""

from typing import Literal

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.lists.by_sql import Answer
from cfsql.method.arrays import Floats, Records
from cfsql.results import RankedMovie, Recommended
from cfsql.store import catalog

_CONTRIBUTORS = 3


def describe_answer(db: Transaction, answer: Answer) -> list[Recommended]:
    """Return the answer's list, with the reason and the neighbors behind each movie."""
    places = answer.places
    named = catalog.describe_movies(db, np.concatenate([places["movie"], places["because"]]))
    movies = named[: len(places)]
    reasons = named[len(places) :]
    items = []
    for place, movie, reason, users in zip(places, movies, reasons, _contributors(db, answer), strict=True):
        has_reason = place["because"] != place["movie"] and not reason.hidden
        item = Recommended(
            rank=int(place["rank"]),
            movie=movie.key,
            title=movie.title,
            release_date=movie.release_date,
            score=float(place["score"]),
            predicted_rating=float(place["predicted"]),
            source="popular" if place["popular"] else "neighbors",
            from_users=users,
            because=reason.key if has_reason else None,
            because_title=reason.title if has_reason else None,
        )
        items.append(item)
    return items


def _contributors(db: Transaction, answer: Answer) -> list[list[str]]:
    """Return for each listed movie the keys of the neighbors who add most to its score."""
    evidence = answer.listing.evidence
    is_credited = evidence.is_personal[evidence.votes.column]
    if answer.scorer.fitted:
        is_credited &= evidence.vote_shares > 0
    largest_first = np.argsort(-answer.vote_shares.astype(np.float32), kind="stable")
    votes = largest_first[is_credited[largest_first]]

    neighbors = answer.circle.neighbor_ids
    keys = catalog.user_keys(db, neighbors)
    found: list[list[str]] = [[] for _ in answer.listing.movies]
    voters = neighbors[evidence.votes.row[votes]]
    for place, voter in zip(evidence.votes.column[votes].tolist(), voters.tolist(), strict=True):
        found[place].append(keys[voter])
    return [users[:_CONTRIBUTORS] for users in found]


def describe_unscored(
    db: Transaction, found: Records, ratings: Floats, source: Literal["again", "popular"]
) -> list[Recommended]:
    """Return SCORED records as a user's list in which neighbors had no part. `ratings` are the predicted ones."""
    movies = catalog.describe_movies(db, found["movie"])
    rows = zip(movies, found["score"].tolist(), ratings.tolist(), strict=True)
    return [
        Recommended(rank, movie.key, movie.title, movie.release_date, score, rating, source, from_users=[])
        for rank, (movie, score, rating) in enumerate(rows, 1)
    ]


def describe_ranking(db: Transaction, found: Records) -> list[RankedMovie]:
    """Return SCORED records as ranked movies."""
    movies = catalog.describe_movies(db, found["movie"])
    rows = zip(movies, found["score"].tolist(), strict=True)
    return [RankedMovie(rank, movie.key, movie.title, score) for rank, (movie, score) in enumerate(rows, 1)]
