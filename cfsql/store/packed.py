"""Each user's ratings as one value, which reads many times faster than rows."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import select

from cfsql.db.transaction import Transaction
from cfsql.db.types import Epoch, among, among_ids
from cfsql.method.arrays import Ints, batches, runs, starts_of
from cfsql.method.ratings import ENTRY, Entries
from cfsql.method.scale import Scale
from cfsql.models import Change, PackedRatings, Rating
from cfsql.store.state import changed

USERS_AT_ONCE = 1000
BYTES_PER_RATING = ENTRY.itemsize - ENTRY["user"].itemsize
"""A packed rating is an entry without its user."""
_PACKED = np.dtype(f"V{BYTES_PER_RATING}")
_HALVES = np.dtype([("user", ENTRY["user"]), ("packed", _PACKED)])
_PACKED_RATINGS = select(PackedRatings.id, PackedRatings.packed).where(among_ids(PackedRatings.id))
_OUTDATED = changed("user_id").distinct()
_SOME_OUTDATED = _OUTDATED.where(among_ids(Change.user_id))


def read_ratings(db: Transaction, users: Ints | None, scale: Scale) -> Entries:
    """Return these users' ratings, or everyone's, as they are now: clipped to the scale, sorted by user and movie."""
    if users is None:
        return _read_all_ratings(db, scale)
    packed = read_packed(db, users)
    outdated = db.ids(_SOME_OUTDATED, ids=users)
    for some in batches(outdated, USERS_AT_ONCE):
        packed |= dict.fromkeys(some.tolist(), b"")
        packed |= pack(read_rows(db, some))
    rated = unpack(packed)
    rated["rating"] = scale.clip(rated["rating"])
    return rated


def read_in_batches(db: Transaction, scale: Scale) -> Iterator[Entries]:
    """Yield everyone's ratings as `read_ratings` gives them, for some users at a time."""
    everyone = np.union1d(db.ids(select(PackedRatings.id)), db.ids(_OUTDATED))
    for users in batches(everyone, USERS_AT_ONCE):
        yield read_ratings(db, users, scale)


def _read_all_ratings(db: Transaction, scale: Scale) -> Entries:
    """Return everyone's ratings, read in batches, since memory for all packed values at once would never be freed."""
    rated = np.empty(0, ENTRY)
    for part in read_in_batches(db, scale):
        start = len(rated)
        rated.resize(start + len(part), refcheck=False)
        rated[start:] = part
    return rated


def read_rows(db: Transaction, users: Ints) -> Entries:
    """Return these users' ratings from the table `ratings`, sorted by user and movie."""
    query = select(Rating.user_id, Rating.movie_id, Rating.rating, Epoch(Rating.rated_at))
    return db.array(query.where(among(Rating.user_id, users)).order_by(Rating.user_id, Rating.movie_id), ENTRY)


def read_packed(db: Transaction, users: Ints) -> dict[int, bytes]:
    """Return these users' packed ratings as they were when the change log was last applied."""
    return dict(db.rows(_PACKED_RATINGS, ids=users))


def pack(rated: Entries) -> dict[int, bytes]:
    """Return each user's movies, ratings and times as bytes. `rated` is sorted by user."""
    users, lengths = runs(rated["user"])
    joined = rated.view(_HALVES)["packed"].tobytes()
    starts = (starts_of(lengths) * BYTES_PER_RATING).tolist()
    return {user: joined[start:stop] for user, start, stop in zip(users.tolist(), starts, starts[1:], strict=False)}


def unpack(packed: dict[int, bytes]) -> Entries:
    """Return the ratings in the order of their users. It empties `packed`, so that they are not held three times."""
    users = np.array(sorted(packed), np.int64)
    lengths = np.array([len(packed[user]) for user in users.tolist()], np.int64) // BYTES_PER_RATING
    rated = np.empty(lengths.sum(), _HALVES)
    rated["user"] = users.repeat(lengths)
    start = 0
    for some in batches(users, USERS_AT_ONCE):
        joined = np.frombuffer(b"".join(map(packed.pop, some.tolist())), _PACKED)
        rated["packed"][start : start + len(joined)] = joined
        start += len(joined)
    return rated.view(ENTRY)
