"""One read of all the ratings, and building the links from it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from cfsql.db.database import Database
from cfsql.errors import CfsqlError, ReadOnlyError, UnavailableError
from cfsql.lists.storing import store_popular
from cfsql.lists.threads import in_threads
from cfsql.method.arrays import Ints
from cfsql.method.history import Targets, histories
from cfsql.method.links import Spread
from cfsql.method.model import Model, build_model
from cfsql.method.ratings import Ratings
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings
from cfsql.results import Progress
from cfsql.store import links
from cfsql.store.barred import read_dismissed
from cfsql.store.charts import listable_movies
from cfsql.store.folding import fold
from cfsql.store.packed import read_ratings
from cfsql.store.scale import scale_in_force
from cfsql.store.state import advance, has_changes, links_behind, mark_missing, read_clock, read_settings


@dataclass(frozen=True)
class Snapshot:
    """`allowed` are the movies that may be listed."""

    clock: int
    settings: Settings
    scale: Scale
    everyone: Targets
    allowed: Ints

    @classmethod
    def read(cls, connection: Connection) -> Self:
        settings, scale = read_settings(connection), scale_in_force(connection)
        everyone = Targets.of(Ratings.of(read_ratings(connection, None, scale)), settings, read_dismissed(connection))
        return cls(read_clock(connection), settings, scale, everyone, listable_movies(connection))


def build_links(snapshot: Snapshot, spread: Spread, progress: Progress) -> Model:
    progress("Linking", 0, None)
    settings, ratings = snapshot.settings, snapshot.everyone.ratings
    history = snapshot.everyone.history if settings.fitted else histories(ratings, settings.max_history)
    return build_model(ratings, history, snapshot.scale, settings, spread)


def store_links(database: Database, snapshot: Snapshot, model: Model, progress: Progress) -> None:
    """A batch at a time. They stay due until the last one is stored."""
    writes = list(links.writes(model))
    for done, write in enumerate(writes):
        progress("Linking", done, len(writes))
        with database.write_batch() as connection:
            write(connection)
    with database.write() as connection:
        now = read_settings(connection).link_settings(), scale_in_force(connection).limits
        holds = now == (snapshot.settings.link_settings(), snapshot.scale.limits)
        links.mark_linked(connection, model, snapshot.clock if holds else None, len(snapshot.everyone.ratings.values))
        store_popular(connection)
    if len(writes) > 1:
        database.tidy("linked")


def first_links(database: Database, progress: Progress) -> None:
    """For an answer that found none. It gives up at once if the database is busy, or if another has begun."""
    with database.write(wait=False) as connection:
        if links_behind(connection) < 1:
            return
        fold(connection)
        advance(connection, 1, stale=True)
        claimed = links.claim_missing_links(connection)
    try:
        with database.read() as connection:
            snapshot = Snapshot.read(connection)
        store_links(database, snapshot, build_links(snapshot, in_threads, progress), progress)
    except BaseException:
        with suppress(CfsqlError), database.write(wait=False) as connection:
            mark_missing(connection)
        raise
    if claimed:
        with database.write() as connection:
            advance(connection, 1, stale=True)  # other answers did without the links meanwhile


def catch_up(database: Database, options: Mapping[str, object], progress: Progress) -> None:
    """Before an answer, fold the log, and build the links if they are missing or have seen under half of what is there.

    Where that cannot be written now, the answer does without.
    """
    with database.read() as connection:
        logged = has_changes(connection)
        unlinked = links_behind(connection) >= 1 and read_settings(connection).one_off(options).fitted
    with suppress(UnavailableError, ReadOnlyError):
        if unlinked:
            from cfsql.lists.linking import first_links

            first_links(database, progress)
        elif logged:
            with database.write(wait=False) as connection:
                fold(connection)
