"""Which migration this release needs, found without importing Alembic, which is slow."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
SCRIPTS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
"""A wheel holds the migrations inside the package, and a checkout holds them beside it."""
REVISION = max(path.name[:4] for path in SCRIPTS.glob("versions/[0-9]*.py"))
"""Revisions are numbered, so they sort by age."""
VERSION_TABLE = "cfsql_version"
