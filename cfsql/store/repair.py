"""Making up for writes that the triggers missed, as in a restore or on a replica."""

from sqlalchemy import Text, cast, delete, exists

from cfsql.db import definitions
from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.models import Movie, Recommendation, User, UserStats
from cfsql.store import events
from cfsql.store.damage import is_damaged, orphans
from cfsql.store.exclusions import drop_excluded
from cfsql.store.scale import scale_in_force
from cfsql.store.state import advance, changed
from cfsql.store.statistics import MOVIES, USERS
from cfsql.store.summing import apply_changes, set_scale


def check_and_repair(database: Database) -> bool:
    """Repair what the triggers missed, and return whether anything was wrong."""
    database.change(_apply_and_drop)  # or the check would skip the users in the log
    damaged = is_damaged(database)
    if damaged:
        database.change(rebuild_stats)
    return damaged


def _apply_and_drop(db: Transaction) -> None:
    """Apply the change log, and first clear the lists of the users in it of what they must not show."""
    drop_excluded(db, db.ids(changed("user_id").distinct()))
    apply_changes(db)


def restore(db: Transaction, *, upgraded: bool) -> None:
    """Install this release's triggers, views and indexes within a migration, unless they are there and sound.

    Where they were missing or older, make up for the writes that they missed.
    """
    if upgraded or definitions.missing(db):
        definitions.install(db)
        rebuild_stats(db)
    elif definitions.exposed(db):
        definitions.install(db)


def rebuild_stats(db: Transaction) -> None:
    """Sum up all ratings again, and do what else the triggers would have done."""
    advance(db, stale=True)  # takes the lock that summing needs
    events.resum_ratings(db)
    set_scale(db, scale_in_force(db), anew=True)
    for table, axis in ((User, USERS), (Movie, MOVIES)):
        ids_and_keys = orphans(table, axis).add_columns(cast(axis.stats.id, Text))
        db.execute(db.insert(table).from_select(["id", "key"], ids_and_keys))
    db.execute(delete(Recommendation).where(~exists().where(UserStats.id == Recommendation.user_id)))
    drop_excluded(db)
