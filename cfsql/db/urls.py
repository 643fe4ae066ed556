"""Database addresses, and how to speak of them without showing a password."""

import os
import re
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from cfsql.errors import InputError

_FORM = "write it as postgresql://user:password@host:5432/database, with any @ in the password as %40"


def is_url(target: str) -> bool:
    """Whether this is meant as a connection string, even a mistyped one, and so is never shown as a path."""
    return bool(re.search(r"://|^postgres(ql)?(\+\w+)?:|\bpassword\s*=|:[^/\\]*@", target))


def parse_url(target: str | os.PathLike[str] | URL) -> URL:
    """A SQLAlchemy URL from a URL or from the path of an SQLite file."""
    if not isinstance(target, URL) and not (isinstance(target, str) and is_url(target)):
        return URL.create("sqlite", database=os.path.expanduser(target))  # noqa: PTH111
    try:
        url = make_url(target)
    except (ArgumentError, ValueError):
        raise InputError(f"the database URL is malformed: {_FORM}") from None
    # After an unescaped @, the rest of the password is parsed as the host, database or query.
    if url.password and "@" in f"{url.host}{url.database}{list(url.query)}":
        raise InputError(f"the database URL is malformed: {_FORM}")
    if url.get_backend_name() == "sqlite" and url.database:
        return url.set(database=os.path.expanduser(url.database))  # noqa: PTH111
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    return url


def display(url: URL) -> str:
    """The address for messages: no password and no query string."""
    if url.get_backend_name() == "sqlite":
        return url.database or ":memory:"
    return URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database).__str__()


def first_line(error: BaseException, url: URL) -> str:
    """What a driver said, on one line and without the URL's passwords."""
    message = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    secrets = [url.password or ""]
    secrets += [value for name, values in url.normalized_query.items() if "pass" in name for value in values]
    for secret in filter(None, secrets):
        for spelling in (secret, quote(secret, safe="")):
            message = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "***", message)
    return " ".join(message.split())


def without_passwords(message: str) -> str:
    """For messages that repeat what was typed, which may be a URL in the wrong place."""
    message = re.sub(r"(://?[^\s:/@\[]*:)(\S+(?=@)|(?!\d+\b)[^\s/]+)", r"\1***", message)
    return re.sub(r"(?i)(password=)[^\s&]+", r"\1***", message)
