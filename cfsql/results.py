"""What the API returns. `user` and `movie` are keys."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from typing import Literal

from cfsql.method.settings import Settings

type Progress = Callable[[str, int, int | None], None]
"""Is told the step, how much of it is done, and the total if that is known."""


@dataclass(frozen=True)
class Recommended:
    rank: int
    movie: str
    title: str | None
    release_date: date | None
    score: float
    predicted_rating: float
    source: Literal["neighbors", "popular", "again"]
    from_users: list[str]
    """The three neighbors who contribute most."""
    because: str | None = None
    """The user's own movie that contributes most, unless it is hidden."""
    because_title: str | None = None


class RecommendedList(list[Recommended]):
    """A list that knows whether it was stored, and if not, why."""

    def __init__(self, items: Iterable[Recommended], not_stored_because: str | None) -> None:
        super().__init__(items)
        self.stored = not_stored_because is None
        self.not_stored_because = not_stored_because


@dataclass(frozen=True)
class Neighbor:
    rank: int
    user: str
    similarity: float
    overlap: int


@dataclass(frozen=True)
class Prediction:
    user: str
    movie: str
    title: str | None
    predicted_rating: float
    support: int
    """How many neighbors rated the movie."""


@dataclass(frozen=True)
class Share:
    """A neighbor's, with their `user`. One of the user's own ratings, with its `movie`. With neither, the trend's."""

    user: str | None
    similarity: float | None
    rating: float | None
    contribution: float
    movie: str | None = None
    title: str | None = None
    words: list[str] = field(default_factory=list)
    """If words made the link from `movie`, the weightiest of them. A genre or a tag starts with `genre:` or `tag:`."""


@dataclass(frozen=True)
class Explanation:
    """The shares add up to the score. `remark` says why the movie is not listed for its score, if it is not."""

    user: str | None
    movie: str
    title: str | None
    score: float
    predicted_rating: float
    neighbors: int
    shares: list[Share]
    remark: str | None
    sql: str
    plan: list[str]


@dataclass(frozen=True)
class RankedMovie:
    rank: int
    movie: str
    title: str | None
    score: float


@dataclass(frozen=True)
class FoundMovie:
    movie: str
    title: str | None


@dataclass(frozen=True)
class PastRating:
    movie: str
    title: str | None
    rating: float
    rated_at: datetime | None


@dataclass(frozen=True)
class MovieDetails:
    movie: str
    title: str | None
    year: int | None
    description: str | None
    group: str | None
    hidden: bool
    genres: list[str]
    tags: list[str]
    ratings: int
    mean_rating: float | None
    words: list[str] = field(default_factory=list)
    """The weightiest words that it was last linked by, spelled as those of a `Share`."""


@dataclass(frozen=True)
class DayActivity:
    day: date
    ratings: int


@dataclass(frozen=True)
class FoundKey:
    """A user or a movie, with the number of its ratings. A user has no title."""

    key: str
    title: str | None
    ratings: int


@dataclass(frozen=True)
class Facets:
    """What lists can be filtered by. The commonest genres and tags come first, and the latest years."""

    genres: list[str]
    tags: list[str]
    years: list[int]


@dataclass(frozen=True)
class Rated:
    """`off_scale` is true for a rating just outside the scale, which weighs as the scale's nearest end."""

    movie: str
    title: str | None
    new_user: bool
    new_movie: bool
    off_scale: bool
    rating: float | None
    """What is stored now, or None if adding left nothing."""


@dataclass(frozen=True)
class Tracked:
    movie: str
    title: str | None
    weight: float
    """That of the event's kind. An event whose weight is 0 is only logged."""
    rating: float | None
    """What the user's events with this movie now add up to. None for a guest, or if they come to nothing."""
    new_user: bool
    new_movie: bool


