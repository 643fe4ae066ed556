"""Any source to its tables. A file's format is told from its first bytes."""

import gzip
import io
import os
import re
import sys
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any, cast
from zipfile import ZipFile

from sqlalchemy import URL

from cfsql.db.readonly import is_sqlite_file
from cfsql.db.urls import is_url
from cfsql.errors import InputError
from cfsql.ingest.formats.folders import choose, files_at, kind_of
from cfsql.ingest.formats.objects import excel_tables, object_tables, parquet_tables, query_tables
from cfsql.ingest.formats.text import text_tables
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import Table, reading
from cfsql.text import printable

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06"), b"PAR1\x15"
# On a few accented letters, more candidates than these make the guess worse.
_WESTERN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENCODINGS = (*_WESTERN, "cp1251", "cp932", "cp949", "gb18030", "big5")
# u.item and movies.dat are Latin-1 or Unicode by definition, and a short one would pass for Cyrillic.
_MOVIELENS_TITLES = re.compile(rb"\d+(\|.*(\|[01]){19}\s|::.*\(\d{4}\)::)")


class _KeptOpen(io.BufferedReader):
    def close(self) -> None:
        """Standard input is not ours to close."""


def tables_of(sources: Iterable[Any], options: ReadOptions) -> Generator[Table, None, None]:
    titles_read: set[Path] = set()
    for source in sources:
        if isinstance(source, URL):
            yield from query_tables(source, options.query)
        elif not isinstance(source, str | os.PathLike):
            yield from object_tables(source)
        elif source == "-":
            yield from _stream_tables("stdin", _KeptOpen(cast(io.RawIOBase, sys.stdin.buffer)), options, False)
        else:
            yield from _path_tables(os.fspath(source), options, titles_read)


def _path_tables(source: str, options: ReadOptions, titles_read: set[Path]) -> Iterator[Table]:
    """`titles_read` keeps a titles file from being read both as picked up and as named."""
    if not source or "\0" in source:
        raise InputError(f"{source!r} is not a path")
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if is_sqlite_file(path) or (is_url(source) and not os.path.exists(path)):  # noqa: PTH110
        yield from query_tables(source, options.query)
        return
    for file in files_at(path):
        if file.resolve() in titles_read:
            continue
        if kind_of(file.name) == "titles":
            titles_read.add(file.resolve())
        name = printable(str(file))
        with reading(name), file.open("rb") as stream:
            for table in _stream_tables(name, stream, options, stream.seekable()):
                table.kind = table.kind or kind_of(table.name)
                table.file = stream if stream.seekable() else None
                if not file.is_relative_to(path):
                    table.remarks.append(f"picked up beside {printable(path.name)}")
                yield table


def _stream_tables(name: str, stream: Any, options: ReadOptions, seekable: bool, depth: int = 0) -> Iterator[Table]:
    if depth > 3:
        raise InputError(f"{name}: archives are nested too deeply: unpack it first")
    with reading(name), io.BufferedReader(stream, 1 << 18) as data:
        start = data.peek()
        if start.startswith(_GZIP):
            yield from _stream_tables(name, gzip.GzipFile(mode="rb", fileobj=data), options, False, depth + 1)
        elif not start.startswith((*_ZIP, _PARQUET)):
            yield from _decoded_tables(name, data, options)
        elif not seekable:
            raise InputError(f"{name}: zip, Excel and Parquet cannot be piped or gzipped: pass the file itself")
        elif start.startswith(_PARQUET):
            yield from parquet_tables(name, stream)
        else:
            yield from _zip_tables(name, stream, options, depth)


def _zip_tables(name: str, stream: Any, options: ReadOptions, depth: int) -> Iterator[Table]:
    with reading(name, RuntimeError), ZipFile(stream) as archive:  # as for a password
        members = {info.filename.replace("\\", "/"): info for info in archive.infolist() if not info.is_dir()}
        if "xl/workbook.xml" in members:
            if any(part.file_size > max(20_000_000, 100 * part.compress_size) for part in members.values()):
                raise InputError(f"{name}: it unpacks to over 100 times its size: save it as CSV")
            yield from excel_tables(name, stream)
            return
        for member in members if len(members) == 1 else choose(name, members, "unpack it and name the files to import"):
            inner = archive.open(members[member].filename)
            yield from _stream_tables(f"{name}/{printable(member)}", inner, options, True, depth + 1)


def _decoded_tables(name: str, data: Any, options: ReadOptions) -> Iterator[Table]:
    """A byte that does not decode becomes a lone surrogate, which makes its row a bad row."""
    import chardet

    start = data.peek()
    is_movielens = _MOVIELENS_TITLES.match(start[:2000])
    candidates = _WESTERN if is_movielens else _ENCODINGS
    found = options.encoding or chardet.detect(start, include_encodings=candidates)["encoding"]
    if found is None and b"\0" in start:  # chardet also gives None for text with terminal escapes
        cure = "save it as CSV, or name its --encoding"
        raise InputError(f"{name}: this is not text, zip, gzip, xlsx or Parquet: {cure}")
    encoding = "utf-8" if found is None or found == "ascii" else found
    with io.TextIOWrapper(data, encoding, "surrogateescape", newline="") as text:
        for table in text_tables(name, text, options.sep):
            if not (options.encoding or is_movielens or encoding.lower().startswith("utf")):
                table.remarks.append(f"read as {encoding} (--encoding overrides)")
            yield table
