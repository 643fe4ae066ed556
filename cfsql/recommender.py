"""The public API. It wires the parts together, and holds no arithmetic and no SQL.

The modules of the larger jobs are imported when they are first used, so that small commands start quickly.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, Self

from cfsql import answers
from cfsql.db.database import Database, Target
from cfsql.db.erasing import erase
from cfsql.errors import InputError, UnavailableError
from cfsql.keys import Key, key_of
from cfsql.lists.freshness import read_status
from cfsql.lists.storing import store_lists
from cfsql.method.ranking import Lists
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
from cfsql.store.changes import has_changes, read_clock
from cfsql.store.config import read_settings, save_settings
from cfsql.store.folding import fold
from cfsql.store.mending import check_and_mend, restore
from cfsql.store.scale import scale_in_force
from cfsql.sums.choice import EngineName, check_engine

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
        genre: str | Iterable[str] = (),
        only: Key | Iterable[Key] | None = None,
        exclude: Key | Iterable[Key] = (),
        save: bool | None = None,
        **options: object,
    ) -> RecommendedList:
        """The first `n` of a user's list, or of a list for a visitor who `rated` these movies.

        A user's list is stored unless it has one-off settings or filters. `save` overrules that either way.
        """
        who = user if rated is None else dict(rated)
        if who is None or (rated is not None and (user is not None or save)):
            raise InputError("give a user, or else a visitor's ratings, whose list cannot be saved")
        if user is not None and save is not False:
            self._fold()
        with self._database.read() as connection:
            saved, clock = read_settings(connection), read_clock(connection)
            settings = saved.changed(options)
            n = _count(settings.list_length if n is None else n)
            chosen = None if only is None else _several(only)
            wanted = catalog.movie_filter(connection, _several(genre), chosen, _several(exclude))
            lists, items = answers.recommend(connection, who, settings, max(n, settings.list_length), wanted)
        reason: str | None
        if rated is not None:
            reason = "it is for a visitor"
        elif save is False:
            reason = "--no-save was given"
        elif not save and (settings != saved or wanted is not None):
            reason = "it has one-off options (--save stores it)"
        else:
            reason = self._store(lists.first(settings.list_length), clock)
        return RecommendedList(items[:n], reason)

    def _fold(self) -> None:
        with self._database.read() as connection:
            if not has_changes(connection):
                return
        # The answer is right without it, only slower.
        with suppress(UnavailableError), self._database.write(wait=False) as connection:
            fold(connection)

    def _store(self, lists: Lists, clock: int) -> str | None:
        try:
            for pause in (0, 0.01, 0.05):
                time.sleep(pause)
                with self._database.write(wait=False) as connection:
                    if len(store_lists(connection, lists, clock)):
                        return None
        except UnavailableError:
            return "another client holds the database"
        return "the user has no ratings, or another client is changing them"

    def neighbors(self, user: Key, n: int | None = None, **options: object) -> list[Neighbor]:
        """The user's neighbors, the most similar first: all k of them, or `n`."""
        with self._database.read() as connection:
            settings = read_settings(connection).changed(options)
            if n is not None and options.get("k") is None:
                settings = replace(settings, k=_count(n))
            return answers.neighbors(connection, user, settings)[:n]

    def predict(self, user: Key, *movies: Key | Iterable[Key], **options: object) -> list[Prediction]:
        """The ratings that the user would give these movies."""
        with self._database.read() as connection:
            return answers.predictions(connection, user, _flat(movies), read_settings(connection).changed(options))

    def explain(self, user: Key, movie: Key, **options: object) -> Explanation:
        """Each neighbor's share of the movie's score."""
        with self._database.read() as connection:
            return answers.explain(connection, user, movie, read_settings(connection).changed(options))

    def similar(self, movie: Key, n: int = 20, **options: object) -> list[RankedMovie]:
        """The movies that are rated most like this one."""
        with self._database.read() as connection:
            settings = read_settings(connection).changed(options)
            return answers.similar(connection, movie, settings.for_similar_movies(_count(n)))

    def popular(self, n: int = 20, *, genre: str | Iterable[str] = ()) -> list[RankedMovie]:
        """The movies with the most ratings, where a high rating counts for more."""
        with self._database.read() as connection:
            wanted = catalog.movie_filter(connection, _several(genre), None, ())
            return answers.ranked(connection, *catalog.popular_movies(connection, _count(n), wanted))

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
        from cfsql.lists.watch import watch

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
        with self._database.read() as connection:
            return read_status(connection, self._database.name)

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


def _count(n: int) -> int:
    if not 1 <= n <= MAX_COUNT:
        raise InputError(f"n must be from 1 to {MAX_COUNT:,}, not {n}")
    return n


def _several(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _flat(given: Iterable[object]) -> list[Any]:
    return [one for some in given for one in _several(some)]
