"""The errors that cfsql raises. Each message is one line that gives the cause and, if there is one, the cure."""

import importlib
from types import ModuleType


class CfsqlError(Exception):
    """Base class of every expected failure."""


class InputError(CfsqlError):
    """A file, row, key or setting cannot be used. Nothing was changed."""


class NotFoundError(CfsqlError):
    """No such user or movie."""


class DatabaseError(CfsqlError):
    """The database is missing, is not cfsql's, or refused the work."""


class UnavailableError(DatabaseError):
    """The database is unreachable or busy. The same call may succeed later."""


class ReadOnlyError(DatabaseError):
    """A write was refused: the file, the role or the server may only be read. Nothing was changed."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of cfsql's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CfsqlError(
            f"this needs {module.partition('.')[0]}: install cfsql with its '{extra}' extra "
            f"(in a clone: pip install '.[{extra}]')"
        ) from error
