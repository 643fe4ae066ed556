"""Which migration this release needs, found without importing Alembic, which is slow."""

from cfsql.db.definitions import MIGRATIONS

REVISION = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
"""Revisions are numbered, so they sort by age."""
VERSION_TABLE = "cfsql_version"
