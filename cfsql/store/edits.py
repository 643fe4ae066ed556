"""Single changes to ratings, dismissals, users, movies and settings. The triggers do the rest.

A movie is named by its key or its exact title. With `loose`, some words of the title will do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Insert, Text, cast, delete, exists, insert, select, update

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.errors import InputError, NotFoundError
from cfsql.keys import Key, id_of, key_of
from cfsql.method.scale import MAX_RATING
from cfsql.method.settings import LIST_SETTINGS, Settings, field_name
from cfsql.models import Dismissal, EventKind, Movie, Rating, Setting, User
from cfsql.results import Rated, Tracked
from cfsql.store.catalog import find_id, ids_to_change, search, title_to_rate, user_id
from cfsql.store.events import Line, add_line, number_or_nan, parse_weights, save_weights
from cfsql.store.scale import admit_adding, admit_rating, chosen_scale, stored_scale
from cfsql.store.state import advance, read_settings, set_state
from cfsql.store.summing import apply_changes, set_scale

_MOST_DAYS = 100_000


def checked_rating(rating: object) -> float:
    """Return the rating as a float, or raise if it is no number within the limit."""
    value = number_or_nan(rating)
    if not abs(value) <= MAX_RATING:
        raise InputError(f"the rating must be a finite number of at most {MAX_RATING:g}, not {rating!r}")
    return value


def rate(db: Transaction, user: str, movie: str, rating: float, add: bool, loose: bool) -> Rated:
    """Store a rating or, with `add`, add it to the stored count. A new user or movie is created."""
    if add:
        counts = admit_adding(db)
        if stored_scale(db).origin == "inferred":
            set_scale(db, counts)
    off_scale = admit_rating(db, rating)

    known_user = find_id(db, User, user)
    known_movie = _movie_to_rate(db, movie, loose)
    movie_id = _find_or_add(db, Movie, movie) if known_movie is None else known_movie
    rater_id = _find_or_add(db, User, user) if known_user is None else known_user
    stored = _write_rating(db, rater_id, movie_id, rating, add)

    key, title = db.execute(select(Movie.key, Movie.title).where(Movie.id == movie_id)).one()
    return Rated(
        movie=key,
        title=title,
        new_user=known_user is None,
        new_movie=known_movie is None,
        off_scale=off_scale,
        rating=stored,
    )


def _write_rating(db: Transaction, user: int, movie: int, rating: float, add: bool) -> float | None:
    """Store the rating or the sum, and return it. A count that returns have used up is deleted, and gives None."""
    pair = {"user_id": user, "movie_id": movie}
    now = datetime.now(UTC)
    upsert = db.insert(Rating).values(**pair, rating=rating, rated_at=now)
    changes = {"rating": Rating.rating + rating if add else rating, "rated_at": now}
    upsert = upsert.on_conflict_do_update(index_elements=list(pair), set_=changes)
    stored = float(db.execute(upsert.returning(Rating.rating)).scalar_one())

    fell_below_zero = rating <= stored < 0  # it was no dislike before, and a return does not make it one
    if add and (stored == 0 or fell_below_zero):
        db.execute(delete(Rating).filter_by(**pair))
        return None
    return stored


def track(db: Transaction, line: Line, loose: bool) -> Tracked:
    """Store one event, and return the rating that it leads to. A new user or movie is created."""
    known_movie = _movie_to_rate(db, line.movie, loose)
    movie_id = _find_or_add(db, Movie, line.movie) if known_movie is None else known_movie
    known_user = None if line.user is None else find_id(db, User, line.user)
    user = _find_or_add(db, User, line.user) if line.user and known_user is None else known_user
    db.reuse_plans()
    add_line(db, line, user, movie_id)

    of_kind = select(EventKind.weight).where(EventKind.kind == line.kind).scalar_subquery()
    of_pair = select(Rating.rating).where(Rating.user_id == user, Rating.movie_id == movie_id).scalar_subquery()
    outcome = select(Movie.key, Movie.title, of_kind, of_pair).where(Movie.id == movie_id)
    key, title, weight, rating = db.execute(outcome).one()
    return Tracked(key, title, weight, rating, new_user=user != known_user, new_movie=known_movie is None)


def _movie_to_rate(db: Transaction, movie: str, loose: bool) -> int | None:
    """Return the movie's id, or None if the text is a new key."""
    found = find_id(db, Movie, movie)
    if found is not None or movie.isdecimal():
        return found
    if _is_meant_as_title(db, movie):
        return int(ids_to_change(db, movie, loose=loose)[0])
    return title_to_rate(db, movie, loose=loose)


