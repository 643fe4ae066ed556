"""Which files of a folder or archive, or sheets of a workbook, hold the ratings and the titles."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from cfsql.errors import InputError
from cfsql.ingest.columns.values import show

_EXTENSION = r"\.(csv|tsv|tab|psv|txt|dat|data|json|jsonl|ndjson|xlsx|parquet)"
_SUFFIX = rf"({_EXTENSION})?(\.gz)?"
_TABLE = re.compile(rf"[^.]+|.*({_EXTENSION}|\.gz)")
_RATINGS = re.compile(rf"(u\.data|ratings?){_SUFFIX}")
_FOLD = re.compile(r"([ur])[1-9ab]\.(base|train|test)(\.gz)?")
_TITLES = re.compile(rf"(u\.item|movies?|films|titles|items|books|products|catalog|catalogue){_SUFFIX}")
_PROSE = "read.?me|about|info|instructions|licen[cs]e|notes"
_OTHER = re.compile(rf"({_PROSE}|tags|links|users|genome-\w+){_SUFFIX}|u\.(user|genre|info|occupation)")
_TITLES_BESIDE = {"u.data": "u.item", "ratings.dat": "movies.dat", "ratings.csv": "movies.csv"}
_FOLD_OF = {"u": "u.data", "r": "ratings.dat"}


def kind_of(name: str) -> str | None:
    name = PurePosixPath(name).name.lower()
    if _RATINGS.fullmatch(name) or _FOLD.fullmatch(name):
        return "ratings"
    return "titles" if _TITLES.fullmatch(name) else None


def titles_beside(ratings: Path) -> Path | None:
    """The titles file that MovieLens keeps beside a ratings file of this name."""
    name = ratings.name.lower().removesuffix(".gz")
    fold = _FOLD.fullmatch(name)
    titles = _TITLES_BESIDE.get(_FOLD_OF[fold[1]] if fold else name)
    paths = [ratings.with_name(titles + suffix) for suffix in ("", ".gz")] if titles else []
    return next(filter(Path.is_file, paths), None)


def choose(where: str, members: Iterable[str], cure: str) -> list[str]:
    """At most one member with ratings and one with titles. Members are relative POSIX paths."""
    names = {
        member: PurePosixPath(member).name.lower()
        for member in sorted(members)
        if not any(re.match(r"\.[^.]|__MACOSX|~\$", part) for part in member.split("/"))
    }
    tables = {member: name for member, name in names.items() if _TABLE.fullmatch(name)}
    titles = [member for member, name in names.items() if _TITLES.fullmatch(name)]
    others = [member for member, name in tables.items() if member not in titles and not _OTHER.fullmatch(name)]
    ratings = (
        [member for member, name in names.items() if _RATINGS.fullmatch(name)]
        or [member for member in others if "rating" in names[member]]
        or others
    )
    chosen = []
    for kind, found in (("ratings", ratings), ("titles", titles)):
        depth = min((member.count("/") for member in found), default=0)
        found = [member for member in found if member.count("/") == depth]
        if len(found) > 1:
            raise InputError(f"{where}: the {kind} could be {' or '.join(map(show, found[:4]))}: {cure}")
        chosen += found
    if not chosen:
        raise InputError(f"{where}: found no ratings or titles in it: {cure}")
    return chosen
