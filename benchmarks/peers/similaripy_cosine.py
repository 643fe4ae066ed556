"""similaripy: the 80 nearest users by cosine, and scores Σ similarity · rating."""

import numpy as np
import similaripy
from files import LIST_LENGTH, read_ratings, store_lists
from scipy.sparse import csr_array

users, movies, stars = read_ratings()
ratings = csr_array((stars, (users, movies)))
# One more than 80, because each user is returned as their own nearest neighbor.
neighbors = similaripy.cosine(ratings, k=81, verbose=False, format_output="csr")
best = similaripy.dot_product(
    neighbors, ratings, k=LIST_LENGTH, filter_cols=ratings, verbose=False, format_output="csr"
)

owners = np.repeat(np.arange(best.shape[0]), np.diff(best.indptr))
ranked = best.indices[np.lexsort((-best.data, owners))].tolist()
bounds = best.indptr.tolist()
store_lists((user, ranked[bounds[user] : bounds[user + 1]]) for user in range(best.shape[0]))
