"""Fitting the model on one read of all the ratings, and storing it."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.errors import CfsqlError, ReadOnlyError, UnavailableError
from cfsql.lists.in_memory import Snapshot
from cfsql.method.arrays import slices
from cfsql.method.fitting import Fitting, fit_model
from cfsql.method.holdout import Cut
from cfsql.method.kernels.products import Parallel
from cfsql.method.learning import FEWEST_USERS
from cfsql.method.model import Model
from cfsql.method.settings import Settings
from cfsql.models import MovieLink
from cfsql.results import Progress
from cfsql.store import links, rankings, texts
from cfsql.store.due import links_behind, make_links_due
from cfsql.store.scale import scale_in_force
from cfsql.store.state import read_settings, read_state, set_state
from cfsql.store.statistics import read_scale
from cfsql.store.summing import apply_changes

_ROWS_AT_ONCE = 100_000
_ROWS_FOR_A_MOVIE = 20
_QUICKLY_LINKED = 200_000
"""With fewer ratings than this, an answer builds missing links even if another has begun to."""


def fit(snapshot: Snapshot, cut: Cut | None, parallel: Parallel) -> Model:
    """Return the model of a snapshot. Its blend is learned on a hold-out of this `cut`, or else is the first guess."""
    fitting = Fitting(snapshot.scale, snapshot.settings, time.time(), cut, parallel)
    return fit_model(snapshot.ratings, snapshot.words, fitting)


def store_model(database: Database, snapshot: Snapshot, model: Model, progress: Progress) -> None:
    """Store the links a range of movies at a time, and then the rest. They stay due until all is stored.

    It stops as soon as another process stores a model of later ratings.
    """
    parts = list(slices(model.links.lengths + _ROWS_FOR_A_MOVIE, _ROWS_AT_ONCE)) or [slice(0, 0)]
    for part in parts:
        progress("Linking", part.start, model.links.height)
        with database.write_batch() as db:
            if not _claim_links(db, snapshot.clock):
                return
            links.write_links(db, MovieLink, model.movies, model.links, part)
    with database.write() as db:
        if _claim_links(db, snapshot.clock):
            links.write_model(db, model)
            texts.write_words(db, snapshot.words)
            texts.forget_changed(db, snapshot.clock)
            _mark_linked(db, snapshot, model)
            rankings.store_popular(db)
            db.rewritten = ["movie_links", "cfsql_packed_links", "cfsql_trends"] if len(parts) > 1 else []


def _claim_links(db: Transaction, clock: int) -> bool:
    """Return whether links from this clock may be stored. If so, older ones no longer may."""
    if read_state(db).storing_clock > clock:
        return False
    set_state(db, storing_clock=clock)
    return True


def _mark_linked(db: Transaction, snapshot: Snapshot, model: Model) -> None:
    """Record what the stored model was fitted on. It stays due if the settings or the scale changed meanwhile."""
    same_settings = read_settings(db).link_settings() == snapshot.settings.link_settings()
    same_scale = scale_in_force(db).limits == snapshot.scale.limits
    due_clock = read_state(db).links_due_clock
    set_state(
        db,
        linked_clock=snapshot.clock if same_settings and same_scale else None,
        links_due_clock=due_clock if due_clock is not None and due_clock > snapshot.clock else None,
        blend_due=model.blend.origin == "not tried" and len(snapshot.ratings.users) >= FEWEST_USERS,
        linked_ratings=snapshot.ratings.size,
        has_links=len(model.links.values) > 0,
        linked_rows=len(model.links.values),
        scale_typical=model.typical_count,
        latest_time=model.trends.present if model.trends else None,
    )


def catch_up(database: Database, options: Mapping[str, object], progress: Progress) -> None:
    """Prepare for an answer with these one-off settings: apply the change log, and build the links that it needs.

    It builds them if they are missing or have seen under half the ratings, and leaves learning the blend to a refresh.
    Where nothing can be written now, the answer does without.
    """
    _catch_up(database, progress, needs_links=lambda saved: saved.one_off(options).uses_links)


def catch_up_with_links(database: Database, progress: Progress) -> None:
    """Do as `catch_up` does, for an answer that needs the links or the trends under any settings."""
    _catch_up(database, progress, needs_links=lambda _: True)


def _catch_up(database: Database, progress: Progress, needs_links: Callable[[Settings], bool]) -> None:
    with database.read() as db:
        has_changes = read_state(db).logged
        must_link = _are_far_behind(db) and needs_links(read_settings(db))
    if not has_changes and not must_link:
        return
    with suppress(UnavailableError, ReadOnlyError):
        with database.write(wait=False) as db:
            apply_changes(db)
            if not must_link or not _are_far_behind(db) or _is_left_to_another(db):
                return
            make_links_due(db)
        _link(database, progress)


def _are_far_behind(db: Transaction) -> bool:
    """Return whether the links are missing, or are behind by as many changes as there were ratings."""
    return links_behind(db) >= 1


def _is_left_to_another(db: Transaction) -> bool:
    """Return whether another process has begun to build the links of a database in which that takes long."""
    return read_state(db).links_due_clock is not None and read_scale(db).count >= _QUICKLY_LINKED


def _link(database: Database, progress: Progress) -> None:
    """Fit and store the links with the first guess at the blend."""
    try:
        progress("Linking", 0, None)
        with database.read() as db:
            snapshot = Snapshot.read(db, with_words=True)
        model = fit(snapshot, None, snapshot.parallel())
        store_model(database, snapshot, model, progress)
    except BaseException:
        with suppress(CfsqlError), database.write(wait=False) as db:
            set_state(db, linked_clock=None, links_due_clock=None)  # so that the next answer tries again
        raise
