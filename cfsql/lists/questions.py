"""Questions about one user: their neighbors, the ratings that they would give, and why a movie has its score."""

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.keys import Key, key_of
from cfsql.lists.by_sql import Answer, Target, find_circle, score_movies
from cfsql.lists.link_words import words_behind
from cfsql.method.kernels.matrix import row_of
from cfsql.method.recommend import base_weight
from cfsql.method.settings import Settings
from cfsql.results import Explanation, Neighbor, Prediction, Share
from cfsql.store import catalog, exclusions, rankings


def neighbors(db: Transaction, user: Key, settings: Settings) -> list[Neighbor]:
    """Return the user's neighbors, the most similar first, each with the number of movies that both rated."""
    circle = find_circle(db, Target(catalog.user_id(db, user)), settings)
    ratings = circle.ratings.matrix
    is_shared = np.isin(ratings.columns, row_of(ratings, circle.user).indexes)
    overlaps = ratings.where(is_shared).lengths[circle.neighbors.indexes]
    keys = catalog.user_keys(db, circle.neighbor_ids)
    rows = zip(circle.neighbor_ids.tolist(), circle.neighbors.values.tolist(), overlaps.tolist(), strict=True)
    return [Neighbor(rank, keys[id_], similarity, overlap) for rank, (id_, similarity, overlap) in enumerate(rows, 1)]


def predict(db: Transaction, user: Key, movies: object, settings: Settings) -> list[Prediction]:
    """Return the rating that the user would give each of these movies, in the order in which they were given."""
    target = Target(catalog.user_id(db, user))
    asked, places = np.unique(catalog.movie_ids(db, movies), return_inverse=True)
    evidence = score_movies(db, target, asked, settings).listing.evidence
    support = np.bincount(evidence.votes.column, minlength=len(asked))
    return [
        Prediction(key_of(user), movie.key, movie.title, float(evidence.predicted_ratings[place]), int(support[place]))
        for place, movie in zip(places, catalog.describe_movies(db, asked[places]), strict=True)
    ]


def explain(db: Transaction, target: Target, movie: Key, settings: Settings) -> Explanation:
    """Return the movie's score for the target, split into shares, and the query that found the neighbors."""
    asked = catalog.movie_ids(db, key_of(movie))
    answer = score_movies(db, target, asked, settings)
    score = float(answer.listing.scores[0])
    shares = _vote_shares(db, answer) + _own_shares(db, answer) + _base_shares(answer)
    shares.sort(key=lambda share: -share.contribution)
    (described,) = catalog.describe_movies(db, asked)
    statement, parameters = answer.circle.query
    sql = str(statement.params(parameters).compile(db.connection, compile_kwargs={"literal_binds": True}))
    return Explanation(
        user=catalog.user_keys(db, [target.id]).get(target.id),
        movie=described.key,
        title=described.title,
        score=score,
        predicted_rating=float(answer.listing.evidence.predicted_ratings[0]),
        neighbors=len(answer.circle.neighbors.indexes),
        shares=shares,
        remark=_why_not_listed(db, target, int(asked[0]), answer, has_shares=bool(shares)),
        sql=sql,
        plan=db.sql(f"{db.explain} {sql}"),
    )


def _why_not_listed(db: Transaction, target: Target, movie: int, answer: Answer, has_shares: bool) -> str | None:
    """Return why the movie cannot get a place by its score, or None if it can."""
    ratings = answer.circle.ratings
    score = answer.listing.scores[0]
    if movie in exclusions.read_dismissed(db, np.array([target.id]))["movie"]:
        return "The user has dismissed it, so it is not listed."
    if movie in ratings.movies[row_of(ratings.matrix, answer.circle.user).indexes]:
        return "The user has rated it, so it is not listed."
    if not len(rankings.listable(db, ids=np.array([movie]))):
        return "It is hidden, so it is never listed."
    if answer.scorer.fitted and score < 0:
        return "More speaks against it than for it, so it can be listed only as a popular movie."
    if not has_shares or (answer.scorer.fitted and score == 0):
        return "Nothing speaks for it, so it can be listed only as a popular movie."
    return None


def _vote_shares(db: Transaction, answer: Answer) -> list[Share]:
    """Return what each neighbor who rated the movie adds to its score."""
    evidence = answer.listing.evidence
    voters = answer.circle.neighbor_ids[evidence.votes.row]
    similarities = answer.circle.neighbors.values[evidence.votes.row]
    ratings = answer.scorer.profiles.ratings[evidence.votes.place]
    keys = catalog.user_keys(db, voters)
    rows = zip(voters.tolist(), similarities.tolist(), ratings.tolist(), answer.vote_shares.tolist(), strict=True)
    return [Share(keys[voter], similarity, rating, contribution) for voter, similarity, rating, contribution in rows]


def _own_shares(db: Transaction, answer: Answer) -> list[Share]:
    """Return what each movie of the user's history adds to the score."""
    profiles = answer.scorer.profiles
    (contributions,) = answer.listing.evidence.own_shares
    positions = np.flatnonzero(contributions)
    places = profiles.history.starts[answer.circle.user] + positions
    ids = answer.movies[profiles.history.columns[places]]
    words = words_behind(db, ids, int(answer.listed[0])) if len(ids) else {}
    movies = catalog.describe_movies(db, ids)
    rows = zip(ids.tolist(), movies, profiles.ratings[places].tolist(), contributions[positions].tolist(), strict=True)
    return [
        Share(None, None, rating, contribution, movie.key, movie.title, words.get(id_, []))
        for id_, movie, rating, contribution in rows
    ]


def _base_shares(answer: Answer) -> list[Share]:
    """Return the part of the score that everyone gets, if there is any."""
    base_scores = answer.scorer.base_scores
    (weight,) = base_weight(row_of(answer.scorer.profiles.history, answer.circle.user)).values
    shares = weight * base_scores.values[base_scores.columns == answer.listing.movies[0]]
    return [Share(None, None, None, share) for share in shares.tolist() if share]
