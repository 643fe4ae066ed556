"""Reading the groups and the close links, and applying them to a ranking that the database makes."""

from collections.abc import Callable

import numpy as np
from sqlalchemy import ColumnElement, Select, and_, or_, select

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints, Records
from cfsql.method.groups import GROUPED, NO_GROUP
from cfsql.method.picking import ListRules, finish, offer, picker_for
from cfsql.method.settings import Settings
from cfsql.method.variety import NO_PAIRS, close_pairs
from cfsql.models import Movie
from cfsql.store.links import read_model

type Ranking = Callable[[int], Records]
"""Returns so many of the best movies, or all if there are fewer, in order. The records have a field `movie`."""

HAS_GROUP = Movie.group_key != ""
GROUP_KEYS = select(Movie.id, Movie.group_key)
DEEPER = 4
"""A ranking that leaves a list short is asked again for this many times as many movies."""


def read_groups(db: Transaction, *conditions: ColumnElement[bool]) -> Records:
    """Return GROUPED records of the movies that meet the conditions. The groups' numbers hold within one result."""
    return read_grouped(db, GROUP_KEYS.where(*conditions))


def read_grouped(db: Transaction, query: Select[int, str | None], **parameters: object) -> Records:
    """Return GROUPED records for a query that narrows `GROUP_KEYS`."""
    numbers: dict[str, int] = {}
    rows = db.rows(query, **parameters)
    numbered = ((movie, numbers.setdefault(key, len(numbers) + 1) if key else NO_GROUP) for movie, key in rows)
    return np.fromiter(numbered, GROUPED, len(rows))


def read_close_pairs(db: Transaction, movies: Ints | None = None) -> Records:
    """Return the closely linked pairs among these movies, or among all, by the stored links."""
    model = read_model(db, ("links",), movies)
    return close_pairs(model) if model else NO_PAIRS


def outside_groups_of(db: Transaction, movies: Ints, wanted: ColumnElement[bool] | None) -> ColumnElement[bool] | None:
    """Narrow the condition on the movies to list, so that it leaves out the groups of these."""
    keys = db.execute(select(Movie.group_key).where(among(Movie.id, movies), HAS_GROUP).distinct()).scalars().all()
    if not keys:
        return wanted
    outside = or_(Movie.group_key.is_(None), Movie.group_key.not_in(keys))
    return outside if wanted is None else and_(wanted, outside)


def pick_from(db: Transaction, ranking: Ranking, count: int, settings: Settings) -> Records:
    """Return the first `count` of the ranking that the settings `per-group` and `varied` allow in one list."""
    depth = count
    while True:
        ranked = ranking(depth)
        picked = _picked(db, ranked["movie"], count, settings)
        if len(picked) == count or len(ranked) < depth:
            return ranked[picked]
        depth *= DEEPER


def _picked(db: Transaction, ranked: Ints, count: int, settings: Settings) -> Ints:
    """Return the positions of the ids that get a place."""
    movies, positions, numbers = np.unique(ranked, return_index=True, return_inverse=True)
    grouped = read_groups(db, among(Movie.id, movies), HAS_GROUP)
    pairs = read_close_pairs(db, movies) if settings.varied else NO_PAIRS
    picker = picker_for(ListRules.of(movies, grouped, settings.per_group, pairs), count)
    for number in numbers.tolist():
        offer(picker, number)
    return positions[finish(picker)]
