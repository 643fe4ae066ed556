"""The engine for one answer: the SQL aggregate finds the neighbors, and only what their list needs is read."""

from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np
from sqlalchemy import func, select

from cfsql.db.transaction import Transaction
from cfsql.db.types import among_ids
from cfsql.lists.listed import with_ids
from cfsql.method.arrays import Floats, Ints, Records
from cfsql.method.everyone import Lists
from cfsql.method.groups import Groups, is_crowded
from cfsql.method.kernels.matrix import INDEX, Vector
from cfsql.method.model import Model
from cfsql.method.neighbors import NeighborRules, nearest
from cfsql.method.picks import FIRST_PLACES, Emphasis, emphasized, find_emphasis
from cfsql.method.ratings import ENTRY, Entries, Ratings, Totals, totals_at
from cfsql.method.recommend import Listing, make_list, workspace_for
from cfsql.method.scale import Scale
from cfsql.method.scorer import Scorer, build_scorer
from cfsql.method.settings import Settings
from cfsql.method.variety import close_matrix
from cfsql.models import Movie, User
from cfsql.store import exclusions, links, packed, rankings
from cfsql.store.list_rules import DEEPER, GROUP_KEYS, read_close_pairs, read_grouped
from cfsql.store.statistics import MOVIES, read_scale, read_totals, scale_for_sums
from cfsql.sums.aggregate import Query, Window, aggregate, read_candidates

VISITOR = 2**63 - 1
"""The id of someone who is not in the tables."""
SQL_BATCH = 25
"""How many answers a refresh takes from one snapshot, and commits together."""
_NO_MOVIES = np.empty(0, np.int64)
_LISTABLE = GROUP_KEYS.where(among_ids(Movie.id), rankings.is_listable(None))
_ID_RANGE = select(select(func.min(User.id)).scalar_subquery(), select(func.max(User.id)).scalar_subquery())


class Target(NamedTuple):
    """A user or a visitor, and any ratings of theirs that are not in the table."""

    id: int
    cart: Entries = np.empty(0, ENTRY)


class Circle(NamedTuple):
    """The target and their neighbors."""

    ratings: Ratings
    """All that they rated, with the target's cart."""
    user: int
    """The target's row in `ratings`."""
    neighbors: Vector
    """The neighbors' rows and similarities, the most similar first."""
    query: Query
    """The aggregate that found them."""
    scale: Scale
    emphasis: Emphasis = frozendict()
    """The extra weight of the movies that the target has just picked."""

    @property
    def neighbor_ids(self) -> Ints:
        return self.ratings.users[self.neighbors.indexes]


class Answer(NamedTuple):
    """A list with all that went into it. `movies` holds the id for each movie's number."""

    circle: Circle
    scorer: Scorer
    movies: Ints
    listing: Listing

    @property
    def listed(self) -> Ints:
        """The ids of the listed movies."""
        return self.movies[self.listing.movies]

    @property
    def places(self) -> Records:
        """The list as LISTED records."""
        listing = self.listing
        lists = Lists(
            lengths=np.array([len(listing.movies)]),
            movies=listing.movies,
            scores=listing.scores,
            predicted_ratings=listing.evidence.predicted_ratings,
            is_personal=listing.evidence.is_personal,
            reasons=listing.evidence.reasons,
        )
        return with_ids(lists, self.circle.ratings.users[[self.circle.user]], self.movies)

    @property
    def vote_shares(self) -> Floats:
        """What each of the evidence's votes adds to its movie's score."""
        evidence = self.listing.evidence
        if not self.scorer.as_ratings:
            return evidence.vote_shares
        weights = np.abs(self.circle.neighbors.values[evidence.votes.row])
        user_mean = self.scorer.profiles.habits.means[self.circle.user]  # of which each carries their part
        totals = np.bincount(evidence.votes.column, weights)
        return (evidence.vote_shares + weights * user_mean) / totals[evidence.votes.column]


def find_circle(db: Transaction, target: Target, settings: Settings) -> Circle:
    """Find the target's neighbors by the SQL aggregate, and read their ratings."""
    db.prefer_indexes()
    scale = scale_for_sums(db)
    rules = NeighborRules.of(settings, scale)
    own_entries = _own_ratings(db, target, scale)
    own = Ratings.of(own_entries).of_users(np.array([target.id]))

    query = _neighbor_query(db, target, own, rules, scale, settings)
    candidates = read_candidates(db, query)
    anyone = np.ones(len(candidates.ids), bool)
    best = nearest(candidates.co_rated, totals_at(own.user_totals, 0), candidates.totals, anyone, rules)
    neighbors = candidates.ids[best.indexes]

    theirs = packed.read_ratings(db, neighbors, scale)
    place = theirs["user"].searchsorted(target.id)
    users = np.sort(np.append(neighbors, target.id))
    in_user_order = np.concatenate([theirs[:place], own_entries, theirs[place:]], dtype=ENTRY)
    ratings = Ratings.of(in_user_order).of_users(users)
    rows = users.searchsorted(neighbors).astype(INDEX)
    return Circle(ratings, int(users.searchsorted(target.id)), Vector(rows, best.values), query, scale)


