"""Any source to its tables. A file's first bytes tell its format."""

import gzip
import io
import os
import re
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, Any, cast
from zipfile import ZipFile, ZipInfo

from sqlalchemy import URL
lazy import chardet

from cfsql.db.readonly import is_sqlite_file
from cfsql.db.urls import is_url
from cfsql.errors import InputError
from cfsql.ingest.formats.file_names import choose_members, files_at, kind_of
from cfsql.ingest.formats.frames import arrow_table, pandas_table, parquet_table, polars_table
from cfsql.ingest.formats.queries import query_tables
from cfsql.ingest.formats.records import record_tables
from cfsql.ingest.formats.text import text_tables
from cfsql.ingest.formats.workbooks import open_workbook
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.table import BLOCK_ROWS, Table, reading
from cfsql.text import printable

_GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_PARQUET = b"PAR1\x15"
_MAX_ARCHIVE_DEPTH = 3
_PEEKED_BYTES = 1 << 18
"""How much of a file's start tells its format and its encoding."""
# On a few accented letters, more candidates than these make the guess worse.
_WESTERN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENCODINGS = (*_WESTERN, "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5")
# u.item and movies.dat are Latin-1 or Unicode by definition, and a short one would pass for Cyrillic.
_MOVIELENS_TITLES = re.compile(rb"\d+(\|.*(\|[01]){19}\s|::.*\(\d{4}\)::)")


class _KeptOpen(io.BufferedReader):
    def close(self) -> None:
        """Standard input is not ours to close."""


def tables_of(sources: Sequence[object], options: ReadOptions) -> Generator[Table]:
    """Yield the tables of all sources. Each must be read to its end before the next is asked for."""
    titles_read: set[Path] = set()
    for source in sources:
        if isinstance(source, URL):
            tables = query_tables(source, options.query)
        elif not isinstance(source, str | os.PathLike):
            tables = _object_tables(source, options)
        elif source == "-":
            tables = _stream_tables("stdin", _KeptOpen(cast(io.RawIOBase, sys.stdin.buffer)), options, seekable=False)
        else:
            tables = _path_tables(os.fspath(source), options, titles_read)
        with closing(tables):
            for table in tables:
                table.is_alone &= len(sources) == 1
                yield table


def _object_tables(source: Any, options: ReadOptions) -> Generator[Table]:
    """Yield the tables of a Python object. Its methods tell its kind, so that no library has to be imported."""
    is_grid = options.grid_side is not None
    if hasattr(source, "to_batches"):
        yield arrow_table("table", source.schema, source.to_batches(BLOCK_ROWS), is_grid)
    elif hasattr(source, "itertuples"):
        yield pandas_table(source, is_grid)
    elif hasattr(source, "iter_rows") and hasattr(source, "shape"):
        yield polars_table(source)
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes) and not hasattr(source, "readline"):
        yield from record_tables("rows", enumerate(source, 1), "row")
    else:
        cure = "pass a path, a URL, a data frame, or rows as tuples or dicts"
        raise InputError(f"cannot import a {type(source).__name__}: {cure}")


def _path_tables(source: str, options: ReadOptions, titles_read: set[Path]) -> Generator[Table]:
    """Yield the tables at a path. `titles_read` keeps a catalog from being read both as picked up and as named."""
    if not source or "\0" in source:
        raise InputError(f"{source!r} is not a path")
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if is_sqlite_file(path) or (is_url(source) and not os.path.exists(path)):  # noqa: PTH110
        yield from query_tables(source, options.query)
        return
    files = files_at(path)
    for file in files:
        if file.resolve() in titles_read:
            continue
        if kind_of(file.name) == "titles":
            titles_read.add(file.resolve())
        name = printable(str(file))
        with reading(name), file.open("rb") as stream:
            for table in _stream_tables(name, stream, options, stream.seekable()):
                table.kind = table.kind or kind_of(table.name)
                table.file = stream if stream.seekable() else None
                table.is_alone &= len(files) == 1
                table.is_picked |= file != path
                if not file.is_relative_to(path):
                    table.remarks.append(f"picked up beside {printable(path.name)}")
                yield table


