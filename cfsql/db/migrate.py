"""Running the Alembic migrations on a connection."""

from threading import Lock

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

from cfsql.db.definitions import MIGRATIONS

_ONE_AT_A_TIME = Lock()
"""Alembic keeps the running migration in module globals."""


def configuration() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    config = configuration()
    config.attributes["connection"] = connection
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")
