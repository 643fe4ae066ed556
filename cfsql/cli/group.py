"""The `cfsql` group: the database options, and the one place where errors become messages."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from cfsql.cli.output import progress_bar
from cfsql.cli.signals import cleaning_up
from cfsql.db.urls import without_passwords
from cfsql.errors import CfsqlError
from cfsql.recommender import Recommender
from cfsql.text import printable


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        raise click.UsageError(_safe(error.format_message()), error.ctx) from None
    except BrokenPipeError:
        raise
    except (CfsqlError, OSError) as error:
        raise click.ClickException(_safe(str(error))) from None
    except MemoryError:
        raise click.ClickException("out of memory: free some, or use --engine sql") from None


def _safe(message: str) -> str:
    return printable(without_passwords(message))


class _App(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _reported():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with cleaning_up(), _reported():
            return super().invoke(ctx)


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value == "":
        raise click.BadParameter("it is empty")
    if value is not None:
        context.meta[f"cfsql.{parameter.name}"] = value


def database_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """These work before and after a command's name."""
    option = functools.partial(click.option, expose_value=False, callback=_remember)
    db = option("--db", metavar="PATH|URL", help="The database.  [default: $CFSQL_DB, or cfsql.db]")
    schema = option("--schema", metavar="NAME", help="The PostgreSQL schema.  [default: $CFSQL_SCHEMA]")
    return db(schema(function))


@click.group("cfsql", cls=_App, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cfsql")
@database_options
def app() -> None:
    """Recommendations that live in your SQLite or PostgreSQL database.

    \b
      cfsql import ratings.csv
      cfsql recommend 1
      cfsql refresh
    """


def command(name: str | None = None, group: click.Group = app, **settings: Any) -> Callable[..., click.Command]:
    """Add a command whose function takes an open `Recommender` first."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(**arguments: Any) -> None:
            with opened() as recommender:
                function(recommender, **arguments)

        made: click.Command = group.command(name or function.__name__, **settings)(run)
        database_options(made)
        return made

    return decorate


@contextmanager
def opened() -> Iterator[Recommender]:
    given = click.get_current_context().meta
    db, schema = (given.get(f"cfsql.{name}") or os.environ.get(f"CFSQL_{name.upper()}") for name in ("db", "schema"))
    with (
        progress_bar() as progress,
        Recommender(db or "cfsql.db", schema=schema or None, progress=progress) as opened,
    ):
        yield opened
