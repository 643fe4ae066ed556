"""Why a movie has its score."""

from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from cfsql.db.database import backend_of
from cfsql.keys import Key
from cfsql.lists.answers import Who, target
from cfsql.lists.making import predictions
from cfsql.method.arrays import find
from cfsql.method.ranking import own_shares
from cfsql.method.scoring import Scores, Terms
from cfsql.method.settings import Settings
from cfsql.results import Explanation, Share
from cfsql.store.catalog import describe_movies, movie_ids, user_keys
from cfsql.sums.sql import SqlEngine


def explain(connection: Connection, who: Who, movie: Key, settings: Settings) -> Explanation:
    asked = movie_ids(connection, [movie])
    engine = SqlEngine(connection, settings, asked=asked, stored=not who.rated)
    mine, row = target(connection, who, engine), np.zeros(1, int)
    (predicted,), scores, terms = predictions(engine, mine, row, asked)
    shares = sorted(_shares(connection, scores, terms), key=lambda share: -share.contribution)
    score = sum(share.contribution for share in shares)

    remark = None
    if asked[0] in mine.barred()[1]:
        remark = f"The user has {'dismissed' if asked[0] in mine.dismissed[1] else 'rated'} it, so it is not listed."
    elif not scores.around.allowed[find(scores.movies, asked)[0]]:
        remark = "It is hidden, so it is never listed."
    elif not shares or (settings.fitted and score <= 0):
        reason = "More speaks against it than for it" if settings.fitted and score < 0 else "Nothing speaks for it"
        remark = f"{reason}, so it can be listed only as a popular movie."
    (described,) = describe_movies(connection, asked)
    sql = str(engine.query(mine).compile(connection, compile_kwargs={"literal_binds": True}))
    return Explanation(
        user=user_keys(connection, [who.id]).get(who.id),
        movie=described.key,
        title=described.title,
        score=score,
        predicted_rating=float(predicted),
        neighbors=len(scores.neighbors.values),
        shares=shares,
        remark=remark,
        sql=sql,
        plan=backend_of(connection).plan(connection, sql),
    )


def _shares(connection: Connection, scores: Scores, terms: Mapping[str, Terms]) -> list[Share]:
    votes, history = terms["neighbors"], scores.history
    users = scores.voters(votes)
    keys = user_keys(connection, users)
    figures = scores.neighbors.values[votes.source], scores.around.ratings.values[votes.place], votes.value
    shares = [Share(keys[user], *row) for user, row in zip(users.tolist(), np.transpose(figures).tolist(), strict=True)]
    if "links" in terms:
        (added,) = own_shares(scores, terms, 1)
        own = np.flatnonzero(added)
        for place, movie in zip(own, describe_movies(connection, history.movies[history.columns[own]]), strict=True):
            shares.append(Share(None, None, float(history.values[place]), float(added[place]), movie.key, movie.title))
        shares += [Share(None, None, None, value) for value in terms["hot"].value.tolist()]
    return shares
