"""What every job asks of an engine."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from cfsql.method.arrays import Ints
from cfsql.method.block import Block
from cfsql.method.neighbors import Neighbors
from cfsql.method.ranking import Lists, make_lists, tally
from cfsql.method.scale import Scale
from cfsql.method.settings import Settings


class Engine(Protocol):
    scale: Scale

    def neighbors(self, targets: Ints, choices: Sequence[Settings]) -> list[Neighbors]:
        """The neighbors of these ids under each of the settings, from one set of sums."""

    def ids(self, neighbors: Neighbors) -> Ints:
        """The ids of `neighbors.others`, which each engine numbers in its own way."""

    def blocks(self, neighbors: Neighbors, length: int, movies: Ints | None = None) -> Iterator[Block]:
        """The targets in order, with what it takes to list `length` movies and to predict `movies`."""


def compute_lists(engine: Engine, users: Ints, settings: Settings) -> Lists:
    (neighbors,) = engine.neighbors(users, [settings])
    blocks = engine.blocks(neighbors, settings.list_length)
    return Lists.joined([make_lists(tally(block, settings), settings, settings.list_length) for block in blocks])
