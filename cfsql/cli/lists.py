"""`recommend`, `popular` and `refresh`."""

from dataclasses import replace
from typing import Any

import click

from cfsql.cli.group import command
from cfsql.cli.options import (
    ANSWER_SETTINGS,
    catalog_options,
    count_option,
    engine_option,
    filter_options,
    format_option,
    rated_option,
    setting_options,
    target_arguments,
)
from cfsql.cli.output import as_table, counted, echo, note, show
from cfsql.cli.questions import note_if_unrated
from cfsql.cli.signals import until_signal
from cfsql.method.settings import LIST_SETTINGS
from cfsql.recommender import Recommender
from cfsql.results import RankedMovie, Recommended, RefreshSummary


@command()
@click.argument("words", nargs=-1, metavar="USER")
@count_option(None, "the stored list's length")
@rated_option
@filter_options
@click.option("--again", is_flag=True, help="Rank what the user already had, to buy or come back to.")
@click.option(
    "--or-trending", is_flag=True, help="Give an unknown user the trending movies, and leave unknown movies out."
)
@click.option("--save/--no-save", default=None, help="Store the list despite one-off options, or write nothing.")
@setting_options(*ANSWER_SETTINGS)
@format_option
def recommend(recommender: Recommender, words: tuple[str, ...], rated: tuple[str, ...], **options: Any) -> None:
    """Compute, store and show a user's list.

    \b
      cfsql recommend 1
      cfsql recommend 1 --genre Comedy -n 5
      cfsql recommend 1 --years 1980..1989
      cfsql recommend --rated "Star Wars=5" "Alien=4"
    """
    listed = recommender.recommend(**target_arguments(words, rated), **options)
    if not as_table():
        show(Recommended, listed)
    elif listed:
        _print_list(listed, again=options["again"])
    elif options["offset"]:
        note(f"The list ends before place {options['offset'] + 1:,}: give a smaller --offset.")
    elif options["again"]:
        note("There is nothing to have again: the user's movies are disliked, hidden, dismissed or filtered out.")
    else:
        note("No movie is left to list: the others are unrated, the user's own, hidden, dismissed or filtered out.")
    note_if_unrated(recommender, listed)
    if not listed.stored and not options["again"]:
        note(f"This list was not stored: {listed.not_stored_because}.")


def _print_list(listed: list[Recommended], *, again: bool) -> None:
    """Print a table that has reasons by their titles, and no column that would say the same in every row."""
    rating_heading = "predicted" if any(item.predicted_rating != 1 for item in listed) else None
    if again:
        rating_heading = "rated"
    source_heading = "source" if any(item.source == "popular" for item in listed) else None
    rows = [replace(item, because=item.because_title or item.because) for item in listed]
    show(Recommended, rows, predicted_rating=rating_heading, source=source_heading, because_title=None)


@command()
@count_option(20)
@catalog_options
@click.option("--trending", is_flag=True, help="Go by what is rated lately.")
@setting_options(*LIST_SETTINGS)
@format_option
def popular(recommender: Recommender, **options: Any) -> None:
    """Show the movies with the most ratings, where a high rating counts for more."""
    listed = recommender.popular(**options)
    show(RankedMovie, listed)
    note_if_unrated(recommender, listed)


@command()
@click.option("--all", is_flag=True, help="Recompute the links and every list.")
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
def refresh(recommender: Recommender, watch: bool, interval: float, **how: Any) -> None:
    """Recompute the links and the lists that are due.

    \b
      cfsql refresh
      cfsql refresh --all --similar
      cfsql refresh --watch
    """
    if not watch:
        _report(recommender.refresh(**how))
        return
    with until_signal() as signals:
        for event in recommender.watch(interval, **how):
            if signals:
                break
            if isinstance(event, RefreshSummary):
                _report(event)
            else:
                note(f"Waiting: {event}")
    note("Stopped.")


def _report(summary: RefreshSummary) -> None:
    if not as_table():
        show(RefreshSummary, [summary])
        return
    similar = f" and the similar movies of {counted(summary.movies, 'movie')}" if summary.movies else ""
    echo(f"Refreshed {counted(summary.users, 'list')}{similar} in {summary.seconds:.1f} s.")
