"""Options that several commands share."""

import re
from collections.abc import Sequence
from dataclasses import Field, fields
from typing import Any, get_args

import click

from cfsql.cli.group import Decorator, remembered, stacked
from cfsql.errors import InputError
from cfsql.method.settings import AUTO, LINK_SETTINGS, MAX_COUNT, EngineName, Settings, option_name

NEIGHBOR_SETTINGS = ("similarity", "k", "min_overlap", "shrinkage", "negative_neighbors")
METHOD_SETTINGS = tuple(setting.name for setting in fields(Settings) if setting.name != "list_length")
ANSWER_SETTINGS = tuple(name for name in METHOD_SETTINGS if name not in LINK_SETTINGS)
"""The settings that one answer can change. The others shape the stored links, which every answer uses."""


def count_option(default: int | None, shown: str | bool = True) -> Decorator:
    limits = click.IntRange(1, MAX_COUNT)
    return click.option("-n", type=limits, default=default, show_default=shown, metavar="N", help="How many to show.")


def _list_option(name: str, metavar: str, summary: str, absent: object = ()) -> Decorator:
    return click.option(
        name,
        multiple=True,
        metavar=metavar,
        callback=lambda _, __, texts: _split(texts) if texts else absent,
        help=summary,
    )


format_option = remembered("--format", type=click.Choice(["table", "json", "csv"]), help="How to print rows.")
engine_option = click.option(
    "--engine",
    type=click.Choice(get_args(EngineName.__value__)),
    default="auto",
    help="Where the co-rated sums are worked out.",
)
catalog_options = stacked(
    _list_option("--genre", "GENRE,...", "Only movies with one of these genres."),
    _list_option("--tag", "TAG,...", "Only movies with one of these tags."),
    click.option("--years", metavar="FIRST..LAST", help="Only movies from these years. Either end may be left open."),
)
rated_option = click.option(
    "--rated", multiple=True, metavar="MOVIE=RATING ...", help="Ratings that are not stored: a visitor's, or a cart."
)
filter_options = stacked(
    click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip the first N."),
    catalog_options,
    _list_option("--only", "MOVIE,...", "Choose among these movies.", absent=None),
    _list_option("--exclude", "MOVIE,...", "Leave these movies out. Unknown ones are ignored."),
)


def target_arguments(words: Sequence[str], rated: Sequence[str]) -> dict[str, Any]:
    """Return the `user` and `rated` arguments of a question. After --rated, a word like MOVIE=5 is one more rating."""
    more_ratings = [word for word in words if rated and is_rating(word)]
    users = [word for word in words if word not in more_ratings]
    if len(users) > 1 or not (users or rated):
        raise click.UsageError("Give one USER, ratings with --rated, or both.")
    ratings = {}
    for pair in _split([*rated, *more_ratings]):
        movie, _, rating = pair.rpartition("=")
        if not movie:
            raise click.UsageError(f"--rated takes MOVIE=RATING, not {pair!r}.")
        ratings[movie] = click.FLOAT(rating)
    return {"user": users[0] if users else None, "rated": ratings or None}


def is_rating(word: str) -> bool:
    return bool(re.search(r"=[-+.\d]+$", word))


def _split(given: Sequence[str]) -> list[str]:
    """Split each text at its commas, except where a space follows, as in a title."""
    return [part for text in given for part in re.split(r",(?! )", text) if part.strip()]


def setting_options(*names: str) -> Decorator:
    """Return a decorator that adds an option for each of these settings. One that is not given is None."""
    chosen = [setting for setting in fields(Settings) if setting.name in names]
    return stacked(*map(_setting_option, chosen))


def _setting_option(setting: Field[Any]) -> Decorator:
    name = option_name(setting.name)
    flag = f"-{name}" if len(name) == 1 else f"--{name}"
    rules = setting.metadata
    summary = rules["help"]
    if rules["switch"]:
        summary += " Sets it to {} or {}.".format(*rules["switch"])
    if rules["switch"] or isinstance(setting.default, bool):
        return click.option(f"--{name}/--no-{name}", default=None, help=summary)
    choices = list(rules["choices"])
    if choices:
        summary += f" One of {', '.join(choices)}."
        return click.option(flag, type=click.Choice(choices), metavar="NAME", help=summary)
    if setting.default == AUTO:
        return click.option(flag, metavar="FLOAT|auto", callback=_check, help=summary)
    return click.option(flag, type=type(setting.default), callback=_check, help=summary)


def _check(_: click.Context, parameter: click.Parameter, value: object) -> object:
    """Return an option's value, after checking it as the setting of the same name."""
    try:
        Settings().changed({str(parameter.name): value})
    except InputError as error:
        raise click.BadParameter(str(error)) from None
    return value
