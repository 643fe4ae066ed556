"""A file's bytes, and its text in pieces of bounded size."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from cfsql.errors import InputError
from cfsql.sources.tables import Kind

MAX_LINE_LENGTH = 1_000_000
_SAMPLE_BYTES = 1 << 18
_BLOCK_CHARACTERS = 1 << 19
# On a few accented letters, more candidates than these make the guess worse.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030", "big5"),
)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a missing, damaged or cut-off file in one line."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


class _Counted(io.RawIOBase):
    """Counts what is read, and leaves the stream open."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self._name, self._stream, self.count = name, stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reading(self._name):
            data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


class File:
    """An open file, archive member or pipe, whose first bytes can be looked at before it is read."""

    def __init__(self, name: str, stream: IO[bytes], size: int | None, kind: Kind | None) -> None:
        self.name, self.size, self.kind = name, size, kind
        self._stream = stream
        self._counted = _Counted(name, stream)
        self.bytes = io.BufferedReader(self._counted, _SAMPLE_BYTES)
        self.start = self.bytes.peek()

    def position(self) -> tuple[int, int | None]:
        return self._counted.count, self.size

    def rewound(self) -> IO[bytes]:
        """For formats that keep their index at the end."""
        if self.size is None:
            raise InputError(f"{self.name}: zip, Excel and Parquet cannot be piped or gzipped: pass the file itself")
        self._stream.seek(0)
        return self._stream


class Text:
    """A file's text. A byte that does not decode becomes a lone surrogate, which makes its row a bad row."""

    def __init__(self, file: File, encoding: str | None) -> None:
        import chardet

        self.name = file.name
        found = encoding or chardet.detect(file.start, include_encodings=_ENCODINGS)["encoding"]
        if found is None and b"\0" in file.start:  # chardet also gives None for text with terminal escapes
            raise InputError(
                f"{file.name}: this is not text, zip, gzip, xlsx or Parquet: save it as CSV, or name its --encoding"
            )
        self.encoding = "utf-8" if found is None or found == "ascii" else found
        try:
            self._stream = io.TextIOWrapper(file.bytes, self.encoding, "surrogateescape", newline="")
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is unknown: try utf-8, cp1252 or utf-16") from None
        with reading(self.name):
            self.start = self._unread = self._stream.read(_BLOCK_CHARACTERS).removeprefix("\ufeff")

    def read(self) -> str:
        """The next piece, which may end anywhere."""
        with reading(self.name):
            piece, self._unread = self._unread or self._stream.read(_BLOCK_CHARACTERS), ""
        return piece

    def read_line(self) -> str:
        with reading(self.name):
            return self._stream.readline(MAX_LINE_LENGTH + 2)

    def read_lines(self, number: int) -> str:
        """The next piece, up to the end of a line. `number` is that of its first line."""
        piece = self.read()
        whole = max(piece.rfind("\n"), piece.rfind("\r")) + 1
        rest = self.read_line()
        if len(piece) - whole + len(rest.rstrip("\r\n")) > MAX_LINE_LENGTH:
            number += with_newlines(piece).count("\n")
            raise InputError(f"{self.name}, line {number}: the line is longer than {MAX_LINE_LENGTH:,} characters")
        return piece + rest


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, it does not break at form feeds and Unicode separators."""
    return io.StringIO(text, newline="").readlines()
