"""The stored links, sequels and trends: reading them, writing them, and how far they are behind the ratings."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, delete, exists, select, true, update

from cfsql.db.database import backend_of, fetch, read_ids
from cfsql.db.types import among
from cfsql.method.arrays import Ints, distinct, slices
from cfsql.method.model import Model
from cfsql.method.sparse import LINK, Rows
from cfsql.method.trends import Trends
from cfsql.models import MovieLink, Sequels, State, Trend
from cfsql.store.state import links_behind
from cfsql.store.statistics import read_scale

_SEQUEL = np.dtype([(name, LINK[name]) for name in ("linked", "weight")])
_ROWS_AT_ONCE = 100_000
_QUICKLY_LINKED = 200_000


def read_links(connection: Connection, query: Select[Any]) -> NDArray[np.void]:
    with connection.execute(query) as result:
        return np.fromiter(cast(Any, result.cursor), LINK)


def read_sequels(connection: Connection, movies: Ints | None = None) -> NDArray[np.void]:
    """Of these movies, or of all."""
    rows = fetch(connection, select(Sequels).where(true() if movies is None else among(Sequels.id, movies)))
    joined = np.frombuffer(b"".join(packed for _, packed in rows), _SEQUEL)
    sequels = np.empty(len(joined), LINK)
    sequels["movie"] = np.repeat([movie for movie, _ in rows], [len(packed) // _SEQUEL.itemsize for _, packed in rows])
    sequels["linked"], sequels["weight"] = joined["linked"], joined["weight"]
    return sequels


def hot_movies(connection: Connection) -> Ints:
    return read_ids(connection, select(Trend.id).where(Trend.hot > 0))


def read_trends(connection: Connection, movies: Ints, needed: Ints) -> Trends:
    """With an element for each of these sorted ids. Only `factor` and `hot` are read, and only for the `needed`."""
    query, trends = select(Trend.id, Trend.hot, Trend.factor), Trends.none(len(movies))
    rows = np.array(fetch(connection, query.where(among(Trend.id, needed))), "i8,f8,f8")
    places = movies.searchsorted(rows["f0"])
    trends.hot[places], trends.factor[places] = rows["f1"], rows["f2"]
    return trends


def read_model(connection: Connection, rated: Ints) -> Model:
    """Its movies are the `rated` ones and any others that it names."""
    links, sequels = read_links(connection, select(MovieLink)), read_sequels(connection)
    named = [some[name] for some in (links, sequels) for name in ("movie", "linked")]
    movies = distinct(np.concatenate([rated, hot_movies(connection), *named]))[0]
    trends = read_trends(connection, movies, movies)
    typical = connection.execute(select(State.scale_typical)).scalar_one()
    return Model(movies, Rows.of_links(links, movies), Rows.of_links(sequels, movies), trends, typical)


def writes(model: Model) -> Iterator[Callable[[Connection], None]]:
    """The transactions that store a model. Each replaces all that is stored for a range of movies."""
    for part in list(slices(model.links.lengths + 20, _ROWS_AT_ONCE)) or [slice(0, 0)]:
        yield partial(_write, model, part)


def _write(model: Model, part: slice, connection: Connection) -> None:
    backend, ids, movies = backend_of(connection), model.movies, model.movies[part]
    for column in (MovieLink.movie_id, Sequels.id, Trend.id):
        start = column >= int(ids[part.start]) if part.start else true()
        stop = column < int(ids[part.stop]) if part.stop < len(ids) else true()
        connection.execute(delete(column.class_).where(start, stop))

    links, sequels = model.links.part(part), model.sequels.part(part)
    columns = {"movie_id": movies[links.owners], "linked_movie_id": ids[links.columns], "weight": links.values}
    backend.insert_arrays(connection, MovieLink.__table__, columns)
    if model.trends.recent.any():
        packed = np.empty(len(sequels.values), _SEQUEL)
        packed["linked"], packed["weight"] = ids[sequels.columns], sequels.values
        blobs = (own.tobytes() for own in np.split(packed, sequels.starts[1:-1]))
        backend.insert_rows(connection, Sequels.__table__, zip(movies.tolist(), blobs, strict=True))
        trends = {name: getattr(model.trends, name)[part] for name in ("recent", "factor", "hot", "demand")}
        backend.insert_arrays(connection, Trend.__table__, {"id": movies, **trends})


def mark_linked(connection: Connection, model: Model, clock: int | None, ratings: int) -> None:
    """`clock` is that of the snapshot which the model is from, and `ratings` how many that held."""
    values = {"linked_clock": clock, "linked_ratings": ratings, "scale_typical": model.typical}
    values["latest_time"] = model.trends.latest
    connection.execute(update(State).values(**values, has_links=exists(MovieLink.weight.label("any"))))


def claim_missing_links(connection: Connection) -> bool:
    """If missing links take long to build, keep other answers from building them too, and return True.

    They are marked as behind by half of the ratings, so they stay due for a refresh.
    """
    ratings = int(read_scale(connection).count)
    if ratings < _QUICKLY_LINKED or links_behind(connection) < 1:
        return False
    values = {"linked_clock": State.clock - ratings // 2, "linked_ratings": ratings, "has_links": False}
    connection.execute(update(State).values(values))
    return True
