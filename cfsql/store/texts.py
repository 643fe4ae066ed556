"""What the catalog says of each movie, the words that it was linked by, and the log of changes to the catalog."""

import json
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import InstrumentedAttribute

from cfsql.db.transaction import Transaction
from cfsql.db.types import among
from cfsql.method.arrays import Ints
from cfsql.method.words import MovieText, Words, weightiest_words
from cfsql.models import Movie, MovieGenre, MovieTag, MovieWords, TextChange

MOST_RELINKED = 200
"""If more movies than this have changed, all links are fitted anew."""
_FETCHED_AT_ONCE = 2000
_CHANGED = select(TextChange.movie_id).distinct()


def read_texts(db: Transaction, ids: Ints | None = None) -> Iterator[MovieText]:
    """Yield the text of these movies, or of all, in the order of the ids, without holding all descriptions at once."""
    genres = _labels(db, MovieGenre.movie_id, MovieGenre.genre, ids)
    tags = _labels(db, MovieTag.movie_id, MovieTag.tag, ids)
    query = select(Movie.id, Movie.title, Movie.description).where(among(Movie.id, ids)).order_by(Movie.id)
    with db.execute(query.execution_options(yield_per=_FETCHED_AT_ONCE)) as movies:
        for movie, title, description in movies:
            yield MovieText(movie, title, description, sorted(genres.get(movie, [])), sorted(tags.get(movie, [])))


def _labels(
    db: Transaction, movie: InstrumentedAttribute[int], label: InstrumentedAttribute[str], ids: Ints | None
) -> dict[int, list[str]]:
    labels = defaultdict(list)
    for id_, text in db.rows(select(movie, label).where(among(movie, ids))):
        labels[id_].append(text)
    return labels


def write_words(db: Transaction, words: Words, ids: Ints | None = None) -> None:
    """Replace the weightiest words of these movies, or of all."""
    db.execute(delete(MovieWords).where(among(MovieWords.id, ids)))
    rows = np.arange(len(words.movies)) if ids is None else np.flatnonzero(np.isin(words.movies, ids))
    lists = (json.dumps(named, ensure_ascii=False) for named in weightiest_words(words, rows))
    db.insert_rows(MovieWords.__table__, zip(words.movies[rows].tolist(), lists, strict=True))


def read_words(db: Transaction, ids: Ints) -> dict[int, list[str]]:
    """Return the weightiest words of those of these movies that were linked by any."""
    return {id_: json.loads(words) for id_, words in db.rows(select(MovieWords).where(among(MovieWords.id, ids)))}


def count_changed(db: Transaction) -> int:
    """Return how many movies have yet to be linked by their present words."""
    return db.execute(select(func.count()).select_from(_CHANGED.subquery())).scalar_one()


def need_a_fit(db: Transaction) -> bool:
    """Return whether too many movies changed to link them one by one, or the last fit had no words to link them by."""
    changed = count_changed(db)
    return changed > MOST_RELINKED or (changed > 0 and not db.scalar(select(exists(MovieWords.id.label("any")))))


def take_changed(db: Transaction, clock: int) -> Ints:
    """Return the changed movies, and mark their notes with the clock, which tells them from later ones."""
    db.execute(update(TextChange).where(TextChange.clock.is_(None)).values(clock=clock))
    return db.ids(_CHANGED)


def forget_changed(db: Transaction, clock: int) -> None:
    """Delete the notes that were taken by this clock."""
    db.execute(delete(TextChange).where(TextChange.clock <= clock))
