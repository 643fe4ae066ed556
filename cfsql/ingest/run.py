"""An import: read every source to its end, and only then write."""

from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile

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


def read_ratings(source: object) -> Entries:
    """What an import of this source into a new database would store, by user and movie."""
    reader = Reader(ReadOptions())
    with TemporaryFile(buffering=0) as file:
        spool = Spool(file, reader.read([source]))
        rated = np.concatenate([part for part, _ in spool.parts(bool(reader.is_log))])
    return Rules(counts=bool(reader.is_log)).standing(rated)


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
        spool = Spool(file, reader.read(sources))
        rules = Rules(bool(reader.is_log), bool(options.events), add, replace, force, frozenset(reader.skipped_pairs))
        values, pairs, repeated = Histogram(), 0, 0
        ids: dict[str, set[int]] = {"user": set(), "movie": set(reader.movies)}
        ids["movie"].update(movie_id for movie_id, _ in reader.added_tags)
        for rated, repeats in spool.parts(rules.sums):
            pairs, repeated, rated = pairs + len(rated), repeated + repeats, rules.standing(rated)
            values.add(rated["rating"])
            for role, found in ids.items():
                found.update(distinct(rated[role])[0].tolist())
        if not pairs and (replace or not ids["movie"]):
            cause = f"none of the {reader.without_user:,} lines names a user" if reader.without_user else None
            cause = reader.skipped_examples[0] if reader.skipped else cause or "the source holds no ratings"
            raise InputError(f"{cause}, so nothing was changed")

        def parts() -> Iterator[Entries]:
            done = 0
            for rated, _ in spool.parts(rules.sums):
                progress("Writing", done, pairs)
                yield rated
                done += len(rated)
            progress("Indexing", 0, None)

        def write(db: Transaction) -> Written:
            for role, table in (("user", User), ("movie", Movie)):
                write_keys(db, table, {id_: reader.keys[role].get(id_) or str(id_) for id_ in ids[role]})
            write_details(db, reader.movies)
            add_tags(db, reader.added_tags)
            written = write_ratings(db, parts(), values, rules) if pairs else Written(0)
            store_popular(db)
            if written.added + written.updated + written.removed > _LARGE:
                db.rewritten = ["ratings", "users", "movies", "cfsql_user_stats", "cfsql_movie_stats"]
            return written

        written = database.change(write, create=True)
    return ImportSummary(
        ratings=written.added + written.known,
        users=len(ids["user"]),
        movies=len(ids["movie"]),
        titles=sum(movie.title is not None for movie in reader.movies.values()),
        tags=len(reader.added_tags) + sum(len(movie.tags or ()) for movie in reader.movies.values()),
        added=written.added,
        updated=written.updated,
        removed=written.removed,
        repeated=repeated,
        skipped=reader.skipped,
        skipped_examples=reader.skipped_examples,
        notes=reader.notes,
        summed=rules.sums,
        without_user=reader.without_user,
        cancelled=pairs - written.added - written.known,
    )
