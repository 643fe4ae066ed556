"""The two ends that every peer shares: `python PEER.py RATINGS DATABASE`."""

import sqlite3
import sys
from collections.abc import Iterable
from contextlib import closing

import numpy as np

LIST_LENGTH = 10


def read_ratings() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Users, movies and ratings. The ids are small integers, so they serve as matrix indexes."""
    return tuple(np.loadtxt(sys.argv[1], dtype="i4,i4,f4", usecols=(0, 1, 2), unpack=True))


def store_lists(lists: Iterable[tuple[int, Iterable[int]]]) -> None:
    """Write each user's movies, best first."""
    rows = ((user, rank, movie) for user, movies in lists for rank, movie in enumerate(movies, 1))
    with closing(sqlite3.connect(sys.argv[2])) as database, database:
        database.execute("CREATE TABLE recommendations (user_id INTEGER, rank INTEGER, movie_id INTEGER)")
        database.executemany("INSERT INTO recommendations VALUES (?, ?, ?)", rows)
