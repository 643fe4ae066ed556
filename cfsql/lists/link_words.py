"""The words behind a link, for an explanation."""

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.method.arrays import Floats, Ints, find
from cfsql.method.kernels.matrix import Matrix, row_of
from cfsql.method.model import Model
from cfsql.method.terms import likeness_shares, thinness
from cfsql.method.words import words_of
from cfsql.store import links, texts

WORDS_SHOWN = 4


def words_behind(db: Transaction, sources: Ints, target: int) -> dict[int, list[str]]:
    """Return the weightiest words behind each source's link to the target. Sources without any are left out."""
    model = _model_around(db, np.append(sources, target))
    if model is None:
        return {}
    movies = model.movies
    (target_number,) = find(movies, np.array([target])).tolist()
    if target_number < 0:
        return {}
    pairs = _alike_pairs(model, np.flatnonzero(np.isin(movies, sources)), target_number)
    involved = movies[np.array(list(pairs.values()), int).ravel()]
    weightiest = texts.read_words(db, involved)
    all_words = {text.movie: words_of(text) for text in texts.read_texts(db, involved)}
    behind = {}
    for source, pair in pairs.items():
        one, other = movies[list(pair)].tolist()
        shared = [word for word in weightiest.get(one, []) if word in all_words.get(other, ())]
        behind[int(movies[source])] = shared[:WORDS_SHOWN]
    return behind


def _model_around(db: Transaction, movies: Ints) -> Model | None:
    """Read the rows of these movies, and of those that the thinly rated ones among them are like."""
    model = links.read_model(db, ("alike",), movies)
    if model is None or not len(model.alike.values):
        return None
    lenders = model.alike.scaled_rows(thinness(model.totals.count)).columns
    return links.read_model(db, ("next_links", "alike", "rated_links"), np.union1d(movies, model.movies[lenders]))


def _alike_pairs(model: Model, sources: Ints, target: int) -> dict[int, tuple[int, int]]:
    """Return the two movies whose likeness does most for each source's link to the target, where words made it.

    They are the source and the target if those are alike. Otherwise one is a third, on a path of `terms.py`.
    A link that ratings made has no such pair, unless the two are alike and one has few ratings.
    """
    shares = likeness_shares(model.alike)
    thin = thinness(model.totals.count)
    like_target = _whole_row(shares, target)
    links_to_target = _whole_row(model.rated_links.transposed(shares.height), target)
    pairs = {}
    for source in sources.tolist():
        if links_to_target[source] and not thin[source] and not thin[target]:
            continue
        linked = row_of(model.rated_links, source)
        alike = row_of(shares, source)
        through_linked = linked.values * like_target[linked.indexes]
        through_alike = alike.values * links_to_target[alike.indexes]
        if like_target[source]:
            pairs[source] = target, source
        elif thin[source] and target in alike.indexes:
            pairs[source] = source, target
        elif links_to_target[source] or target in row_of(model.next_links, source).indexes:
            continue
        elif thin[source] and through_alike.any():
            pairs[source] = source, int(alike.indexes[through_alike.argmax()])
        elif thin[target] and through_linked.any():
            pairs[source] = target, int(linked.indexes[through_linked.argmax()])
    return pairs


def _whole_row(matrix: Matrix, row: int) -> Floats:
    """Return a row of a square matrix with a cell for every column."""
    return np.bincount(*row_of(matrix, row), minlength=matrix.height)
