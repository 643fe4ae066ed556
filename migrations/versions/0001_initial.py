"""Create the tables, the view and the triggers."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op

from cfsql.db.database import backend_of
from cfsql.errors import DatabaseError

revision = "0001"
down_revision = None

VIEW = """
CREATE VIEW recommendation_details AS
SELECT r.user_id, r.rank, r.movie_id, r.score, r.predicted_rating, r.source, r.computed_at,
       u.key AS user_key, m.key AS movie_key, m.title, m.release_date
FROM recommendations r JOIN users u ON u.id = r.user_id JOIN movies m ON m.id = r.movie_id
"""


def declare() -> sa.MetaData:
    metadata, time = sa.MetaData(), sa.DateTime(timezone=True)

    def table(name: str, *parts: Any, clustered: bool = False) -> None:
        sa.Table(name, metadata, *parts, sqlite_with_rowid=not clustered)

    def required(kind: Any, *names: str, **options: Any) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False, autoincrement=False, **options) for name in names]

    def own_id() -> sa.Column[Any]:
        return required(sa.BigInteger().with_variant(sa.Integer, "sqlite"), "id", primary_key=True)[0]

    table("users", own_id(), *required(sa.Text, "key", unique=True), sa.Column("listed_clock", sa.BigInteger))
    table(
        "movies",
        own_id(),
        *required(sa.Text, "key", unique=True),
        sa.Column("title", sa.Text),
        sa.Column("release_date", sa.Date),
        sa.Column("year", sa.Integer),
        *required(sa.Boolean, "hidden", server_default=sa.false()),
    )
    table(
        "movie_genres",
        *required(sa.BigInteger, "movie_id", primary_key=True),
        *required(sa.Text, "genre", primary_key=True),
        clustered=True,
    )
    table(
        "ratings",
        *required(sa.BigInteger, "user_id", "movie_id"),
        *required(sa.Double, "rating"),
        sa.Column("rated_at", time, server_default=sa.func.now()),
        sa.PrimaryKeyConstraint("user_id", "movie_id", postgresql_include=["rating"]),
        sa.Index("cfsql_ratings_by_movie", "movie_id", "user_id", "rating"),
        sa.CheckConstraint("rating BETWEEN -1e15 AND 1e15", name="rating_is_a_finite_number"),
        clustered=True,
    )
    table(
        "recommendations",
        *required(sa.BigInteger, "user_id", primary_key=True),
        *required(sa.Integer, "rank", primary_key=True),
        *required(sa.BigInteger, "movie_id"),
        *required(sa.Double, "score", "predicted_rating"),
        *required(sa.Text, "source"),
        *required(time, "computed_at"),
        clustered=True,
    )
    table(
        "popular_movies",
        *required(sa.Integer, "rank", primary_key=True),
        *required(sa.BigInteger, "movie_id"),
        *required(sa.Double, "score"),
    )
    table(
        "similar_movies",
        *required(sa.BigInteger, "movie_id", primary_key=True),
        *required(sa.Integer, "rank", primary_key=True),
        *required(sa.BigInteger, "similar_movie_id"),
        *required(sa.Double, "score"),
        clustered=True,
    )
    table("cfsql_settings", *required(sa.Text, "name", primary_key=True), *required(sa.Text, "value"))
    table(
        "cfsql_state",
        *required(sa.Integer, "id", primary_key=True),
        *required(sa.BigInteger, "clock", "stale_before"),
    )
    table(
        "cfsql_changes",
        sa.Column("user_id", sa.BigInteger),
        sa.Column("movie_id", sa.BigInteger),
        *required(sa.Boolean, "affects_everyone", server_default=sa.false()),
    )
    table(
        "cfsql_user_stats",
        own_id(),
        *required(sa.BigInteger, "count"),
        *required(sa.Double, "total", "squares"),
        *required(sa.BigInteger, "changed_clock"),
    )
    table(
        "cfsql_movie_stats",
        own_id(),
        *required(sa.BigInteger, "count"),
        *required(sa.Double, "total", "squares", "low", "high"),
    )
    table("cfsql_packed_ratings", own_id(), *required(sa.LargeBinary, "packed"))
    return metadata


def upgrade() -> None:
    connection, metadata = op.get_bind(), declare()
    inspector = sa.inspect(connection)
    present = {name.lower() for name in inspector.get_table_names() + inspector.get_view_names()}
    if taken := sorted(present & {*metadata.tables, "recommendation_details"}):
        raise DatabaseError(
            f"the database has its own {' and '.join(taken)}, so nothing was changed: {backend_of(connection).way_out}"
        )
    metadata.create_all(connection, checkfirst=False)
    op.execute(VIEW)
    op.execute("INSERT INTO cfsql_state VALUES (1, 0, 0)")
    script = Path(__file__).with_name(f"0001_triggers.{connection.dialect.name}.sql").read_text("utf-8")
    for statement in script.split("\n\n"):
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def downgrade() -> None:
    op.execute("DROP VIEW recommendation_details")
    declare().drop_all(op.get_bind())
    if op.get_bind().dialect.name == "postgresql":
        op.execute("DROP FUNCTION cfsql_id, cfsql_ratings_changed, cfsql_movie_changed, cfsql_user_deleted")
