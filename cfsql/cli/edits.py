"""`rate`, `track`, `unrate`, `forget`, `hide`, `unhide`, `dismiss` and `undismiss`."""

from typing import Any

import click

from cfsql.cli.group import command
from cfsql.cli.output import counted, echo, named, note
from cfsql.recommender import Recommender

_movies = click.argument("movies", nargs=-1, required=True, metavar="MOVIE...")


@command(context_settings={"ignore_unknown_options": True})  # so that -3 is a rating
@click.argument("user")
@click.argument("movie")
@click.argument("rating", type=float)
@click.option("--add", is_flag=True, help="Add to the count so far. A negative number takes some back.")
def rate(recommender: Recommender, user: str, movie: str, rating: float, add: bool) -> None:
    """Give or change a rating. The user and the movie may be new.

    \b
      cfsql rate 1 "Blade Runner" 5
      cfsql rate ada sku-7 2 --add
    """
    rated = recommender.rate(user, movie, rating, add=add)
    who = "New user" if rated.new_user else "User"
    what = _marked_if_new(named(rated.movie, rated.title), rated.new_movie)
    left = "no count" if rated.rating is None else f"{rated.rating:.15g}"
    echo(f"{who} {user} has {left} for {what}." if add else f"{who} {user} gave {what} a {rating:g}.")
    if rated.off_scale:
        note("That is outside the scale, so it weighs as the nearest end of it. cfsql config set scale widens it.")


@command()
@click.argument("user")
@click.argument("movie")
@click.argument("kind")
@click.option("--basket", metavar="KEY", help="The order or the session that it belongs to.")
@click.option("--quantity", type=float, default=1, metavar="Q", help="Below 0 for a return.  [default: 1]")
@click.option("--at", metavar="TIME", help="An ISO time, which makes the command safe to repeat.  [default: now]")
def track(recommender: Recommender, user: str, movie: str, kind: str, **line: Any) -> None:
    """Log an event, such as a view or a purchase.

    The user, the movie and the kind may be new. The user - is a guest.

    \b
      cfsql track ada sku-7 view
      cfsql track ada sku-7 purchase --basket order-1042 --quantity 2
    """
    tracked = recommender.track(None if user == "-" else user, movie, kind, **line)
    who = "a guest" if user == "-" else _marked_if_new(f"user {user}", tracked.new_user)
    what = _marked_if_new(named(tracked.movie, tracked.title), tracked.new_movie)
    echo(f"Logged {kind} of {what} by {who}, with a weight of {tracked.weight:g}.")


def _marked_if_new(name: str, is_new: bool) -> str:
    return f"new {name}" if is_new else name


@command()
@click.argument("user")
@click.argument("movie")
def unrate(recommender: Recommender, user: str, movie: str) -> None:
    """Remove a rating."""
    recommender.unrate(user, movie)
    echo("Removed the rating.")


@command()
@click.argument("user")
def forget(recommender: Recommender, user: str) -> None:
    """Remove all that is stored about a user."""
    remains = recommender.forget(user)
    echo(f"Forgot user {user}.")
    if remains:
        note(f"But {remains}.")


@command()
@_movies
def hide(recommender: Recommender, movies: tuple[str, ...]) -> None:
    """Keep movies out of every list. Their ratings still count."""
    recommender.hide(*movies)
    echo(f"Hid {counted(len(movies), 'movie')}.")


@command()
@_movies
def unhide(recommender: Recommender, movies: tuple[str, ...]) -> None:
    """Let hidden movies be listed again."""
    recommender.unhide(*movies)
    echo(f"Unhid {counted(len(movies), 'movie')}.")


@command()
@click.argument("user")
@_movies
@click.option("--days", type=float, metavar="N", help="For how long.  [default: for ever]")
def dismiss(recommender: Recommender, user: str, movies: tuple[str, ...], days: float | None) -> None:
    """Keep movies out of one user's lists.

    \b
      cfsql dismiss 1 "Blade Runner" --days 30
    """
    recommender.dismiss(user, *movies, days=days)
    echo(f"Dismissed {counted(len(movies), 'movie')} for user {user}.")


@command()
@click.argument("user")
@_movies
def undismiss(recommender: Recommender, user: str, movies: tuple[str, ...]) -> None:
    """Let dismissed movies be listed for the user again."""
    recommender.undismiss(user, *movies)
    echo(f"Undismissed {counted(len(movies), 'movie')} for user {user}.")
