"""What the catalog says of each movie, for its words."""

from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute

from cfsql.db.transaction import Transaction
from cfsql.method.words import MovieText
from cfsql.models import Movie, MovieGenre, MovieTag

_FETCHED_AT_ONCE = 2000


def read_texts(db: Transaction) -> Iterator[MovieText]:
    """Yield every movie's text in the order of the ids, without holding all descriptions at once."""
    genres = _labels(db, MovieGenre.movie_id, MovieGenre.genre)
    tags = _labels(db, MovieTag.movie_id, MovieTag.tag)
    query = select(Movie.id, Movie.title, Movie.description).order_by(Movie.id)
    with db.execute(query.execution_options(yield_per=_FETCHED_AT_ONCE)) as movies:
        for movie, title, description in movies:
            yield MovieText(movie, title, description, sorted(genres.get(movie, [])), sorted(tags.get(movie, [])))


def _labels(
    db: Transaction, movie: InstrumentedAttribute[int], label: InstrumentedAttribute[str]
) -> dict[int, list[str]]:
    labels = defaultdict(list)
    for id_, text in db.rows(select(movie, label)):
        labels[id_].append(text)
    return labels
