"""The stored links, sequels and trends."""

import numpy as np
from sqlalchemy import delete, select, true

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints, Records, distinct, records
from cfsql.method.model import Model
from cfsql.method.sparse import LINK, Sparse
from cfsql.method.trends import TREND, no_trends
from cfsql.models import MovieLink, Sequels, State, Trend
from cfsql.store.packed import pack, read_packed, unpack


def read_links(db: Transaction, movies: Ints | None = None, linked: Ints | None = None) -> Records:
    query = select(MovieLink).where(among(MovieLink.movie_id, movies), among(MovieLink.linked_movie_id, linked))
    return db.array(query, LINK)


def read_model(db: Transaction, rated: Ints, own: Ints | None = None, *others: Ints) -> Model:
    """All of it or, for one user's `own` movies, no links and only their sequels.

    Its movies are the `rated` ones, the `others`, and any that it names. Only rated and hot ones have their trends.
    """
    links = read_links(db) if own is None else np.empty(0, LINK)
    sequels = unpack(read_packed(db, Sequels, own), LINK)
    query = select(Trend.id, Trend.factor, Trend.hot)
    found = db.array(query.where(among(Trend.id, rated)).union_all(query.where(Trend.hot > 0)), "i8,f8,f8")
    named = (some[name] for some in (links, sequels) for name in ("movie", "linked"))
    movies = distinct(np.concatenate([rated, found["f0"], *others, *named]))[0]
    trends = no_trends(len(movies))
    trends[["factor", "hot"]][movies.searchsorted(found["f0"])] = found[["f1", "f2"]]
    typical = db.execute(select(State.scale_typical)).scalar_one()
    return Model(movies, Sparse.of_links(links, movies), Sparse.of_links(sequels, movies), trends, typical)


def write_model(db: Transaction, model: Model, part: slice) -> None:
    """Replace all that is stored for a range of its movies, and for the ids between them."""
    ids, movies = model.movies, model.movies[part]
    for column in (MovieLink.movie_id, Sequels.id, Trend.id):
        start = column >= int(ids[part.start]) if part.start else true()
        stop = column < int(ids[part.stop]) if part.stop < len(ids) else true()
        db.execute(delete(column.class_).where(start, stop))

    links, sequels = model.links.part(part), model.sequels.part(part)
    columns = {"movie_id": movies[links.owners], "linked_movie_id": ids[links.columns], "weight": links.values}
    db.insert_columns(MovieLink.__table__, columns)
    if model.trends["recent"].any():
        packed = pack(records(LINK, movies[sequels.owners], ids[sequels.columns], sequels.values))
        db.insert_rows(Sequels.__table__, packed.items())
        db.insert_columns(
            Trend.__table__, {"id": movies} | {name: model.trends[name][part] for name in TREND.names or ()}
        )
