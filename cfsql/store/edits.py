"""Single changes to ratings, dismissals, users, movies and settings. The triggers do the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, exists, insert, select, update

from cfsql.db.database import backend_of, gives_way
from cfsql.db.types import among
from cfsql.errors import InputError, NotFoundError
from cfsql.keys import Key, id_of, key_of
from cfsql.method.settings import Settings, field_name
from cfsql.models import MAX_RATING, Dismissal, Movie, Rating, Setting, User
from cfsql.results import Rated
from cfsql.store.catalog import find_id, movie_ids, titled, user_id
from cfsql.store.folding import fold
from cfsql.store.scale import admit_adding, admit_rating, choose_scale
from cfsql.store.state import advance, mark_missing, read_settings

_MOST_DAYS = 100_000


def checked_rating(rating: object) -> float:
    try:
        if abs(value := float(rating)) <= MAX_RATING:  # type: ignore[arg-type]
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"the rating must be a finite number of at most {MAX_RATING:g}, not {rating!r}")


@gives_way
def rate(connection: Connection, user: str, movie: str, rating: float, add: bool) -> Rated:
    if add:
        admit_adding(connection)
    off_scale = admit_rating(connection, rating)
    known_user, known_movie = find_id(connection, User, user), _movie_to_rate(connection, movie)
    pair = {
        "user_id": _add(connection, User, user) if known_user is None else known_user,
        "movie_id": _add(connection, Movie, movie) if known_movie is None else known_movie,
    }
    now = datetime.now(UTC)
    upsert = backend_of(connection).insert(Rating).values(**pair, rating=rating, rated_at=now)
    changes = {"rating": Rating.rating + rating if add else rating, "rated_at": now}
    upsert = upsert.on_conflict_do_update(index_elements=list(pair), set_=changes)
    stored = connection.execute(upsert.returning(Rating.rating)).scalar_one()
    if used_up := add and (stored == 0 or rating < stored < 0):  # returns take a count back, and make no dislike of it
        connection.execute(delete(Rating).filter_by(**pair))

    key, title = connection.execute(select(Movie.key, Movie.title).where(Movie.id == pair["movie_id"])).one()
    return Rated(key, title, known_user is None, known_movie is None, off_scale, None if used_up else float(stored))


def _movie_to_rate(connection: Connection, movie: str) -> int | None:
    """None for a new movie. Text that looks like none of the keys is sought among the titles first."""
    if (found := find_id(connection, Movie, movie)) is not None or movie.isdecimal():
        return found

    def any_movie(condition: ColumnElement[bool]) -> bool:
        return bool(connection.scalar(select(exists().where(condition))))

    if " " in movie and any_movie(Movie.title.is_not(None)) and not any_movie(Movie.key.contains(" ")):
        return int(movie_ids(connection, [movie])[0])
    is_word = movie.isalpha() and len(movie) > 3
    return titled(connection, movie, partly=is_word and not any_movie(Movie.id < 0))


def _add(connection: Connection, table: type[User | Movie], key: str) -> int:
    # Only a conflict clause that names no index is safe while another writer adds the same key.
    for added in (backend_of(connection).insert(table).on_conflict_do_nothing(), add_keys(connection, table)):
        connection.execute(added.values(id=id_of(key), key=key))
        if (found := find_id(connection, table, key)) is not None:
            return found
    raise collision(table, key)


def add_keys(connection: Connection, table: type[User | Movie]) -> Any:
    """An INSERT of ids and keys. It also names a row that a trigger made for a hashed id."""
    added = backend_of(connection).insert(table)
    unnamed = (table.id < 0) & (table.key == cast(table.id, Text))
    return added.on_conflict_do_update(index_elements=["id"], set_={"key": added.excluded.key}, where=unnamed)


def collision(table: type[User | Movie], key: str) -> InputError:
    return InputError(f"the key {key} gives an id that another row of {table.__tablename__} has: rename one")


@gives_way
def unrate(connection: Connection, user: Key, movie: Key) -> None:
    pair = (
        Rating.user_id == user_id(connection, user, advice=""),
        among(Rating.movie_id, movie_ids(connection, [movie])),
    )
    if not connection.execute(delete(Rating).where(*pair)).rowcount:
        raise NotFoundError(f"user {key_of(user)} has not rated movie {key_of(movie)}")


@gives_way
def forget(connection: Connection, user: Key) -> None:
    connection.execute(delete(User).where(User.id == user_id(connection, user, advice="")))
    fold(connection)


@gives_way
def set_hidden(connection: Connection, movies: Sequence[Key], hidden: bool) -> None:
    connection.execute(update(Movie).where(among(Movie.id, movie_ids(connection, movies))).values(hidden=hidden))


@gives_way
def dismiss(connection: Connection, user: Key, movies: Sequence[Key], days: float | None) -> None:
    if days is not None and not 0 < days <= _MOST_DAYS:
        raise InputError(f"days must be above 0 and at most {_MOST_DAYS:,}, not {days}")
    until = None if days is None else datetime.now(UTC) + timedelta(days)
    ids, known = sorted(set(movie_ids(connection, movies).tolist())), find_id(connection, User, key_of(user))
    owner = _add(connection, User, key_of(user)) if known is None else known
    upsert = backend_of(connection).insert(Dismissal)
    upsert = upsert.on_conflict_do_update(index_elements=["user_id", "movie_id"], set_={"until": upsert.excluded.until})
    for movie in ids:
        connection.execute(upsert.values(user_id=owner, movie_id=movie, until=until))


@gives_way
def undismiss(connection: Connection, user: Key, movies: Sequence[Key]) -> None:
    theirs = Dismissal.user_id == user_id(connection, user, advice="")
    connection.execute(delete(Dismissal).where(theirs, among(Dismissal.movie_id, movie_ids(connection, movies))))


def save_settings(connection: Connection, changes: Mapping[str, object]) -> Settings:
    """Save these values, where None stands for the default. If that alters anything, every list becomes due."""
    if "scale" in (changes := dict(changes)):
        choose_scale(connection, changes.pop("scale"))
        fold(connection)
    before, values = read_settings(connection), asdict(Settings().changed(changes))
    for name, value in changes.items():
        connection.execute(delete(Setting).where(Setting.name == field_name(name)))
        if value is not None:
            connection.execute(insert(Setting).values(name=field_name(name), value=str(values[field_name(name)])))
    after = read_settings(connection)
    if after != before:
        advance(connection, 1, stale=True)
    if after.link_settings() != before.link_settings():
        mark_missing(connection)
    return after
