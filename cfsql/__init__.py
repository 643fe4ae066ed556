"""A collaborative-filtering recommender that lives in your SQLite or PostgreSQL database."""

from cfsql.errors import CfsqlError, DatabaseError, InputError, NotFoundError, ReadOnlyError, UnavailableError
lazy import cfsql.models as models
lazy from cfsql.method.settings import Settings
lazy from cfsql.recommender import Recommender

__all__ = [
    "CfsqlError",
    "DatabaseError",
    "InputError",
    "NotFoundError",
    "ReadOnlyError",
    "Recommender",
    "Settings",
    "UnavailableError",
    "models",
]
