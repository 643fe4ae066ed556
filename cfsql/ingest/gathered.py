"""What an import gathers beside its lines: keys, the details of movies, and what it left out."""

from dataclasses import dataclass, field

from cfsql.ingest.lines import MovieDetails, MovieLabel, SkippedPair


@dataclass
class Catalog:
    """The keys and the details of all sources, by id."""

    user_keys: dict[int, str] = field(default_factory=dict)
    """Only the keys that are not the id itself, as in `movie_keys`."""
    movie_keys: dict[int, str] = field(default_factory=dict)
    movies: dict[int, MovieDetails] = field(default_factory=dict)
    logged_movies: dict[int, MovieDetails] = field(default_factory=dict)
    """Details from a log or from lines without a user. They are only for movies that have no stored title.

    A log has the names of the day of each order, and its files come in any order.
    """
    added_tags: set[MovieLabel] = field(default_factory=set)
    """Tags that join the stored ones."""

    def movie_ids(self) -> set[int]:
        """Return the ids of the movies that have any detail."""
        return {*self.movies, *self.logged_movies, *(tag.movie_id for tag in self.added_tags)}

    def count_titles(self) -> int:
        details = [*self.logged_movies.items(), *self.movies.items()]
        return len({id_ for id_, movie in details if movie.has_title})

    def count_tags(self) -> int:
        return len(self.added_tags) + sum(len(movie.tags or ()) for movie in self.movies.values())


@dataclass
class LeftOut:
    """The numbers of rows that make no rating, by cause."""

    without_user: int = 0
    without_movie: int = 0
    filtered: int = 0
    """By `--where`."""
    skipped: int = 0
    """Bad rows, under `--skip-bad`."""
    skipped_examples: list[str] = field(default_factory=list)
    skipped_pairs: set[SkippedPair] = field(default_factory=set)

    def why_none_remain(self) -> str:
        """Return the cause to report for an import that has no ratings."""
        if self.skipped:
            return self.skipped_examples[0]
        if self.without_user:
            return f"none of the {self.without_user:,} lines names a user"
        if self.without_movie:
            return f"none of the {self.without_movie:,} lines names a movie"
        if self.filtered:
            return f"--where keeps none of the {self.filtered:,} rows"
        return "the source holds no ratings"
