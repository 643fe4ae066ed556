"""The database's saved settings."""

from collections.abc import Mapping
from dataclasses import asdict

from sqlalchemy import Connection, delete, insert, select

from cfsql.db.database import fetch
from cfsql.method.settings import Settings, field_name
from cfsql.models import Setting
from cfsql.store.changes import advance
from cfsql.store.folding import fold
from cfsql.store.links import mark_missing
from cfsql.store.scale import choose_scale


def read_settings(connection: Connection) -> Settings:
    return Settings().changed(dict(fetch(connection, select(Setting.name, Setting.value))))


def save_settings(connection: Connection, changes: Mapping[str, object]) -> Settings:
    """Save these values, where None stands for the default. If that alters anything, every list becomes due."""
    if "scale" in (changes := dict(changes)):
        choose_scale(connection, changes.pop("scale"))
        fold(connection)
    before, values = read_settings(connection), asdict(Settings().changed(changes))
    for name, value in changes.items():
        connection.execute(delete(Setting).where(Setting.name == field_name(name)))
        if value is not None:
            connection.execute(insert(Setting).values(name=field_name(name), value=str(values[field_name(name)])))
    after = read_settings(connection)
    if after != before:
        advance(connection, 1, stale=True)
    if after.link_settings() != before.link_settings():
        mark_missing(connection)
    return after
