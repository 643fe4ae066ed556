"""The tables. Apps may use the public ones in their own `Session`; those named cfsql_* are bookkeeping.

Triggers stand in for foreign keys, which SQLite's clients leave off: a rating creates its user and its movie,
and deleting a user or a movie deletes what refers to it. The triggers, the views and the indexes
that they need are in migrations/current. How each database lays the rows out is in the revisions.
"""

from datetime import date, datetime
from typing import Any, ClassVar

from sqlalchemy import BigInteger, CheckConstraint, Double, Index, Integer, LargeBinary, Text, false, func
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from cfsql.db.types import Id, UtcTime
from cfsql.keys import id_of
from cfsql.method.scale import MAX_RATING


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[type, Any]] = {
        int: BigInteger,
        float: Double,
        str: Text,
        bytes: LargeBinary,
        datetime: UtcTime,
    }


def _id_from_key(context: DefaultExecutionContext) -> int:
    return id_of(str(context.get_current_parameters()["key"]))  # type: ignore[no-untyped-call]


def _relationship(child: str, parent: str, **options: Any) -> Any:
    """Return a relationship between a column such as "Rating.user_id" and its parent's id, with no foreign key."""
    return relationship(primaryjoin=f"foreign({child}) == {parent}.id", **options)


class _WithIdAndKey:
    id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False, default=_id_from_key, sort_order=-1)
    key: Mapped[str] = mapped_column(unique=True, sort_order=-1)


class _ById:
    id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False, sort_order=-1)


class _ByPair:
    user_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    movie_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class User(_WithIdAndKey, Base):
    __tablename__ = "users"

    listed_clock: Mapped[int | None]
    """`State.clock` of the ratings that the stored list was computed from."""
    listed_rank: Mapped[int | None] = mapped_column(Integer)
    """The last rank of that list. If the list has fewer rows now, it is due."""

    ratings: Mapped[list[Rating]] = _relationship(
        "Rating.user_id", "User", back_populates="user", cascade="all, delete-orphan"
    )
    recommendations: Mapped[list[Recommendation]] = _relationship(
        "Recommendation.user_id", "User", viewonly=True, order_by="Recommendation.rank"
    )


class Movie(_WithIdAndKey, Base):
    __tablename__ = "movies"

    title: Mapped[str | None]
    release_date: Mapped[date | None]
    year: Mapped[int | None] = mapped_column(Integer)
    hidden: Mapped[bool] = mapped_column(server_default=false())
    description: Mapped[str | None]
    group_key: Mapped[str | None]
    """Shared by the variants of one product, or the parts of one series."""

    tags: Mapped[list[MovieTag]] = _relationship("MovieTag.movie_id", "Movie", cascade="all, delete-orphan")
    genres: Mapped[list[MovieGenre]] = _relationship("MovieGenre.movie_id", "Movie", cascade="all, delete-orphan")
    ratings: Mapped[list[Rating]] = _relationship("Rating.movie_id", "Movie", back_populates="movie", cascade="all")


class MovieGenre(Base):
    __tablename__ = "movie_genres"

    movie_id: Mapped[int] = mapped_column(primary_key=True)
    genre: Mapped[str] = mapped_column(primary_key=True)


class MovieTag(Base):
    __tablename__ = "movie_tags"

    movie_id: Mapped[int] = mapped_column(primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)


class Rating(_ByPair, Base):
    __tablename__ = "ratings"
    __table_args__ = (
        CheckConstraint(f"rating BETWEEN -{MAX_RATING} AND {MAX_RATING}", name="rating_is_a_finite_number"),
    )

    rating: Mapped[float]
    rated_at: Mapped[datetime | None] = mapped_column(server_default=func.now())

    user: Mapped[User] = _relationship("Rating.user_id", "User", back_populates="ratings")
    movie: Mapped[Movie] = _relationship("Rating.movie_id", "Movie", back_populates="ratings")


