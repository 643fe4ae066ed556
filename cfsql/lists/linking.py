"""Building the links from one read of all the ratings, and storing them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Self

from sqlalchemy import exists

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.errors import CfsqlError, ReadOnlyError, UnavailableError
from cfsql.lists.workers import in_threads
from cfsql.method.arrays import Ints, slices
from cfsql.method.history import Targets
from cfsql.method.model import Model, build_model
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.models import MovieLink
from cfsql.results import Progress
from cfsql.store import barred, charts, links, packed
from cfsql.store.due import links_behind
from cfsql.store.scale import scale_in_force
from cfsql.store.state import advance, read_settings, read_state, set_state
from cfsql.store.statistics import read_scale
from cfsql.store.summing import apply_changes

_ROWS_AT_ONCE = 100_000
_QUICKLY_LINKED = 200_000


class Snapshot(NamedTuple):
    """`allowed` are the movies that may be listed."""

    clock: int
    settings: Settings
    scale: Scale
    everyone: Targets
    allowed: Ints

    @classmethod
    def read(cls, db: Transaction) -> Self:
        settings, scale = read_settings(db), scale_in_force(db)
        everyone = Targets.of(Ratings.of(packed.read_ratings(db, None, scale)), barred.read_dismissed(db), settings)
        return cls(read_state(db).clock, settings, scale, everyone, charts.listable(db))


def begin_linking(db: Transaction) -> bool:
    """Make every list due, so that an interrupted run can go on. Return whether other answers now do without links.

    If missing links take long to build, they are marked as behind by half of the ratings. That keeps
    other answers from building them too, and leaves them due for a refresh.
    """
    clock, ratings = advance(db, stale=True), int(read_scale(db).count)
    if claimed := ratings >= _QUICKLY_LINKED and links_behind(db) >= 1:
        set_state(db, linked_clock=clock - ratings // 2, linked_ratings=ratings, has_links=False)
    return claimed


def store_links(database: Database, snapshot: Snapshot, model: Model, progress: Progress) -> None:
    """A range of movies at a time. They stay due until the last one is stored."""
    parts = list(slices(model.links.lengths + 20, _ROWS_AT_ONCE)) or [slice(0, 0)]
    for part in parts:
        progress("Linking", part.start, len(model.movies))
        with database.write_batch() as db:
            links.write_model(db, model, part)
    with database.write() as db:
        now = read_settings(db).link_settings(), scale_in_force(db).limits
        set_state(
            db,
            linked_clock=snapshot.clock if now == (snapshot.settings.link_settings(), snapshot.scale.limits) else None,
            linked_ratings=len(snapshot.everyone.ratings.values),
            has_links=exists(MovieLink.weight.label("any")),
            scale_typical=model.typical,
            latest_time=model.latest,
        )
        charts.store_popular(db)
        db.rewritten = ["movie_links", "cfsql_trends"] if len(parts) > 1 else []


def catch_up(database: Database, options: Mapping[str, object], progress: Progress) -> None:
    """Before an answer, apply the log, and build the links if they are missing or have seen under half the ratings.

    Where that cannot be written now, the answer does without.
    """
    with database.read() as db:
        logged, unlinked = read_state(db).logged, links_behind(db) >= 1 and read_settings(db).one_off(options).fitted
    if logged or unlinked:
        with suppress(UnavailableError, ReadOnlyError):
            with database.write(wait=False) as db:
                apply_changes(db)
                if not unlinked or links_behind(db) < 1:  # another may have begun
                    return
                claimed = begin_linking(db)
            _link(database, claimed, progress)


def _link(database: Database, claimed: bool, progress: Progress) -> None:
    try:
        progress("Linking", 0, None)
        with database.read() as db:
            snapshot = Snapshot.read(db)
        model = build_model(snapshot.everyone, snapshot.scale, snapshot.settings, in_threads)
        store_links(database, snapshot, model, progress)
    except BaseException:
        with suppress(CfsqlError), database.write(wait=False) as db:
            set_state(db, linked_clock=None)
        raise
    if claimed:
        with database.write() as db:
            advance(db, stale=True)
