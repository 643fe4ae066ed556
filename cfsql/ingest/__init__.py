"""Importing: source ──formats──▶ tables ──columns──▶ lines and movies ──spool──▶ the database."""

from cfsql.ingest.options import ReadOptions
from cfsql.ingest.run import import_sources, read_ratings

__all__ = ["ReadOptions", "import_sources", "read_ratings"]
