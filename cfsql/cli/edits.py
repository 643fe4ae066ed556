"""`rate`, `unrate`, `forget`, `hide` and `unhide`."""

import click

from cfsql.cli.group import command
from cfsql.cli.output import counted, named, note, say
from cfsql.recommender import Recommender

_movies = click.argument("movies", nargs=-1, required=True, metavar="MOVIE...")


@command(context_settings={"ignore_unknown_options": True})  # so that -3 is a rating
@click.argument("user")
@click.argument("movie")
@click.argument("rating", type=float)
def rate(recommender: Recommender, user: str, movie: str, rating: float) -> None:
    """Add or change a rating. The user and the movie may be new.

    \b
      cfsql rate 1 "Blade Runner" 5
    """
    rated = recommender.rate(user, movie, rating)
    who, what = "New user" if rated.new_user else "User", "new " * rated.new_movie + named(rated.movie, rated.title)
    say(f"{who} {user} gave {what} a {rating:g}.")
    if rated.off_scale:
        note("That is outside the scale, so it weighs as the nearest end of it. cfsql config set scale widens it.")


@command()
@click.argument("user")
@click.argument("movie")
def unrate(recommender: Recommender, user: str, movie: str) -> None:
    """Remove a rating."""
    recommender.unrate(user, movie)
    say("Removed the rating.")


@command()
@click.argument("user")
def forget(recommender: Recommender, user: str) -> None:
    """Remove all that is stored about a user."""
    recommender.forget(user)
    say(f"Forgot user {user}.")


@command()
@_movies
def hide(recommender: Recommender, movies: tuple[str, ...]) -> None:
    """Keep movies out of every list. Their ratings still count."""
    recommender.hide(*movies)
    say(f"Hid {counted(len(movies), 'movie')}.")


@command()
@_movies
def unhide(recommender: Recommender, movies: tuple[str, ...]) -> None:
    """Let hidden movies be listed again."""
    recommender.unhide(*movies)
    say(f"Unhid {counted(len(movies), 'movie')}.")
