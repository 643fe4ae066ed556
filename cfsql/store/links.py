"""The stored model: `movie_links` for SQL readers, and a packed copy of all that was fitted for cfsql's own answers.

The packed copy names movies by their numbers in the model, so it is always replaced as a whole.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np
from sqlalchemy import delete, insert, literal, select, true, tuple_

from cfsql.db.transaction import Transaction
from cfsql.db.types import among_ids
from cfsql.method.arrays import Ints, records
from cfsql.method.blend import Blend
from cfsql.method.kernels.matrix import Matrix, Vector, row_of
from cfsql.method.model import FIGURES, Model
from cfsql.method.ratings import Totals
from cfsql.models import Movie, MovieLink, PackedLinks, PackedModel, State, Trend

_LINK = np.dtype([("movie", "<u4"), ("weight", "<f4")])
_TYPICAL_COUNT = select(State.scale_typical).scalar_subquery()
_MODEL = select(PackedModel.figures, PackedModel.blend, PackedModel.known_until, _TYPICAL_COUNT)
_LINKS = select(PackedLinks.id, PackedLinks.links, PackedLinks.next_links, PackedLinks.alike)
_ALL_LINKS = {True: _LINKS.add_columns(PackedLinks.rated_links), False: _LINKS.add_columns(literal(b""))}
_SOME_LINKS = {with_rated: query.where(among_ids(PackedLinks.id)) for with_rated, query in _ALL_LINKS.items()}


def read_model(db: Transaction, sources: Ints | None = None, *, with_rated_links: bool = False) -> Model | None:
    """Return the stored model, if there is one. With `sources`, its matrices have those movies' rows alone."""
    rows = db.rows(_MODEL)
    if not rows:
        return None
    ((packed_figures, blend, known_until, typical_count),) = rows
    figures = np.frombuffer(packed_figures, FIGURES)
    if sources is None:
        rows = sorted(db.rows(_ALL_LINKS[with_rated_links]))
    else:
        rows = sorted(db.rows(_SOME_LINKS[with_rated_links], ids=sources))
    ids, *matrices = zip(*rows, strict=True) if rows else [()] * len(PackedLinks.__table__.c)
    numbers = figures["movie"].searchsorted(ids)
    links, next_links, alike, rated_links = (_unpacked(packed, numbers, len(figures)) for packed in matrices)
    overall = Totals(figures["count"], figures["total"], figures["squares"]).summed()
    blend = Blend(**json.loads(blend))
    return Model(figures, links, next_links, alike, rated_links, overall, blend, known_until, typical_count)


def read_alike(db: Transaction, movies: Ints) -> dict[int, Vector]:
    """Return the ids and the likeness of the most alike movies, for those of these ids that have any."""
    model = read_model(db, movies) if len(movies) else None
    if model is None:
        return {}
    ids = model.movies
    alike = model.alike._replace(columns=ids[model.alike.columns])
    return {int(ids[row]): row_of(alike, row) for row in np.flatnonzero(alike.lengths).tolist()}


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
    write_packed(db, model)
    db.execute(delete(Trend))
    if model.trends:
        columns = {"id": model.movies, "recent": model.trends.share, "demand": model.trends.demand}
        db.insert_columns(Trend.__table__, columns)


def write_packed(db: Transaction, model: Model) -> None:
    """Replace the packed model."""
    for table in (PackedModel, PackedLinks):
        db.execute(delete(table))
    blend = json.dumps(asdict(model.blend))
    db.execute(
        insert(PackedModel).values(id=1, known_until=model.known_until, blend=blend, figures=model.figures.tobytes())
    )
    matrices = model.links, model.next_links, model.alike, model.rated_links
    rows = zip(model.movies.tolist(), *map(_packed, matrices), strict=True)
    db.insert_rows(PackedLinks.__table__, (row for row in rows if any(row[1:])))


def change_links(db: Transaction, ids: Ints, dropped: Matrix, added: Matrix) -> int:
    """Take some links out of `movie_links` and put others in. `ids` has an id for each movie's number.

    Return how many more rows the table has now.
    """
    exists = np.isin(ids, db.ids(select(Movie.id)))
    added = added.where(exists[added.rows] & exists[added.columns])
    touched = dropped.joined(added)
    sources, targets = np.divmod(np.unique(touched.rows * len(ids) + touched.columns), len(ids))
    with db.temporary_copy(MovieLink.__table__, ["movie_id", "linked_movie_id"]) as outdated:
        db.insert_columns(outdated, {"movie_id": ids[sources], "linked_movie_id": ids[targets]})
        is_outdated = tuple_(MovieLink.movie_id, MovieLink.linked_movie_id).in_(select(outdated))
        deleted = db.execute(delete(MovieLink).where(is_outdated)).rowcount
    columns = {"movie_id": ids[added.rows], "linked_movie_id": ids[added.columns], "weight": added.values}
    db.insert_columns(MovieLink.__table__, columns)
    return len(added.values) - deleted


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
