"""Importing this runs a small job, so that a process forked afterwards has little left to import and compile."""

import gc

from clients import random_ratings
from statement_cache import share_statements

from cfsql import Recommender

share_statements()
with Recommender(":memory:") as api:
    api.import_data(random_ratings(10, 20, 5), columns="user,movie,rating")
    api.import_data(random_ratings(10, 20, 5, seed=1), columns="user,movie,rating", replace=True, force=True)
    api.refresh()
gc.freeze()
