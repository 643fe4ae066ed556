"""Any source to its tables. A file's format is told from its first bytes."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from cfsql.db.readonly import is_sqlite_file
from cfsql.db.urls import is_url
from cfsql.errors import InputError
from cfsql.ingest.formats.folders import choose, kind_of, titles_beside
from cfsql.ingest.formats.objects import excel_tables, object_tables, parquet_tables, query_tables
from cfsql.ingest.formats.text import text_tables
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import Table, reading
from cfsql.text import printable

# On a few accented letters, more candidates than these make the guess worse.
_WESTERN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENCODINGS = (*_WESTERN, "cp1251", "cp932", "cp949", "gb18030", "big5")
_MOVIELENS_TITLES = re.compile(rb"\d+(\|.*(\|[01]){19}\s|::.*\(\d{4}\)::)")


class _Counted(io.RawIOBase):
    """Counts what is read, and leaves the stream open."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.count = stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.count += (length := self._stream.readinto(buffer))
        return length


def tables_of(source: Any, options: ReadOptions, titles_read: set[Path]) -> Iterator[Table]:
    """`titles_read` keeps a titles file from being read both as picked up and as named."""
    if not isinstance(source, str | os.PathLike):
        yield from query_tables(source, options.query) if hasattr(source, "drivername") else object_tables(source)
        return
    if not os.fspath(source) or "\0" in os.fspath(source):
        raise InputError(f"{os.fspath(source)!r} is not a path")
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if source == "-":
        yield from _stream_tables("stdin", sys.stdin.buffer, None, options)
    elif is_sqlite_file(path) if os.path.exists(path) else is_url(os.fspath(source)):  # noqa: PTH110
        yield from query_tables(source, options.query)
    else:
        with reading(name := printable(str(path))):
            paths = [path, *filter(None, [beside := titles_beside(path)])]
            if path.is_dir():
                found = filter(Path.is_file, chain(path.glob("*"), path.glob("*/*")))
                members = [member.relative_to(path).as_posix() for member in found]
                paths = [path / member for member in choose(name, members, "name the files to import")]
        for each in (each for each in paths if each.resolve() not in titles_read):
            if kind_of(each.name) == "titles":
                titles_read.add(each.resolve())
            with reading(name := printable(str(each))), each.open("rb") as stream:
                for table in _stream_tables(name, stream, each.stat().st_size if each.is_file() else None, options):
                    table.remarks += [f"picked up beside {printable(path.name)}"] if each == beside else []
                    yield table


def _stream_tables(name: str, stream: Any, size: int | None, options: ReadOptions, depth: int = 0) -> Iterator[Table]:
    if depth > 3:
        raise InputError(f"{name}: archives are nested too deeply: unpack it first")
    with reading(name):
        data = io.BufferedReader(counted := _Counted(stream), 1 << 18)
        start = data.peek()
        is_indexed = start.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PAR1\x15"))
        if start.startswith(b"\x1f\x8b"):
            tables = _stream_tables(name, gzip.GzipFile(fileobj=data), None, options, depth + 1)
        elif not is_indexed:
            tables = _decoded_tables(name, data, options)
        elif size is None:
            raise InputError(f"{name}: zip, Excel and Parquet cannot be piped or gzipped: pass the file itself")
        else:
            tables = _zip_tables(name, stream, options, depth) if start[:2] == b"PK" else parquet_tables(name, stream)
        for table in tables:
            table.kind = table.kind or kind_of(name)
            table.position = table.position if is_indexed else lambda: (counted.count, size)
            yield table


def _zip_tables(name: str, stream: Any, options: ReadOptions, depth: int) -> Iterator[Table]:
    try:
        with ZipFile(stream) as archive:
            members = {info.filename.replace("\\", "/"): info for info in archive.infolist() if not info.is_dir()}
            if "xl/workbook.xml" in members:
                if any(part.file_size > max(20_000_000, 100 * part.compress_size) for part in members.values()):
                    raise InputError(f"{name}: it unpacks to over 100 times its size: save it as CSV")
                yield from excel_tables(name, stream)
                return
            cure = "unpack it and name the files to import"
            for member in choose(name, members, cure) if len(members) != 1 else members:
                with archive.open((info := members[member]).filename) as inner:
                    yield from _stream_tables(f"{name}/{printable(member)}", inner, info.file_size, options, depth + 1)
    except RuntimeError as error:  # a password, or a compression method that Python lacks
        raise InputError(f"{name}: cannot be read, so unpack it first: {printable(str(error))}") from None


def _decoded_tables(name: str, data: Any, options: ReadOptions) -> Iterator[Table]:
    """A byte that does not decode becomes a lone surrogate, which makes its row a bad row."""
    import chardet

    start = data.peek()
    candidates = _WESTERN if _MOVIELENS_TITLES.match(start[:2000]) else _ENCODINGS
    found = options.encoding or chardet.detect(start, include_encodings=candidates)["encoding"]
    if found is None and b"\0" in start:  # chardet also gives None for text with terminal escapes
        raise InputError(
            f"{name}: this is not text, zip, gzip, xlsx or Parquet: save it as CSV, or name its --encoding"
        )
    encoding = "utf-8" if found is None or found == "ascii" else found
    try:
        text = io.TextIOWrapper(data, encoding, "surrogateescape", newline="")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown: try utf-8, cp1252 or utf-16") from None
    # A --sep that was meant for the ratings need not suit the titles that come with them.
    for table in text_tables(name, text, options.sep, kind_of(name) != "titles"):
        if not options.encoding and candidates != _WESTERN and not encoding.lower().startswith("utf"):
            table.remarks.append(f"read as {encoding} (--encoding overrides)")
        yield table
