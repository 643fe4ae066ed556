"""LensKit: UserKNN in implicit mode, with 80 neighbors."""

import pandas as pd
from files import LIST_LENGTH, read_ratings, store_lists
from lenskit import batch, topn_pipeline
from lenskit.data import from_interactions_df
from lenskit.knn import UserKNNScorer

if __name__ == "__main__":  # LensKit's worker processes import this file
    users, movies, _ = read_ratings()
    data = from_interactions_df(pd.DataFrame({"user_id": users, "item_id": movies}))
    pipeline = topn_pipeline(UserKNNScorer(max_nbrs=80, feedback="implicit"), n=LIST_LENGTH)
    pipeline.train(data)
    lists = batch.recommend(pipeline, data.users.ids())
    store_lists((int(key.user_id), items.ids().tolist()) for key, items in lists)
