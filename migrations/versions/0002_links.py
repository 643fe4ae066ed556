"""Add links, trending movies, dismissals and the scale.

It leaves no triggers and no sums. env.py then creates the current triggers and views, and sums up the ratings.
Nothing here follows migrations/current: the names below are those of release 0.2.0.
"""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from cfsql.db.database import backend_of
from cfsql.errors import DatabaseError

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)
ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
DATED = {"ratings": "rated_at", "dismissals": "until", "movies": "release_date"}
CACHES = ("cfsql_changes", "cfsql_user_stats", "cfsql_movie_stats", "cfsql_packed_ratings")
VIEWS = (
    "repeat_recommendations",
    "live_recommendations",
    "cfsql_link_scores",
    "cfsql_interests",
    "cfsql_deleted_users",
    "cfsql_deleted_movies",
)
FUNCTIONS = (
    "cfsql_id",
    "cfsql_keep_id",
    "cfsql_hold_users",
    "cfsql_hold_movies",
    "cfsql_ratings_changed",
    "cfsql_dismissals_changed",
    "cfsql_movies_changed",
    "cfsql_users_changed",
)
INDEXES = ("cfsql_lists_by_movie", "cfsql_similar_by_movie", "cfsql_dismissals_by_movie")


def required(kind: Any, *names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, autoincrement=False, **options) for name in names]


def new_tables() -> dict[str, list[Any]]:
    return {
        "movie_links": [
            *required(sa.BigInteger, "movie_id", "linked_movie_id"),
            *required(sa.Double, "weight"),
            sa.PrimaryKeyConstraint("movie_id", "linked_movie_id", postgresql_include=["weight"]),
        ],
        "trending_movies": [
            *required(sa.Integer, "rank", primary_key=True),
            *required(sa.BigInteger, "movie_id"),
            *required(sa.Double, "score"),
        ],
        "dismissals": [
            *required(sa.BigInteger, "user_id", "movie_id", primary_key=True),
            sa.Column("until", TIME),
            sa.Index("cfsql_dismissals_by_end", "until"),
        ],
        "cfsql_trends": [
            *required(ID, "id", primary_key=True),
            *required(sa.Double, "recent", "factor", "hot", "demand"),
            sa.Index("cfsql_trends_by_hot", "hot"),
        ],
        "cfsql_sequels": [*required(ID, "id", primary_key=True), *required(sa.LargeBinary, "packed")],
        "cfsql_displaced": required(sa.BigInteger, "user_id", "movie_id", primary_key=True),
    }


def new_columns() -> dict[str, list[sa.Column[Any]]]:
    return {
        "users": [sa.Column("listed_rank", sa.Integer)],
        "recommendations": [sa.Column("because_movie_id", sa.BigInteger)],
        "cfsql_user_stats": required(sa.Double, "checksum", server_default="0"),
        "cfsql_state": [
            sa.Column("linked_clock", sa.BigInteger),
            *required(sa.Boolean, "has_links", server_default=sa.false()),
            sa.Column("latest_time", sa.Double),
            *required(sa.BigInteger, "linked_ratings", "unhidden_clock", "similar_clock", server_default="0"),
            *required(TIME, "expired_until", server_default="1970-01-01 00:00:00+00:00"),
            *required(sa.Boolean, "any_clipped", "scale_counts", server_default=sa.false()),
            *required(sa.Double, "scale_low", "scale_high", "scale_typical", server_default="1"),
            *required(sa.Text, "scale_origin", server_default="inferred"),
        ],
    }


def old_columns() -> dict[str, list[sa.Column[Any]]]:
    return {
        "cfsql_movie_stats": required(sa.Double, "low", "high", server_default="0"),
        "cfsql_changes": required(sa.Boolean, "affects_everyone", server_default=sa.false()),
    }


def old_triggers() -> str:
    return Path(__file__).with_name(f"0001_triggers.{op.get_bind().dialect.name}.sql").read_text("utf-8")


def swap_columns(dropped: dict[str, list[sa.Column[Any]]], added: dict[str, list[sa.Column[Any]]]) -> None:
    for table in CACHES:
        op.execute(f"DELETE FROM {table}")
    for table, columns in dropped.items():
        for column in columns:
            op.drop_column(table, column.name)
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute("UPDATE cfsql_state SET clock = clock + 1, stale_before = clock + 1")


def scale_regularization(factor: float) -> None:
    """It was the λ of a fit for each user, and is that of the links. A saved one keeps its ratio to the default."""
    settings = sa.table("cfsql_settings", sa.column("name"), sa.column("value"))
    ours = settings.c.name == "regularization"
    for value in op.get_bind().scalars(sa.select(settings.c.value).where(ours)).all():
        op.execute(settings.update().where(ours).values(value=f"{min(max(float(value) * factor, 0.01), 1e9):.12g}"))


def upgrade() -> None:
    db = backend_of(op.get_bind())
    inspector = sa.inspect(db.connection)
    present = {name.lower() for name in inspector.get_table_names() + inspector.get_view_names()}
    if taken := sorted(present & {*new_tables(), *VIEWS}):
        raise DatabaseError(
            f"the database has its own {' and '.join(taken)}, so nothing was changed: rename that, or {db.way_out}"
        )
    db.drop_triggers()
    for name, parts in new_tables().items():
        op.create_table(name, *parts, sqlite_with_rowid=name == "cfsql_sequels")
    if db.dialect == "postgresql":
        op.execute("DROP FUNCTION IF EXISTS cfsql_movie_changed, cfsql_user_deleted")
        op.execute("ALTER TABLE cfsql_changes REPLICA IDENTITY FULL")  # a published table without a key needs it
        for table, column in DATED.items():
            in_range = f"{column} BETWEEN '0001-01-02' AND '9999-12-31 23:59:59.999999+00'"
            (count,) = db.sql(f"SELECT count(*) FROM {table} WHERE NOT {in_range}")
            if count:
                raise DatabaseError(
                    f"some times cannot be read ({count:,} in {table}.{column} lie outside the years 1 to 9999), "
                    "so nothing was changed: UPDATE them to a time or to NULL, and run this again"
                )
            op.create_check_constraint(f"{column}_is_finite", table, in_range)
    swap_columns(old_columns(), new_columns())
    scale_regularization(40 / 600)


def downgrade() -> None:
    db = backend_of(op.get_bind())
    db.drop_triggers()
    for name in (*VIEWS, "recommendation_details"):
        op.execute(f"DROP VIEW IF EXISTS {name}")
    for name in INDEXES:
        op.execute(f"DROP INDEX IF EXISTS {name}")
    if db.dialect == "postgresql":
        op.execute(f"DROP FUNCTION IF EXISTS {', '.join(FUNCTIONS)}")
        for table, column in DATED.items():
            op.drop_constraint(f"{column}_is_finite", table)
    for name in [*new_tables(), "cfsql_probe"]:
        op.drop_table(name, if_exists=True)
    swap_columns(new_columns(), old_columns())
    scale_regularization(600 / 40)
    op.execute("DELETE FROM cfsql_settings WHERE name IN ('blend', 'voters', 'trend') OR substr(name, 1, 4) = 'max_'")
    op.execute("INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, movie_id FROM ratings")
    op.execute(context.script.get_revision(down_revision).module.VIEW)
    for statement in old_triggers().split("\n\n"):
        db.sql(statement)
