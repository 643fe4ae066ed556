"""Which movies are closely linked. Under the setting `varied`, a list holds no two that are.

Two movies are closely linked if each is among the other's five strongest links. That goes by ranks, so it holds for
links of any size. And it must hold both ways, so a bestseller that everything links to is not close to everything.
"""

import numpy as np

from cfsql.method.arrays import Ints, Records, find, records, steps
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.model import Model

CLOSEST = 5

PAIR = np.dtype([("movie", "i8"), ("other", "i8")])
NO_PAIRS = np.empty(0, PAIR)


def close_pairs(model: Model) -> Records:
    """Return the ids of the closely linked movies, as a PAIR record for each direction."""
    links = model.links
    strongest_first = np.lexsort((links.columns, -links.values, links.rows))
    strongest = strongest_first[steps(links.lengths) < CLOSEST]
    sources = links.rows[strongest]
    targets = links.columns[strongest].astype(np.int64)
    is_mutual = np.isin(sources * links.height + targets, targets * links.height + sources)
    movies = model.movies
    return records(PAIR, movies[sources[is_mutual]], movies[targets[is_mutual]])


def close_matrix(movies: Ints, pairs: Records) -> Matrix:
    """Return a row for each of these ascending ids, which names those of them that it is paired with."""
    rows = find(movies, pairs["movie"])
    columns = find(movies, pairs["other"])
    known = (rows >= 0) & (columns >= 0)
    return Matrix.of_entries(rows[known], columns[known], np.ones(known.sum(), np.float32), len(movies))
