"""The stored model: `movie_links` for SQL readers, and a packed copy of all that was fitted for cfsql's own answers.

The packed copy names movies by their numbers in the model, so it is always replaced as a whole.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np
from sqlalchemy import delete, insert, select, true

from cfsql.db.transaction import Transaction
from cfsql.db.types import among_ids
from cfsql.method.arrays import Ints, records
from cfsql.method.blend import Blend
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.model import FIGURES, Model
from cfsql.method.ratings import Totals
from cfsql.models import MovieLink, PackedLinks, PackedModel, State, Trend

_LINK = np.dtype([("movie", "<u4"), ("weight", "<f4")])
_TYPICAL_COUNT = select(State.scale_typical).scalar_subquery()
_MODEL = select(PackedModel.figures, PackedModel.blend, PackedModel.known_until, _TYPICAL_COUNT)
_SOME_LINKS = select(PackedLinks).where(among_ids(PackedLinks.id))


def read_model(db: Transaction, sources: Ints | None = None) -> Model | None:
    """Return the stored model, if there is one. With `sources`, its matrices have those movies' rows alone."""
    rows = db.rows(_MODEL)
    if not rows:
        return None
    ((packed_figures, blend, known_until, typical_count),) = rows
    figures = np.frombuffer(packed_figures, FIGURES)
    rows = sorted(db.rows(select(PackedLinks)) if sources is None else db.rows(_SOME_LINKS, ids=sources))
    ids, *matrices = zip(*rows, strict=True) if rows else [()] * len(PackedLinks.__table__.c)
    numbers = figures["movie"].searchsorted(ids)
    links, next_links, alike = (_unpacked(packed, numbers, len(figures)) for packed in matrices)
    overall = Totals(figures["count"], figures["total"], figures["squares"]).summed()
    return Model(figures, links, next_links, alike, overall, Blend(**json.loads(blend)), known_until, typical_count)


def read_blend(db: Transaction) -> Blend:
    stored = db.scalar(select(PackedModel.blend))
    return Blend(**json.loads(stored)) if stored else Blend.first_guess(trust=0)


def _unpacked(rows: Sequence[bytes], numbers: Ints, height: int) -> Matrix:
    lengths = np.zeros(height, np.int64)
    lengths[numbers] = [len(row) // _LINK.itemsize for row in rows]
    links = np.frombuffer(b"".join(rows), _LINK)
    return Matrix.of_rows(lengths, links["movie"].copy(), links["weight"].copy())


def _packed(links: Matrix) -> list[bytes]:
    joined = records(_LINK, links.columns, links.values).tobytes()
    starts = (links.starts * _LINK.itemsize).tolist()
    return [joined[start:stop] for start, stop in pairwise(starts)]


def write_model(db: Transaction, model: Model) -> None:
    """Replace the packed model and the trends."""
    for table in (PackedModel, PackedLinks, Trend):
        db.execute(delete(table))
    blend = json.dumps(asdict(model.blend))
    db.execute(
        insert(PackedModel).values(id=1, known_until=model.known_until, blend=blend, figures=model.figures.tobytes())
    )
    rows = zip(model.movies.tolist(), *map(_packed, (model.links, model.next_links, model.alike)), strict=True)
    db.insert_rows(PackedLinks.__table__, (row for row in rows if any(row[1:])))
    if model.trends:
        columns = {"id": model.movies, "recent": model.trends.share, "demand": model.trends.demand}
        db.insert_columns(Trend.__table__, columns)


def write_links(db: Transaction, model: Model, part: slice) -> None:
    """Replace the rows of `movie_links` for a range of the model's movies, and for the ids between them."""
    ids = model.movies
    from_start = MovieLink.movie_id >= int(ids[part.start]) if part.start else true()
    before_stop = MovieLink.movie_id < int(ids[part.stop]) if part.stop < len(ids) else true()
    db.execute(delete(MovieLink).where(from_start, before_stop))

    links = model.links.part(part)
    in_key_order = np.argsort(links.rows * len(ids) + links.columns)  # in which they are inserted fastest
    columns = {
        "movie_id": ids[part][links.rows],
        "linked_movie_id": ids[links.columns[in_key_order]],
        "weight": links.values[in_key_order],
    }
    db.insert_columns(MovieLink.__table__, columns)
