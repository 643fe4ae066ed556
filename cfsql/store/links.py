"""The stored model: `movie_links` for SQL readers, and a packed copy of all that was fitted for cfsql's own answers.

The packed copy names movies by their numbers in the model, so it is always replaced as a whole.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from sqlalchemy import Select, delete, insert, select, true, tuple_

from cfsql.db.transaction import Transaction
from cfsql.db.types import among_ids
from cfsql.method.arrays import Ints, records
from cfsql.method.blend import Blend
from cfsql.method.kernels.matrix import Matrix, Vector, row_of
from cfsql.method.model import FIGURES, Model
from cfsql.method.ratings import Totals
from cfsql.models import BasketLink, Movie, MovieLink, PackedLinks, PackedModel, State, Trend

_LINK = np.dtype([("movie", "<u4"), ("weight", "<f4")])
_TYPICAL_COUNT = select(State.scale_typical).scalar_subquery()
_MODEL = select(PackedModel.figures, PackedModel.blend, PackedModel.known_until, _TYPICAL_COUNT)

type MatrixName = Literal["links", "next_links", "alike", "rated_links"]
"""A matrix of `Model`, which is a column of `PackedLinks` too."""
ALL_MATRICES: tuple[MatrixName, ...] = get_args(MatrixName.__value__)
FOR_SCORING: tuple[MatrixName, ...] = ("links", "next_links")


def read_model(db: Transaction, matrices: tuple[MatrixName, ...], sources: Ints | None = None) -> Model | None:
    """Return the stored model with just these matrices filled in, or None if there is no model.

    With `sources`, the matrices have only the rows of those movies.
    """
    stored = db.rows(_MODEL)
    if not stored:
        return None
    packed_figures, blend, known_until, typical_count = stored[0]
    figures = np.frombuffer(packed_figures, FIGURES)

    rows = sorted(db.rows(_select_packed(matrices, sources is not None), ids=sources))
    numbers = figures["movie"].searchsorted([row[0] for row in rows])
    unpacked = dict.fromkeys(ALL_MATRICES, Matrix.empty(len(figures)))
    for position, name in enumerate(matrices, 1):
        unpacked[name] = _unpacked([row[position] for row in rows], numbers, len(figures))

    return Model(
        figures=figures,
        links=unpacked["links"],
        next_links=unpacked["next_links"],
        alike=unpacked["alike"],
        rated_links=unpacked["rated_links"],
        overall=Totals(figures["count"], figures["total"], figures["squares"]).summed(),
        blend=Blend(**json.loads(blend)),
        known_until=known_until,
        typical_count=typical_count,
    )


@cache
def _select_packed(matrices: tuple[MatrixName, ...], of_some: bool) -> Select[int]:
    """Return the query for each movie's id and its rows of these matrices. `of_some` narrows it to bound `ids`."""
    query = select(PackedLinks.id).add_columns(*(getattr(PackedLinks, name) for name in matrices))
    return query.where(among_ids(PackedLinks.id)) if of_some else query


def read_alike(db: Transaction, movies: Ints) -> dict[int, Vector]:
    """Return the ids and the likeness of the most alike movies, for those of these ids that have any."""
    model = read_model(db, ("alike",), movies) if len(movies) else None
    if model is None:
        return {}
    ids = model.movies
    alike = model.alike._replace(columns=ids[model.alike.columns])
    return {int(ids[row]): row_of(alike, row) for row in np.flatnonzero(alike.lengths).tolist()}


def read_blend(db: Transaction) -> Blend:
    """Return the stored blend, or the first guess if nothing has been fitted."""
    stored = db.scalar(select(PackedModel.blend))
    return Blend(**json.loads(stored)) if stored else Blend.first_guess(trust=0)


def _unpacked(rows: Sequence[bytes], numbers: Ints, height: int) -> Matrix:
    """Return a matrix that has the packed rows at these numbers, and no others."""
    lengths = np.zeros(height, np.int64)
    lengths[numbers] = [len(row) // _LINK.itemsize for row in rows]
    links = np.frombuffer(b"".join(rows), _LINK)
    return Matrix.of_rows(lengths, links["movie"].copy(), links["weight"].copy())


def _packed(links: Matrix) -> list[bytes]:
    """Return each row of the matrix as bytes."""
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
    matrices = [getattr(model, name) for name in ALL_MATRICES]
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


def write_links(db: Transaction, table: type[MovieLink | BasketLink], ids: Ints, links: Matrix, part: slice) -> None:
    """Replace the table's rows for a range of the movies, and for the ids between them.

    `ids` has an id for each movie's number, in ascending order.
    """
    from_start = table.movie_id >= int(ids[part.start]) if part.start else true()
    before_stop = table.movie_id < int(ids[part.stop]) if part.stop < len(ids) else true()
    db.execute(delete(table).where(from_start, before_stop))

    some = links.part(part)
    in_key_order = np.argsort(some.rows * len(ids) + some.columns)  # in which they are inserted fastest
    columns = {
        "movie_id": ids[part][some.rows],
        "linked_movie_id": ids[some.columns[in_key_order]],
        "weight": some.values[in_key_order],
    }
    db.insert_columns(table.__table__, columns)