@dataclass(frozen=True)
class ImportSummary:
    """The first four count what the sources hold. `repeated` counts the pairs that they hold more than once."""

    ratings: int
    users: int
    movies: int
    titles: int
    added: int
    updated: int
    removed: int
    repeated: int
    skipped: int
    skipped_examples: list[str]
    notes: list[str]
    summed: bool
    """Whether repeated pairs were added up. If not, the latest was kept."""
    without_user: int
    """Lines that name no user, such as a guest's order."""
    cancelled: int
    """Pairs whose quantities came to 0 or less, and so left no rating."""
    tags: int
    """Tags that the sources hold, each counted once for every movie that has it."""
    without_movie: int
    """Lines that name no movie, such as a search, or whose movie is a placeholder such as "(not set)"."""
    filtered: int
    """Rows that `where` left out."""
    events: int = 0
    """The distinct lines of a log, of which `new_events` were not stored before."""
    new_events: int = 0
    removed_events: int = 0
    guest_lines: int = 0
    """Those of `without_user` that were kept as events."""


@dataclass(frozen=True)
class RefreshSummary:
    users: int
    seconds: float
    engine: str
    movies: int
    """How many movies had their similar movies stored."""


@dataclass(frozen=True)
class Status:
    database: str
    users: int
    movies: int
    hidden: int
    ratings: int
    lowest_rating: float | None
    highest_rating: float | None
    lists: int
    due: int
    oldest_list: datetime | None
    newest_list: datetime | None
    scale: str
    problem: str | None
    """What is broken in the database, with its cure."""
    blend: str
    """The `summary` of the blend."""
    movies_to_link: int
    """How many movies have new words that the next refresh links them by. Until then, every list counts as due."""


@dataclass(frozen=True)
class TermWeight:
    term: str
    weight: float
    power: float
    """Above 0 the term favors movies with many raters, and below 0 those with few."""


@dataclass(frozen=True)
class BlendReport:
    """`gain` is the share by which learning raised the nDCG@10 of so many held-out `users`."""

    summary: str
    learned: bool
    users: int
    gain: float
    trend: float
    """The power to which a movie's trend factor is raised."""
    terms: list[TermWeight]


@dataclass(frozen=True)
class Quality:
    """Means over the users with a hit to find. The gain is in nDCG over popularity, with its 95% interval."""

    model: str
    ndcg: float
    precision: float
    recall: float
    coverage: float
    rmse: float
    mae: float
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    recent_gain: float | None = None
    """The same over recent bestsellers."""
    recent_gain_low: float | None = None
    recent_gain_high: float | None = None
    _: KW_ONLY
    close_pairs: float
    """How many pairs among a list's first ten are closely linked. Fewer is more varied."""
    popularity: float
    """The share of all users who have rated a listed movie, on average."""


@dataclass(frozen=True)
class Evaluation:
    cfsql: Quality
    popularity: Quality
    recent: Quality | None
    """Recent bestsellers, where there are times."""
    split: str
    folds: int
    users: int
    liked: float | None
    """The lowest rating that is a hit, or None if all above 0 are."""
    new_users: int
    """Not judged: they have only test ratings, and so no stored list."""
    barred: int
    """Test ratings left out: the user's list could not show the movie, as it is rated, hidden or dismissed."""


@dataclass(frozen=True)
class CartQuality:
    """The nDCG@10 with which `together` and plain co-counts complete held-out baskets from `cart_size` movies.

    `gain_low` to `gain_high` is the 95% interval of their difference. The last two are the mix that was chosen.
    """

    cart_size: int
    carts: int
    ndcg: float
    co_counts_ndcg: float
    gain_low: float
    gain_high: float
    count_share: float
    trend_power: float


@dataclass(frozen=True)
class Trial:
    settings: Settings
    ndcg: float


@dataclass(frozen=True)
class Tuning:
    """The trials are scored on validation splits, and `tuned` and `current` on the test split.

    `settings` are those of the first trial only if its lead is more than noise.
    """

    settings: Settings
    trials: list[Trial]
    tuned: Evaluation
    current: Evaluation
    saved: bool = False
