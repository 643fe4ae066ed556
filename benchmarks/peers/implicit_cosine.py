"""implicit: each movie's 20 nearest movies by cosine, which is its default."""

import numpy as np
from files import LIST_LENGTH, read_ratings, store_lists
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix

users, movies, stars = read_ratings()
ratings = csr_matrix((stars.astype(float), (users, movies)))
model = CosineRecommender()
model.fit(ratings, show_progress=False)

raters = np.flatnonzero(np.bincount(users))
best, _ = model.recommend(raters, ratings[raters], N=LIST_LENGTH)
store_lists(zip(raters.tolist(), best.tolist(), strict=True))
