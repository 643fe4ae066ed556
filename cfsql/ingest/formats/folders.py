"""Which files of a folder or archive, or sheets of a workbook, hold the ratings and the titles."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from cfsql.errors import InputError
from cfsql.ingest.columns.values import show
from cfsql.ingest.table import reading
from cfsql.text import printable

_EXTENSION = r"\.(csv|tsv|tab|psv|txt|dat|data|json|jsonl|ndjson|xlsx|parquet)"
_SUFFIX = rf"({_EXTENSION})?(\.gz)?"
_TABLE = rf"[^.]+|.*({_EXTENSION}|\.gz)"
_RATINGS = rf"(u\.data|ratings?){_SUFFIX}"
_FOLD = r"[1-9ab]\.(base|train|test)"
_TITLES = rf"(u\.item|movies?|films|titles|items|books|products|catalog|catalogue){_SUFFIX}"
_PROSE = "read.?me|about|info|instructions|licen[cs]e|notes"
_NO_RATINGS = rf"({_PROSE}|tags|links|users|genome-\w+){_SUFFIX}|u\.(user|genre|info|occupation)|{_TITLES}"
_HIDDEN = r"(^|/)(\.[^./]|__MACOSX|~\$)"
# The titles file that MovieLens keeps beside the ratings files of these names.
_BESIDE = {"u.item": rf"u\.data|u{_FOLD}", "movies.dat": rf"ratings\.dat|r{_FOLD}", "movies.csv": r"ratings\.csv"}


def kind_of(name: str) -> str | None:
    if _called([name], rf"{_RATINGS}|[ur]{_FOLD}(\.gz)?"):
        return "ratings"
    return "titles" if _called([name], _TITLES) else None


def files_at(path: Path) -> list[Path]:
    """A folder's ratings and titles, or a file and the titles that belong beside it."""
    name = printable(str(path))
    with reading(name):
        if path.is_dir():
            files = filter(Path.is_file, [*path.glob("*"), *path.glob("*/*")])
            members = [file.relative_to(path).as_posix() for file in files]
            return [path / member for member in choose(name, members, "name the files to import")]
        titles = [titles for titles, ratings in _BESIDE.items() if _called([path.name], rf"({ratings})(\.gz)?")]
        beside = [path.with_name(title + suffix) for title in titles for suffix in ("", ".gz")]
        return [path, *filter(Path.is_file, beside)][:2]


def choose(where: str, members: Iterable[str], cure: str) -> list[str]:
    """At most one member with ratings and one with titles. Members are relative POSIX paths."""
    members = sorted(member for member in members if not re.search(_HIDDEN, member))
    tables = [member for member in _called(members, _TABLE) if not _called([member], _NO_RATINGS)]
    ratings = _called(members, _RATINGS) or _called(tables, ".*rating.*") or tables
    chosen = []
    for kind, found in (("ratings", ratings), ("titles", _called(members, _TITLES))):
        depth = min((member.count("/") for member in found), default=0)
        found = [member for member in found if member.count("/") == depth]
        if len(found) > 1:
            raise InputError(f"{where}: the {kind} could be {' or '.join(map(show, found[:4]))}: {cure}")
        chosen += found
    if not chosen:
        raise InputError(f"{where}: found no ratings or titles in it: {cure}")
    return chosen


def _called(members: list[str], pattern: str) -> list[str]:
    return [member for member in members if re.fullmatch(pattern, PurePosixPath(member).name.lower())]
