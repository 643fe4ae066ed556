"""Questions about one user: their neighbors, the ratings that they would give, and why a movie has its score."""

from collections.abc import Mapping

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.keys import Key, key_of
from cfsql.lists.answers import Who
from cfsql.lists.making import make_lists
from cfsql.method.arrays import find
from cfsql.method.neighbors import nearest
from cfsql.method.ranking import own_shares
from cfsql.method.scoring import Scores, Terms
from cfsql.method.settings import Settings
from cfsql.results import Explanation, Neighbor, Prediction, Share
from cfsql.store import catalog, charts
from cfsql.sums.sql import SqlEngine


def neighbors(db: Transaction, user: Key, settings: Settings) -> list[Neighbor]:
    engine = SqlEngine(db, settings.exact())
    candidates = engine.co_rated_sums(engine.targets(catalog.user_id(db, user)))
    found = nearest(candidates, engine.scale, engine.settings)
    overlap = candidates.sums["n"][0, find(candidates.others, found.columns)]
    keys = catalog.user_keys(db, found.columns)
    return [
        Neighbor(place + 1, keys[other], float(found.values[place]), int(overlap[place]))
        for place, other in enumerate(found.columns.tolist())
    ]


def predict(db: Transaction, user: Key, movies: object, settings: Settings) -> list[Prediction]:
    engine = SqlEngine(db, settings)
    target = engine.targets(catalog.user_id(db, user))
    asked, places = np.unique(catalog.movie_ids(db, movies), return_inverse=True)
    listed, _, terms = make_lists(engine, target, (np.zeros_like(asked), asked))
    support = np.bincount(terms["neighbors"].movie, minlength=len(asked))
    return [
        Prediction(key_of(user), movie.key, movie.title, float(listed["predicted"][place]), int(support[place]))
        for place, movie in zip(places, catalog.describe_movies(db, asked[places]), strict=True)
    ]


def explain(db: Transaction, who: Who, movie: Key, settings: Settings) -> Explanation:
    engine = SqlEngine(db, settings, cart=who.cart)
    target, asked = engine.targets(who.id), catalog.movie_ids(db, key_of(movie))
    (listed,), scores, terms = make_lists(engine, target, (np.zeros_like(asked), asked))
    shares = sorted(_shares(db, scores, terms), key=lambda share: -share.contribution)
    score = sum(share.contribution for share in shares)

    remark = None
    if asked[0] in target.barred()[1]:
        deed = "dismissed" if asked[0] in target.dismissed.rated else "rated"
        remark = f"The user has {deed} it, so it is not listed."
    elif not len(charts.listable(db, ids=asked)):
        remark = "It is hidden, so it is never listed."
    elif not shares or (settings.fitted and score <= 0):
        reason = "More speaks against it than for it" if settings.fitted and score < 0 else "Nothing speaks for it"
        remark = f"{reason}, so it can be listed only as a popular movie."
    (described,) = catalog.describe_movies(db, asked)
    sql = str(engine.query(target).compile(db.connection, compile_kwargs={"literal_binds": True}))
    return Explanation(
        user=catalog.user_keys(db, [who.id]).get(who.id),
        movie=described.key,
        title=described.title,
        score=score,
        predicted_rating=float(listed["predicted"]),
        neighbors=len(scores.neighbors.values),
        shares=shares,
        remark=remark,
        sql=sql,
        plan=db.sql(f"{db.explain} {sql}"),
    )


def _shares(db: Transaction, scores: Scores, terms: Mapping[str, Terms]) -> list[Share]:
    votes, history = terms["neighbors"], scores.history
    users = scores.voters(votes)
    keys = catalog.user_keys(db, users)
    figures = scores.neighbors.values[votes.source], scores.around.ratings.values[votes.place], votes.value
    shares = [Share(keys[user], *row) for user, row in zip(users.tolist(), np.transpose(figures).tolist(), strict=True)]
    if scores.settings.fitted:
        (added,) = own_shares(scores, terms, 1)
        own = np.flatnonzero(added)
        for place, movie in zip(own, catalog.describe_movies(db, history.rated[own]), strict=True):
            shares.append(Share(None, None, float(history.values[place]), float(added[place]), movie.key, movie.title))
        shares += [Share(None, None, None, value) for value in terms["hot"].value.tolist()]
    return shares
