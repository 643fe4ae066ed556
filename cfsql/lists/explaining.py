"""Why a movie has its score."""

from collections.abc import Mapping

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.keys import Key, key_of
from cfsql.lists.answers import Who
from cfsql.lists.making import make_lists
from cfsql.method.ranking import own_shares
from cfsql.method.scoring import Scores, Terms
from cfsql.method.settings import Settings
from cfsql.results import Explanation, Share
from cfsql.store import catalog, charts
from cfsql.sums.sql import SqlEngine


def explain(db: Transaction, who: Who, movie: Key, settings: Settings) -> Explanation:
    asked, engine = catalog.movie_ids(db, key_of(movie)), SqlEngine(db, settings, cart=who.cart)
    target = engine.targets(np.array([who.id]))
    (listed,), scores, terms = make_lists(engine, target, (np.zeros(1, int), asked))
    shares = sorted(_shares(db, scores, terms), key=lambda share: -share.contribution)
    score = sum(share.contribution for share in shares)

    remark = None
    if asked[0] in target.barred()[1]:
        remark = (
            f"The user has {'dismissed' if asked[0] in target.dismissed.rated else 'rated'} it, so it is not listed."
        )
    elif not len(charts.listable(db, ids=asked)):
        remark = "It is hidden, so it is never listed."
    elif not shares or (settings.fitted and score <= 0):
        reason = "More speaks against it than for it" if settings.fitted and score < 0 else "Nothing speaks for it"
        remark = f"{reason}, so it can be listed only as a popular movie."
    user, (key, title, _) = catalog.user_keys(db, [who.id]).get(who.id), catalog.describe_movies(db, asked)[asked[0]]
    sql = str(engine.query(target).compile(db.connection, compile_kwargs={"literal_binds": True}))
    figures = score, float(listed["predicted"]), len(scores.neighbors.values)
    return Explanation(user, key, title, *figures, shares, remark, sql, db.sql(f"{db.explain} {sql}"))


def _shares(db: Transaction, scores: Scores, terms: Mapping[str, Terms]) -> list[Share]:
    votes, history = terms["neighbors"], scores.history
    users = scores.voters(votes)
    keys = catalog.user_keys(db, users)
    figures = scores.neighbors.values[votes.source], scores.around.ratings.values[votes.place], votes.value
    shares = [Share(keys[user], *row) for user, row in zip(users.tolist(), np.transpose(figures).tolist(), strict=True)]
    if scores.settings.fitted:
        (added,), movies = own_shares(scores, terms, 1), catalog.describe_movies(db, history.rated)
        for place in np.flatnonzero(added):
            key, title, _ = movies[history.rated[place]]
            shares.append(Share(None, None, float(history.values[place]), float(added[place]), key, title))
        shares += [Share(None, None, None, value) for value in terms["hot"].value.tolist()]
    return shares
