"""Add the catalog's descriptions, tags and groups."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("movies", sa.Column("description", sa.Text))
    op.add_column("movies", sa.Column("group_key", sa.Text))
    op.create_table(
        "movie_tags",
        sa.Column("movie_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("tag", sa.Text, primary_key=True),
        sqlite_with_rowid=False,
    )


def downgrade() -> None:
    op.drop_table("movie_tags")
    op.drop_column("movies", "group_key")
    op.drop_column("movies", "description")
