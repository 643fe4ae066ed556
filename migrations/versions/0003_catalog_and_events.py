"""Add the catalog's descriptions, tags and groups.

It leaves no triggers. env.py then creates the current triggers and views, and sums up the ratings.
A table, a column or a view is added by naming it below: the upgrade and the downgrade both go by these lists.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

from cfsql.db import definitions
from cfsql.db.database import backend_of
from cfsql.errors import DatabaseError

revision = "0003"
down_revision = "0002"

NEW_VIEWS = ("user_keys", "movie_keys", "live_recommendations_by_key")
"""They are made in migrations/current, and would replace an app's own of these names."""


def new_tables() -> dict[str, list[SchemaItem]]:
    return {
        "movie_tags": [
            sa.Column("movie_id", sa.BigInteger, primary_key=True, autoincrement=False),
            sa.Column("tag", sa.Text, primary_key=True),
        ],
    }


def new_columns() -> dict[str, list[sa.Column[Any]]]:
    return {
        "movies": [sa.Column("description", sa.Text), sa.Column("group_key", sa.Text)],
    }


def upgrade() -> None:
    db = backend_of(op.get_bind())
    inspector = sa.inspect(db.connection)
    present = {name.lower() for name in inspector.get_table_names() + inspector.get_view_names()}
    if taken := sorted(present & {*new_tables(), *NEW_VIEWS}):
        raise DatabaseError(
            f"the database has its own {' and '.join(taken)}, so nothing was changed: rename that, or {db.way_out}"
        )
    db.drop_triggers()
    for name, parts in new_tables().items():
        op.create_table(name, *parts, sqlite_with_rowid=False)
    for table, columns in new_columns().items():
        for column in columns:
            op.add_column(table, column)


def downgrade() -> None:
    """Release 0.2.0's `cfsql migrate` then makes its own triggers and views."""
    definitions.uninstall(backend_of(op.get_bind()))
    for table, columns in new_columns().items():
        for column in columns:
            op.drop_column(table, column.name)
    for name in new_tables():
        op.drop_table(name)
