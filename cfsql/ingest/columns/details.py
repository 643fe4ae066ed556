"""The details of movies, from a catalog, a list of tags, or lines that carry their titles."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import compress
from typing import NamedTuple

from cfsql.ingest.columns import values
from cfsql.ingest.columns.by_position import U_ITEM_FLAGS
from cfsql.ingest.columns.layout import Layout
from cfsql.ingest.columns.roles import CATALOG_ROLES
from cfsql.ingest.columns.times import TimeColumn
from cfsql.ingest.columns.values import BadValue, is_unknown, parse_labels, text_of
from cfsql.ingest.gathered import Catalog
from cfsql.ingest.lines import MISSING, Lines, MovieDetails, MovieLabel
from cfsql.ingest.table import Row, Rows, column_of

_U_ITEM_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|Horror|Musical"
    "|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
_YEAR_OR_MONTH = re.compile(r"(-?\d{1,4})(\.0+|-\d\d)?")


class _Release(NamedTuple):
    day: date | None
    year: int | None


class Details:
    """Collects the details in one table, by movie id. Each `add` keeps nothing if it raises `BadValue`."""

    def __init__(self, layout: Layout) -> None:
        self.unread_dates: dict[str, object] = {}
        """By movie key, the years and release dates that were left out."""
        self._layout = layout
        self._roles = layout.roles
        self._spelling = layout.spelling
        self._release_dates = TimeColumn(layout.cells("date"), layout.sample.options.dates)
        self._movies: dict[int, MovieDetails] = {}
        self._added_tags: set[MovieLabel] = set()
        self._first_titles: dict[int, str] = {}
        """As the first line with a user spells them."""
        self._titled_again: set[int] = set()
        """The movies that a second line with a user gives a title."""
        self._titled_otherwise: set[int] = set()
        """Those of them whose titles differ."""

    def add_catalog(self, movie_ids: Sequence[int], rows: Sequence[Row]) -> None:
        """Take the details in a block of a catalog or of a list of tags."""
        self._learn_date_order(rows)
        rows_with_ids = zip(movie_ids, rows, strict=True)
        if self._layout.is_tag_list:
            self._added_tags |= {MovieLabel(id_, tag) for id_, row in rows_with_ids for tag in self._tags(row)}
        else:
            self._movies |= {id_: self._movie(row) for id_, row in rows_with_ids}

    def add_lines(self, lines: Lines, rows: Rows) -> None:
        """Take each movie's details from its first line with a title.

        A guest's line counts only until one with a user comes, since shops book "damaged" stock without a customer.
        """
        self._learn_date_order(rows)
        movie_ids = lines.movies.tolist()
        has_user = (lines.users != MISSING).tolist()
        title_column = self._roles["title" if "title" in self._roles else "movie"]
        titles = list(map(text_of, column_of(rows, title_column)))
        first_rows_of_guests: dict[int, int] = {}
        first_rows_of_users: dict[int, int] = {}
        for index, id_ in enumerate(movie_ids):
            if titles[index] and id_ not in self._first_titles:
                if has_user[index]:
                    first_rows_of_users.setdefault(id_, index)
                elif id_ not in self._movies:
                    first_rows_of_guests.setdefault(id_, index)
        first_rows = first_rows_of_guests | first_rows_of_users
        self._movies |= {id_: self._movie(rows[index]) for id_, index in first_rows.items()}

        for id_, title in compress(zip(movie_ids, titles, strict=True), has_user):
            if title and id_ in self._first_titles:
                self._titled_again.add(id_)
                if title.casefold() != self._first_titles[id_].casefold():
                    self._titled_otherwise.add(id_)
            elif title:
                self._first_titles[id_] = title

    def merge_into(self, catalog: Catalog) -> None:
        """Add the table's details to the import's. A later catalog wins over an earlier one, and any over lines."""
        catalog.added_tags |= self._added_tags
        self._drop_titles_if_they_vary()
        is_catalog = self._roles.is_catalog
        for id_, movie in self._movies.items():
            known = catalog.movies.get(id_, MovieDetails())
            if is_catalog:
                catalog.movies[id_] = movie.filled_from(known)
            elif id_ not in self._first_titles:
                catalog.logged_movies.setdefault(id_, movie)
            elif movie == MovieDetails():
                continue
            elif self._layout.is_log:
                catalog.logged_movies[id_] = movie
            else:
                catalog.movies[id_] = known.filled_from(movie)

    def _drop_titles_if_they_vary(self) -> None:
        """Do without titles that differ within most movies that have several lines, as the headlines of reviews do."""
        sample = self._layout.sample
        titles_vary = 2 * len(self._titled_otherwise) > len(self._titled_again)
        if not titles_vary or "title" in sample.options.roles:
            return
        column = self._roles.columns.pop("title")
        sample.table.remarks.append(f"{sample.label(column)} varies within a movie, so is no title")
        for movie in self._movies.values():
            movie.columns.pop("title", None)
            movie.columns.pop("year", None)

    def _learn_date_order(self, rows: Rows) -> None:
        if "date" in self._roles:
            self._release_dates.learn_order(column_of(rows, self._roles["date"]))

    def _movie(self, row: Row) -> MovieDetails:
        """Return the details in one row."""
        columns: dict[str, object] = {}
        for role, declared in CATALOG_ROLES.items():
            if declared.column and declared.parse and text_of(cell := self._cell(row, role)):
                columns[declared.column] = declared.parse(cell, self._spelling)
        release = self._release(row)
        columns["release_date"] = release.day and release.day.isoformat()
        columns["year"] = release.year
        if release.year is None and not self._layout.is_export:
            columns["year"] = values.year_in_title(text_of(columns.get("title")))
        return MovieDetails(
            columns={name: value for name, value in columns.items() if value is not None},
            genres=self._genres(row),
            tags=self._tags(row) if "tags" in self._roles else None,
        )

    def _cell(self, row: Row, role: str) -> object:
        return row[self._roles[role]] if role in self._roles else None

    def _release(self, row: Row) -> _Release:
        """Return the release date and the year. One that cannot be read is noted, and makes no bad row."""
        day = None
        year = None
        for cell in (self._cell(row, "date"), self._cell(row, "year")):
            if year_alone := _YEAR_OR_MONTH.fullmatch(text_of(cell)):
                year = int(year_alone[1]) or year
            elif not is_unknown(cell):
                try:
                    day = self._release_dates.moment(cell).date()
                    year = day.year
                except BadValue:
                    self.unread_dates[text_of(self._cell(row, "movie"))] = cell
        return _Release(day, year)

    def _genres(self, row: Row) -> tuple[str, ...] | None:
        if "genres" in self._roles:
            return parse_labels(self._cell(row, "genres"), "genre", self._spelling, commas=True)
        if self._layout.is_u_item:
            flags = [text_of(flag) == "1" for flag in row[U_ITEM_FLAGS]]
            return values.distinct_labels(compress(_U_ITEM_GENRES.split("|"), flags), "genre")
        return None

    def _tags(self, row: Row) -> tuple[str, ...]:
        """Return the tags of all columns. Commas part them only under a plural name: an author is "Austen, Jane"."""
        tags: list[str] = []
        for column in self._roles.tags:
            is_plural = self._layout.sample.name(column).lower().endswith(("s", "cast"))
            tags += parse_labels(row[column], "tag", self._spelling, commas=is_plural)
        return tuple(dict.fromkeys(tags))
