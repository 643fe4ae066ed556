"""`neighbors`, `predict`, `explain`, `similar`, `together` and `search`."""

from collections.abc import Sequence
from typing import Any

import click

from cfsql.cli.group import command
from cfsql.cli.options import (
    ANSWER_SETTINGS,
    NEIGHBOR_SETTINGS,
    count_option,
    filter_options,
    format_option,
    is_rating,
    rated_option,
    setting_options,
    target_arguments,
)
from cfsql.cli.output import as_table, counted, echo, named, note, print_table, remark, show
from cfsql.method.settings import LIST_SETTINGS
from cfsql.recommender import Recommender
from cfsql.results import Explanation, FoundMovie, Neighbor, Prediction, RankedMovie, Recommended, Share


@command()
@click.argument("user")
@count_option(None, "all k")
@setting_options(*NEIGHBOR_SETTINGS, "scoring", "max_raters", "max_movies")
@format_option
def neighbors(recommender: Recommender, user: str, **options: Any) -> None:
    """Show the most similar users.

    \b
      cfsql neighbors 1 -n 10 --similarity pearson
    """
    show(Neighbor, recommender.neighbors(user, **options))


@command()
@click.argument("user")
@click.argument("movies", nargs=-1, required=True, metavar="MOVIE...")
@setting_options(*NEIGHBOR_SETTINGS, "scoring")
@format_option
def predict(recommender: Recommender, user: str, movies: tuple[str, ...], **options: Any) -> None:
    """Predict a user's ratings.

    \b
      cfsql predict 1 "Blade Runner" 42
    """
    show(Prediction, recommender.predict(user, *movies, **options), user=None)


@command()
@click.argument("words", nargs=-1, required=True, metavar="USER MOVIE")
@rated_option
@count_option(10)
@click.option("--sql", is_flag=True, help="Also show the query that finds the neighbors, and its plan.")
@setting_options(*(name for name in ANSWER_SETTINGS if name not in LIST_SETTINGS))
@format_option
def explain(
    recommender: Recommender, words: tuple[str, ...], rated: tuple[str, ...], n: int, sql: bool, **options: Any
) -> None:
    """Show the shares that the user's own movies and their neighbors have in a movie's score.

    The table sums up the shares after the first n. JSON and CSV hold them all.

    \b
      cfsql explain 1 "Blade Runner"
      cfsql explain "Blade Runner" --rated "Alien=5"
    """
    ratings_first = sorted(words, key=lambda word: not (rated and is_rating(word)))
    *others, movie = ratings_first
    explanation = recommender.explain(movie=movie, **target_arguments(others, rated), **options)
    if as_table():
        _print_explanation(explanation, n)
    else:
        show(Share, explanation.shares)
    if sql:
        for line in ["", *explanation.sql.splitlines(), "", *explanation.plan]:
            remark(line.rstrip())


def _print_explanation(explanation: Explanation, count: int) -> None:
    """Print the score in words, and then its first `count` shares."""
    whom = "the visitor" if explanation.user is None else f"user {explanation.user}"
    raters = sum(share.user is not None for share in explanation.shares)
    echo(f"{named(explanation.movie, explanation.title)} scores {explanation.score:.3f} for {whom}.")
    echo(f"Of the {counted(explanation.neighbors, 'user')} with the closest taste, {raters:,} rated it.")
    echo(f"{whom[0].upper()}{whom[1:]} would rate it about {explanation.predicted_rating:.1f}.")
    if explanation.remark:
        echo(explanation.remark)
    if explanation.shares:
        _print_shares(explanation, count)


def _print_shares(explanation: Explanation, count: int) -> None:
    """Print a table of the first `count` shares and the sum of the rest, and how to read it."""
    shown = explanation.shares[:count]
    rest = explanation.shares[count:]
    rows = [(_source(share), share.similarity, share.rating, share.contribution) for share in shown]
    if rest:
        rows.append((f"{len(rest):,} more", None, None, sum(share.contribution for share in rest)))
    rows.append(("score", None, None, explanation.score))
    echo("")
    print_table(["from", "similarity", "rating", "contribution"], rows)
    echo("")
    for share in shown:
        if share.words:
            echo(f"{_source(share)} leads here by these words: {', '.join(share.words)}.")
    echo("A movie is one of their own that leads to this one. A user is a neighbor who rated this one.")
    echo("A similarity of 1 is the same taste, and 0 is nothing in common.")


def _source(share: Share) -> str:
    """Return the name of the movie or the neighbor that a share comes from."""
    if share.movie is not None:
        return named(share.movie, share.title)
    return "popular now" if share.user is None else f"user {share.user}"


@command()
@click.argument("movies", nargs=-1, required=True, metavar="MOVIE...")
@count_option(20)
@filter_options
@click.option("--or-trending", is_flag=True, help="Leave unknown movies out. If none is left, show the trending ones.")
@setting_options("similarity", "min_overlap", "shrinkage", *LIST_SETTINGS)
@format_option
def similar(recommender: Recommender, movies: tuple[str, ...], **options: Any) -> None:
    """Show the movies that are rated most like one movie, or like several.

    A movie with few ratings or none goes by its title, description, genres and tags too.

    \b
      cfsql similar "Toy Story" -n 5
      cfsql similar Alien "Blade Runner" --genre Horror
    """
    listed = recommender.similar(movies, **options)
    show(RankedMovie, listed)
    note_if_unrated(recommender, listed)


def note_if_unrated(recommender: Recommender, listed: Sequence[RankedMovie | Recommended]) -> None:
    """Say what a list is based on, if it has no scores because nothing has been rated."""
    if listed and not any(item.score for item in listed) and not recommender.status().ratings:
        note("Nothing has been rated yet, so these are the newest movies, by their release dates and years.")


@command()
@click.argument("movies", nargs=-1, required=True, metavar="MOVIE...")
@count_option(20)
@filter_options
@click.option("--or-trending", is_flag=True, help="Leave unknown movies out. If nothing is found, show the trending.")
@setting_options(*LIST_SETTINGS)
@format_option
def together(recommender: Recommender, movies: tuple[str, ...], **options: Any) -> None:
    """Show what is bought with one movie, or with a cart of several.

    \b
      cfsql together sku-7 -n 5
      cfsql together sku-7 sku-12 --genre Kitchen
    """
    show(RankedMovie, recommender.together(movies, **options))


@command()
@click.argument("text", nargs=-1, required=True)
@count_option(20)
@format_option
def search(recommender: Recommender, text: tuple[str, ...], n: int) -> None:
    """Find movies by title.

    \b
      cfsql search godfather
    """
    show(FoundMovie, recommender.search(" ".join(text), n))
