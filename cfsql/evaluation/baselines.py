"""What a site can do without a recommender."""

import numpy as np

from cfsql.method.arrays import Floats, Ints, find
from cfsql.method.ratings import Entries


def bestsellers(train: Entries, share: float = 1) -> Ints:
    """Every movie, by its number of ratings among the latest `share` of them all, and then among all."""
    movies, columns = np.unique(train["movie"], return_inverse=True)
    times = np.nan_to_num(train["time"], nan=-np.inf)
    lately = np.bincount(columns, times >= np.quantile(times, 1 - share, method="lower"))
    return movies[np.lexsort((-np.bincount(columns), -lately))]


def biases(train: Entries, test: Entries) -> Floats:
    """Predictions: the mean rating, plus the movie's and the user's damped departures from it."""
    mean = train["rating"].mean()
    left, predicted = train["rating"] - mean, np.full(len(test), mean)
    for side, damping in (("movie", 8), ("user", 6)):
        ids, places = np.unique(train[side], return_inverse=True)
        bias = np.bincount(places, left) / (np.bincount(places) + damping)
        left -= bias[places]
        predicted += np.r_[bias, 0][find(ids, test[side])]
    return np.clip(predicted, train["rating"].min(), train["rating"].max())
