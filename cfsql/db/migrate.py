"""The Alembic migrations: which one this release needs, and running them."""

from threading import Lock
from typing import Any

from sqlalchemy import Connection

from cfsql.db.definitions import MIGRATIONS

_ONE_AT_A_TIME = Lock()
"""Alembic keeps the running migration in module globals."""

REVISION = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
"""Revisions are numbered, so they sort by age."""
VERSION_TABLE = "cfsql_version"


def configuration() -> Any:
    from alembic.config import Config  # Alembic is slow to import

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    from alembic import command

    config = configuration()
    config.attributes["connection"] = connection
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")
