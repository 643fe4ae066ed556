"""What the method asks of an engine."""

from typing import Literal, Protocol, get_args

from cfsql.errors import InputError
from cfsql.method.arrays import Ints
from cfsql.method.history import Targets
from cfsql.method.neighborhood import Neighborhood
from cfsql.method.neighbors import Candidates
from cfsql.method.ratings import Ratings, Totals
from cfsql.method.scale import Scale
from cfsql.method.scoring import Links
from cfsql.method.settings import Settings
from cfsql.method.sparse import Rows

EngineName = Literal["auto", "sql", "memory"]
ENGINES: tuple[EngineName, ...] = get_args(EngineName)


class Engine(Protocol):
    scale: Scale
    settings: Settings
    at_once: int
    """The most targets that it takes at a time."""

    def co_rated_sums(self, targets: Targets) -> Candidates: ...

    def around(self, history: Ratings, neighbors: Rows) -> tuple[Neighborhood, Links | None]:
        """The neighbors' ratings and, under fitted scoring, the targets' link scores."""

    def popular(self, count: int) -> Ints:
        """The most popular of the movies that may be listed."""

    def movie_totals(self, movies: Ints) -> Totals: ...


def check_engine(name: str) -> None:
    if name not in ENGINES:
        raise InputError(f"the engine must be one of {', '.join(ENGINES)}, not {name!r}")
