"""`recommend`, `popular` and `refresh`."""

from typing import Any

import click

from cfsql.cli.group import command
from cfsql.cli.options import count_option, engine_option, format_option, list_option, setting_options, split
from cfsql.cli.output import counted, note, say, show
from cfsql.cli.signals import until_signal
from cfsql.keys import Key
from cfsql.recommender import Recommender
from cfsql.results import RankedMovie, Recommended, RefreshSummary

_genre_option = list_option("--genre", "GENRE", "Only movies with one of these genres.")


@command()
@click.argument("who", nargs=-1, metavar="USER")
@count_option(None, "the stored list's length")
@click.option("--rated", multiple=True, metavar="MOVIE=RATING ...", help="A visitor's ratings, in place of USER.")
@_genre_option
@list_option("--only", "MOVIE", "Choose among these movies.")
@list_option("--exclude", "MOVIE", "Leave these movies out.")
@click.option("--save/--no-save", default=None, help="Store the list despite one-off options, or do not store it.")
@setting_options()
@format_option
def recommend(
    recommender: Recommender,
    who: tuple[str, ...],
    rated: tuple[str, ...],
    only: list[str],
    form: str,
    **options: Any,
) -> None:
    """Compute, store and show a user's list.

    \b
      cfsql recommend 1
      cfsql recommend 1 --genre Comedy -n 5
      cfsql recommend --rated "Star Wars=5" "Alien=4"
    """
    if not rated and len(who) != 1:
        raise click.UsageError("Give one USER, or a visitor's ratings with --rated.")
    given = click.get_current_context().get_parameter_source("only") is not click.core.ParameterSource.DEFAULT
    target: dict[str, Any] = {"rated": _ratings(split([*rated, *who]))} if rated else {"user": who[0]}
    listed = recommender.recommend(**target, only=only if given else None, **options)
    headings = {
        "rank": "#",
        "release_date": "released",
        "predicted_rating": "predicted" if any(item.predicted_rating != 1 for item in listed) else None,
        "source": "source" if any(item.source == "popular" for item in listed) else None,
    }
    if listed or form != "table":
        show(Recommended, listed, form, headings)
    else:
        note("No movie is left that others rated, that this user has not, and that is not hidden or filtered out.")
    if not listed.stored:
        note(f"This list was not stored: {listed.not_stored_because}.")


def _ratings(pairs: list[str]) -> dict[Key, float]:
    ratings: dict[Key, float] = {}
    for pair in pairs:
        movie, _, rating = pair.rpartition("=")
        if not movie:
            raise click.UsageError(f"--rated takes MOVIE=RATING in place of USER, not {pair!r}.")
        ratings[movie] = click.FLOAT(rating)
    return ratings


@command()
@count_option(20)
@_genre_option
@format_option
def popular(recommender: Recommender, n: int, genre: list[str], form: str) -> None:
    """Show the movies with the most ratings, where a high rating counts for more."""
    show(RankedMovie, recommender.popular(n, genre=genre), form, {"rank": "#"})


@command()
@click.option("--all", is_flag=True, help="Recompute every list.")
@click.option("--watch", is_flag=True, help="Keep running, and refresh whenever lists are due.")
@click.option(
    "--interval",
    type=click.FloatRange(0.01, 86_400),
    default=2.0,
    show_default=True,
    help="Seconds between the checks of --watch.",
)
@click.option("--similar", is_flag=True, help="Also fill the similar_movies table.")
@engine_option
@click.option("--cluster", metavar="ADDRESS", help="Compute on a Dask scheduler's workers, or on 'local' ones.")
@format_option
def refresh(recommender: Recommender, watch: bool, interval: float, form: str, **how: Any) -> None:
    """Recompute the lists that are due.

    \b
      cfsql refresh
      cfsql refresh --all --similar
      cfsql refresh --watch
    """
    if not watch:
        _report(recommender.refresh(**how), form)
        return
    with until_signal() as signals:
        for event in recommender.watch(interval, **how):
            if signals:
                break
            if isinstance(event, RefreshSummary):
                _report(event, form)
            else:
                note(f"Waiting: {event}")
    note("Stopped.")


def _report(summary: RefreshSummary, form: str) -> None:
    if form != "table":
        show(RefreshSummary, [summary], form)
        return
    similar = f" and the similar movies of {counted(summary.movies, 'movie')}" if summary.movies else ""
    say(f"Refreshed {counted(summary.users, 'list')}{similar} in {summary.seconds:.1f} s.")
