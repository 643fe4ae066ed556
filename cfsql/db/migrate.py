"""Running the Alembic migrations on a connection."""

from pathlib import Path
from threading import Lock

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

_ONE_AT_A_TIME = Lock()
"""Alembic keeps the running migration in module globals."""


def configuration() -> Config:
    package = Path(__file__).parents[1]
    # A wheel holds the scripts inside the package, and a checkout holds them beside it.
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parent / "migrations"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    config = configuration()
    config.attributes["connection"] = connection
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")
