"""Many records as one value, which reads many times faster than rows: each user's ratings, and a movie's sequels."""

from typing import Any

import numpy as np
from sqlalchemy import select

from cfsql.db.transaction import Transaction
from cfsql.db.types import Epoch, among
from cfsql.method.arrays import Ints, Records, batches, runs, starts_of
from cfsql.method.ratings import ENTRY, Entries
from cfsql.method.scale import Scale
from cfsql.models import PackedRatings, Rating, Sequels
from cfsql.store.state import changed

USERS_AT_ONCE = 1000


def read_ratings(db: Transaction, users: Ints | None, scale: Scale) -> Entries:
    """The ratings of these users, or of all, as they are now: clipped to the scale, and sorted by user and movie."""
    outdated, packed = db.ids(changed("user_id").distinct()), read_packed(db, PackedRatings, users)
    for some in batches(outdated if users is None else np.intersect1d(outdated, users), USERS_AT_ONCE):
        packed |= dict.fromkeys(some.tolist(), b"") | pack(read_rows(db, some))
    rated = unpack(packed, ENTRY)
    rated["rating"] = scale.clip(rated["rating"])
    return rated


def read_rows(db: Transaction, users: Ints) -> Entries:
    """These users' ratings from the table itself."""
    query = select(Rating.user_id, Rating.movie_id, Rating.rating, Epoch(Rating.rated_at))
    return db.array(query.where(among(Rating.user_id, users)).order_by(Rating.user_id, Rating.movie_id), ENTRY)


def read_packed(db: Transaction, table: type[PackedRatings | Sequels], ids: Ints | None) -> dict[int, bytes]:
    return dict(db.rows(select(table.id, table.packed).where(among(table.id, ids))))


def pack(found: Records) -> dict[int, bytes]:
    """By their first field, an id by which they are sorted, the other fields' bytes."""
    halves = _halves(found)
    (ids, lengths), joined = runs(halves["id"]), halves["rest"].tobytes()
    starts = (starts_of(lengths) * halves["rest"].itemsize).tolist()
    return {id_: joined[start:stop] for id_, start, stop in zip(ids.tolist(), starts, starts[1:], strict=False)}


def unpack(packed: dict[int, bytes], kind: np.dtype[np.void]) -> Records:
    """It empties `packed`, so that the records are not held three times."""
    ids = sorted(packed)
    lengths = np.array([len(packed[id_]) for id_ in ids], np.int64) // (kind.itemsize - 8)
    found, start = np.empty(lengths.sum(), kind), 0
    _halves(found)["id"], rest = np.repeat(ids, lengths), _halves(found)["rest"]
    for some in batches(np.array(ids), USERS_AT_ONCE):
        joined = np.frombuffer(b"".join(map(packed.pop, some.tolist())), rest.dtype)
        rest[start : (start := start + len(joined))] = joined
    return found


def _halves(found: Records) -> Any:
    return found.view([("id", "<i8"), ("rest", f"V{found.itemsize - 8}")])
