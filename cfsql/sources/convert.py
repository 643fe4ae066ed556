"""Blocks of raw cells to batches: a column at a time, and row by row only to find the bad rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from cfsql.sources.batches import MovieBatch, MovieRow, RatingBatch, ReadOptions
from cfsql.sources.by_shape import U_ITEM_GENRES
from cfsql.sources.ids import KeyCheck, KeyColumn, without_exponent
from cfsql.sources.layout import Layout
from cfsql.sources.names import DETAILS, is_count
from cfsql.sources.tables import Block, Columns, Problem, Row, Rows, Table
from cfsql.sources.times import AmbiguousDate, TimeColumn
from cfsql.sources.values import (
    BadValue,
    Memo,
    is_blank,
    parse_genres,
    parse_hidden,
    parse_key,
    parse_rating,
    parse_title,
    parse_year,
    year_in_title,
)

Batch = RatingBatch | MovieBatch


class Converter:
    """Converts the blocks of one table, and adds the keys of the good rows to `keys[role]`."""

    def __init__(self, table: Table, layout: Layout, options: ReadOptions, keys: dict[str, dict[int, str]]) -> None:
        self._layout = layout
        self._roles = roles = layout.roles
        self._unit = table.unit
        self._guarded = table.sep is not None
        self._skip_bad = options.skip_bad
        self._keys = {
            role: KeyColumn(role, keys[role], self._key_parser(role, checked=not options.columns))
            for role in keys
            if role in roles
        }
        self.times = {
            role: TimeColumn(layout.sample[roles[role]], options.dates) for role in ("time", "date") if role in roles
        }
        counts = "rating" in roles and is_count(layout.name("rating"))
        marks = "," if table.sep != ";" else ".," if counts else ""
        self._ratings = Memo(partial(parse_rating, unclear_marks=marks))
        self._releases = Memo(self.times["date"].release) if "date" in roles else None
        self._described: set[int] = set()

    def convert(self, block: Block) -> tuple[list[Batch], list[Problem]]:
        """The good rows and the bad ones. Unless bad rows are skipped, it stops at the first."""
        if isinstance(block, Columns) and block.width == self._layout.head.width:
            with suppress(BadValue, TypeError):
                return self._batches(block.column), []
        block = block.by_row()
        if set(map(len, block.rows)) == {self._layout.head.width}:
            with suppress(BadValue, TypeError):
                return self._batches(partial(_column, block.rows)), block.problems
        good, problems = self._sift(block)
        return self._batches(partial(_column, good)) if good else [], sorted(block.problems + problems)

    def _key_parser(self, role: str, checked: bool) -> Callable[[object], str]:
        """Only in text from other programs may a key have been reformatted on its way."""
        layout = self._layout
        if not self._guarded or layout.is_export:
            return partial(parse_key, what=role, guarded=self._guarded)
        check = KeyCheck(role, layout.name(role), layout.sample[layout.roles[role]])

        def parse(cell: object) -> str:
            key = without_exponent(parse_key(cell, role, guarded=True))
            if checked:
                check(key)
            return key

        return parse

    def _batches(self, column: Callable[[int], Sequence[Any]]) -> list[Batch]:
        roles = self._roles
        for keys in self._keys.values():
            keys.forget_unconfirmed()
        ids = {role: keys.ids(column(roles[role])) for role, keys in self._keys.items()}
        count = len(ids["movie"])
        batches: list[Batch] = []
        if "user" in roles:
            ratings, times = np.ones(count), np.full(count, np.nan)
            if "rating" in roles:
                ratings = np.fromiter(map(self._ratings.__getitem__, column(roles["rating"])), np.float64, count)
            if "time" in roles:
                times = self.times["time"].column(column(roles["time"]))
            batches.append(RatingBatch(ids["user"], ids["movie"], ratings, times))
        if roles.keys() & DETAILS:
            batches += self._movies(ids["movie"].tolist(), column)
        for keys in self._keys.values():
            keys.confirm()
        return batches

    def _movies(self, ids: list[int], column: Callable[[int], Sequence[Any]]) -> list[MovieBatch]:
        cells = {index: column(index) for index in self._layout.used}
        if "date" in self._roles:
            self.times["date"].learn_order(cells[self._roles["date"]])
        places: Sequence[int] = range(len(ids))
        if "user" in self._roles:  # each rating repeats its movie's details, so one row a movie is enough
            titles = cells.get(self._roles.get("title", -1), ids)
            last = {id_: n for n, id_ in enumerate(ids) if id_ not in self._described and not is_blank(titles[n])}
            places = list(last.values())
        movies = [self._movie(ids[n], {index: found[n] for index, found in cells.items()}) for n in places]
        self._described.update(movie.id for movie in movies)
        return [MovieBatch(movies)] if movies else []

    def _movie(self, id_: int, row: Row | dict[int, Any]) -> MovieRow:
        roles = self._roles
        title = parse_title(row[roles["title"]], self._guarded) if "title" in roles else None
        day, year = (None, None) if self._releases is None else self._releases[row[roles["date"]]]
        if "year" in roles:
            year = parse_year(row[roles["year"]]) or year
        genres = None
        if "genres" in roles:
            genres = parse_genres(row[roles["genres"]], self._guarded, commas=not self._layout.is_export)
        if flags := self._layout.genre_flags:
            named = zip(U_ITEM_GENRES, flags, strict=True)
            genres = parse_genres([genre for genre, flag in named if str(row[flag]).strip() == "1"], False)
        if not self._layout.is_export:
            year = year or year_in_title(title)
        hidden = parse_hidden(row[roles["hidden"]]) if "hidden" in roles else None
        return MovieRow(id_, title, day, year, genres, hidden)

    def _sift(self, block: Rows) -> tuple[list[Row], list[Problem]]:
        for role, times in self.times.items():
            times.learn_order([row[self._roles[role]] for row in block.rows if len(row) > self._roles[role]])
        good, problems = [], []
        needed = max(self._layout.used) + 1
        for number, row in zip(block.numbers, block.rows, strict=True):
            if all(map(is_blank, row)):
                continue
            try:
                self._check(row, needed)
                good.append(row)
            except AmbiguousDate as error:
                raise AmbiguousDate(f"{self._unit} {number}: {error}") from None
            except (BadValue, TypeError) as error:
                cause = str(error) if isinstance(error, BadValue) else "a list or an object stands in for a value"
                problems.append((number, cause))
                if not self._skip_bad:
                    break
        return good, problems

    def _check(self, row: Row, needed: int) -> None:
        width, roles = self._layout.head.width, self._roles
        if len(row) < needed or not all(map(is_blank, row[width:])):
            raise BadValue(f"expected {width} fields, found {len(row)}")
        for role, keys in self._keys.items():
            keys.check(row[roles[role]])
        if "user" in roles and "rating" in roles:
            self._ratings[row[roles["rating"]]]
        if "user" in roles and "time" in roles:
            hash(row[roles["time"]])
            self.times["time"].seconds(row[roles["time"]])
        self._movie(0, row)


def _column(rows: Sequence[Row], index: int) -> list[Any]:
    return list(map(itemgetter(index), rows))
