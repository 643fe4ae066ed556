"""The baseline for `cfsql import`: pandas loads the ratings into SQLite, and they are indexed both ways."""

import sqlite3
import sys
from contextlib import closing

import pandas as pd

ratings = pd.read_csv(sys.argv[1], sep="\t", names=["user_id", "movie_id", "rating", "rated_at"])
with closing(sqlite3.connect(sys.argv[2])) as database, database:
    ratings.to_sql("ratings", database, index=False)
    database.execute("CREATE UNIQUE INDEX by_user ON ratings (user_id, movie_id)")
    database.execute("CREATE INDEX by_movie ON ratings (movie_id, user_id, rating)")
