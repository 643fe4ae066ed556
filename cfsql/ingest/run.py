"""An import: read every source to its end, and only then write."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from cfsql.db.database import Database
from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.ingest.catalog import add_tags, write_details, write_keys
from cfsql.ingest.options import ReadOptions
from cfsql.ingest.reader import Reader
from cfsql.ingest.spool import Spool
from cfsql.ingest.writing import Rules, Written, write_ratings
from cfsql.method.arrays import distinct
from cfsql.method.histogram import Histogram
from cfsql.method.ratings import Entries
from cfsql.models import Movie, User
from cfsql.results import ImportSummary, Progress
from cfsql.store.charts import store_popular

_LARGE = 10_000


@dataclass
class _Census:
    """What the spooled ratings come to, before anything is written."""

    pairs: int = 0
    repeated: int = 0
    values: Histogram = field(default_factory=Histogram)
    users: set[int] = field(default_factory=set)
    movies: set[int] = field(default_factory=set)


def read_ratings(source: object) -> Entries:
    """Return what an import of this source into a new database would store, sorted by user and movie."""
    options = ReadOptions()
    reader = Reader(options)
    with TemporaryFile(buffering=0) as file:
        spool = _spool(file, reader, [source], options)
        rated = np.concatenate([part for part, _ in spool.parts(bool(reader.is_log))])
    return Rules(counts=bool(reader.is_log)).standing(rated)


def _spool(file: IO[bytes], reader: Reader, sources: Sequence[object], options: ReadOptions) -> Spool:
    """Read the sources to their end, and keep what each line adds to a user's rating."""
    with closing(reader.read(sources)) as blocks:
        return Spool(file, (lines.as_ratings(options.events) for lines in blocks))


def _take_census(spool: Spool, rules: Rules, reader: Reader) -> _Census:
    census = _Census(movies={*reader.movies, *(movie_id for movie_id, _ in reader.added_tags)})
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
    reader = Reader(options, progress)
    with TemporaryFile(buffering=0) as file:
        spool = _spool(file, reader, sources, options)
        rules = Rules(
            counts=bool(reader.is_log),
            dislikes=bool(options.events),
            add=add,
            replace=replace,
            force=force,
            spared=frozenset(reader.skipped_pairs),
        )
        census = _take_census(spool, rules, reader)
        has_only_guests = reader.without_user > 0
        if not census.pairs and (replace or has_only_guests or not census.movies):
            raise InputError(f"{_why_empty(reader)}, so nothing was changed")

        def parts() -> Iterator[Entries]:
            done = 0
            for rated, _ in spool.parts(rules.sums):
                progress("Writing", done, census.pairs)
                yield rated
                done += len(rated)
            progress("Indexing", 0, None)

        def write(db: Transaction) -> Written:
            write_keys(db, User, {id_: reader.keys["user"].get(id_, str(id_)) for id_ in census.users})
            write_keys(db, Movie, {id_: reader.keys["movie"].get(id_, str(id_)) for id_ in census.movies})
            write_details(db, reader.movies)
            add_tags(db, reader.added_tags)
            written = write_ratings(db, parts(), census.values, rules) if census.pairs else Written(0)
            store_popular(db)
            if written.added + written.updated + written.removed > _LARGE:
                db.rewritten = ["ratings", "users", "movies", "cfsql_user_stats", "cfsql_movie_stats"]
            return written

        written = database.change(write, create=True)
    return ImportSummary(
        ratings=written.added + written.known,
        users=len(census.users),
        movies=len(census.movies),
        titles=sum(movie.title is not None for movie in reader.movies.values()),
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
