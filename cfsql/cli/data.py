"""`import` and `export`."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import click

from cfsql.cli.group import command
from cfsql.cli.import_question import lay_out
from cfsql.cli.output import counted, echo, note, write_rows
from cfsql.db.readonly import is_sqlite_file
from cfsql.recommender import Recommender
from cfsql.results import ImportSummary
lazy from cfsql.ingest.questions import Question


@command("import")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--columns", metavar="ROLES", help="What the columns hold: user,movie,rating or user=NAME,...")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE,...", help="Keep only the rows with one of these values.")
@click.option("--sep", help="The field separator.")
@click.option("--encoding", help="The text encoding.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 03/04/2020.")
@click.option("--events", metavar="WEIGHTS", help="The weight of each kind of event: view=1,purchase=5,dislike=-5")
@click.option("--query", metavar="SQL", help="The SELECT to run, where the source is a database.")
@click.option("--skip-bad", is_flag=True, help="Leave bad rows out instead of stopping.")
@click.option(
    "--replace", is_flag=True, help="Also delete the ratings, or the events of its kinds, that the source lacks."
)
@click.option("--force", is_flag=True, help="Let --replace delete over a fifth of the ratings.")
@click.option("--add", is_flag=True, help="Add to the stored counts, even what they may hold already.")
def import_(recommender: Recommender, sources: tuple[str, ...], **options: Any) -> None:
    """Load ratings and titles.

    A source is a file, a folder, a zip, - for stdin, or a database with --query.

    \b
      cfsql import ratings.csv movies.csv
      cfsql import today.csv --events view=1,cart=3,purchase=5
      cfsql import postgresql:///shop --query "SELECT user_id, product_id FROM orders"
    """
    try:
        summary = recommender.import_data(*sources, **options)
    except Question as question:
        raise click.ClickException(lay_out(question, sources, options)) from None
    for line in summary.notes + [f"left out: {example}" for example in summary.skipped_examples]:
        note(line)
    echo(_sentence(summary))


def _sentence(summary: ImportSummary) -> str:
    """Return what an import did, as one sentence and, if it logged events, a second."""
    clauses = []

    def mention(template: str, count: int, noun: str) -> None:
        if count:
            clauses.append(template.format(counted(count, noun)))

    mention("read {}", summary.tags, "tag")
    mention("added up {}" if summary.summed else "kept the latest of {}", summary.repeated, "repeated pair")
    mention("{} came to nothing", summary.cancelled, "pair")
    mention("kept {} without a user", summary.guest_lines, "line")
    mention("left out {} by --where", summary.filtered, "row")
    mention("left out {} without a user", summary.without_user - summary.guest_lines, "line")
    mention("left out {} without a movie", summary.without_movie, "line")
    mention("left out {}", summary.skipped, "bad row")
    sentence = "; ".join([_what_was_imported(summary), *clauses]) + "."
    if not summary.events:
        return sentence
    counts = {
        "new": summary.new_events,
        "already there": summary.events - summary.new_events,
        "removed": summary.removed_events,
    }
    return f"{sentence} Logged {counted(summary.events, 'event')}: {_listed(counts)}."


def _listed(counts: dict[str, int]) -> str:
    """Return the counts that are not 0, as in "5 new, 2 changed"."""
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _what_was_imported(summary: ImportSummary) -> str:
    titles = counted(summary.titles, "title")
    if not summary.ratings and not summary.removed:
        return f"Imported {titles if summary.titles else counted(summary.movies, 'movie')}"
    subject = f"{counted(summary.ratings, 'rating')} by {counted(summary.users, 'user')}"
    if summary.titles:
        subject += f" and {titles}"
    counts = {
        "new": summary.added,
        "changed": summary.updated,
        "already there": summary.ratings - summary.added - summary.updated,
        "removed": summary.removed,
    }
    return f"Imported {subject}: {_listed(counts)}"


@command()
@click.argument("table", type=click.Choice(["ratings", "events", "movies", "recommendations", "dismissals"]))
@click.option("--format", "form", type=click.Choice(["csv", "json"]), help="[default: by the file's name, or csv]")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="[default: stdout]")
def export(recommender: Recommender, table: Any, form: str | None, output: Path | None) -> None:
    """Write a table as CSV or JSON.

    \b
      cfsql export ratings -o ratings.csv
    """
    if output is not None:
        _check_output(output)
    form = form or ("json" if output and output.suffix.lower() == ".json" else "csv")
    columns, rows = recommender.export(table)
    destination = nullcontext() if output is None or str(output) == "-" else _replacing(output)
    with closing(rows), destination as file:
        write_rows(file, columns, rows, form)


def _check_output(path: Path) -> None:
    """Raise if the name promises another format, or belongs to an SQLite database."""
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz", ".zip"):
        raise click.ClickException(f"export writes CSV or JSON, so name the file .csv or .json, not {path.suffix}")
    if is_sqlite_file(Path(re.sub("-(wal|shm|journal)$", "", str(path)))):
        raise click.ClickException(f"{path} belongs to a database, which export would destroy: choose another name")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[str]]:
    """Yield a file that takes the place of `path`, which keeps its old contents until the new ones are whole."""
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        draft.replace(path)
    except OSError as error:
        raise click.ClickException(f"cannot write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
