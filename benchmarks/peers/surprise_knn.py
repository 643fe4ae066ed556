"""Surprise: KNNWithMeans on Pearson similarity, ranking by predicted rating as its FAQ does."""

import sys
from heapq import nlargest

from files import LIST_LENGTH, store_lists
from surprise import Dataset, KNNWithMeans, Reader

data = Dataset.load_from_file(sys.argv[1], Reader("ml-100k")).build_full_trainset()
model = KNNWithMeans(k=80, sim_options={"name": "pearson"}, verbose=False).fit(data)


def best_unrated(inner_user: int) -> list[int]:
    user = data.to_raw_uid(inner_user)
    rated = {movie for movie, _ in data.ur[inner_user]}
    unrated = (data.to_raw_iid(movie) for movie in data.all_items() if movie not in rated)
    best = nlargest(LIST_LENGTH, unrated, key=lambda movie: model.predict(user, movie, clip=False).est)
    return [int(movie) for movie in best]


store_lists((int(data.to_raw_uid(user)), best_unrated(user)) for user in data.all_users())