def _is_meant_as_title(db: Transaction, text: str) -> bool:
    """Return whether the text is so unlike this database's keys that a mistyped title is likelier than a new key."""

    def any_movie(condition: ColumnElement[bool]) -> bool:
        return bool(db.scalar(select(exists().where(condition))))

    if " " in text:
        return any_movie(Movie.title.is_not(None)) and not any_movie(Movie.key.contains(" "))
    if not text.isalpha() or len(text) <= 3:
        return False
    has_text_keys = any_movie(Movie.id < 0)  # only a key that is no number has a negative id
    return not has_text_keys and bool(search(db, text))


def _find_or_add(db: Transaction, table: type[User | Movie], key: str) -> int:
    """Return the id of the user or movie with this key, which is added if it is new."""
    found = find_id(db, table, key)
    if found is not None:
        return found
    # Only a conflict clause that names no index is safe while another writer adds the same key.
    for statement in (db.insert(table).on_conflict_do_nothing(), add_keys(db, table)):
        db.execute(statement.values(id=id_of(key), key=key))
        found = find_id(db, table, key)
        if found is not None:
            return found
    raise collision(table, key)


def add_keys(db: Transaction, table: type[User | Movie]) -> Insert:
    """Return an INSERT of ids and keys. It also gives its key to a row that a trigger made for a hashed id."""
    added = db.insert(table)
    unnamed = (table.id < 0) & (table.key == cast(table.id, Text))
    return added.on_conflict_do_update(index_elements=["id"], set_={"key": added.excluded.key}, where=unnamed)


def collision(table: type[User | Movie], key: str) -> InputError:
    """Return the error for a key whose id belongs to another key."""
    return InputError(f"the key {key} gives an id that another row of {table.__tablename__} has: rename one")


def unrate(db: Transaction, user: Key, movie: Key, loose: bool) -> None:
    """Delete a rating, or raise if there is none."""
    by_user = Rating.user_id == user_id(db, user, advice="")
    of_movie = among(Rating.movie_id, ids_to_change(db, movie, loose=loose))
    deleted = db.execute(delete(Rating).where(by_user, of_movie))
    if not deleted.rowcount:
        raise NotFoundError(f"user {key_of(user)} has not rated movie {key_of(movie)}")


def forget(db: Transaction, user: Key) -> None:
    """Delete a user, and take their ratings out of the sums at once."""
    db.execute(delete(User).where(User.id == user_id(db, user, advice="")))
    apply_changes(db)


def set_hidden(db: Transaction, movies: Sequence[Key], hidden: bool, loose: bool) -> None:
    """Hide these movies from every list, or unhide them."""
    ids = ids_to_change(db, movies, loose=loose)
    db.execute(update(Movie).where(among(Movie.id, ids)).values(hidden=hidden))


def dismiss(db: Transaction, user: Key, movies: Sequence[Key], days: float | None, loose: bool) -> None:
    """Keep these movies out of the user's lists for some days or, with None, for good."""
    if days is not None and not 0 < days <= _MOST_DAYS:
        raise InputError(f"days must be above 0 and at most {_MOST_DAYS:,}, not {days}")
    until = None if days is None else datetime.now(UTC) + timedelta(days)
    ids = sorted(set(ids_to_change(db, movies, loose=loose).tolist()))
    owner = _find_or_add(db, User, key_of(user))
    upsert = db.insert(Dismissal)
    upsert = upsert.on_conflict_do_update(index_elements=["user_id", "movie_id"], set_={"until": upsert.excluded.until})
    for movie in ids:
        db.execute(upsert.values(user_id=owner, movie_id=movie, until=until))


def undismiss(db: Transaction, user: Key, movies: Sequence[Key], loose: bool) -> None:
    """Let these movies back into the user's lists."""
    by_user = Dismissal.user_id == user_id(db, user, advice="")
    of_movies = among(Dismissal.movie_id, ids_to_change(db, movies, loose=loose))
    db.execute(delete(Dismissal).where(by_user, of_movies))


def save_settings(db: Transaction, changes: Mapping[str, object]) -> Settings:
    """Save these values, where None stands for the default. If that alters anything, every list becomes due."""
    changes = dict(changes)
    if "scale" in changes:
        set_scale(db, chosen_scale(db, changes.pop("scale")))
    if "events" in changes:
        save_weights(db, parse_weights(changes.pop("events")))
    before = read_settings(db)
    _write_settings(db, changes)
    after = read_settings(db)
    if after != before:
        clock = advance(db, stale=True)
        if after.differences(before).keys() & LIST_SETTINGS:
            set_state(db, similar_due_clock=clock)
    if after.link_settings() != before.link_settings():
        set_state(db, linked_clock=None)
    return after


def _write_settings(db: Transaction, changes: Mapping[str, object]) -> None:
    """Check the values and store them. A setting that is None loses its row, and so has its default."""
    checked = asdict(Settings().changed(changes))
    for name, value in changes.items():
        field = field_name(name)
        db.execute(delete(Setting).where(Setting.name == field))
        if value is not None:
            db.execute(insert(Setting).values(name=field, value=str(checked[field])))
