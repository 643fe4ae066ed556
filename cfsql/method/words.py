"""Which movies are alike by what the catalog says of them.

A movie's words are those of its title and description, and its genres and tags whole, each marked by its field.
A word that c of the N movies have, t times in this one, weighs (1 + ln t) · ln((N + 1) / c), unless c is 1.
The likeness of two movies is the cosine of those weights, and each movie keeps the 50 most alike.

So that the work grows only with the catalog's size, a movie is found only by its own 60 weightiest words, and each word
finds only the 1,000 movies in which it weighs most.
"""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Ints, ratio
from cfsql.method.kernels.matrix import Matrix, row_of
from cfsql.method.kernels.products import Parallel, Pruning, strongest_products

ALIKE_KEPT = 50
WORDS_OF_A_MOVIE = 60
MOVIES_OF_A_WORD = 1000
WORDS_NAMED = 30
LONGEST_TEXT = 20_000
"""The characters of a description after these are not read."""

GENRE = "genre:"
TAG = "tag:"

_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{2,}")
"""A run of Thai, Lao, Burmese, Khmer, Japanese or Chinese, which put no spaces between words."""
_MARKUP = re.compile(r"</?[a-z][^<>]*>|&#?\w+;")


class MovieText(NamedTuple):
    movie: int
    title: str | None
    description: str | None
    genres: Sequence[str]
    tags: Sequence[str]


class Words(NamedTuple):
    """`weights` has a row of length 1 for each of `movies`, which are sorted ids, and a column for each of `names`."""

    movies: Ints
    weights: Matrix
    names: list[str]


NO_WORDS = Words(np.empty(0, np.int64), Matrix.empty(0), [])


class _LettersOnly(dict[int, str]):
    """A table for `str.translate` that keeps letters, their marks and digits, and makes a space of all else."""

    def __missing__(self, code: int) -> str:
        self[code] = chr(code) if unicodedata.category(chr(code))[0] in "LMN" else " "
        return self[code]


_LETTERS_ONLY = _LettersOnly()


def words_of(text: MovieText) -> Counter[str]:
    """Count a movie's words. In a script without spaces, each two neighboring characters are a word."""
    prose = _folded(f"{text.title or ''} {(text.description or '')[:LONGEST_TEXT]}")
    prose = _MARKUP.sub(" ", prose).translate(_LETTERS_ONLY)
    words = Counter(_UNSPACED.sub(_pairs_of_characters, prose).split())
    words.update(GENRE + _folded(genre) for genre in text.genres)
    words.update(TAG + _folded(tag) for tag in text.tags)
    return words


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _pairs_of_characters(run: re.Match[str]) -> str:
    return "".join(f" {run[0][place : place + 2]} " for place in range(len(run[0]) - 1))


def weigh_words(catalog: Iterable[MovieText]) -> Words:
    """Return the words of those movies that share one with another. `catalog` is in the order of the ids."""
    numbers = defaultdict[str, int](count().__next__)
    movies = array("q")
    lengths = array("q")
    columns = array("I")
    counts = array("f")
    for text in catalog:
        if words := words_of(text):
            movies.append(text.movie)
            lengths.append(len(words))
            columns.extend(map(numbers.__getitem__, words))
            counts.extend(words.values())

    counted = Matrix.of_rows(np.asarray(lengths), np.asarray(columns), np.asarray(counts))
    holders = np.bincount(counted.columns)
    rarity = np.log((len(movies) + 1) / holders) * (holders > 1)
    weights = counted.holding(1 + np.log(counted.values)).scaled(rarity)
    weights = weights.where(weights.values > 0)
    norms = np.sqrt(weights.holding(weights.values**2).row_sums())
    has_words = np.flatnonzero(norms)
    return Words(np.asarray(movies)[has_words], weights.scaled_rows(ratio(1, norms)).picked(has_words), list(numbers))


def find_alike(words: Words, parallel: Parallel, rows: Ints | None = None) -> Matrix:
    """Return the most alike movies of each movie, or of those in these `rows`, with their likeness."""
    by_word = words.weights.transposed(len(words.names)).strongest(MOVIES_OF_A_WORD)
    rows = np.arange(len(words.movies)) if rows is None else rows
    by_movie = words.weights.picked(rows).strongest(WORDS_OF_A_MOVIE)
    return strongest_products(by_movie, by_word, Pruning(ALIKE_KEPT, np.ones(len(words.movies))), parallel, rows)


def weightiest_words(words: Words, rows: Ints) -> Iterator[list[str]]:
    """Yield the weightiest words of each movie in these rows, the weightiest first."""
    for row in rows.tolist():
        columns, weights = row_of(words.weights, row)
        weightiest = columns[np.argsort(-weights, kind="stable")[:WORDS_NAMED]]
        yield [words.names[column] for column in weightiest.tolist()]
