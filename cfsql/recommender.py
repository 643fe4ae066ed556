"""The public API. It wires the parts together, and holds no arithmetic and no SQL.

The modules of the larger jobs are imported when they are first used, so that small commands start quickly.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, Self

from sqlalchemy import ColumnElement, Connection

from cfsql.db.database import Database, Target
from cfsql.errors import InputError, UnavailableError
from cfsql.keys import Key, key_of
from cfsql.lists import answers
from cfsql.lists.explaining import explain
from cfsql.lists.linking import catch_up
from cfsql.lists.storing import try_to_store
from cfsql.method.settings import MAX_COUNT, Settings
from cfsql.results import (
    Evaluation,
    Explanation,
    FoundMovie,
    ImportSummary,
    Neighbor,
    Prediction,
    Progress,
    RankedMovie,
    Rated,
    RecommendedList,
    RefreshSummary,
    Status,
    Tuning,
)
from cfsql.store import catalog, edits
from cfsql.store.charts import popular_movies
from cfsql.store.edits import save_settings
from cfsql.store.erasing import erase
from cfsql.store.mending import check_and_mend, restore
from cfsql.store.scale import scale_in_force
from cfsql.store.state import read_clock, read_settings
from cfsql.sums.engine import EngineName, check_engine

if TYPE_CHECKING:
    from cfsql.store.export import Export


class Recommender:
    """Recommendations in one database, given as a path, a URL or a SQLAlchemy engine.

    Threads may share one. `**options` are one-off settings, such as `k=80`.
    `progress(step, done, total)` is called during long jobs.
    """

    def __init__(self, db: Target = "cfsql.db", *, schema: str | None = None, progress: Progress | None = None) -> None:
        self._database = Database(db, schema)
        self._progress: Progress = progress or (lambda *_: None)

    def close(self) -> None:
        """Close the connections, unless the engine is the caller's."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def migrate(self) -> None:
        """Create the tables, or upgrade them to this release. It also puts back lost triggers, and mends the sums."""
        self._database.migrate()
        with self._database.migrating() as connection:
            restore(connection)
        check_and_mend(self._database)

    def import_data(
        self,
        *sources: object,
        columns: str | Sequence[str] | None = None,
        sep: str | None = None,
        encoding: str | None = None,
        dates: str | None = None,
        query: str | None = None,
        skip_bad: bool = False,
        events: str | Mapping[str, float] | None = None,
        replace: bool = False,
        add: bool = False,
        force: bool = False,
    ) -> ImportSummary:
        """Load files, folders, database URLs, data frames or iterables of rows, in one transaction."""
        from cfsql.ingest import ReadOptions, import_sources

        options = ReadOptions(columns, sep, encoding, query, skip_bad, dates, events)
        return import_sources(self._database, sources, options, self._progress, replace=replace, add=add, force=force)

    def export(self, table: Literal["ratings", "movies", "recommendations", "dismissals"]) -> "Export":
        """The table's column names and a stream of its rows, with keys in place of ids."""
        from cfsql.store.export import export

        return export(self._database, table)

    def recommend(
        self,
        user: Key | None = None,
        n: int | None = None,
        *,
        rated: Mapping[Key, float] | None = None,
        offset: int = 0,
        genre: str | Iterable[str] = (),
        only: Key | Iterable[Key] | None = None,
        exclude: Key | Iterable[Key] = (),
        again: bool = False,
        or_trending: bool = False,
        save: bool | None = None,
        **options: object,
    ) -> RecommendedList:
        """`n` of the list of a user, of a visitor who `rated` these movies, or of a user with such a cart.

        A user's list is stored unless it has one-off settings or filters. `save` overrules that either way.
        `again` ranks what the user already had. With `or_trending`, an unknown user gets the trending movies.
        """
        if save and (rated is not None or again):
            raise InputError("only a user's own list can be saved, not one with --rated or --again")
        if save is not False:
            catch_up(self._database, options, self._progress)
        with self._database.read() as connection:
            saved, clock = read_settings(connection), read_clock(connection)
            settings, who = saved.one_off(options), answers.identify(connection, user, rated, or_trending)
            shown = slice(offset, _count(settings.list_length if n is None else n, offset) + offset)
            wanted = _wanted(connection, genre, only, exclude)
            if again or who.is_unknown:
                items = answers.unscored(connection, who, again, shown.stop, wanted)
                return RecommendedList(items[shown], "it has what to have again" if again else "the user is unknown")
            lists, items = answers.recommend(connection, who, settings, max(shown.stop, settings.list_length), wanted)
        reason: str | None
        if who.rated:
            reason = "it is for a visitor" if user is None else "it is for a cart"
        elif save is False:
            reason = "--no-save was given"
        elif not save and (settings != saved or wanted is not None):
            reason = "it has one-off options (--save stores it)"
        else:
            reason = try_to_store(self._database, lists.first(settings.list_length), clock)
        return RecommendedList(items[shown], reason)

    def neighbors(self, user: Key, n: int | None = None, **options: object) -> list[Neighbor]:
        """The user's neighbors, the most similar first: all k of them, or `n`."""
        with self._database.read() as connection:
            settings = read_settings(connection).changed(options)
            if n is not None and options.get("k") is None:
                settings = replace(settings, k=_count(n))
            return answers.neighbors(connection, catalog.user_id(connection, user), settings)[:n]

    def predict(self, user: Key, *movies: Key | Iterable[Key], **options: object) -> list[Prediction]:
        """The ratings that the user would give these movies."""
        catch_up(self._database, options, self._progress)
        with self._database.read() as connection:
            settings = read_settings(connection).one_off(options)
            return answers.predict(connection, catalog.user_id(connection, user), _flat(movies), settings)

    def explain(
        self, user: Key | None, movie: Key, *, rated: Mapping[Key, float] | None = None, **options: object
    ) -> Explanation:
        """The shares that the user's own movies and their neighbors have in the movie's score."""
        catch_up(self._database, options, self._progress)
        with self._database.read() as connection:
            who = answers.identify(connection, user, rated)
            return explain(connection, who, movie, read_settings(connection).one_off(options))

    def similar(
        self,
        movie: Key | Iterable[Key],
        n: int = 20,
        *,
        offset: int = 0,
        genre: str | Iterable[str] = (),
        only: Key | Iterable[Key] | None = None,
        exclude: Key | Iterable[Key] = (),
        **options: object,
    ) -> list[RankedMovie]:
        """The movies that are rated most like this one, or like these."""
        from cfsql.lists.similar import similar

        with self._database.read() as connection:
            settings = read_settings(connection).changed(options).for_similar_movies(_count(n, offset) + offset)
            movies, wanted = catalog.movie_ids(connection, _several(movie)), _wanted(connection, genre, only, exclude)
            return answers.ranked(connection, *similar(connection, movies, settings, wanted))[offset:]

    def popular(self, n: int = 20, *, genre: str | Iterable[str] = (), trending: bool = False) -> list[RankedMovie]:
        """The movies with the most ratings, where a high rating counts for more. With `trending`, lately."""
        if trending:
            catch_up(self._database, {"scoring": "fitted"}, self._progress)
        with self._database.read() as connection:
            found = popular_movies(connection, _count(n), _wanted(connection, genre, None, ()), trending=trending)
            return answers.ranked(connection, *found)

    def search(self, text: str, n: int = 20) -> list[FoundMovie]:
        """The movies whose titles hold all these words, whatever their case and accents."""
        with self._database.read() as connection:
            return [FoundMovie(key, title) for _, key, title in catalog.search(connection, str(text))[: _count(n)]]

    def rate(self, user: Key, movie: Key, rating: float, *, add: bool = False) -> Rated:
        """Give or change a rating, or `add` to a count. The user and the movie may be new."""
        checked = key_of(user), key_of(movie), edits.checked_rating(rating)
        with self._database.create_and_write(lock=False) as connection:
            return edits.rate(connection, *checked, add)

    def unrate(self, user: Key, movie: Key) -> None:
        """Remove a rating."""
        with self._database.write(lock=False) as connection:
            edits.unrate(connection, user, movie)

    def forget(self, user: Key) -> str | None:
        """Remove all that is stored about the user. Return what may remain in an SQLite file, and how to finish."""
        with self._database.write() as connection:
            edits.forget(connection, user)
        return erase(self._database)

    def dismiss(self, user: Key, *movies: Key | Iterable[Key], days: float | None = None) -> None:
        """Keep these movies out of this user's lists, for some days or for ever. The user may be new."""
        with self._database.write(lock=False) as connection:
            edits.dismiss(connection, user, _flat(movies), days)

    def undismiss(self, user: Key, *movies: Key | Iterable[Key]) -> None:
        """Let these movies be listed for this user again."""
        with self._database.write(lock=False) as connection:
            edits.undismiss(connection, user, _flat(movies))

    def hide(self, *movies: Key | Iterable[Key]) -> None:
        """Keep these movies out of every list. Their ratings still count."""
        with self._database.write() as connection:
            edits.set_hidden(connection, _flat(movies), True)

    def unhide(self, *movies: Key | Iterable[Key]) -> None:
        """Let these movies be listed again."""
        with self._database.write() as connection:
            edits.set_hidden(connection, _flat(movies), False)

    def refresh(
        self,
        *,
        all: bool = False,
        similar: bool = False,
        engine: EngineName = "auto",
        cluster: str | None = None,
    ) -> RefreshSummary:
        """Recompute `popular_movies` and the lists that are due, or `all`. `similar` fills `similar_movies`."""
        from cfsql.lists.refresh import refresh

        check_engine(engine)
        return refresh(self._database, all, similar, engine, cluster, self._progress)

    def watch(
        self, interval: float = 2.0, stop: Event | None = None, *, all: bool = False, **how: Any
    ) -> Iterator[RefreshSummary | UnavailableError]:
        """Refresh whenever lists are due, until `stop` is set. Yields each summary, and each outage once."""
        from cfsql.lists.refresh import watch

        return watch(self._database, lambda first: self.refresh(all=all and first, **how), interval, stop or Event())

    def settings(self) -> Settings:
        """The saved settings."""
        with self._database.read() as connection:
            return read_settings(connection)

    def configure(self, **settings: object) -> Settings:
        """Save settings, or a `scale` such as "1-5" or "counts". None restores a default."""
        writing = self._database.write if settings.get("scale") is None else self._database.create_and_write
        with writing() as connection:
            return save_settings(connection, settings)

    def scale(self) -> str:
        """The kind and range of the ratings, such as "1 to 5" or "counts"."""
        with self._database.read() as connection:
            return str(scale_in_force(connection))

    def status(self) -> Status:
        """Counts, and how fresh the lists are."""
        from cfsql.lists.status import read_status

        return read_status(self._database)

    def evaluate(
        self,
        *,
        split: Literal["date", "time", "random"] | None = None,
        folds: int = 1,
        test: object = None,
        liked: float | None = None,
        seed: int = 0,
        engine: EngineName = "auto",
        **options: object,
    ) -> Evaluation:
        """Measure the lists on held-out ratings, beside the popularity baseline. Changes nothing."""
        from cfsql.evaluation.run import Study

        study = Study(self._database, split, liked, seed, engine, self._progress)
        return study.evaluate(study.saved.changed(options), folds, test)

    def tune(
        self,
        *,
        split: Literal["date", "time", "random"] | None = None,
        test: object = None,
        liked: float | None = None,
        seed: int = 0,
        engine: EngineName = "auto",
        save: bool = False,
    ) -> Tuning:
        """Search for better settings on a validation split, and measure them on a test split."""
        from cfsql.evaluation.run import Study
        from cfsql.evaluation.tuning import tune

        study = Study(self._database, split, liked, seed, engine, self._progress)
        tuning = tune(study, test)
        if save:
            self.configure(**tuning.settings.differences(study.saved))
        return replace(tuning, saved=save)


def _count(n: int, offset: int = 0) -> int:
    if not 1 <= n <= MAX_COUNT:
        raise InputError(f"n must be from 1 to {MAX_COUNT:,}, not {n}")
    if not 0 <= offset <= MAX_COUNT - n:
        raise InputError(f"the offset must be from 0 to {MAX_COUNT - n:,}, not {offset}")
    return n


def _wanted(connection: Connection, genre: object, only: object, exclude: object) -> ColumnElement[bool] | None:
    return catalog.movie_filter(
        connection, _several(genre), None if only is None else _several(only), _several(exclude)
    )


def _several(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _flat(given: Iterable[object]) -> list[Any]:
    return [one for some in given for one in _several(some)]
