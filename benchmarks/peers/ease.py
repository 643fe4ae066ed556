"""EASE on ratings: B = I − P / diag(P), with P = (XᵀX + λI)⁻¹, and scores XB."""

from collections.abc import Iterator

import numpy as np
from files import LIST_LENGTH, read_ratings, store_lists

REGULARIZATION = 400
BLOCK = 2_000

users, movies, stars = read_ratings()
ratings = np.zeros((users.max() + 1, movies.max() + 1), dtype=np.float32)
ratings[users, movies] = stars / stars.mean()  # λ is set for entries near 1

gram = ratings.T @ ratings
gram[np.diag_indices_from(gram)] += REGULARIZATION
weights = np.linalg.inv(gram)
weights /= -weights.diagonal()
np.fill_diagonal(weights, 0)


def lists() -> Iterator[tuple[int, list[int]]]:
    raters = np.flatnonzero(np.bincount(users))
    for start in range(0, raters.size, BLOCK):
        block = raters[start : start + BLOCK]
        rows = ratings[block]
        scores = np.where(rows > 0, -np.inf, rows @ weights)
        best = np.argpartition(scores, -LIST_LENGTH)[:, -LIST_LENGTH:]
        order = np.argsort(-np.take_along_axis(scores, best, axis=1))
        yield from zip(block.tolist(), np.take_along_axis(best, order, axis=1).tolist(), strict=True)


store_lists(lists())
