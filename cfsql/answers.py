"""Questions about one user or one movie, each answered by the SQL engine within one snapshot."""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy import ColumnElement, Connection

from cfsql.db.database import backend_of
from cfsql.errors import InputError
from cfsql.keys import Key, key_of
from cfsql.method.arrays import Floats, Ints, find
from cfsql.method.block import Block
from cfsql.method.corpus import ones, stars
from cfsql.method.neighbors import sums_needed
from cfsql.method.prediction import predict
from cfsql.method.ranking import Lists, make_lists, tally
from cfsql.method.ratings import Entries, entries
from cfsql.method.scoring import Tally
from cfsql.method.settings import MAX_COUNT, Settings
from cfsql.results import Explanation, Neighbor, Prediction, RankedMovie, Recommended, Share
from cfsql.store.catalog import describe_movies, movie_ids, user_id, user_keys
from cfsql.store.edits import checked_rating
from cfsql.sums.sql import VISITOR, SqlEngine

_CONTRIBUTORS = 3


def recommend(
    connection: Connection,
    who: Key | Mapping[Key, float],
    settings: Settings,
    length: int,
    wanted: ColumnElement[bool] | None,
) -> tuple[Lists, list[Recommended]]:
    """`who` is a user, or a visitor's ratings."""
    target, visitor = (
        (VISITOR, _visitor(connection, who)) if isinstance(who, Mapping) else (user_id(connection, who), None)
    )
    block = _block(SqlEngine(connection, wanted=wanted, visitor=visitor), target, settings, length)
    scored = tally(block, settings)
    lists = make_lists(scored, settings, length)
    sources = _contributors(scored, lists)
    keys = user_keys(connection, np.array([user for users in sources for user in users], np.int64))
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
        )
        for place, movie in enumerate(describe_movies(connection, lists.movies))
    ]


def _visitor(connection: Connection, rated: Mapping[Key, float]) -> Entries:
    if not 0 < len(rated) <= MAX_COUNT:
        raise InputError(f"a visitor needs from 1 to {MAX_COUNT:,} ratings")
    by_id = dict(zip(movie_ids(connection, rated).tolist(), map(checked_rating, rated.values()), strict=True))
    return entries(VISITOR, sorted(by_id), [by_id[movie] for movie in sorted(by_id)], np.nan)


def _contributors(scored: Tally, lists: Lists) -> list[list[int]]:
    block = scored.block
    cells = _cells(block, lists.movies)
    shares = np.where((block.rows(ones).at(cells) > 0) & ~lists.popular, scored.shares(cells), -np.inf)
    users = block.corpus.ratings.users[block.neighbors[0]]
    best = np.argsort(-shares.T.astype(np.float32), kind="stable")[:, :_CONTRIBUTORS]
    return [users[row[shares[row, place] > -np.inf]].tolist() for place, row in enumerate(best)]


def neighbors(connection: Connection, user: Key, settings: Settings) -> list[Neighbor]:
    engine = SqlEngine(connection)
    candidates = engine.candidates(user_id(connection, user), list(dict.fromkeys(["n", *sums_needed([settings])])))
    found = engine.nearest(candidates, settings)
    others, similarity = found.others[found.similarity != 0], found.similarity[found.similarity != 0]
    overlap, keys = candidates.sums["n"][0, find(candidates.others, others)], user_keys(connection, others)
    return [
        Neighbor(place + 1, keys[other], float(similarity[place]), int(overlap[place]))
        for place, other in enumerate(others.tolist())
    ]


def predictions(connection: Connection, user: Key, movies: Sequence[Key], settings: Settings) -> list[Prediction]:
    target, ids = user_id(connection, user), movie_ids(connection, movies)
    block = _block(SqlEngine(connection), target, settings, 0, ids)
    ratings, support = _predicted(block, settings, ids), block.rows(ones).at(_cells(block, ids)).sum(axis=0)
    return [
        Prediction(key_of(user), movie.key, movie.title, float(ratings[place]), int(support[place]))
        for place, movie in enumerate(describe_movies(connection, ids))
    ]


def explain(connection: Connection, user: Key, movie: Key, settings: Settings) -> Explanation:
    target, ids = user_id(connection, user), movie_ids(connection, [movie])
    engine = SqlEngine(connection)
    block = _block(engine, target, settings, 0, ids)
    scored, cells = tally(block, settings), _cells(block, ids)
    raters = np.flatnonzero(block.rows(ones).at(cells))
    users = block.corpus.ratings.users[block.neighbors[0, raters]]
    keys = user_keys(connection, users)
    columns = block.similarity[0], block.rows(stars).at(cells)[:, 0], scored.shares(cells)[:, 0]
    shares = [
        Share(keys[other], *(float(column[rater]) for column in columns))
        for other, rater in zip(users.tolist(), raters, strict=True)
    ]
    (described,) = describe_movies(connection, ids)
    sql = str(engine.query(target, sums_needed([settings])).compile(connection, compile_kwargs={"literal_binds": True}))
    return Explanation(
        user=key_of(user),
        movie=described.key,
        title=described.title,
        score=sum(share.contribution for share in shares),
        predicted_rating=float(_predicted(block, settings, ids)[0]),
        neighbors=int(np.count_nonzero(block.similarity)),
        shares=sorted(shares, key=lambda share: -share.contribution),
        remark=_remark(scored, ids),
        sql=sql,
        plan=backend_of(connection).plan(connection, sql),
    )


def _remark(scored: Tally, ids: Ints) -> str | None:
    block, ratings = scored.block, scored.block.corpus.ratings
    (column,), (cell,) = find(ratings.movies, ids), _cells(block, ids)
    if column in ratings.columns[block.own_places]:
        return "The user has rated it, so it is never listed."
    if not block.corpus.allowed[column]:
        return "It is hidden, so it is never listed."
    if cell < 0 or scored.scores()[0, cell] == -np.inf:
        return "The neighbors do not speak for it, so it can be listed only as a popular movie."
    return None


def similar(connection: Connection, movie: Key, settings: Settings) -> list[RankedMovie]:
    (found,) = SqlEngine(connection, by_movie=True).neighbors(movie_ids(connection, [movie]), [settings])
    return ranked(connection, found.others[found.similarity != 0], found.similarity[found.similarity != 0])


def ranked(connection: Connection, movies: Ints, scores: Floats) -> list[RankedMovie]:
    return [
        RankedMovie(place + 1, movie.key, movie.title, float(scores[place]))
        for place, movie in enumerate(describe_movies(connection, movies))
    ]


def _block(engine: SqlEngine, target: int, settings: Settings, length: int, movies: Ints | None = None) -> Block:
    (found,) = engine.neighbors(np.array([target]), [settings])
    return next(engine.blocks(found, length, movies))


def _cells(block: Block, movies: Ints) -> Ints:
    return block.cells(np.zeros(len(movies), int), find(block.corpus.ratings.movies, movies))


def _predicted(block: Block, settings: Settings, movies: Ints) -> Floats:
    return predict(block, settings, np.zeros(len(movies), int), find(block.corpus.ratings.movies, movies))