class Event(Base):
    """A line of a log, which all its columns but the quantity identify. Triggers sum the lines up in `ratings`."""

    __tablename__ = "events"
    __table_args__ = (
        CheckConstraint(f"quantity BETWEEN -{MAX_RATING} AND {MAX_RATING}", name="quantity_is_a_finite_number"),
    )
    __mapper_args__: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "primary_key": ["user_id", "movie_id", "kind", "basket", "happened_at"]
    }

    user_id: Mapped[int | None] = mapped_column()
    """None for a guest."""
    movie_id: Mapped[int] = mapped_column()
    kind: Mapped[str] = mapped_column(server_default="purchase")
    basket: Mapped[str | None] = mapped_column()
    quantity: Mapped[float] = mapped_column(server_default="1")
    happened_at: Mapped[datetime | None] = mapped_column(server_default=func.now())


class EventKind(Base):
    __tablename__ = "event_kinds"

    kind: Mapped[str] = mapped_column(primary_key=True)
    weight: Mapped[float]


class Recommendation(Base):
    __tablename__ = "recommendations"

    user_id: Mapped[int] = mapped_column(primary_key=True)
    rank: Mapped[int] = mapped_column(Integer, primary_key=True)
    movie_id: Mapped[int]
    score: Mapped[float]
    predicted_rating: Mapped[float]
    source: Mapped[str]
    computed_at: Mapped[datetime]
    because_movie_id: Mapped[int | None]

    user: Mapped[User] = _relationship("Recommendation.user_id", "User", viewonly=True)
    movie: Mapped[Movie] = _relationship("Recommendation.movie_id", "Movie", viewonly=True)


class _RankedMovie:
    rank: Mapped[int] = mapped_column(Integer, primary_key=True, autoincrement=False)
    movie_id: Mapped[int]
    score: Mapped[float]


class PopularMovie(_RankedMovie, Base):
    __tablename__ = "popular_movies"


class TrendingMovie(_RankedMovie, Base):
    __tablename__ = "trending_movies"


class MovieLink(Base):
    __tablename__ = "movie_links"

    movie_id: Mapped[int] = mapped_column(primary_key=True)
    linked_movie_id: Mapped[int] = mapped_column(primary_key=True)
    weight: Mapped[float]


class BasketLink(Base):
    __tablename__ = "basket_links"

    movie_id: Mapped[int] = mapped_column(primary_key=True)
    linked_movie_id: Mapped[int] = mapped_column(primary_key=True)
    weight: Mapped[float]


class Dismissal(_ByPair, Base):
    __tablename__ = "dismissals"
    __table_args__ = (Index("cfsql_dismissals_by_end", "until"),)

    until: Mapped[datetime | None]


class SimilarMovie(Base):
    __tablename__ = "similar_movies"

    movie_id: Mapped[int] = mapped_column(primary_key=True)
    rank: Mapped[int] = mapped_column(Integer, primary_key=True)
    similar_movie_id: Mapped[int]
    score: Mapped[float]


class Setting(Base):
    __tablename__ = "cfsql_settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class State(Base):
    """One row. `clock` counts the changes that were applied. Lists from before `stale_before` are due."""

    __tablename__ = "cfsql_state"

    id: Mapped[int] = mapped_column(Integer, primary_key=True, autoincrement=False)
    clock: Mapped[int]
    stale_before: Mapped[int]
    linked_clock: Mapped[int | None]
    """The clock of the ratings that `movie_links` was computed from. None means that they are missing."""
    links_due_clock: Mapped[int | None]
    """If set, the links are due until some are stored that were computed from this clock or a later one."""
    storing_clock: Mapped[int]
    """The clock of the latest links that anyone began to store. Older ones must not replace them."""
    blend_due: Mapped[bool]
    """Whether an answer built the links, and left it to a refresh to learn the blend."""
    linked_ratings: Mapped[int]
    """How many ratings the links were computed from."""
    has_links: Mapped[bool]
    """Whether the last fit found any links."""
    linked_rows: Mapped[int]
    """How many rows `movie_links` got. If it has fewer now, someone deleted them."""
    basket_clock: Mapped[int]
    """The sum of `cfsql_basket_changes` when the baskets were read for `basket_links`."""
    basket_lines: Mapped[int]
    """How many lines those baskets had."""
    basket_rows: Mapped[int]
    """How many rows `basket_links` got."""
    latest_time: Mapped[float | None]
    """The time of the latest rating that the last fit saw, in epoch seconds."""
    similar_clock: Mapped[int]
    """The clock of the ratings that `similar_movies` was computed from."""
    similar_due_clock: Mapped[int]
    """`similar_movies` is due if its `similar_clock` is earlier than this."""
    expired_until: Mapped[datetime]
    """Dismissals that ran out by then have made their users due."""
    any_clipped: Mapped[bool]
    """Whether a rating beyond the scale has been summed. If not, queries need not clip the ratings."""
    scale_counts: Mapped[bool]
    """This and the other scale_* columns are the fields of `method.scale.Scale`."""
    scale_low: Mapped[float]
    scale_high: Mapped[float]
    scale_typical: Mapped[float]
    scale_origin: Mapped[str]