def _own_ratings(db: Transaction, target: Target, scale: Scale) -> Entries:
    """Return the target's ratings in the order of their movies. One in the cart replaces a stored one."""
    stored = packed.read_ratings(db, np.array([target.id]), scale)
    if not len(target.cart):
        return stored
    rated = np.concatenate([target.cart[::-1], stored])
    _, first_places = np.unique(rated["movie"], return_index=True)
    rated = rated[first_places]
    rated["rating"] = scale.clip(rated["rating"])
    return rated


def _neighbor_query(
    db: Transaction, target: Target, own: Ratings, rules: NeighborRules, scale: Scale, settings: Settings
) -> Query:
    """Return the aggregate for the target's latest movies. Under fitted scoring each offers a window of raters."""
    compared = own.latest(settings.compared_movies)
    movies = compared.movies[compared.matrix.columns]
    window = None
    if settings.fitted:
        window = Window(_visitor_place(db, own.movies) if target.id == VISITOR else target.id, settings.max_raters)
    return aggregate(
        target.id,
        rules.sums_needed(),
        scale,
        movies=movies if len(target.cart) or compared.size < own.size else None,
        ratings=compared.matrix.values if len(target.cart) else None,
        window=window,
    )


def _visitor_place(db: Transaction, movies: Ints) -> int:
    """Return a place among the users' ids that follows from a visitor's movies, so that all parts take their turn."""
    lowest, highest = (id_ or 0 for id_ in db.execute(_ID_RANGE).one())
    return lowest + (highest - lowest) * crc32(movies.tobytes()) // 2**32


def score_movies(db: Transaction, target: Target, movies: Ints, settings: Settings) -> Answer:
    """Return the scores and predictions of these distinct movies, whether or not they could be listed."""
    circle = find_circle(db, target, settings)
    answerer = _prepare(db, circle, movies, settings)
    answerer = _with_picks(db, answerer, target.cart)
    return answerer.answer(answerer.scorer, asked=movies)


def recommend(db: Transaction, target: Target, settings: Settings, wanted: rankings.Wanted = None) -> Answer:
    """Return the target's list. `wanted` is a condition on the movies to list."""
    circle = find_circle(db, target, settings)
    answerer = _prepare(db, circle, _NO_MOVIES, settings)
    answerer = _with_picks(db, answerer, target.cart)
    answer, listable = _best_listable(db, answerer, wanted)
    if len(answer.listed) < settings.list_length:
        answer = _filled_up(db, answerer, answer, listable["movie"], wanted)
    return answer


def _best_listable(db: Transaction, answerer: _Answerer, wanted: rankings.Wanted) -> tuple[Answer, Records]:
    """Return the best movies that can be listed together, and GROUPED records of those that they were chosen from.

    Usually the very best can, so the database is asked about the others only where that fails.
    """
    answer = answerer.best(db)
    listable = _read_listable(db, answer.listed, wanted)
    if len(listable) < len(answer.listed) or is_crowded(listable, answerer.settings.per_group):
        listable = _read_listable(db, answer.movies[answer.listing.offered.indexes], wanted)
        answer = answerer.best(db, listable)
    return answer, listable


def _with_picks(db: Transaction, answerer: _Answerer, cart: Entries) -> _Answerer:
    """Put emphasis on the cart's liked movies. It goes by the unfiltered list, so that no filter changes a score."""
    scorer = answerer.scorer
    movies = answerer.movies
    user = answerer.circle.user
    liked = cart["movie"][cart["rating"] >= scorer.liked_line]
    if not len(liked) or not scorer.fitted:
        return answerer

    def first_reasons(emphasis: Emphasis) -> Ints:
        tried = emphasized(scorer, user, movies, emphasis)._replace(length=FIRST_PLACES)
        answer, _ = _best_listable(db, answerer._replace(scorer=tried), None)
        return answer.places["because"]

    have_links = scorer.links.lengths[movies.searchsorted(liked)] > 0
    emphasis = find_emphasis(liked[have_links].tolist(), first_reasons)
    circle = answerer.circle._replace(emphasis=emphasis)
    return answerer._replace(circle=circle, scorer=emphasized(scorer, user, movies, emphasis))


