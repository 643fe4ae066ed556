"""The details of movies, from a catalog, a list of tags, or ratings that carry their titles."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import compress
from typing import NamedTuple
from unicodedata import normalize

from cfsql.ingest.columns import values
from cfsql.ingest.columns.by_position import U_ITEM_FLAGS
from cfsql.ingest.columns.layout import Layout
from cfsql.ingest.columns.times import TimeColumn
from cfsql.ingest.columns.values import BadValue, is_unknown, parse_labels, parse_text, split_labels, text_of
from cfsql.ingest.lines import MISSING, Lines
from cfsql.ingest.table import Row, Rows, column_of
from cfsql.keys import MAX_KEY_LENGTH, key_of
from cfsql.text import split_escaped

_U_ITEM_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|Horror|Musical"
    "|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
_YEAR_OR_MONTH = re.compile(r"(-?\d{1,4})(\.0+|-\d\d)?")


class MovieRow(NamedTuple):
    """A movie's details. None means that the source does not say."""

    title: str | None = None
    release_date: date | None = None
    year: int | None = None
    genres: tuple[str, ...] | None = None
    hidden: bool | None = None
    description: str | None = None
    tags: tuple[str, ...] | None = None
    group_key: str | None = None

    def over(self, other: MovieRow) -> MovieRow:
        """Return these details, with the gaps filled from the other row."""
        return other._replace(**{name: value for name, value in self._asdict().items() if value is not None})


class Details:
    """Collects the details in one table, by movie id. Each `add` keeps nothing if it raises `BadValue`."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._roles = layout.roles
        self._is_guarded = layout.sample.table.sep is not None
        self._release_dates = TimeColumn(layout.cells("date"), layout.sample.options.dates)
        self.movies: dict[int, MovieRow] = {}
        self.added_tags: set[tuple[int, str]] = set()
        """From a table with a row for each tag."""
        self.unread_dates: dict[str, object] = {}
        """By movie key, the years and release dates that were left out."""
        self._first_titles: dict[int, str] = {}
        """As the first line with a user spells them."""
        self._titled_again: set[int] = set()
        self._titled_otherwise: set[int] = set()

    @property
    def titles_vary(self) -> bool:
        """Whether most movies with several lines have several titles, as when these are the headlines of reviews."""
        return 2 * len(self._titled_otherwise) > len(self._titled_again)

    @property
    def named_by_guests(self) -> set[int]:
        """The movies of a log whose details come from a line without a user."""
        return set() if self._roles.is_catalog else self.movies.keys() - self._first_titles.keys()

    def add_catalog(self, movie_ids: Sequence[int], rows: Sequence[Row]) -> None:
        self._learn_date_order(rows)
        named = zip(movie_ids, rows, strict=True)
        if self._layout.is_tag_list:
            self.added_tags |= {(id_, tag) for id_, row in named for tag in self._tags(row)}
        else:
            self.movies |= {id_: self._movie(row) for id_, row in named}

    def add_lines(self, lines: Lines, rows: Rows) -> None:
        """Take each movie's details from its first line with a title.

        A guest's line counts only until one with a user comes, since shops book "damaged" stock without a customer.
        """
        self._learn_date_order(rows)
        movie_ids = lines.movies.tolist()
        has_user = (lines.users != MISSING).tolist()
        titles = list(map(text_of, column_of(rows, self._roles.columns.get("title", self._roles["movie"]))))
        first_of_guests: dict[int, int] = {}
        first_of_users: dict[int, int] = {}
        for index, id_ in enumerate(movie_ids):
            if titles[index] and id_ not in self._first_titles:
                if has_user[index]:
                    first_of_users.setdefault(id_, index)
                elif id_ not in self.movies:
                    first_of_guests.setdefault(id_, index)
        self.movies |= {id_: self._movie(rows[index]) for id_, index in (first_of_guests | first_of_users).items()}

        for id_, title in compress(zip(movie_ids, titles, strict=True), has_user):
            if title and id_ in self._first_titles:
                self._titled_again.add(id_)
                if title.casefold() != self._first_titles[id_].casefold():
                    self._titled_otherwise.add(id_)
            elif title:
                self._first_titles[id_] = title

    def _learn_date_order(self, rows: Rows) -> None:
        if "date" in self._roles:
            self._release_dates.learn_order(column_of(rows, self._roles["date"]))

    def _movie(self, row: Row) -> MovieRow:
        title = self._text(row, "title", values.MAX_TITLE_LENGTH)
        release_date, year = self._release(row)
        if year is None and title and not self._layout.is_export:
            year = values.year_in_title(title)
        hidden = self._cell(row, "hidden")
        return MovieRow(
            title=title and normalize("NFC", title),
            release_date=release_date,
            year=year,
            genres=self._genres(row),
            hidden=values.parse_hidden(hidden) if text_of(hidden) else None,
            description=self._text(row, "description", values.MAX_DESCRIPTION_LENGTH),
            tags=self._tags(row) if "tags" in self._roles else None,
            group_key=self._group(row),
        )

    def _cell(self, row: Row, role: str) -> object:
        return row[self._roles[role]] if role in self._roles else None

    def _text(self, row: Row, role: str, limit: int) -> str | None:
        cell = self._cell(row, role)
        if role == "description" and isinstance(cell, list):  # its paragraphs
            cell = " ".join(map(text_of, cell))
        text = text_of(cell)
        if not text or (values.is_placeholder(text) and not self._layout.is_export):
            return None
        return parse_text(cell, role, self._is_guarded, limit)

    def _group(self, row: Row) -> str | None:
        group = self._text(row, "group", MAX_KEY_LENGTH)
        if group is None or self._layout.is_export:
            return group
        return None if is_unknown(group) else key_of(group)

    def _release(self, row: Row) -> tuple[date | None, int | None]:
        """Return the release date and the year. One that cannot be read is noted, and makes no bad row."""
        release_date = None
        year = None
        for cell in (self._cell(row, "date"), self._cell(row, "year")):
            if year_alone := _YEAR_OR_MONTH.fullmatch(text_of(cell)):
                year = int(year_alone[1]) or year
            elif not is_unknown(cell):
                try:
                    release_date = self._release_dates.moment(cell).date()
                    year = release_date.year
                except BadValue:
                    self.unread_dates[text_of(self._cell(row, "movie"))] = cell
        return release_date, year

    def _genres(self, row: Row) -> tuple[str, ...] | None:
        if "genres" in self._roles:
            return self._labels(self._cell(row, "genres"), "genre", commas=True)
        if self._layout.is_u_item:
            flags = [text_of(flag) == "1" for flag in row[U_ITEM_FLAGS]]
            return parse_labels(compress(_U_ITEM_GENRES.split("|"), flags), "genre")
        return None

    def _tags(self, row: Row) -> tuple[str, ...]:
        """Return the tags of all columns. Commas part them only under a plural name: an author is "Austen, Jane"."""
        tags: list[str] = []
        for column in self._roles.tags:
            is_plural = self._layout.sample.name(column).lower().endswith(("s", "cast"))
            tags += self._labels(row[column], "tag", commas=is_plural)
        return tuple(dict.fromkeys(tags))

    def _labels(self, cell: object, what: str, commas: bool) -> tuple[str, ...]:
        if self._layout.is_export and isinstance(cell, str) and cell.strip():
            labels = split_escaped(parse_text(cell, what, self._is_guarded))
            checked = (parse_text(label, what, limit=values.MAX_LABEL_LENGTH) for label in labels if label.strip())
            return tuple(dict.fromkeys(checked))
        return parse_labels(split_labels(cell, what, self._is_guarded, commas), what)
