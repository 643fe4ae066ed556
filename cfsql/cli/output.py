"""Rows as a table, JSON or CSV on stdout, and notes on stderr. Users' text stays inert in all of them."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from datetime import datetime
from functools import partial
from io import TextIOWrapper
from typing import IO, Any, cast

import click
lazy from rich.console import Console
lazy from rich.progress import Progress as Bar
lazy from rich.table import Table
lazy from rich.text import Text

from cfsql.text import guard_cell, printable

_UNLIMITED = 100_000
_KEY_HEADINGS = ("user", "movie")
_UUID_LENGTH = 36
"""Keys of up to this length stay on one line, so that they can be copied."""

_HEADINGS = {"rank": "#", "release_date": "released", "predicted_rating": "predicted"}
_progress_bars: dict[str, Bar] = {}
"""The bar that is on the screen, under the name of its step."""


def echo(message: str, err: bool = False) -> None:
    clear_progress()
    click.echo(printable(message), err=err)


note = partial(echo, err=True)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 user" or "2,000 users"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def named(key: str, title: str | None) -> str:
    return f"{title} (movie {key})" if title else f"movie {key}"


def as_table() -> bool:
    return _format() == "table"


def _format() -> str:
    return click.get_current_context().meta.get("cfsql.format", "table")


def remark(message: str) -> None:
    """Print a message below a table or, with another format, on stderr, where it does not spoil the rows."""
    echo(message, err=not as_table())


def show(kind: type, items: Iterable[Any], **headings: str | None) -> None:
    """Print results of one type. For the table, `headings` renames fields, or with None leaves them out."""
    show_rows([field.name for field in fields(kind)], map(astuple, items), **headings)


def show_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], **headings: str | None) -> None:
    if as_table():
        print_table([(_HEADINGS | headings).get(name, name.replace("_", " ")) for name in columns], list(rows))
    else:
        write_rows(None, columns, rows, _format())


def write_rows(file: IO[str] | None, columns: Sequence[str], rows: Iterable[Sequence[Any]], form: str) -> None:
    """Write rows as JSON or CSV to the file or, if that is None, to stdout."""
    if file is None:
        clear_progress()
        file = cast(TextIOWrapper, sys.stdout)
        file.reconfigure(encoding="utf-8", newline="", write_through=False)  # buffered despite PYTHONUNBUFFERED
    if form == "json":
        _write_json(file, columns, rows)
    else:
        _write_csv(file, columns, rows)
    file.flush()


def _write_json(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write an array of objects, one to a line, without holding them all in memory."""
    encode = json.JSONEncoder(default=lambda time: time.isoformat()).encode
    separator = "\n"
    file.write("[")
    for row in rows:
        file.write(separator + encode(dict(zip(columns, row, strict=True))))
        separator = ",\n"
    file.write("\n]\n")


def _write_csv(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write CSV whose text a spreadsheet or a terminal takes as text."""
    guard = (lambda text: printable(guard_cell(text))) if file.isatty() else guard_cell
    spell: dict[type, Any] = {str: guard, list: lambda keys: guard(" ".join(keys)), datetime: datetime.isoformat}
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([spell[type(cell)](cell) if type(cell) in spell else cell for cell in row] for row in rows)


def print_table(headings: Sequence[str | None], rows: Sequence[Sequence[Any]]) -> None:
    """Print a table without the columns that have no heading or no value. On a terminal the widest fold to fit."""
    if not rows:
        note("Nothing to show.")
        return
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    cells = []
    for heading, values in zip(headings, zip(*rows, strict=True), strict=True):
        texts = [_spelled(value) for value in values]
        if heading is not None and any(texts):
            is_numeric = all(isinstance(value, int | float | None) for value in values)
            is_short = all(
                len(text) <= 10 or (len(text) <= _UUID_LENGTH and heading in _KEY_HEADINGS) for text in texts
            )
            table.add_column(heading, justify="right" if is_numeric else "left", no_wrap=is_short, overflow="fold")
            cells.append(map(Text, texts))
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    clear_progress()
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _spelled(value: object) -> str:
    """Return a value as a table shows it."""
    match value:
        case None:
            return ""
        case float():
            return f"{value:.3f}" if abs(value) >= 0.01 or not value else f"{value:.2g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S} UTC"
        case list():
            return " ".join(_spelled(key if len(key) <= 10 else f"{key[:8]}…") for key in value)
    return printable(str(value))


def show_progress(step: str, done: int, total: int | None) -> None:
    """Show how far a step has come. A new step's bar takes the place of the last one."""
    if step not in _progress_bars:
        clear_progress()
        bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
        _progress_bars[step] = bar
        bar.add_task(step, total=total)
        bar.start()
    bar = _progress_bars[step]
    bar.update(bar.task_ids[0], completed=done, total=total)


def clear_progress() -> None:
    """Take any progress bar off the screen, which must be done before anything is printed."""
    while _progress_bars:
        _, bar = _progress_bars.popitem()
        bar.stop()
