"""The movies' texts, by which a movie without ratings is linked to others.

A text is a title, a description, genres and tags. Triggers note in `TextChange` each movie whose text changes.
`MovieWords` keeps the words that each movie was last linked by, which explain a recommendation.
"""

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
            yield MovieText(movie, title, description, genres.get(movie, []), tags.get(movie, []))


def _labels(
    db: Transaction, movie: InstrumentedAttribute[int], label: InstrumentedAttribute[str], ids: Ints | None
) -> dict[int, list[str]]:
    """Return the sorted genres or tags of these movies, or of all, by the movie's id."""
    labels = defaultdict(list)
    for movie_id, text in db.rows(select(movie, label).where(among(movie, ids))):
        labels[movie_id].append(text)
    return {movie_id: sorted(texts) for movie_id, texts in labels.items()}


def write_words(db: Transaction, words: Words, ids: Ints | None = None) -> None:
    """Replace the weightiest words of these movies, or of all."""
    db.execute(delete(MovieWords).where(among(MovieWords.id, ids)))
    rows = np.arange(len(words.movies)) if ids is None else np.flatnonzero(np.isin(words.movies, ids))
    movies = words.movies[rows].tolist()
    word_lists = (json.dumps(word_list, ensure_ascii=False) for word_list in weightiest_words(words, rows))
    db.insert_rows(MovieWords.__table__, zip(movies, word_lists, strict=True))


def read_words(db: Transaction, ids: Ints) -> dict[int, list[str]]:
    """Return these movies' weightiest words by id. A movie that was not linked by words is left out."""
    stored = db.rows(select(MovieWords).where(among(MovieWords.id, ids)))
    return {movie_id: json.loads(words) for movie_id, words in stored}


def count_changed(db: Transaction) -> int:
    """Return how many movies have yet to be linked by their present words."""
    return db.execute(select(func.count()).select_from(_CHANGED.subquery())).scalar_one()


def need_a_fit(db: Transaction) -> bool:
    """Return whether the changed texts need a whole fit, as they are too many or the last fit knew no words."""
    changed = count_changed(db)
    if not changed:
        return False
    fit_had_words = db.scalar(select(exists(MovieWords.id.label("any"))))
    return changed > MOST_RELINKED or not fit_had_words


def take_changed(db: Transaction, clock: int) -> Ints:
    """Return the movies whose texts changed, and stamp their rows of `TextChange` with the clock.

    A change that comes while they are being linked gets a row without a stamp, and so outlasts `forget_changed`.
    """
    db.execute(update(TextChange).where(TextChange.clock.is_(None)).values(clock=clock))
    return db.ids(_CHANGED)


def forget_changed(db: Transaction, clock: int) -> None:
    """Delete the rows of `TextChange` that were stamped up to this clock, once their movies are linked."""
    db.execute(delete(TextChange).where(TextChange.clock <= clock))
