"""Write cli.md from the commands' help."""

from collections.abc import Iterator
from pathlib import Path

import click

from cfsql.cli import app

PAGE = Path(__file__).with_name("cli.md")
HEAD = """# Commands

`make reference` writes this page from the help. Every command also takes `--db` and `--schema`, before or after its
name. Results go to stdout, and progress and notes to stderr. The exit status is 0, 1 for a failure, or 2 for wrong
usage. A `MOVIE` is a key, or a title that matches one movie.
"""


def sections(context: click.Context) -> Iterator[str]:
    command, text = context.command, context.make_formatter()
    command.format_usage(context, text)
    command.format_help_text(context, text)
    shared = ("db", "schema") if context.parent else ()
    options = [option for option in command.params if isinstance(option, click.Option) and option.name not in shared]
    if rows := [row for option in options if (row := option.get_help_record(context))]:
        with text.section("Options"):
            text.write_dl(rows)
    yield f"\n## {context.command_path}\n\n```text\n{text.getvalue()}```\n"
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from sections(click.Context(child, context, name))


def reference() -> str:
    return HEAD + "".join(sections(click.Context(app, info_name="cfsql", terminal_width=110)))


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
