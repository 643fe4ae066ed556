"""The options that settle what cannot be told from a source."""

from collections.abc import Mapping, Sequence

from cfsql.errors import InputError
from cfsql.ingest.columns.names import ROLES, is_count, role_of
from cfsql.ingest.columns.values import is_number, number_of, show

_SPELLED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " ", "whitespace": " ", "\\s+": " "}


class ReadOptions:
    def __init__(
        self,
        columns: str | Sequence[str] | None = None,
        sep: str | None = None,
        encoding: str | None = None,
        query: str | None = None,
        skip_bad: bool = False,
        dates: str | None = None,
        events: str | Mapping[str, float] | None = None,
    ) -> None:
        if dates not in (None, "dmy", "mdy"):
            raise InputError(f"--dates is dmy or mdy, not {dates!r}")
        if sep and set(sep) & set('"\r\n\0'):
            raise InputError("--sep cannot be a quote, a line end or NUL")
        try:
            " ".encode(encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"--encoding {encoding!r} is unknown: try utf-8, cp1252 or utf-16") from None
        self.sep = _SPELLED_SEPARATORS.get(sep or "", sep)
        self.encoding, self.query, self.skip_bad, self.dates = encoding, query, skip_bad, dates
        parts = columns.split(",") if columns and isinstance(columns, str) else list(columns or ())
        self.complete = bool(parts) and not any("=" in part for part in parts)
        """Whether the columns are listed in order, which leaves nothing to be detected."""
        self.columns = _columns(parts, self.complete)
        """For each role a header name, a number from 1, or "-" for no such column."""
        self.events = _weights(events or {})


def _columns(parts: list[str], in_order: bool) -> dict[str, str]:
    columns: dict[str, str] = {}
    for number, part in enumerate(parts, 1):
        word, equals, column = map(str.strip, part.partition("="))
        if not equals and not in_order:
            raise InputError("write --columns either as user,movie,-,rating or as user=NAME,movie=NAME,rating=3")
        if word in ("-", "_", ""):
            continue
        role = word.lower() if word.lower() in ROLES else "count" if is_count(word) else role_of(word)
        if role is None:
            raise InputError(f"--columns has no role {show(word)}: use {', '.join(ROLES)}, or - to skip one")
        if role in columns:
            raise InputError(f"--columns gives the {role} twice")
        columns[role] = str(number) if in_order else column
    if "date" in columns and "user" in columns and not columns.keys() & {"time", "title"}:
        columns["time"] = columns.pop("date")
    return columns


def _weights(events: str | Mapping[str, float]) -> dict[str, float]:
    pairs = [part.rpartition("=")[::2] for part in events.split(",")] if isinstance(events, str) else events.items()
    spelled = {str(word).strip().casefold(): str(weight).strip() for word, weight in pairs}
    if not all(word and is_number(weight) and abs(number_of(weight)) < 1e9 for word, weight in spelled.items()):
        raise InputError("--events takes a number for each word, as in --events view=1,purchase=5,dislike=-5")
    return {word: number_of(weight) for word, weight in spelled.items()}
