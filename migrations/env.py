"""Runs the migrations, for `cfsql migrate` and for the `alembic` command."""

import os
from contextlib import closing

from alembic import context
from alembic.util import CommandError

from cfsql.db import definitions
from cfsql.db.database import Database
from cfsql.db.grants import without_default_grants
from cfsql.db.migrate import REVISION, VERSION_TABLE
from cfsql.db.transaction import Transaction
from cfsql.errors import CfsqlError
from cfsql.models import Base
from cfsql.store.repair import restore


def run(db: Transaction) -> None:
    def is_ours(name: str | None, kind: str, _: object) -> bool:
        if kind == "index":
            return name not in definitions.names(db, "INDEX")
        return kind != "table" or name in Base.metadata.tables

    context.configure(
        connection=db.connection.execution_options(cfsql_transaction=db),
        target_metadata=Base.metadata,
        version_table=VERSION_TABLE,
        include_name=is_ours,
    )
    before = context.get_context().get_current_revision()
    with without_default_grants(db):
        context.run_migrations()
        if context.get_context().get_current_revision() == REVISION:
            restore(db, upgraded=before != REVISION)


def run_from_command_line() -> None:
    if context.is_offline_mode():
        raise CommandError("the migrations inspect the database, so --sql is not available")
    given = context.get_x_argument(as_dictionary=True)
    target = given.get("db") or os.environ.get("CFSQL_DB") or "cfsql.db"
    schema = given.get("schema") or os.environ.get("CFSQL_SCHEMA") or None
    try:
        with closing(Database(target, schema)) as database, database.transaction("migrate") as db:
            run(db)
    except CfsqlError as error:
        raise CommandError(str(error)) from None


if "db" in context.config.attributes:
    run(context.config.attributes["db"])
else:
    run_from_command_line()