class Trend(_ById, Base):
    """A movie's `share` and `demand` of `method.trends.Trends`. There are rows only where the ratings have times."""

    __tablename__ = "cfsql_trends"

    recent: Mapped[float]
    demand: Mapped[float]


class PackedModel(Base):
    """One row, with the fields of `method.model.Model` that are not links."""

    __tablename__ = "cfsql_model"

    id: Mapped[int] = mapped_column(Integer, primary_key=True, autoincrement=False)
    known_until: Mapped[float]
    blend: Mapped[str]
    """The fields of `method.blend.Blend` as JSON."""
    figures: Mapped[bytes]


class PackedLinks(_ById, Base):
    """A movie's rows of the model's matrices, each as pairs of a movie's number and a weight."""

    __tablename__ = "cfsql_packed_links"

    links: Mapped[bytes]
    next_links: Mapped[bytes]
    alike: Mapped[bytes]
    rated_links: Mapped[bytes]


class MovieWords(_ById, Base):
    """A movie's weightiest words when it was last linked, the weightiest first, as a JSON list."""

    __tablename__ = "cfsql_words"

    words: Mapped[str]


class TextChange(Base):
    """A movie whose title, description, genres or tags changed, and that has yet to be linked by them."""

    __tablename__ = "cfsql_text_changes"
    __mapper_args__: ClassVar[dict[str, Any]] = {"primary_key": ["movie_id"]}  # type: ignore[misc]

    movie_id: Mapped[int] = mapped_column()
    clock: Mapped[int | None]
    """When a refresh first began to link it."""


class Displaced(_ByPair, Base):
    """A list lost this movie when it was hidden, and is due when it is unhidden."""

    __tablename__ = "cfsql_displaced"


class Change(Base):
    """What the triggers saw and cfsql has yet to apply. The table has no key, so writers never wait on it.

    A user and a movie stand for a rating, a user alone for a list that is due, and a movie alone for
    one that was hidden, unhidden or deleted. A row with neither stands for a change of groups.
    """

    __tablename__ = "cfsql_changes"
    __mapper_args__: ClassVar[dict[str, Any]] = {"primary_key": ["user_id", "movie_id"]}  # type: ignore[misc]

    user_id: Mapped[int | None] = mapped_column()
    movie_id: Mapped[int | None] = mapped_column()


class LoggedPair(_ByPair, Base):
    """A user and a movie whose rating is the sum of their events, and was not just written as it stands."""

    __tablename__ = "cfsql_logged_pairs"


class BasketChange(Base):
    """Lines of baskets that were written or deleted. The sum of all rows only grows, and so serves as a clock."""

    __tablename__ = "cfsql_basket_changes"
    __mapper_args__: ClassVar[dict[str, Any]] = {"primary_key": ["lines"]}  # type: ignore[misc]

    lines: Mapped[int] = mapped_column()


class Stats(_ById):
    """Sums over the clipped ratings of one user or movie. They hold unless `cfsql_changes` names it."""

    count: Mapped[int]
    total: Mapped[float]
    squares: Mapped[float]


class UserStats(Stats, Base):
    __tablename__ = "cfsql_user_stats"

    changed_clock: Mapped[int]
    checksum: Mapped[float]
    """Of the unclipped ratings. If it differs from that of `ratings`, a write went past the triggers."""
    lowest: Mapped[float]
    """The user's lowest rating, unclipped."""
    highest: Mapped[float]


class MovieStats(Stats, Base):
    __tablename__ = "cfsql_movie_stats"


class PackedRatings(_ById, Base):
    """A user's ratings as one value, which reads many times faster than rows. It holds as `UserStats` does."""

    __tablename__ = "cfsql_packed_ratings"

    packed: Mapped[bytes]
