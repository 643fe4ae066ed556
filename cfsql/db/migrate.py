"""The Alembic migrations: which one this release needs, and running them."""

from pathlib import Path
from threading import Lock

lazy from alembic import command, config

from cfsql.db.transaction import Transaction

_PACKAGE = Path(__file__).parents[1]
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
"""A wheel holds them inside the package, and a checkout beside it."""
REVISION = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
"""Revisions are numbered, so they sort by age."""
VERSION_TABLE = "cfsql_version"
_ONE_AT_A_TIME = Lock()
"""Alembic keeps the running migration in module globals."""


def upgrade(db: Transaction) -> None:
    """Run the migrations that the database lacks, within this transaction."""
    configuration = config.Config(attributes={"db": db})
    configuration.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(configuration, "head")
