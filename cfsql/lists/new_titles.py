"""Linking the movies whose words have changed since the fit, without a new fit."""

from sqlalchemy import update

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.lists.similar import refresh_similar_of
from cfsql.lists.workers import parallel_for_words
from cfsql.method.arrays import Ints
from cfsql.method.relinking import Relinked, relink
from cfsql.method.words import Words, weigh_words
from cfsql.models import State, UserStats
from cfsql.results import Progress
from cfsql.store import due, links, summing, texts
from cfsql.store.state import advance, read_state, set_state
from cfsql.store.unhiding import wanting_relinked


def link_new_titles(database: Database, progress: Progress) -> None:
    """Link the noted movies, and make the lists due that this may change. It leaves them to a fit if one is due.

    The notes stay until the links are stored, so a run that is cut short or overtaken loses nothing.
    """
    with database.read() as db:
        if not texts.count_changed(db):
            return
    with database.write() as db:
        summing.apply_changes(db)
        if due.links_are_due(db):
            return
        clock = _advance_clock(db)
        changed = texts.take_changed(db, clock)

    progress("Linking new titles", 0, None)
    with database.read() as db:
        read_at = read_state(db).storing_clock
        model = links.read_model(db, links.ALL_MATRICES)
        words = weigh_words(texts.read_texts(db))
    if model is None or read_at > clock:
        return
    relinked = relink(model, words, changed, parallel_for_words(words))

    with database.write() as db:
        state = read_state(db)
        if state.storing_clock != read_at or state.links_due_clock is not None:
            return
        _store(db, relinked, words, changed)
        texts.forget_changed(db, clock)
        set_state(db, storing_clock=clock)
    refresh_similar_of(database, relinked.compared)


def _store(db: Transaction, relinked: Relinked, words: Words, changed: Ints) -> None:
    """Store the changed links and words, and make the lists due that the `changed` movies may enter or leave."""
    model = relinked.model
    more_rows = links.change_links(db, model.movies, relinked.dropped, relinked.added)
    links.write_packed(db, model)
    texts.write_words(db, words, relinked.compared)
    rows = read_state(db).linked_rows + more_rows
    set_state(db, linked_rows=rows, has_links=rows > 0)
    may_change = among(UserStats.id, wanting_relinked(db, changed))
    db.execute(update(UserStats).where(may_change).values(changed_clock=_advance_clock(db)))


def _advance_clock(db: Transaction) -> int:
    """Move the clock on and return it, in such a way that the links do not count as further behind the ratings."""
    set_state(db, linked_clock=State.linked_clock + 1)
    return advance(db, stale=False)
