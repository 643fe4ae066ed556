"""The most often rated movies that each user has not rated."""

from itertools import islice

import numpy as np
from files import LIST_LENGTH, read_ratings, store_lists

users, movies, _ = read_ratings()
ranking = np.argsort(-np.bincount(movies), kind="stable").tolist()
histories = np.split(movies[np.argsort(users)], np.bincount(users).cumsum()[:-1])


def unrated(history: np.ndarray) -> list[int]:
    rated = set(history.tolist())
    return list(islice((movie for movie in ranking if movie not in rated), LIST_LENGTH))


store_lists((user, unrated(history)) for user, history in enumerate(histories) if history.size)
