"""The `cfsql` group: the database options, and the one place where errors become messages."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from cfsql.cli.output import clear_progress, show_progress
from cfsql.cli.signals import cleaning_up
from cfsql.db.urls import without_passwords
from cfsql.errors import CfsqlError
from cfsql.recommender import Recommender
from cfsql.text import printable

type Decorator = Callable[[Any], Any]


@contextmanager
def _reported() -> Iterator[None]:
    """Turn the block's errors into messages that show no password and no control character."""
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
        raise click.ClickException("out of memory: free some, or run this on a machine that has more") from None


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


remembered = functools.partial(click.option, expose_value=False, callback=_remember)
"""An option whose value is looked up where it is needed, and not passed to the command."""


def stacked(*decorators: Decorator) -> Decorator:
    """Return one decorator that does what these would do if they were written one above the other."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


database_options = stacked(  # these work before and after a command's name
    remembered("--db", metavar="PATH|URL", help="The database.  [default: $CFSQL_DB, or cfsql.db]"),
    remembered("--schema", metavar="NAME", help="The PostgreSQL schema.  [default: $CFSQL_SCHEMA]"),
)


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


def command(name: str | None = None, group: click.Group = app, **settings: Any) -> Decorator:
    """Add a command whose function takes an open `Recommender` first."""
    return lambda function: database_options(group.command(name, **settings)(with_recommender(function)))


def with_recommender(function: Callable[..., None]) -> Callable[..., None]:
    """Wrap a function so that it gets an open `Recommender` for the chosen database as its first argument."""

    @functools.wraps(function)
    def run(**arguments: Any) -> None:
        context = click.get_current_context()
        db = context.meta.get("cfsql.db") or os.getenv("CFSQL_DB")
        schema = context.meta.get("cfsql.schema") or os.getenv("CFSQL_SCHEMA")
        context.call_on_close(clear_progress)
        progress = show_progress if sys.stderr.isatty() else None
        with Recommender(db or "cfsql.db", schema=schema or None, progress=progress, loose_titles=True) as recommender:
            function(recommender, **arguments)

    return run
