"""The public API. It wires the parts together, and holds no arithmetic and no SQL.

The modules of the larger jobs are imported when they are first used, so that small commands start quickly.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from threading import Event
from typing import Literal, Self, get_args

from cfsql import results
from cfsql.db.connections import Address
from cfsql.db.database import Database
from cfsql.errors import InputError, UnavailableError
from cfsql.keys import Key, Movies, key_of, several
from cfsql.lists import linking, movie_lists, questions, user_lists
from cfsql.lists.pages import DEFAULT_COUNT, Page
from cfsql.method.settings import MAX_COUNT, EngineName, Settings
from cfsql.models import Movie, User
from cfsql.store import browsing, catalog, edits, erasing, events, export, repair, status
from cfsql.store.blend import report_blend
from cfsql.store.filters import Filters, Labels, Years
from cfsql.store.scale import scale_in_force
from cfsql.store.state import read_settings
lazy from cfsql.evaluation.run import Study
lazy from cfsql.evaluation.together import evaluate_together
lazy from cfsql.evaluation.tuning import tune
lazy from cfsql.ingest import ReadOptions, import_sources
lazy from cfsql.lists.refresh import refresh, watch

type SplitKind = Literal["date", "time", "random"]


class Recommender:
    """Recommendations in one database, given as a path, a URL or a SQLAlchemy engine.

    Threads may share one. `**options` are one-off settings, such as `k=80`.
    `progress(step, done, total)` is called during long jobs.
    With `loose_titles`, writes too take a part of a title, as suits a person who types it.
    """

    def __init__(
        self,
        db: Address = "cfsql.db",
        *,
        schema: str | None = None,
        progress: results.Progress | None = None,
        loose_titles: bool = False,
    ) -> None:
        self._database = Database(db, schema)
        self._progress: results.Progress = progress or (lambda *_: None)
        self._loose = loose_titles

    def close(self) -> None:
        """Close the connections, unless the engine is the caller's."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read_only(self) -> Self:
        """Return a twin on the same connections that never writes: it stores no list and builds no links."""
        twin = copy(self)
        twin._database = self._database.read_only()
        return twin

    def migrate(self) -> None:
        """Create the tables, or upgrade them to this release. It also puts back lost triggers, and repairs the sums."""
        with self._database.migrating():
            pass
        repair.check_and_repair(self._database)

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
        where: str | Sequence[str] | Mapping[str, object] | None = None,
        replace: bool = False,
        add: bool = False,
        force: bool = False,
    ) -> results.ImportSummary:
        """Load files, folders, database URLs, data frames or iterables of rows, in one transaction."""
        options = ReadOptions.parse(columns, sep, encoding, query, skip_bad, dates, events, where)
        return import_sources(self._database, sources, options, self._progress, replace=replace, add=add, force=force)

    def export(self, table: Literal["ratings", "events", "movies", "recommendations", "dismissals"]) -> export.Export:
        """Return the table's column names and a stream of its rows, with keys in place of ids."""
        return export.export(self._database, table)

    def recommend(
        self,
        user: Key | None = None,
        n: int | None = None,
        *,
        rated: Mapping[Key, float] | None = None,
        offset: int | None = 0,
        genre: Labels | None = None,
        tag: Labels | None = None,
        years: Years | None = None,
        only: Movies | None = None,
        exclude: Movies | None = None,
        again: bool = False,
        or_trending: bool = False,
        save: bool | None = None,
        **options: object,
    ) -> results.RecommendedList:
        """Return `n` movies for a user, for a visitor who `rated` some movies, or for a user with such a cart.

        A user's list is stored unless it has one-off settings or filters. `save` overrules that either way.
        `again` ranks what the user already had. With `or_trending`, unknown movies are left out,
        and a user of whom nothing is known gets the trending movies.
        """
        filters = Filters(genre=genre, tag=tag, years=years, only=only, exclude=exclude, skip_unknown=or_trending)
        request = user_lists.Request(user, _as_ratings(rated), n, offset, filters, again, or_trending, save, options)
        return user_lists.recommend(self._database, request, self._progress)

    def neighbors(self, user: Key, n: int | None = None, **options: object) -> list[results.Neighbor]:
        """Return the user's neighbors, the most similar first: all k of them, or `n`."""
        with self._database.read() as db:
            settings = read_settings(db).one_off(options)
            if n is not None and options.get("k") is None:
                settings = replace(settings, k=Page.of(n).end)
            return questions.neighbors(db, user, settings)[:n]

    def predict(self, user: Key, *movies: Movies, **options: object) -> list[results.Prediction]:
        """Return the ratings that the user would give these movies."""
        linking.catch_up(self._database, options, self._progress)
        with self._database.read() as db:
            return questions.predict(db, user, movies, read_settings(db).one_off(options))

    def explain(
        self, user: Key | None, movie: Key, *, rated: Mapping[Key, float] | None = None, **options: object
    ) -> results.Explanation:
        """Return the shares that the user's own movies and their neighbors have in the movie's score."""
        rated = _as_ratings(rated)
        linking.catch_up(self._database, options, self._progress)
        with self._database.read() as db:
            target = user_lists.find_target(db, user, rated)
            return questions.explain(db, target, movie, read_settings(db).one_off(options))

    def similar(
        self,
        movie: Movies,
        n: int | None = DEFAULT_COUNT,
        *,
        offset: int | None = 0,
        genre: Labels | None = None,
        tag: Labels | None = None,
        years: Years | None = None,
        only: Movies | None = None,
        exclude: Movies | None = None,
        or_trending: bool = False,
        **options: object,
    ) -> list[results.RankedMovie]:
        """Return the movies that are rated most like this one, or these. One with few ratings goes by its words too.

        With `or_trending`, unknown movies are left out, and if none is left the answer is the trending movies.
        """
        filters = Filters(genre=genre, tag=tag, years=years, only=only, exclude=exclude, skip_unknown=or_trending)
        request = movie_lists.Request(Page.of(n, offset), filters, options, or_trending)
        return movie_lists.similar(self._database, movie, request, self._progress)

    def together(
        self,
        movie: Movies,
        n: int | None = DEFAULT_COUNT,
        *,
        offset: int | None = 0,
        genre: Labels | None = None,
        tag: Labels | None = None,
        years: Years | None = None,
        only: Movies | None = None,
        exclude: Movies | None = None,
        or_trending: bool = False,
        per_group: int | None = None,
        varied: bool | None = None,
    ) -> list[results.RankedMovie]:
        """Return the movies that are bought with this one, or with this cart. One in no basket goes by its raters.

        With `or_trending`, unknown movies are left out, and an answer that would be empty has the trending movies.
        """
        filters = Filters(genre=genre, tag=tag, years=years, only=only, exclude=exclude, skip_unknown=or_trending)
        options = {"per_group": per_group, "varied": varied}
        request = movie_lists.Request(Page.of(n, offset), filters, options, or_trending)
        return movie_lists.together(self._database, movie, request, self._progress)

    def popular(
        self,
        n: int | None = DEFAULT_COUNT,
        *,
        genre: Labels | None = None,
        tag: Labels | None = None,
        years: Years | None = None,
        trending: bool = False,
        per_group: int | None = None,
        varied: bool | None = None,
    ) -> list[results.RankedMovie]:
        """Return the movies with the most ratings or, with `trending`, recent ones. A high rating counts for more."""
        options = {"per_group": per_group, "varied": varied}
        request = movie_lists.Request(Page.of(n), Filters(genre=genre, tag=tag, years=years), options)
        return movie_lists.popular(self._database, trending, request, self._progress)

    def search(self, text: str, n: int | None = DEFAULT_COUNT) -> list[results.FoundMovie]:
        """Return the movies whose titles hold all these words, whatever their case and accents."""
        with self._database.read() as db:
            return [results.FoundMovie(key, title) for _, key, title in catalog.search(db, str(text))[: Page.of(n).end]]

    def find_users(self, prefix: str = "", n: int = 20) -> list[results.FoundKey]:
        """Return the users whose keys start with the prefix, the shortest keys first."""
        with self._database.read() as db:
            return browsing.find_keys(db, User, prefix, Page.of(n).end)

    def find_movies(self, prefix: str = "", n: int = 20) -> list[results.FoundKey]:
        """Return the movies whose keys start with the prefix, the shortest keys first."""
        with self._database.read() as db:
            return browsing.find_keys(db, Movie, prefix, Page.of(n).end)

    def history(self, user: Key, n: int = 20, *, offset: int = 0) -> list[results.PastRating]:
        """Return the user's ratings, the latest first."""
        with self._database.read() as db:
            return browsing.history(db, user, Page.of(n, offset).end, offset)

    def movie(self, movie: Key) -> results.MovieDetails:
        """Return what the catalog says about the movie, and how it is rated."""
        with self._database.read() as db:
            return browsing.movie_details(db, movie)

    def facets(self) -> results.Facets:
        """Return the genres, tags and years that lists can be filtered by."""
        with self._database.read() as db:
            return browsing.facets(db)

    def activity(self) -> list[results.DayActivity]:
        """Return the number of ratings and events on each day that has any."""
        with self._database.read() as db:
            return browsing.activity(db)

    def rate(self, user: Key, movie: Key, rating: float, *, add: bool = False) -> results.Rated:
        """Give or change a rating, or `add` to a count. The user and the movie may be new."""
        checked = key_of(user), key_of(movie), edits.checked_rating(rating)
        return self._database.change(edits.rate, *checked, add, self._loose, lock=False, create=True)

    def track(
        self,
        user: Key | None,
        movie: Key,
        kind: str,
        *,
        basket: Key | None = None,
        quantity: float = 1,
        at: datetime | str | None = None,
    ) -> results.Tracked:
        """Log an event, such as a view or a purchase. A guest is None, and a return has a quantity below 0.

        It happens now, unless `at` gives its time. Then a call that is repeated changes nothing.
        """
        line = events.checked_line(user, movie, kind, basket, quantity, at)
        return self._database.change(edits.track, line, self._loose, lock=False, create=True)

    def event_kinds(self) -> dict[str, float]:
        """Return the weight of each kind of event. `configure(events=...)` changes them."""
        with self._database.read() as db:
            return events.read_weights(db)

    def unrate(self, user: Key, movie: Key) -> None:
        """Remove a rating."""
        self._database.change(edits.unrate, user, key_of(movie), self._loose, lock=False)

    def forget(self, user: Key) -> str | None:
        """Remove all that is stored about the user. Return what may remain in an SQLite file, and how to finish."""
        self._database.change(edits.forget, user)
        return erasing.erase(self._database)

    def dismiss(self, user: Key, *movies: Movies, days: float | None = None) -> None:
        """Keep these movies out of this user's lists, for some days or for ever. The user may be new."""
        self._database.change(edits.dismiss, user, several(movies), days, self._loose, lock=False)

    def undismiss(self, user: Key, *movies: Movies) -> None:
        """Let these movies be listed for this user again."""
        self._database.change(edits.undismiss, user, several(movies), self._loose, lock=False)

    def hide(self, *movies: Movies) -> None:
        """Keep these movies out of every list. Their ratings still count."""
        self._database.change(edits.set_hidden, several(movies), True, self._loose)

    def unhide(self, *movies: Movies) -> None:
        """Let these movies be listed again."""
        self._database.change(edits.set_hidden, several(movies), False, self._loose)

    def refresh(
        self, *, all: bool = False, similar: bool = False, engine: EngineName = "auto", cluster: str | None = None
    ) -> results.RefreshSummary:
        """Recompute `popular_movies` and the lists that are due, or `all`. `similar` fills `similar_movies`."""
        return refresh(self._database, all, similar, _checked_engine(engine), cluster, self._progress)

    def watch(
        self,
        interval: float = 2.0,
        stop: Event | None = None,
        *,
        all: bool = False,
        similar: bool = False,
        engine: EngineName = "auto",
        cluster: str | None = None,
    ) -> Iterator[results.RefreshSummary | UnavailableError]:
        """Refresh whenever lists are due, until `stop` is set. Yield each summary, and each outage once.

        `all` applies to the first refresh alone.
        """

        def refresh_once(is_first: bool) -> results.RefreshSummary:
            return self.refresh(all=all and is_first, similar=similar, engine=engine, cluster=cluster)

        return watch(self._database, refresh_once, interval, stop or Event())

    def settings(self) -> Settings:
        """Return the saved settings."""
        with self._database.read() as db:
            return read_settings(db)

    def blend(self) -> results.BlendReport:
        """Return the weights of the score's terms, as learned or set, and what learning gained."""
        with self._database.read() as db:
            return report_blend(db)

    def configure(self, **settings: object) -> Settings:
        """Save settings, a `scale` such as "1-5" or "counts", or the weights of `events`. None restores a default."""
        create = settings.get("scale") is not None or "events" in settings
        return self._database.change(edits.save_settings, settings, create=create)

    def scale(self) -> str:
        """Return the kind and range of the ratings, such as "1 to 5" or "counts"."""
        with self._database.read() as db:
            return str(scale_in_force(db))

    def status(self) -> results.Status:
        """Return the numbers of users, movies and ratings, how fresh the lists are, and any damage."""
        return status.read_status(self._database)

    def evaluate(
        self,
        *,
        split: SplitKind | None = None,
        folds: int = 1,
        test: object = None,
        liked: float | None = None,
        seed: int = 0,
        engine: EngineName = "auto",
        **options: object,
    ) -> results.Evaluation:
        """Measure the lists on held-out ratings, beside the popularity baseline. Changes nothing."""
        study = Study(self._database, split, liked, seed, _checked_engine(engine), self._progress)
        return study.evaluate(study.saved.changed(options), folds, test)

    def evaluate_together(self, *, seed: int = 0) -> list[results.CartQuality]:
        """Measure `together` on the latest tenth of the baskets, beside plain co-counts. Changes nothing."""
        return evaluate_together(self._database, seed, self._progress)

    def tune(
        self,
        *,
        split: SplitKind | None = None,
        test: object = None,
        liked: float | None = None,
        seed: int = 0,
        engine: EngineName = "auto",
        save: bool = False,
    ) -> results.Tuning:
        """Search for better settings on a validation split, and measure them on a test split."""
        study = Study(self._database, split, liked, seed, _checked_engine(engine), self._progress)
        tuning = tune(study, test)
        if save:
            self.configure(**tuning.settings.differences(study.saved))
        return replace(tuning, saved=save)


def _as_ratings(rated: Mapping[Key, float] | None) -> dict[Key, float] | None:
    """Return a plain dict from anything that has `items()`, such as a pandas Series."""
    if rated is None:
        return None
    if not hasattr(rated, "items"):
        raise InputError(f'rated maps movies to ratings, as in {{"Alien": 5}}, and is no {type(rated).__name__}')
    if len(rated) > MAX_COUNT:
        raise InputError(f"rated takes at most {MAX_COUNT:,} ratings, not {len(rated):,}")
    return dict(rated.items())


def _checked_engine(engine: str) -> str:
    """Return the name of an engine, or raise if there is none of that name."""
    if engine not in get_args(EngineName.__value__):
        raise InputError(f"the engine must be one of {', '.join(get_args(EngineName.__value__))}, not {engine!r}")
    return engine
