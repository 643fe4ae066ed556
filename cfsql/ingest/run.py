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
from cfsql.ingest.catalog import write_catalog
from cfsql.ingest.lines import Lines
from cfsql.ingest.logs.spool import LogSpool
from cfsql.ingest.logs.staging import WrittenLog
from cfsql.ingest.logs.writing import Weights, write_log
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.reader import Reader
from cfsql.ingest.spool import Spool
from cfsql.ingest.writing import Rules, Written, write_ratings
from cfsql.method.arrays import distinct
from cfsql.method.histogram import Histogram
from cfsql.method.ratings import Entries
from cfsql.results import ImportSummary, Progress
from cfsql.store.events import read_weights
from cfsql.store.rankings import store_popular
from cfsql.store.statistics import read_scale

_MANY_CHANGES = 10_000
"""After more changed rows than this, the tables get the database's upkeep."""
_RATING_TABLES = ("ratings", "users", "movies", "cfsql_user_stats", "cfsql_movie_stats")
_EVENT_TABLES = ("events", "event_kinds", "cfsql_logged_pairs")


@dataclass
class _Contents:
    """The users, the movies and the pairs of both that the sources hold."""

    users: set[int]
    movies: set[int]
    pairs: int = 0
    repeated_pairs: int = 0
    values: Histogram = field(default_factory=Histogram)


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
    """Read the sources into temporary files, write them in one transaction, and return what that did."""
    if add and replace:
        raise InputError("--add keeps the stored counts and --replace does not: pass one of them")
    reader = Reader(options, progress, _saved_kinds(database))
    with TemporaryFile(buffering=0) as ratings_file, TemporaryFile(buffering=0) as log_file:
        log = LogSpool(log_file, options.default_kind)
        with closing(reader.read(_each_file_once(sources))) as blocks:
            ratings = Spool(ratings_file, _ratings_and_totals(blocks, log))
        rules = Rules(
            counts=bool(reader.holds_counts),
            exported_counts=reader.holds_exported_counts,
            add=add,
            replace=replace,
            force=force,
            spared=frozenset(reader.left_out.skipped_pairs),
        )
        if not log.line_count:
            return _import_ratings(database, reader, ratings, rules, progress)
        _add_totals(log, ratings)
        weights = Weights(given=options.events, exported=reader.exported_weights)
        return _import_log(database, reader, log, weights, rules, progress)


def read_ratings(source: object) -> Entries:
    """Return the ratings or the sums of a source, sorted by user and movie. No database is involved."""
    reader = Reader(ReadOptions())
    with TemporaryFile(buffering=0) as file, closing(reader.read([source])) as blocks:
        spool = Spool(file, (lines.as_ratings(reader.exported_weights) for lines in blocks))
        rules = Rules(counts=bool(reader.holds_counts))
        return np.concatenate([rules.kept(part.rated) for part in spool.parts(rules.sums)])


def _saved_kinds(database: Database) -> list[str]:
    """Return the kinds of event that have a weight in the database."""
    if not database.exists():
        return []
    with database.read() as db:
        return list(read_weights(db))


def _each_file_once(sources: Sequence[object]) -> list[object]:
    """Return the sources without repeats, since a file that is named twice would add up twice."""
    by_identity: dict[object, object] = {}
    for source in sources:
        identity = os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)
        by_identity[identity] = source
    return list(by_identity.values())


def _ratings_and_totals(blocks: Iterator[Lines], log: LogSpool) -> Iterator[Entries]:
    """Yield the blocks that go straight to `ratings`, and put the others into the log."""
    for lines in blocks:
        if lines.is_log:
            log.add(lines)
        else:
            yield lines.as_ratings(weights={})


def _add_totals(log: LogSpool, totals: Spool) -> None:
    """Add the totals that came with a log to it, as lines without a time."""
    for part in totals.parts(summed=True):
        rated = part.rated
        if len(rated):
            no_times = np.full(len(rated), np.nan)
            log.add(Lines(users=rated["user"], movies=rated["movie"], amounts=rated["rating"], times=no_times))


def _import_ratings(
    database: Database, reader: Reader, spool: Spool, rules: Rules, progress: Progress
) -> ImportSummary:
    """Write the catalog, and any ratings or totals."""
    contents = _contents_of(spool, rules)
    contents.movies |= reader.catalog.movie_ids()
    is_catalog_alone = bool(contents.movies) and not reader.left_out.without_user and not rules.replace
    if not contents.pairs and not is_catalog_alone:
        raise InputError(f"{reader.left_out.why_none_remain()}, so nothing was changed")

    def parts() -> Iterator[Entries]:
        done = 0
        for part in spool.parts(rules.sums):
            progress("Writing", done, contents.pairs)
            yield part.rated
            done += len(part.rated)
        progress("Indexing", 0, None)

    def write(db: Transaction) -> Written:
        write_catalog(db, reader.catalog, contents.users, contents.movies)
        written = write_ratings(db, parts(), contents.values, rules) if contents.pairs else Written(added=0)
        store_popular(db)
        if written.added + written.updated + written.removed > _MANY_CHANGES:
            db.rewritten = list(_RATING_TABLES)
        return written

    written = database.change(write, create=True)
    return _summary(reader, contents, written, rules)


def _contents_of(spool: Spool, rules: Rules) -> _Contents:
    """Go through the spooled ratings once, so that their scale can be checked before any is written."""
    contents = _Contents(users=set(), movies=set())
    for part in spool.parts(rules.sums):
        contents.pairs += len(part.rated)
        contents.repeated_pairs += part.repeated
        kept = rules.kept(part.rated)
        users, _ = distinct(kept["user"])
        movies, _ = distinct(kept["movie"])
        contents.users.update(users.tolist())
        contents.movies.update(movies.tolist())
        contents.values.add(kept["rating"])
    return contents


def _import_log(
    database: Database, reader: Reader, log: LogSpool, weights: Weights, rules: Rules, progress: Progress
) -> ImportSummary:
    """Write the catalog and the log."""
    movies = log.movies | reader.catalog.movie_ids()

    def write(db: Transaction) -> WrittenLog:
        write_catalog(db, reader.catalog, log.users, movies)
        written = write_log(db, log, weights, rules, progress)
        store_popular(db)
        if written.new_lines + written.removed_lines > max(_MANY_CHANGES, read_scale(db).count / 10):
            db.rewritten = [*_RATING_TABLES, *_EVENT_TABLES]
        return written

    written = database.change(write, create=True)
    contents = _Contents(log.users, movies, written.imported.pairs, written.imported.repeated_pairs)
    return dataclasses.replace(
        _summary(reader, contents, written.ratings, rules),
        events=written.imported.lines,
        new_events=written.new_lines,
        removed_events=written.removed_lines,
        guest_lines=log.guest_line_count,
    )


def _summary(reader: Reader, contents: _Contents, written: Written, rules: Rules) -> ImportSummary:
    ratings = written.added + written.known
    left_out = reader.left_out
    return ImportSummary(
        ratings=ratings,
        users=len(contents.users),
        movies=len(contents.movies),
        titles=reader.catalog.count_titles(),
        tags=reader.catalog.count_tags(),
        added=written.added,
        updated=written.updated,
        removed=written.removed,
        repeated=contents.repeated_pairs,
        skipped=left_out.skipped,
        skipped_examples=left_out.skipped_examples,
        notes=reader.notes,
        summed=rules.sums,
        without_user=left_out.without_user,
        without_movie=left_out.without_movie,
        filtered=left_out.filtered,
        cancelled=contents.pairs - ratings,
    )
