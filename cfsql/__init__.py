"""A collaborative-filtering recommender that lives in your SQLite or PostgreSQL database."""

from cfsql import models
from cfsql.errors import CfsqlError, DatabaseError, InputError, NotFoundError, UnavailableError
from cfsql.method.settings import Settings
from cfsql.recommender import Recommender

__all__ = [
    "CfsqlError",
    "DatabaseError",
    "InputError",
    "NotFoundError",
    "Recommender",
    "Settings",
    "UnavailableError",
    "models",
]
