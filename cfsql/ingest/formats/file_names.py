"""What the names of files and sheets tell: which of them to read, and what each holds."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from cfsql.errors import InputError
from cfsql.ingest.columns.values import show
from cfsql.ingest.table import Kind, reading
from cfsql.text import printable

_EXTENSION = r"\.(csv|tsv|tab|psv|txt|dat|data|json|jsonl|ndjson|xlsx|parquet)"
_SUFFIX = rf"({_EXTENSION})?(\.gz)?"
_TABLE = rf"[^.]+|.*({_EXTENSION}|\.gz)"
_RATINGS = rf"(u\.data|ratings?){_SUFFIX}"
_FOLD = r"[1-9ab]\.(base|train|test)"
_TITLES = rf"(u\.item|movies?|films|titles|items|books|products|catalog|catalogue){_SUFFIX}"
_TAGS = r"tags\.(csv|dat)(\.gz)?"
_PROSE = "read.?me|about|info|instructions|licen[cs]e|notes"
_NO_RATINGS = rf"({_PROSE}|tags|links|users|genome-\w+){_SUFFIX}|u\.(user|genre|info|occupation)|{_TITLES}"
_HIDDEN = r"(^|/)(\.[^./]|__MACOSX|~\$)"
# The titles file that MovieLens keeps beside the ratings files of these names.
_BESIDE = {"u.item": rf"u\.data|u{_FOLD}", "movies.dat": rf"ratings\.dat|r{_FOLD}", "movies.csv": r"ratings\.csv"}


def kind_of(name: str) -> Kind | None:
    """Return what the name of a file or a sheet says that it holds, or None."""
    if _is_called(name, rf"{_RATINGS}|[ur]{_FOLD}(\.gz)?"):
        return "ratings"
    if _is_called(name, _TAGS):
        return "tags"
    return "titles" if _is_called(name, _TITLES) else None


def files_at(path: Path) -> list[Path]:
    """Return a folder's ratings, titles and tags, or a file and the titles that belong beside it."""
    name = printable(str(path))
    with reading(name):
        if not path.is_dir():
            return [path, *_titles_beside(path)[:1]]
        files = filter(Path.is_file, [*path.glob("*"), *path.glob("*/*")])
        members = [file.relative_to(path).as_posix() for file in files]
        return [path / member for member in choose_members(name, members, "name the files to import")]


def _titles_beside(ratings: Path) -> list[Path]:
    """Return the files in which MovieLens keeps the titles for a ratings file of this name, where they exist."""
    names = [titles for titles, pattern in _BESIDE.items() if _is_called(ratings.name, rf"({pattern})(\.gz)?")]
    paths = [ratings.with_name(name + suffix) for name in names for suffix in ("", ".gz")]
    return list(filter(Path.is_file, paths))


def choose_members(container: str, members: Iterable[str], cure: str) -> list[str]:
    """Return at most one member each with ratings, titles and tags, or raise an error that ends with the `cure`.

    The members of a folder or a zip are relative POSIX paths, and those of a workbook are the titles of its sheets.
    """
    visible = sorted(member for member in members if not re.search(_HIDDEN, member))
    tables = [member for member in _called(visible, _TABLE) if not _is_called(member, _NO_RATINGS)]
    candidates = {
        "ratings": _called(visible, _RATINGS) or _called(tables, ".*rating.*") or tables,
        "titles": _called(visible, _TITLES),
    }
    chosen = []
    for kind, found in candidates.items():
        least_depth = min((member.count("/") for member in found), default=0)
        outermost = [member for member in found if member.count("/") == least_depth]
        if len(outermost) > 1:
            raise InputError(f"{container}: the {kind} could be {' or '.join(map(show, outermost[:4]))}: {cure}")
        chosen += outermost
    if not chosen:
        raise InputError(f"{container}: found no ratings or titles in it: {cure}")
    return chosen + _called(visible, _TAGS)[:1]


def _is_called(member: str, pattern: str) -> bool:
    """Return whether the last part of a path matches, whatever its case."""
    return bool(re.fullmatch(pattern, PurePosixPath(member).name.lower()))


def _called(members: list[str], pattern: str) -> list[str]:
    return [member for member in members if _is_called(member, pattern)]
