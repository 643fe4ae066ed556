"""An import: read every source to its end, and only then write."""

from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile

from sqlalchemy import Connection

from cfsql.db.database import Database, gives_way
from cfsql.errors import InputError
from cfsql.ingest.catalog import write_details, write_keys
from cfsql.ingest.ratings import Written, write_ratings
from cfsql.ingest.spool import Spool
from cfsql.lists.storing import store_popular
from cfsql.method.ratings import Entries, entries
from cfsql.models import Movie, User
from cfsql.results import ImportSummary, Progress
from cfsql.sources import MovieRow, RatingBatch, Reader, ReadOptions

_LARGE = 10_000


def import_sources(
    database: Database, sources: Sequence[object], options: ReadOptions, replace: bool, progress: Progress
) -> ImportSummary:
    reader = Reader(options, lambda done, total: progress("Reading", done, total))
    with TemporaryFile() as file:
        spool = Spool(file)
        movies = read_sources(reader, sources, spool)
        if not spool.count and (replace or not movies):
            cause = reader.skipped_examples[0] if reader.skipped else "the source holds no ratings"
            raise InputError(f"{cause}, so nothing was changed")

        def parts() -> Iterator[Entries]:
            done = 0
            for rated in spool.sorted():
                progress("Writing", done, spool.count)
                yield rated
                done += len(rated)
            progress("Indexing", 0, None)

        @gives_way
        def write(connection: Connection) -> Written:
            write_keys(connection, User, reader.user_keys)
            write_keys(connection, Movie, reader.movie_keys)
            write_details(connection, movies)
            written = write_ratings(connection, parts(), spool.values, replace) if spool.count else Written(0)
            store_popular(connection)
            return written

        with database.create_and_write() as connection:
            written = write(connection)
    if written.added + written.updated + written.removed > _LARGE:
        database.tidy("loaded")
    return ImportSummary(
        ratings=written.added + written.known,
        users=len(reader.user_keys),
        movies=len(reader.movie_keys),
        titles=sum(movie.title is not None for movie in movies.values()),
        added=written.added,
        updated=written.updated,
        removed=written.removed,
        repeated=spool.repeated,
        skipped=reader.skipped,
        skipped_examples=reader.skipped_examples,
        notes=reader.notes,
    )


def read_sources(reader: Reader, sources: Sequence[object], spool: Spool) -> dict[int, MovieRow]:
    """Spool the ratings, and return the movies' details."""
    movies: dict[int, MovieRow] = {}
    for source in sources:
        for batch in reader.read(source):
            if isinstance(batch, RatingBatch):
                spool.add(entries(batch.users, batch.movies, batch.ratings, batch.times))
                continue
            for movie in batch.movies:
                given = {name: value for name, value in movie._asdict().items() if value is not None}
                movies[movie.id] = movies.get(movie.id, movie)._replace(**given)
    return movies
