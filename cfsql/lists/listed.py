"""The form in which either engine hands over lists, to be stored, shown or judged."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Ints, Records, steps
from cfsql.method.everyone import Lists

LISTED = np.dtype(
    [
        ("user", "i8"),
        ("rank", "i8"),
        ("movie", "i8"),
        ("score", "f8"),
        ("predicted", "f8"),
        ("popular", "?"),
        ("because", "i8"),
    ]
)
"""A place in a list. `because` is the movie itself where none of the user's own is a reason for it."""


class UserLists(NamedTuple):
    """Some users' ids, their lists end to end, and the clock of the snapshot that those are from."""

    users: Ints
    places: Records
    clock: int


def with_ids(lists: Lists, users: Ints, movies: Ints) -> Records:
    """Return the lists of these `users` as LISTED records. `movies` holds the id for each movie's number."""
    places = np.empty(len(lists.movies), LISTED)
    places["user"] = users.repeat(lists.lengths)
    places["rank"] = steps(lists.lengths) + 1
    places["movie"] = movies[lists.movies]
    places["score"] = lists.scores
    places["predicted"] = lists.predicted_ratings
    places["popular"] = ~lists.is_personal
    places["because"] = movies[np.where(lists.reasons >= 0, lists.reasons, lists.movies)]
    return places
