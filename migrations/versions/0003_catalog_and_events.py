"""Add the catalog's descriptions, tags and groups, add the log of events, and store the whole fitted model.

It leaves no triggers. env.py then creates the current triggers and views, and sums up the ratings.
Nothing here follows migrations/current: the names below are those of release 0.3.0.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TIMESTAMP
from sqlalchemy.schema import SchemaItem

from cfsql.db.database import backend_of
from cfsql.errors import DatabaseError

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
WIDE_TABLES = ("cfsql_model", "cfsql_packed_links", "cfsql_words")
"""SQLite stores long rows better in a table that has a row id."""
KEYLESS_TABLES = ("events", "cfsql_basket_changes", "cfsql_text_changes")
GRANTED_LIKE = {
    "cfsql_model": "cfsql_sequels",
    "cfsql_packed_links": "cfsql_sequels",
    "cfsql_words": "cfsql_sequels",
    "cfsql_text_changes": "cfsql_changes",
    "events": "cfsql_packed_ratings",
    "event_kinds": "cfsql_packed_ratings",
    "cfsql_logged_pairs": "cfsql_packed_ratings",
    "cfsql_basket_changes": "cfsql_changes",
    "basket_links": "movie_links",
}
"""A new table gets the grants of an old one, so that a role that could answer questions still can."""
GRANTS = """
    SELECT 'GRANT ' || privilege_type || ' ON {new} TO ' || coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')
    FROM pg_class, aclexplode(relacl) WHERE oid = '{old}'::regclass AND grantee != relowner
"""

NEW_VIEWS = ("user_keys", "movie_keys", "live_recommendations_by_key")
"""They are made in migrations/current, and would replace an app's own of these names."""
VIEWS = (
    "live_recommendations_by_key",
    "cfsql_scores_by_float",
    "cfsql_scores_by_key",
    "cfsql_named_movies",
    "cfsql_named_users",
    "cfsql_new_movies",
    "cfsql_new_users",
    "movie_keys",
    "user_keys",
    "repeat_recommendations",
    "live_recommendations",
    "cfsql_link_scores",
    "cfsql_interests",
    "recommendation_details",
    "cfsql_respell_line",
    "cfsql_write_sum",
    "cfsql_sum_pair",
    "cfsql_purchases",
    "cfsql_purchase_kinds",
    "cfsql_new_weight",
    "cfsql_event_sums",
    "cfsql_weighted_events",
    "cfsql_deleted_movies",
    "cfsql_deleted_users",
)
"""All views of this release, on either database. Each comes before those that it reads."""
FUNCTIONS = (
    "cfsql_hold_users",
    "cfsql_hold_movies",
    "cfsql_ratings_changed",
    "cfsql_dismissals_changed",
    "cfsql_movies_changed",
    "cfsql_users_changed",
    "cfsql_keep_id",
    "cfsql_add_user_key",
    "cfsql_add_movie_key",
    "cfsql_sees_rating",
    "cfsql_sees_ratings_of",
    "cfsql_sees_list_of",
    "cfsql_sees_user",
    "cfsql_sum_pairs",
    "cfsql_events_changed",
    "cfsql_logged_ratings_changed",
    "cfsql_event_kinds_changed",
    "cfsql_events_of_users_deleted",
    "cfsql_events_of_movies_deleted",
    "cfsql_groups_changed",
    "cfsql_text_changed",
    "cfsql_labels_changed",
)
NEW_INDEXES = ("cfsql_users_by_float", "cfsql_movies_by_float")
"""Those that migrations/current adds to older tables."""


def new_tables() -> dict[str, list[SchemaItem]]:
    return {
        "movie_tags": [
            sa.Column("movie_id", sa.BigInteger, primary_key=True, autoincrement=False),
            sa.Column("tag", sa.Text, primary_key=True),
        ],
        **event_tables(),
        "cfsql_model": [
            sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
            sa.Column("known_until", sa.Double, nullable=False),
            sa.Column("blend", sa.Text, nullable=False),
            sa.Column("figures", sa.LargeBinary, nullable=False),
        ],
        "cfsql_packed_links": [
            sa.Column("id", ID, primary_key=True, autoincrement=False),
            sa.Column("links", sa.LargeBinary, nullable=False),
            sa.Column("next_links", sa.LargeBinary, nullable=False),
            sa.Column("alike", sa.LargeBinary, nullable=False),
            sa.Column("rated_links", sa.LargeBinary, nullable=False),
        ],
        "cfsql_words": [
            sa.Column("id", ID, primary_key=True, autoincrement=False),
            sa.Column("words", sa.Text, nullable=False),
        ],
        "cfsql_text_changes": [sa.Column("movie_id", sa.BigInteger, nullable=False), sa.Column("clock", sa.BigInteger)],
    }


