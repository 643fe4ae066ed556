"""An import: read every source to its end, and only then write."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from tempfile import TemporaryFile

import numpy as np

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.ingest.catalog import add_tags, write_details, write_keys, write_missing_details
from cfsql.ingest.lines import Lines
from cfsql.ingest.log_spool import LogSpool
from cfsql.ingest.log_writing import Weights, WrittenLog, write_log
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.reader import Reader
from cfsql.ingest.spool import Spool
from cfsql.ingest.writing import Rules, Written, write_ratings
from cfsql.method.arrays import distinct
from cfsql.method.histogram import Histogram
from cfsql.method.ratings import Entries
from cfsql.models import Movie, User
from cfsql.results import ImportSummary, Progress
from cfsql.store.events import read_weights
from cfsql.store.rankings import store_popular
from cfsql.store.statistics import read_scale

_LARGE = 10_000
_RATING_TABLES = ("ratings", "users", "movies", "cfsql_user_stats", "cfsql_movie_stats")


@dataclass
class _Census:
    """What the spooled ratings come to, before anything is written."""

    pairs: int = 0
    repeated: int = 0
    values: Histogram = field(default_factory=Histogram)
    users: set[int] = field(default_factory=set)
    movies: set[int] = field(default_factory=set)


def read_ratings(source: object) -> Entries:
    """Return the ratings or the sums of a source, sorted by user and movie."""
    reader = Reader(ReadOptions())
    with TemporaryFile(buffering=0) as file, closing(reader.read([source])) as blocks:
        spool = Spool(file, (lines.as_ratings(reader.exported_weights) for lines in blocks))
        rated = np.concatenate([part for part, _ in spool.parts(bool(reader.is_log))])
    return Rules(counts=bool(reader.is_log)).standing(rated)


def _ratings_and_totals(blocks: Iterator[Lines], log: LogSpool) -> Iterator[Entries]:
    """Yield the blocks that go straight to `ratings`, and put the others into the log."""
    for lines in blocks:
        if lines.is_log:
            log.add(lines)
        else:
            yield lines.as_ratings({})


def _add_totals(log: LogSpool, totals: Spool) -> None:
    """Totals that come with a log join it, as lines without a time."""
    for rated, _ in totals.parts(summed=True):
        if len(rated):
            log.add(Lines(rated["user"], rated["movie"], rated["rating"], np.full(len(rated), np.nan), None, None))


def _saved_kinds(database: Database) -> list[str]:
    if not database.exists():
        return []
    with database.read() as db:
        return list(read_weights(db))


def _each_file_once(sources: Sequence[object]) -> list[object]:
    """A file that is named twice would add up twice."""
    return list({os.fspath(one) if isinstance(one, str | os.PathLike) else id(one): one for one in sources}.values())


def _take_census(spool: Spool, rules: Rules, reader: Reader) -> _Census:
    census = _Census(movies=_described_movies(reader))
    for rated, repeated in spool.parts(rules.sums):
        standing = rules.standing(rated)
        census.pairs += len(rated)
        census.repeated += repeated
        census.values.add(standing["rating"])
        census.users.update(distinct(standing["user"])[0].tolist())
        census.movies.update(distinct(standing["movie"])[0].tolist())
    return census


def _why_empty(reader: Reader) -> str:
    if reader.skipped:
        return reader.skipped_examples[0]
    if reader.without_user:
        return f"none of the {reader.without_user:,} lines names a user"
    if reader.without_movie:
        return f"none of the {reader.without_movie:,} lines names a movie"
    if reader.filtered:
        return f"--where keeps none of the {reader.filtered:,} rows"
    return "the source holds no ratings"


def import_sources(
    database: Database,
    sources: Sequence[object],
    options: ReadOptions,
    progress: Progress,
    *,
    replace: bool,
    add: bool,
    force: bool,
) -> ImportSummary:
    if add and replace:
        raise InputError("--add keeps the stored counts and --replace does not: pass one of them")
    reader = Reader(options, progress, _saved_kinds(database))
    with TemporaryFile(buffering=0) as file, TemporaryFile(buffering=0) as log_file:
        log = LogSpool(log_file, options.default_kind)
        with closing(reader.read(_each_file_once(sources))) as blocks:
            spool = Spool(file, _ratings_and_totals(blocks, log))
        rules = Rules(
            counts=bool(reader.is_log),
            exported_counts=reader.holds_exported_counts,
            add=add,
            replace=replace,
            force=force,
            spared=frozenset(reader.skipped_pairs),
        )
        if log.line_count:
            _add_totals(log, spool)
            return _import_log(database, reader, log, Weights(options.events, reader.exported_weights), rules, progress)
        return _import_ratings(database, reader, spool, rules, progress)


def _import_ratings(
    database: Database, reader: Reader, spool: Spool, rules: Rules, progress: Progress
) -> ImportSummary:
    census = _take_census(spool, rules, reader)
    has_only_guests = reader.without_user > 0
    if not census.pairs and (rules.replace or has_only_guests or not census.movies):
        raise InputError(f"{_why_empty(reader)}, so nothing was changed")

    def parts() -> Iterator[Entries]:
        done = 0
        for rated, _ in spool.parts(rules.sums):
            progress("Writing", done, census.pairs)
            yield rated
            done += len(rated)
        progress("Indexing", 0, None)

    def write(db: Transaction) -> Written:
        _write_catalog(db, reader, census)
        written = write_ratings(db, parts(), census.values, rules) if census.pairs else Written(0)
        store_popular(db)
        if written.added + written.updated + written.removed > _LARGE:
            db.rewritten = list(_RATING_TABLES)
        return written

    return _summary(reader, census, database.change(write, create=True), rules)


def _import_log(
    database: Database, reader: Reader, log: LogSpool, weights: Weights, rules: Rules, progress: Progress
) -> ImportSummary:
    census = _Census(users=log.users, movies=log.movies | _described_movies(reader))

    def write(db: Transaction) -> WrittenLog:
        _write_catalog(db, reader, census)
        written = write_log(db, log, weights, rules, progress)
        store_popular(db)
        if written.new_lines + written.removed_lines > max(_LARGE, read_scale(db).count / 10):
            db.rewritten = [*_RATING_TABLES, "events", "event_kinds", "cfsql_logged_pairs"]
        return written

    written = database.change(write, create=True)
    census.pairs = written.pairs
    census.repeated = written.repeated_pairs
    return dataclasses.replace(
        _summary(reader, census, written.ratings, rules),
        events=written.lines,
        new_events=written.new_lines,
        removed_events=written.removed_lines,
        guest_lines=log.guest_line_count,
    )


def _described_movies(reader: Reader) -> set[int]:
    return {*reader.movies, *reader.guests_movies, *(movie_id for movie_id, _ in reader.added_tags)}


def _write_catalog(db: Transaction, reader: Reader, census: _Census) -> None:
    write_keys(db, User, census.users, reader.keys["user"])
    write_keys(db, Movie, census.movies, reader.keys["movie"])
    write_details(db, reader.movies)
    write_missing_details(db, reader.guests_movies)
    add_tags(db, reader.added_tags)


def _summary(reader: Reader, census: _Census, written: Written, rules: Rules) -> ImportSummary:
    return ImportSummary(
        ratings=written.added + written.known,
        users=len(census.users),
        movies=len(census.movies),
        titles=sum(movie.title is not None for movie in (reader.guests_movies | reader.movies).values()),
        tags=len(reader.added_tags) + sum(len(movie.tags or ()) for movie in reader.movies.values()),
        added=written.added,
        updated=written.updated,
        removed=written.removed,
        repeated=census.repeated,
        skipped=reader.skipped,
        skipped_examples=reader.skipped_examples,
        notes=reader.notes,
        summed=rules.sums,
        without_user=reader.without_user,
        without_movie=reader.without_movie,
        filtered=reader.filtered,
        cancelled=census.pairs - written.added - written.known,
    )
