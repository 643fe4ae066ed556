"""A collaborative-filtering recommender that lives in your SQLite or PostgreSQL database."""

from importlib import import_module
from typing import TYPE_CHECKING

from cfsql.errors import CfsqlError, DatabaseError, InputError, NotFoundError, ReadOnlyError, UnavailableError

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

if TYPE_CHECKING:
    from cfsql import models
    from cfsql.method.settings import Settings
    from cfsql.recommender import Recommender
else:

    def __getattr__(name: str) -> object:
        """NumPy and SQLAlchemy are imported on first use."""
        if name == "models":
            return import_module("cfsql.models")
        if name in ("Recommender", "Settings"):
            return getattr(import_module("cfsql.recommender"), name)
        raise AttributeError(f"module 'cfsql' has no attribute {name!r}")