def _read_listable(db: Transaction, movies: Ints, wanted: rankings.Wanted) -> Records:
    """Return GROUPED records of those of these movies that may be listed."""
    return read_grouped(db, _LISTABLE if wanted is None else _LISTABLE.where(wanted), ids=movies)


def _filled_up(db: Transaction, answerer: _Answerer, short: Answer, offered: Ints, wanted: rankings.Wanted) -> Answer:
    """Make a short list again with popular movies to fill it, and with ever more of them until it is full."""
    circle = answerer.circle
    settings = answerer.settings
    scores = short.listing.offered
    opposed = short.movies[scores.indexes[scores.values < 0]]
    unusable = len(scores.indexes) + circle.ratings.matrix.lengths[circle.user] + len(answerer.dismissed)
    depth = int(settings.list_length + unusable)
    while True:
        popular = rankings.popular(db, read_scale(db), depth, wanted)["movie"]
        listable = _read_listable(db, np.union1d(offered, popular), wanted)
        answer = _prepare(db, circle, popular, settings).best(db, listable, popular)
        is_full = len(answer.listed) == settings.list_length
        if len(popular) < depth or (is_full and answer.listed[-1] not in opposed):  # any other would go before that
            return answer
        depth *= DEEPER


class _Answerer(NamedTuple):
    """Makes the target's list from what was read, as often as more is learned about the movies in it."""

    circle: Circle
    scorer: Scorer
    movies: Ints
    dismissed: Entries
    settings: Settings

    def best(self, db: Transaction, listable: Records | None = None, popular: Ints = _NO_MOVIES) -> Answer:
        """Return the best of the `listable` GROUPED records or, without any, of all movies regardless of groups.

        For a varied list, it reads the links of the listed movies and tries again, until no other movie comes in.
        """
        scorer = self.scorer._replace(fillers=self._numbers(popular))
        if listable is not None:
            rules = scorer.rules._replace(groups=Groups.of(self.movies, listable, self.settings.per_group))
            scorer = scorer._replace(listable=np.isin(self.movies, listable["movie"]), rules=rules)
        answer = self.answer(scorer)
        checked = _NO_MOVIES
        while self.settings.varied and not np.isin(answer.listed, checked).all():
            checked = np.union1d(checked, answer.listed)
            close = close_matrix(self.movies, read_close_pairs(db, checked))
            answer = self.answer(scorer._replace(rules=scorer.rules._replace(close=close)))
        return answer

    def answer(self, scorer: Scorer, asked: Ints = _NO_MOVIES) -> Answer:
        """Return the list that this scorer makes or, if any ids are `asked` for, the scores of just those."""
        circle = self.circle
        listing = make_list(circle.user, circle.neighbors, self._numbers(asked), scorer, workspace_for(scorer))
        return Answer(circle, scorer, self.movies, listing)

    def _numbers(self, movies: Ints) -> Ints:
        return self.movies.searchsorted(movies).astype(INDEX)


def _prepare(db: Transaction, circle: Circle, more_movies: Ints, settings: Settings) -> _Answerer:
    """Read the part of the model that the target's list needs. It has a place for `more_movies` too."""
    ratings = circle.ratings
    target_id = ratings.users[[circle.user]]
    history = ratings.of_users(target_id).latest(settings.max_history)
    movies = np.union1d(ratings.movies, more_movies) if len(more_movies) else ratings.movies
    own_movies = ratings.movies[history.matrix.columns]
    stored = links.read_model(db, links.FOR_SCORING, own_movies) if settings.fitted else None
    model = stored.including(movies) if stored else _unfitted_model(db, movies)
    dismissed = exclusions.read_dismissed(db, target_id)
    scale = replace(circle.scale, typical=model.typical_count)
    scorer = build_scorer(ratings.over(model.movies), dismissed, model, scale, settings)
    scorer = emphasized(scorer, circle.user, model.movies, circle.emphasis)
    return _Answerer(circle, scorer, model.movies, dismissed, settings)


def _unfitted_model(db: Transaction, movies: Ints) -> Model:
    """Return a model of these movies that has their present totals and no links."""
    scale = read_scale(db)
    overall = Totals(*np.array([scale.count, scale.total, scale.squares]))
    return Model.unfitted(movies, read_totals(db, MOVIES, movies), overall)
