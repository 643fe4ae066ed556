"""implicit: alternating least squares with 20 factors, the ratings serving as confidences."""

import numpy as np
from files import LIST_LENGTH, read_ratings, store_lists
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

threadpool_limits(1, "blas")  # implicit runs its own threads, and asks for this

users, movies, stars = read_ratings()
ratings = csr_matrix((stars, (users, movies)))
model = AlternatingLeastSquares(factors=20, regularization=20, random_state=0)
model.fit(ratings, show_progress=False)

raters = np.flatnonzero(np.bincount(users))
best, _ = model.recommend(raters, ratings[raters], N=LIST_LENGTH)
store_lists(zip(raters.tolist(), best.tolist(), strict=True))
