"""Rows as a table, JSON or CSV on stdout, and notes on stderr. Users' text stays inert in all of them."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from datetime import date, datetime
from io import TextIOWrapper
from typing import IO, Any, cast

import click

from cfsql.results import Progress
from cfsql.text import guard_cell, printable

_UNLIMITED = 100_000
_KEYS, _UUID = ("user", "movie"), 36  # keys up to a UUID's length stay on one line, to be copied

_shown: dict[str, Any] = {}
"""The bar that is on the screen, under the name of its step."""


def say(message: str) -> None:
    clear_progress()
    click.echo(printable(message))


def note(message: str) -> None:
    clear_progress()
    click.echo(printable(message), err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def named(key: str, title: str | None) -> str:
    return f"{title} (movie {key})" if title else f"movie {key}"


def show(kind: type, items: Iterable[Any], form: str, headings: Mapping[str, str | None] | None = None) -> None:
    """Print results of one type. For the table, `headings` renames fields, or with None leaves them out."""
    show_rows([field.name for field in fields(kind)], map(astuple, items), form, headings)


def show_rows(
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    form: str,
    headings: Mapping[str, str | None] | None = None,
) -> None:
    if form == "table":
        print_table([(headings or {}).get(name, name.replace("_", " ")) for name in columns], list(rows))
    else:
        clear_progress()
        cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", newline="")
        write_rows(sys.stdout, columns, rows, form)


def write_rows(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]], form: str) -> None:
    if form == "json":
        encode, start = json.JSONEncoder(default=lambda time: time.isoformat()).encode, "\n"
        file.write("[")
        for row in rows:
            file.write(start + encode(dict(zip(columns, row, strict=True))))
            start = ",\n"
        file.write("\n]\n")
    else:
        guard: Callable[[str], str] = _guard_on_screen if file.isatty() else guard_cell
        spell: dict[type, Any] = {
            str: guard,
            list: lambda keys: guard(" ".join(keys)),
            datetime: datetime.isoformat,
        }
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([spell[type(cell)](cell) if type(cell) in spell else cell for cell in row] for row in rows)
    file.flush()


def _guard_on_screen(text: str) -> str:
    return printable(guard_cell(text))


def print_table(headings: Sequence[str | None], rows: Sequence[Sequence[Any]]) -> None:
    """Columns with no heading or no value are left out. On a terminal the widest ones fold to fit."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not rows:
        note("Nothing to show.")
        return
    table, cells = Table(box=None, pad_edge=False, show_header=any(headings)), []
    for heading, values in zip(headings, zip(*rows, strict=True), strict=True):
        texts = [_spelled(value) for value in values]
        if heading is not None and any(texts):
            numbers = all(isinstance(value, int | float | None) for value in values)
            short = all(len(text) <= 10 or (len(text) <= _UUID and heading in _KEYS) for text in texts)
            table.add_column(heading, justify="right" if numbers else "left", no_wrap=short, overflow="fold")
            cells.append(map(Text, texts))
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    clear_progress()
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _spelled(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.3f}" if abs(value) >= 0.01 or not value else f"{value:.2g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S} UTC"
        case date():
            return value.isoformat()
        case list():
            return " ".join(_spelled(key if len(key) <= 10 else f"{key[:8]}…") for key in value)
    return printable(str(value))


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    try:
        yield _show if sys.stderr.isatty() else None
    finally:
        clear_progress()


def _show(step: str, done: int, total: int | None) -> None:
    if step not in _shown:
        from rich.console import Console
        from rich.progress import Progress as Bar

        clear_progress()
        _shown[step] = bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task(step, total=total)
        bar.start()
    _shown[step].update(_shown[step].task_ids[0], completed=done, total=total)


def clear_progress() -> None:
    """Call this before printing."""
    while _shown:
        _shown.popitem()[1].stop()