def _stream_tables(name: str, stream: Any, options: ReadOptions, seekable: bool, depth: int = 0) -> Generator[Table]:
    """Yield the tables in a stream of bytes, which lies within `depth` archives."""
    if depth > _MAX_ARCHIVE_DEPTH:
        raise InputError(f"{name}: archives are nested too deeply: unpack it first")
    with reading(name), io.BufferedReader(stream, _PEEKED_BYTES) as data:
        start = data.peek()
        if start.startswith(_GZIP):
            unpacked = gzip.GzipFile(mode="rb", fileobj=data)
            yield from _stream_tables(name, unpacked, options, seekable=False, depth=depth + 1)
        elif not start.startswith((*_ZIP, _PARQUET)):
            yield from _decoded_tables(name, data, options)
        elif not seekable:
            raise InputError(f"{name}: zip, Excel and Parquet cannot be piped or gzipped: pass the file itself")
        elif start.startswith(_PARQUET):
            yield parquet_table(name, stream, is_grid=options.grid_side is not None)
        else:
            yield from _zip_tables(name, stream, options, depth)


def _zip_tables(name: str, stream: IO[bytes], options: ReadOptions, depth: int) -> Iterator[Table]:
    """Yield the tables of a zip, or of a workbook, which is one too."""
    with reading(name, RuntimeError), ZipFile(stream) as archive:  # a RuntimeError asks for a password
        members = {info.filename.replace("\\", "/"): info for info in archive.infolist() if not info.is_dir()}
        if "xl/workbook.xml" in members:
            if any(map(_unpacks_too_far, members.values())):
                raise InputError(f"{name}: it unpacks to over 100 times its size: save it as CSV")
            yield from _sheet_tables(name, stream)
            return
        cure = "unpack it and name the files to import"
        chosen = list(members) if len(members) == 1 else choose_members(name, members, cure)
        for member in chosen:
            inner = archive.open(members[member].filename)
            inner_name = f"{name}/{printable(member)}"
            for table in _stream_tables(inner_name, inner, options, seekable=True, depth=depth + 1):
                table.is_alone &= len(chosen) == 1
                table.is_picked = len(chosen) > 1
                yield table


def _unpacks_too_far(part: ZipInfo) -> bool:
    """Return whether a part of a workbook could fill the memory, since openpyxl holds some parts whole."""
    return part.file_size > max(20_000_000, 100 * part.compress_size)


def _sheet_tables(name: str, stream: IO[bytes]) -> Iterator[Table]:
    with open_workbook(name, stream) as sheets:
        cure = "call the sheets 'ratings' and 'movies', or save one as CSV"
        chosen = list(sheets) if len(sheets) <= 1 else choose_members(name, sheets, cure)
        for title in chosen:
            table = sheets[title]
            table.kind = kind_of(title) or kind_of(name)
            table.is_alone = len(chosen) == 1
            yield table


def _decoded_tables(name: str, data: io.BufferedReader, options: ReadOptions) -> Iterator[Table]:
    """Yield the tables in text. A byte that does not decode becomes a lone surrogate, and makes a bad row."""
    start = data.peek()
    is_movielens = _MOVIELENS_TITLES.match(start[:2000])
    candidates = _WESTERN if is_movielens else _ENCODINGS
    found = options.encoding or chardet.detect(start, include_encodings=candidates)["encoding"]
    if found is None and b"\0" in start:  # chardet also gives None for text with terminal escapes
        cure = "save it as CSV, or name its --encoding"
        raise InputError(f"{name}: this is not text, zip, gzip, xlsx or Parquet: {cure}")
    encoding = "utf-8" if found is None or found == "ascii" else found
    with io.TextIOWrapper(data, encoding, "surrogateescape", newline="") as text:
        for table in text_tables(name, text, options, kind_of(name)):
            if not (options.encoding or is_movielens or encoding.lower().startswith("utf")):
                table.remarks.append(f"read as {encoding} (--encoding overrides)")
            yield table
