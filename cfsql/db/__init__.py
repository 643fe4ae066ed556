"""Connecting, migrating, and all that differs between SQLite and PostgreSQL."""
