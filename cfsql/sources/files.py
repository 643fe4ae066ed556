"""Files, folders, archives and stdin to tables. A file's format is told from its first bytes."""

import gzip
import os
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, cast
from zipfile import ZipFile

from cfsql.errors import InputError
from cfsql.sources.batches import ReadOptions
from cfsql.sources.binary import excel_tables, parquet_tables
from cfsql.sources.delimited import delimited_table
from cfsql.sources.folders import choose, kind_of, titles_beside
from cfsql.sources.json_text import is_json, json_table
from cfsql.sources.streams import File, Text, reading
from cfsql.sources.tables import Table
from cfsql.text import printable

_MAX_NESTING = 3


def stdin_tables(options: ReadOptions) -> Iterator[Table]:
    yield from _tables(File("stdin", sys.stdin.buffer, None, None), options)


def path_tables(source: str | os.PathLike[str], options: ReadOptions, titles_read: set[Path]) -> Iterator[Table]:
    """`titles_read` keeps a titles file from being read both as picked up and as named."""
    if not os.fspath(source) or "\0" in os.fspath(source):
        raise InputError(f"{os.fspath(source)!r} is not a path")
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    name = printable(str(path))
    with reading(name):
        if path.is_dir():
            found = filter(Path.is_file, chain(path.glob("*"), path.glob("*/*")))
            members = [member.relative_to(path).as_posix() for member in found]
            beside = None
            paths = [path / member for member in choose(name, members, "name the files to import")]
        else:
            beside = titles_beside(path)
            paths = [path, beside] if beside else [path]
    for each in paths:
        for table in _file_tables(each, options, titles_read):
            if each == beside:
                table.remarks.append(f"picked up beside {printable(path.name)}")
            yield table


def _file_tables(path: Path, options: ReadOptions, titles_read: set[Path]) -> Iterator[Table]:
    name, kind = printable(str(path)), kind_of(path.name)
    with reading(name), path.open("rb") as stream:
        if kind == "titles":
            if path.resolve() in titles_read:
                return
            titles_read.add(path.resolve())
        yield from _tables(File(name, stream, path.stat().st_size if path.is_file() else None, kind), options)


def _tables(file: File, options: ReadOptions, depth: int = 0) -> Iterator[Table]:
    if depth > _MAX_NESTING:
        raise InputError(f"{file.name}: archives are nested too deeply: unpack it first")
    if file.start.startswith(b"\x1f\x8b"):
        with gzip.GzipFile(fileobj=file.bytes) as unpacked:
            for table in _tables(File(file.name, cast(IO[bytes], unpacked), None, file.kind), options, depth + 1):
                table.position = file.position
                yield table
    elif file.start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        yield from _zip_tables(file, options, depth)
    elif file.start.startswith(b"PAR1\x15"):
        yield from parquet_tables(file)
    elif not file.start:
        yield Table(file.name, iter(()))
    else:
        yield _text_table(file, options)


def _zip_tables(file: File, options: ReadOptions, depth: int) -> Iterator[Table]:
    try:
        with ZipFile(file.rewound()) as archive:
            if "xl/workbook.xml" in archive.namelist():
                yield from excel_tables(file, archive)
                return
            members = {info.filename.replace("\\", "/"): info for info in archive.infolist() if not info.is_dir()}
            cure = "unpack it and name the files to import"
            for member in choose(file.name, members, cure) if len(members) != 1 else members:
                name = f"{file.name}/{printable(member)}"
                with archive.open(members[member].filename) as stream:
                    inner = File(name, stream, members[member].file_size, kind_of(member))
                    yield from _tables(inner, options, depth + 1)
    except RuntimeError as error:  # a password, or a compression method that Python lacks
        raise InputError(f"{file.name}: cannot be read, so unpack it first: {printable(str(error))}") from None


def _text_table(file: File, options: ReadOptions) -> Table:
    text = Text(file, options.encoding)
    # A --sep that was meant for the ratings need not suit the titles that come with them.
    table = json_table(text) if is_json(text) else delimited_table(text, options.sep, file.kind != "titles")
    table.kind, table.position = file.kind, file.position
    if not options.encoding and not text.encoding.lower().startswith("utf"):
        table.remarks.append(f"read as {text.encoding} (--encoding overrides)")
    return table
