"""Database addresses, and how to speak of them without showing a password."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from cfsql.errors import InputError

_FORM = "write it as postgresql://user:password@host:5432/database, with any @ in the password as %40"
_PASSWORD = r"(?i:password|passwd|pwd)\s*="
_HOST = r"(\[[\w:.%]+\]|[\w.%-]*)(?::(\d+))?"
_LIBPQ_HOSTS = rf"(postgres[\w+]*://(?:[^@/]*@)?)({_HOST}(?:,{_HOST})*)(?=[/?]|$)"


def is_url(target: str) -> bool:
    """Return whether this is meant as a connection string, even a mistyped one, and so is never shown as a path."""
    return bool(re.search(rf"://|^postgres(ql)?(\+\w+)?:|{_PASSWORD}|:[^/\\]*@", target))


def parse_url(target: str | os.PathLike[str] | URL) -> URL:
    """Return a SQLAlchemy URL for a URL or for the path of an SQLite file."""
    if not isinstance(target, URL) and not (isinstance(target, str) and is_url(target)):
        return URL.create("sqlite", database=os.path.expanduser(target))  # noqa: PTH111
    try:
        url = _with_hosts(target) if isinstance(target, str) else target
    except ArgumentError, ValueError:
        raise InputError(f"the database URL is malformed: {_FORM}") from None
    if _has_stray_password(url):
        raise InputError(f"the database URL is malformed: {_FORM}")
    if url.get_backend_name() == "sqlite" and url.database:
        return url.set(database=os.path.expanduser(url.database))  # noqa: PTH111
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    return url


def _has_stray_password(url: URL) -> bool:
    """Return whether a password was parsed as some other part of the URL, which may be shown.

    That happens after an unescaped @, or with a ; or & in place of the ?.
    """
    is_cut_short = url.password and "@" in f"{url.host}{url.database}{list(url.query)}"
    other_values = [values for name, values in url.query.items() if not _is_secret(name)]
    return bool(is_cut_short or re.search(_PASSWORD, f"{url.username} {url.host} {url.database} {other_values}"))


def _with_hosts(text: str) -> URL:
    """Parse a URL that may have several hosts, or a socket's folder, before the path.

    libpq takes those there, but SQLAlchemy takes them only in the query.
    """
    found = re.match(_LIBPQ_HOSTS, text)
    if not found or not re.search("[,%]", found[2]):
        return make_url(text)
    places = [place.partition("]:" if "[" in place else ":") for place in found[2].split(",")]
    hosts = ",".join(unquote(host.strip("[]")) for host, _, _ in places)
    ports = ",".join(port for _, _, port in places)
    url = make_url(found[1] + text[found.end() :])
    query = {"host": hosts}
    if ports.strip(","):
        query["port"] = ports
    return url.update_query_dict(query)


def _is_secret(name: str) -> bool:
    return bool(re.search("(?i)pass|pwd", name))


def sqlite_file(url: URL) -> str | None:
    """Return the path of the SQLite file, or None for a server or a database in memory."""
    path = (url.database or "") if url.get_backend_name() == "sqlite" else ""
    if "uri" in url.query and path.startswith("file:"):
        path = unquote(urlsplit(path).path)
    return None if path in ("", ":memory:") or url.query.get("mode") == "memory" else path


def is_missing_file(url: URL) -> bool:
    """Return whether connecting would create the database."""
    if "uri" in url.query:
        return False
    file = sqlite_file(url)
    return file is not None and not Path(file).exists()


def display(url: URL) -> str:
    """Return the address as messages show it, with no password and no query string."""
    if url.get_backend_name() == "sqlite":
        return url.database or ":memory:"
    return URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database).__str__()


def first_line(error: BaseException, url: URL) -> str:
    """Return the first line of a driver's message, without the URL's passwords."""
    message = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    secrets = [url.password or ""]
    secrets += [value for name, values in url.normalized_query.items() if _is_secret(name) for value in values]
    for secret in filter(None, secrets):
        for spelling in (secret, quote(secret, safe="")):
            message = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "***", message)
    return " ".join(message.split())


def without_passwords(message: str) -> str:
    """Mask the passwords in a message that repeats what was typed, which may be a URL in the wrong place."""
    message = re.sub(r"(://?[^\s:/@\[]*:)(\S+(?=@)|(?!\d+\b)[^\s/]+)", r"\1***", message)
    return re.sub(rf"({_PASSWORD}).*", r"\1***", message)
