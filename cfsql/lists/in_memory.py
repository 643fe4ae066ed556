"""The engine for many users: all ratings are read once, and `method/everyone.py` loops over the users."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from cfsql.db.transaction import Transaction
from cfsql.lists.listed import UserLists, with_ids
from cfsql.lists.workers import batch_size, parallel_for
from cfsql.method.arrays import Ints, Records, slices
from cfsql.method.everyone import Batch, Community, Everyone, make_lists
from cfsql.method.kernels.matrix import INDEX, Matrix
from cfsql.method.kernels.products import Parallel
from cfsql.method.model import Model
from cfsql.method.picking import ListRules
from cfsql.method.ratings import Entries, Ratings
from cfsql.method.scale import Scale
from cfsql.method.scorer import build_scorer
from cfsql.method.settings import Settings
from cfsql.method.variety import NO_PAIRS, close_pairs
from cfsql.method.words import NO_WORDS, Words, weigh_words
from cfsql.store import exclusions, packed, rankings
from cfsql.store.list_rules import HAS_GROUP, read_groups
from cfsql.store.scale import scale_in_force
from cfsql.store.state import read_settings, read_state
from cfsql.store.texts import read_texts

_PLACES_AT_ONCE = 40_000
"""The lists of one batch have about this many places. A batch is stored in one transaction."""
_FEWEST_PLACES = 1000
"""A smaller batch would take less time to make than its transaction takes."""


class Snapshot(NamedTuple):
    """All that lists are made from, as of one moment."""

    clock: int
    settings: Settings
    scale: Scale
    ratings: Ratings
    dismissed: Entries
    listable: Ints
    """The ids of the movies that may be listed."""
    grouped: Records
    """GROUPED records of the movies that have a group."""
    words: Words = NO_WORDS

    @classmethod
    def read(cls, db: Transaction, *, with_words: bool = False) -> Self:
        """Read all ratings, and `with_words` the catalog too, which only a fit needs."""
        scale = scale_in_force(db)
        ratings = Ratings.of(packed.read_ratings(db, None, scale))
        dismissed = exclusions.read_dismissed(db)
        words = weigh_words(read_texts(db)) if with_words else NO_WORDS
        grouped = read_groups(db, HAS_GROUP)
        listable = rankings.listable(db)
        return cls(read_state(db).clock, read_settings(db), scale, ratings, dismissed, listable, grouped, words)

    def parallel(self, lists: int = 0, repeats: int = 1) -> Parallel:
        """Return the way to run a job that fits these ratings and words, and makes so many lists."""
        return parallel_for(self.ratings, lists, len(self.words.weights.values), repeats)


def lists_in_memory(
    snapshot: Snapshot, model: Model | None, users: Ints, parallel: Parallel, asked: Matrix | None = None
) -> Iterator[UserLists]:
    """Yield the lists of these users, who have ratings, batch by batch.

    `asked` has a row of movie ids for each user, which then stand in place of their best movies.
    """
    ratings = snapshot.ratings
    pairs = close_pairs(model) if model and snapshot.settings.varied else NO_PAIRS
    if model is None or not snapshot.settings.fitted:
        model = Model.unfitted(ratings.movies, ratings.movie_totals, ratings.movie_totals.summed())
    model = model.including(ratings.movies)
    if asked is None:
        asked = Matrix.empty(len(users))
    else:
        model = model.including(asked.columns)
        asked = Matrix.of_rows(asked.lengths, model.movies.searchsorted(asked.columns), asked.values)

    everyone = _everyone(snapshot, model, pairs)
    rows = ratings.users.searchsorted(users)
    places = np.maximum(asked.lengths, snapshot.settings.list_length)
    places_in_a_batch = batch_size(int(places.sum()), _FEWEST_PLACES, _PLACES_AT_ONCE)
    parts = list(slices(places, places_in_a_batch))
    batches = (Batch(rows[part], asked.part(part)) for part in parts)
    movies = model.movies
    for part, lists in zip(parts, parallel(make_lists, everyone, batches), strict=True):
        yield UserLists(users[part], with_ids(lists, users[part], movies), snapshot.clock)


def _everyone(snapshot: Snapshot, model: Model, close: Records) -> Everyone:
    """Gather all that the batches of users share. `close` has the PAIR records that a varied list keeps apart."""
    movies = model.movies
    ratings = snapshot.ratings.over(movies)
    totals = snapshot.ratings.movie_totals.looked_up(snapshot.ratings.movies, movies)
    count, total, squares = map(float, totals.summed())
    scale = replace(snapshot.scale, typical=model.typical_count, count=count, total=total, squares=squares)

    listable = np.isin(movies, snapshot.listable)
    by_popularity = np.argsort(-scale.popularity(totals), kind="stable").astype(INDEX)
    popular = by_popularity[(listable & (totals.count > 0))[by_popularity]]
    scorer = build_scorer(ratings, snapshot.dismissed, model, scale, snapshot.settings)
    community = Community.of(ratings.matrix, len(movies), snapshot.ratings.user_totals, scale, snapshot.settings)
    rules = ListRules.of(movies, snapshot.grouped, snapshot.settings.per_group, close)
    return Everyone(community, scorer._replace(listable=listable, fillers=popular, rules=rules))
