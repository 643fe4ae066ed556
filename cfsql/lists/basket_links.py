"""Keeping `basket_links` current."""

from contextlib import suppress

import numpy as np

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.errors import ReadOnlyError, UnavailableError
from cfsql.lists.workers import parallel_for
from cfsql.method.arrays import slices
from cfsql.method.baskets import Baskets, fit_basket_links
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.ratings import Ratings
from cfsql.models import BasketLink
from cfsql.results import Progress
from cfsql.store import baskets
from cfsql.store.links import write_links
from cfsql.store.state import read_state, set_state

_STEP = "Linking baskets"
_ROWS_AT_ONCE = 100_000


def as_baskets(read: Ratings) -> Baskets:
    """Return what `read_baskets` read in the form that the fit takes."""
    return Baskets(read.movies, read.matrix.holding(np.ones(read.size, np.float32)))


def refresh_basket_links(database: Database, anew: bool, progress: Progress) -> None:
    """Fit and store the links if they are due, or `anew`. They stay due until all of them are stored."""
    with database.read() as db:
        if not baskets.clock(db) and not baskets.links_are_due(db):
            return
    with database.write() as db:
        baskets.compact_changes(db)
        if not anew and not baskets.links_are_due(db):
            return
        set_state(db, basket_rows=baskets.UNFINISHED)
    _link(database, progress)


def link_if_missing(database: Database, progress: Progress) -> None:
    """Before an answer, build the links if nobody has so far. Where that cannot be written, the answer does without."""
    with database.read() as db:
        if not _are_missing(db):
            return
    with suppress(UnavailableError, ReadOnlyError):
        with database.write(wait=False) as db:
            if not _are_missing(db):
                return
            set_state(db, basket_rows=baskets.UNFINISHED)  # so that other answers do not build them too
        _link(database, progress)


def _are_missing(db: Transaction) -> bool:
    """Return whether there are baskets to link, and nobody has begun to link them."""
    return read_state(db).basket_rows == 0 and baskets.have_changed_much(db)


def _link(database: Database, progress: Progress) -> None:
    """Store the links a range of movies at a time. Stop as soon as another process stores those of later baskets."""
    progress(_STEP, 0, None)
    with database.read() as db:
        clock = baskets.clock(db)
        read = baskets.read_baskets(db)
    links = fit_basket_links(as_baskets(read), parallel_for(read))[0] if read.size else Matrix.empty(0)
    parts = list(slices(links.lengths + 1, _ROWS_AT_ONCE)) or [slice(0, 0)]
    for part in parts:
        progress(_STEP, part.start, links.height)
        with database.write_batch() as db:
            if read_state(db).basket_clock > clock:
                return
            write_links(db, BasketLink, read.movies, links, part)
            is_last = part == parts[-1]
            rows = len(links.values) if is_last else baskets.UNFINISHED
            set_state(db, basket_clock=clock, basket_lines=read.size, basket_rows=rows)
            db.rewritten = ["basket_links"] if is_last and len(parts) > 1 else []
