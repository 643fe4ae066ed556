"""How `import` shows a question: the cause, the first rows, and a whole command for each answer."""

import re
from collections.abc import Mapping, Sequence

import click

from cfsql.db.urls import without_passwords
from cfsql.text import printable, shell_word
lazy from cfsql.ingest.questions import Preview, Question

_WIDTH = 120


def lay_out(question: Question, sources: Sequence[str], options: Mapping[str, object]) -> str:
    """Return the message for a question about these sources, which were given with these options of `import`."""
    lines = [printable(without_passwords(f"{question.cause}. Nothing was imported.")), "", *_table(question.preview)]
    typed = _unchanged_arguments(sources, options)
    shown = list(map(_without_password, typed))
    for meaning, answer in question.choices:
        words = ["cfsql", "import", *shown, *answer.arguments()]
        lines += ["", printable(f"{meaning[0].upper()}{meaning[1:]}:"), "  " + " ".join(map(shell_word, words))]
    if question.choices and shown != typed:
        lines += ["", "Passwords are left out: put them back, or set PGPASSWORD."]
    if question.choices and "-" in sources:
        lines += ["", "Pipe the same input into the command."]
    return "\n".join(lines)


def _unchanged_arguments(sources: Sequence[str], options: Mapping[str, object]) -> list[str]:
    """Return the sources, and the options that no answer changes."""
    meta = click.get_current_context().meta
    given = {name: meta.get(f"cfsql.{name}") for name in ("db", "schema")}
    given |= {name: value for name, value in options.items() if name not in ("columns", "where", "events", "dates")}
    arguments = [f"./{source}" if source.startswith("-") and source != "-" else source for source in sources]
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            arguments.append(flag)
        elif value:
            arguments += [flag, str(value)]
    return arguments


def _without_password(argument: str) -> str:
    """Return a URL without its password, so that it works with PGPASSWORD, and any other text with it masked."""
    if re.match(r"[\w+]+://", argument):
        argument = re.sub(r"^([\w+]+://[^:/@]*):[^@]*@", r"\1@", argument)
        address, _, query = argument.partition("?")
        settings = [setting for setting in query.split("&") if not re.match("(?i)[^=]*(pass|pwd)", setting)]
        argument = f"{address}?{'&'.join(settings)}".removesuffix("?")
    return without_passwords(argument)


def _table(preview: Preview) -> list[str]:
    """Return the lines that set the rows in columns. Columns that do not fit beside the others go below them."""
    parts: list[list[str]] = []
    for cells in zip(preview.headings, *preview.rows, strict=True):
        texts = [printable(without_passwords(cell)) for cell in cells]
        width = max(map(len, texts))
        if not parts or len(parts[-1][0]) + width + 2 > _WIDTH:
            parts.append([""] * len(texts))
        parts[-1] = [f"{line}  {text:{width}}" for line, text in zip(parts[-1], texts, strict=True)]
    lines: list[str] = []
    for part in parts:
        if lines:
            lines.append("")
        lines += [line.rstrip() for line in part]
    return lines
