"""All that is worked out ahead for the movies, and stored: their links, their sequels and their trends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cfsql.method import constants as tuned
from cfsql.method.arrays import Floats, Ints, Records, slices
from cfsql.method.history import Targets, histories
from cfsql.method.links import Parallel, fit_links
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.method.sparse import Grid, Sparse
from cfsql.method.trends import has_times, no_trends, trends

_CELLS_AT_ONCE = 4_000_000
_GAPS = np.r_[-tuned.SEQUEL_WINDOW : 0, 1 : tuned.SEQUEL_WINDOW + 1]
_NEARNESS = np.exp(-np.abs(_GAPS) / tuned.SEQUEL_SPAN) * np.where(_GAPS < 0, 1, tuned.SEQUEL_BACKWARDS)
"""Histories start with the latest rating, so what came next stands before."""


@dataclass(frozen=True)
class Model:
    """`links` and `sequels` have a row and a column for each of `movies`. A sequel is what is rated next."""

    movies: Ints
    links: Sparse
    sequels: Sparse
    trends: Records
    typical: float = 1
    """See `Scale.typical`."""
    latest: float | None = None
    """The time up to which the demand is counted, where there are times."""

    @classmethod
    def blank(cls, movies: Ints) -> Self:
        return cls(movies, Sparse.empty(len(movies)), Sparse.empty(len(movies)), no_trends(len(movies)))


def build_model(everyone: Targets, scale: Scale, settings: Settings, parallel: Parallel) -> Model:
    ratings, size = everyone.ratings, len(everyone.ratings.movies)
    if not len(ratings.values):
        return Model.blank(ratings.movies)
    history = everyone.history if settings.fitted else histories(ratings, settings.max_history)
    positive = ratings.values[ratings.values > 0] if scale.counts else ()
    scale = replace(scale, typical=float(np.median(positive)) if len(positive) else 1)
    timely, latest = trends(ratings, scale, settings.trend) if has_times(ratings) else (no_trends(size), None)
    fitted = fit_links(history, scale, settings.regularization, parallel)
    sequence, places = (None, fitted) if latest is None else _sequences(history)

    cost = np.maximum(size, 50 * len(_GAPS) * places.lengths)
    parts = ((part.start, fitted.part(part), places.part(part)) for part in slices(cost, _CELLS_AT_ONCE))
    shared = ratings.movie_totals.count, timely["factor"], sequence
    links, sequels = zip(*parallel(_outgoing, shared, parts), strict=True)
    return Model(ratings.movies, Sparse.stacked(links), Sparse.stacked(sequels), timely, scale.typical, latest)


def _sequences(history: Ratings) -> tuple[Ints, Sparse]:
    """The timed ratings' columns with gaps of -1 between the users, and for each movie its places among them."""
    places = np.arange(len(history.columns)) + (history.owners + 1) * tuned.SEQUEL_WINDOW
    timed = ~np.isnan(history.times)
    sequence = np.full(places[-1] + tuned.SEQUEL_WINDOW + 1, -1, np.int32)
    places, columns = places[timed], history.columns[timed]
    sequence[places] = columns
    return sequence, Sparse.grouped(columns, places, places, len(history.movies))


def _outgoing(shared: tuple[Floats, Floats, Ints | None], part: tuple[int, Sparse, Sparse]) -> Sequence[Sparse]:
    """Some movies' links and sequels, with the factors that belong to their targets.

    Two ratings that are g places apart count e^(−g/2) for a sequel, and half of that backwards,
    over (raters + 20)^0.7 · (the sequel's raters + 20)^0.3. To that comes 0.25 of the fitted weight.
    """
    (raters, trend, sequence), (first, fitted, places) = shared, part
    count, size = len(fitted.lengths), len(raters)
    linked = fitted.owners * size + fitted.columns
    grid = Grid(count, size, linked)
    weights = grid.sums(grid.cells[0], fitted.values)
    weights[weights > 0] *= (weights[weights > 0] / tuned.USUAL_LINK) ** (tuned.LINK_POWER - 1)
    weights *= ((raters + tuned.RATERS_DAMPING) ** -tuned.LINK_DISCOUNT * trend)[grid.columns]
    links = _kept(grid, weights, tuned.LINKS_KEPT)
    if sequence is None:
        return links, Sparse.empty(count)

    around = sequence.take(places.columns[:, None] + _GAPS)
    followed = (around + (places.owners * size)[:, None])[around >= 0]
    grid = Grid(count, size, linked, followed)
    weights = grid.sums(grid.cells[1], np.broadcast_to(_NEARNESS, around.shape)[around >= 0])
    weights *= (raters[first : first + count, None] + tuned.SEQUEL_DAMPING) ** -tuned.SEQUEL_SOURCE_POWER
    weights *= ((raters + tuned.SEQUEL_DAMPING) ** (tuned.SEQUEL_SOURCE_POWER - 1))[grid.columns]
    weights += grid.sums(grid.cells[0], tuned.SEQUEL_LINKS * fitted.values)
    return links, _kept(grid, weights * trend[grid.columns], tuned.SEQUELS_KEPT)


def _kept(grid: Grid, weights: Floats, count: int) -> Sparse:
    """Each row's strongest weights above 0, in the order of their columns."""
    best = Sparse.best(grid.columns, weights, count, 0)
    order = np.argsort(best.owners << 32 | best.columns)
    return Sparse(best.starts, best.columns[order].astype(np.int32), best.values[order])