def event_tables() -> dict[str, list[SchemaItem]]:
    now = {
        "sqlite": "(replace(strftime('%Y-%m-%d %H:%M:%f', 'now'), '.000', ''))",
        "postgresql": "date_trunc('milliseconds', clock_timestamp())",
    }
    time = sa.DateTime(timezone=True).with_variant(TIMESTAMP(timezone=True, precision=3), "postgresql")
    return {
        "events": [
            sa.Column("user_id", sa.BigInteger),
            sa.Column("movie_id", sa.BigInteger, nullable=False),
            sa.Column("kind", sa.Text, nullable=False, server_default="purchase"),
            sa.Column("basket", sa.Text),
            sa.Column("quantity", sa.Double, nullable=False, server_default="1"),
            sa.Column("happened_at", time, server_default=sa.text(now[op.get_bind().dialect.name])),
            sa.CheckConstraint("quantity BETWEEN -1e15 AND 1e15", name="quantity_is_a_finite_number"),
        ],
        "event_kinds": [
            sa.Column("kind", sa.Text, primary_key=True),
            sa.Column("weight", sa.Double, nullable=False),
            sa.CheckConstraint("weight BETWEEN -1e9 AND 1e9", name="weight_is_a_finite_number"),
            sa.CheckConstraint("kind NOT IN ('', '(direct)', '(direct dislike)')", name="kind_is_not_reserved"),
        ],
        "cfsql_logged_pairs": [
            sa.Column("user_id", sa.BigInteger, primary_key=True, autoincrement=False),
            sa.Column("movie_id", sa.BigInteger, primary_key=True, autoincrement=False),
        ],
        "basket_links": [
            sa.Column("movie_id", sa.BigInteger, primary_key=True, autoincrement=False),
            sa.Column("linked_movie_id", sa.BigInteger, primary_key=True, autoincrement=False),
            sa.Column("weight", sa.Double, nullable=False),
        ],
        "cfsql_basket_changes": [sa.Column("lines", sa.BigInteger, nullable=False)],
    }


def new_columns() -> dict[str, list[sa.Column[Any]]]:
    return {
        "movies": [sa.Column("description", sa.Text), sa.Column("group_key", sa.Text)],
        "cfsql_user_stats": [
            sa.Column("lowest", sa.Double, nullable=False, server_default="0"),
            sa.Column("highest", sa.Double, nullable=False, server_default="0"),
        ],
        "cfsql_state": [
            sa.Column("links_due_clock", sa.BigInteger),
            sa.Column("blend_due", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("storing_clock", sa.BigInteger, nullable=False, server_default="0"),
            sa.Column("linked_rows", sa.BigInteger, nullable=False, server_default="0"),
            sa.Column("basket_clock", sa.BigInteger, nullable=False, server_default="0"),
            sa.Column("basket_lines", sa.BigInteger, nullable=False, server_default="0"),
            sa.Column("basket_rows", sa.BigInteger, nullable=False, server_default="0"),
        ],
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
        op.create_table(name, *parts, sqlite_with_rowid=name in WIDE_TABLES + KEYLESS_TABLES)
    for table, columns in new_columns().items():
        for column in columns:
            op.add_column(table, column)
    if db.dialect == "postgresql":
        op.execute("ALTER TABLE events ADD CONSTRAINT happened_at_is_finite CHECK (isfinite(happened_at))")
        for name in KEYLESS_TABLES:  # or a publication of all tables would forbid deleting their rows
            op.execute(f"ALTER TABLE {name} REPLICA IDENTITY FULL")
        for new, old in GRANTED_LIKE.items():
            for grant in db.sql(GRANTS.format(new=new, old=old)):
                db.sql(grant)
    drop_old_model()
    merge_voters_into_k()


def drop_old_model() -> None:
    """`movie_links` stays for its readers until the next refresh or answer fits the model."""
    op.drop_table("cfsql_sequels")
    op.drop_index("cfsql_trends_by_hot")
    op.drop_column("cfsql_trends", "factor")
    op.drop_column("cfsql_trends", "hot")
    op.alter_column("cfsql_state", "unhidden_clock", new_column_name="similar_due_clock")
    op.execute("UPDATE cfsql_state SET linked_clock = NULL")


def restore_old_model() -> None:
    columns = (
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
    op.create_table("cfsql_sequels", *columns)
    for name in ("factor", "hot"):
        op.add_column("cfsql_trends", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.create_index("cfsql_trends_by_hot", "cfsql_trends", ["hot"])
    op.alter_column("cfsql_state", "similar_due_clock", new_column_name="unhidden_clock")
    op.execute("UPDATE cfsql_state SET linked_clock = NULL")


def merge_voters_into_k() -> None:
    """Keep the number of neighbors that the user chose.

    It was k, 200 by default, and under fitted scoring at most `voters`. Now it is k alone, 40 by default.
    """
    settings = sa.table("cfsql_settings", sa.column("name"), sa.column("value"))
    saved = {row.name: row.value for row in op.get_bind().execute(sa.select(settings))}
    k = saved.get("k")
    if saved.get("scoring", "fitted") != "fitted":
        k = k or "200"
    elif "voters" in saved:
        k = min(k or "200", saved["voters"], key=int)
    op.execute(settings.delete().where(settings.c.name.in_(["k", "voters"])))
    if k:
        op.execute(settings.insert().values(name="k", value=k))


def downgrade() -> None:
    """Release 0.2.0's `cfsql migrate` then makes its own triggers and views."""
    db = backend_of(op.get_bind())
    db.drop_triggers()
    for name in VIEWS:
        op.execute(f"DROP VIEW IF EXISTS {name}")
    for name in NEW_INDEXES:
        op.execute(f"DROP INDEX IF EXISTS {name}")
    if db.dialect == "postgresql":
        op.execute(f"DROP FUNCTION IF EXISTS {', '.join(FUNCTIONS)}")
    for table, columns in new_columns().items():
        for column in columns:
            op.drop_column(table, column.name)
    for name in new_tables():
        op.drop_table(name)
    restore_old_model()
