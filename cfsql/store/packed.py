"""Each user's ratings as one value, which reads many times faster than rows."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from cfsql.db.database import fetch, read_ids
from cfsql.db.types import Epoch, among
from cfsql.method.arrays import Ints, batches, runs
from cfsql.method.ratings import ENTRY, Entries
from cfsql.method.scale import Scale
from cfsql.models import PackedRatings, Rating
from cfsql.store.state import changed

PACKED = np.dtype([(name, ENTRY[name]) for name in ("movie", "rating", "time")])
"""The stored form of one rating, which is not clipped."""
USERS_AT_ONCE = 1000


def read_ratings(connection: Connection, users: Ints | None, scale: Scale) -> Entries:
    """The ratings of these users, or of all, as they are now: clipped to the scale, and sorted by user and movie."""
    outdated = read_ids(connection, changed("user_id").distinct())
    packed = _read_packed(connection, users)
    for some in batches(outdated if users is None else np.intersect1d(outdated, users), USERS_AT_ONCE):
        packed |= dict.fromkeys(some.tolist(), b"") | pack(read_rows(connection, some))
    rated = _unpack(packed)
    rated["rating"] = scale.clip(rated["rating"])
    return rated


def read_folded(connection: Connection, users: Ints) -> Entries:
    """These users' ratings as they were last folded."""
    return _unpack(_read_packed(connection, users))


def read_rows(connection: Connection, users: Ints) -> Entries:
    """These users' ratings from the table itself."""
    query = select(Rating.user_id, Rating.movie_id, Rating.rating, Epoch(Rating.rated_at))
    query = query.where(among(Rating.user_id, users)).order_by(Rating.user_id, Rating.movie_id)
    return np.array(fetch(connection, query), ENTRY)


def pack(rated: Entries) -> dict[int, bytes]:
    users, lengths = runs(rated["user"])
    joined = rated[list(PACKED.names or ())].astype(PACKED).tobytes()
    ends = (np.cumsum(lengths) * PACKED.itemsize).tolist()
    return {user: joined[a:b] for user, a, b in zip(users.tolist(), [0, *ends], ends, strict=False)}


def _read_packed(connection: Connection, users: Ints | None) -> dict[int, Any]:
    query = select(PackedRatings.id, PackedRatings.packed)
    return dict(fetch(connection, query if users is None else query.where(among(PackedRatings.id, users))))


def _unpack(packed: dict[int, bytes]) -> Entries:
    """It empties `packed`, so that the ratings are not held three times."""
    users = sorted(packed)
    lengths = np.array([len(packed[user]) for user in users], np.int64) // PACKED.itemsize
    rated, start = np.empty(lengths.sum(), ENTRY), 0
    rated["user"] = np.repeat(users, lengths)
    rest = rated.view([("user", ENTRY["user"]), ("rest", f"V{PACKED.itemsize}")])["rest"]
    for some in batches(np.array(users), USERS_AT_ONCE):
        joined = np.frombuffer(b"".join(map(packed.pop, some.tolist())), rest.dtype)
        rest[start : (start := start + len(joined))] = joined
    return rated
