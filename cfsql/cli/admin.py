"""`config`, `status` and `migrate`."""

from dataclasses import asdict, fields

import click

from cfsql.cli.group import app, command, database_options, with_recommender
from cfsql.cli.options import format_option
from cfsql.cli.output import as_table, echo, print_table, show, show_rows
from cfsql.method.settings import field_name, option_name
from cfsql.recommender import Recommender
from cfsql.results import Status


@app.group(invoke_without_command=True, subcommand_metavar="[COMMAND]")
@format_option
@database_options
def config() -> None:
    """Show or change the saved settings, which stored lists follow.

    \b
      cfsql config
      cfsql config set k 100
      cfsql config set scale 1-5
      cfsql config set events view=1,purchase=5
    """
    if click.get_current_context().invoked_subcommand is None:
        _show_settings()


@with_recommender
def _show_settings(recommender: Recommender) -> None:
    saved = recommender.settings()
    rows = [
        [option_name(setting.name), getattr(saved, setting.name), setting.default, setting.metadata["help"]]
        for setting in fields(saved)
    ]
    rows.append(["scale", recommender.scale(), "inferred", "The range of the ratings, such as 1-5, or counts."])
    if as_table():
        rows = [[name, _as_typed(value), _as_typed(default), summary] for name, value, default, summary in rows]
    show_rows(["name", "value", "default", "meaning"], rows)
    if as_table():
        echo("")
        echo(f"The blend is {recommender.blend().summary}.")


@command(group=config)
@click.argument("name")
def get(recommender: Recommender, name: str) -> None:
    """Print one setting."""
    echo(_value(recommender, name))


@command("set", config, context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("value")
def set_(recommender: Recommender, name: str, value: str) -> None:
    """Save a setting. If it changes, every list becomes due."""
    _save(recommender, name, value)


@command(group=config)
@click.argument("name")
def unset(recommender: Recommender, name: str) -> None:
    """Restore a setting's default."""
    _save(recommender, name, None)


def _save(recommender: Recommender, name: str, value: str | None) -> None:
    recommender.configure(**{name: value})
    echo(f"{option_name(name.lstrip('-'))} = {_value(recommender, name)}")


def _value(recommender: Recommender, name: str) -> str:
    if name == "scale":
        return recommender.scale()
    if name == "events":
        return ",".join(f"{kind}={weight:.12g}" for kind, weight in recommender.event_kinds().items())
    return _as_typed(getattr(recommender.settings(), field_name(name)))


def _as_typed(value: object) -> str:
    """Return a setting's value as a user would type it, such as true or 5."""
    return str(value).lower().removesuffix(".0")


@command()
@format_option
def status(recommender: Recommender) -> None:
    """Show counts, and how fresh the lists are."""
    found = recommender.status()
    if as_table():
        shown = {name.replace("_", " "): value for name, value in asdict(found).items() if value or name != "problem"}
        print_table(["", ""], list(shown.items()))
    else:
        show(Status, [found])


@command()
def migrate(recommender: Recommender) -> None:
    """Create the tables, or upgrade them to this release. It also checks and repairs triggers and sums."""
    recommender.migrate()
    echo("The tables are up to date.")
