"""Seeded synthetic ratings, written in the MovieLens `u.data` format.

Each movie appeals to each of a few dozen tastes by some amount, and each user mixes three tastes. A user
picks movies by popularity and appeal, and rates them by quality and appeal, so personal lists beat popular
ones.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]

WORK = Path(__file__).parent / ".work"
TASTES = 24
TASTE_SHARES = np.array([0.6, 0.25, 0.15])
APPEAL_STRENGTH = 1.5


@dataclass(frozen=True)
class Shape:
    """A movie's popularity is (its rank + `head`) ** -`decay`. A user has `fewest` to `most` ratings."""

    users: int
    movies: int
    ratings: int
    fewest: int
    most: int
    head: float
    decay: float


SHAPES = {
    "100k": Shape(943, 1_682, 100_000, fewest=20, most=740, head=200, decay=2.5),
    "1m": Shape(6_040, 3_706, 1_000_000, fewest=20, most=2_000, head=200, decay=2.0),
    "10m": Shape(70_000, 10_700, 10_000_000, fewest=20, most=7_000, head=250, decay=2.0),
    "25m": Shape(162_000, 59_000, 25_000_000, fewest=20, most=10_000, head=250, decay=2.0),
    "sparse": Shape(200_000, 50_000, 2_000_000, fewest=10, most=10, head=50, decay=1.0),
}


def ratings_per_user(shape: Shape, rng: np.random.Generator) -> Ints:
    """Log-normal counts within the shape's bounds that add up to its number of ratings."""
    activity = rng.lognormal(sigma=1.2, size=shape.users)
    counts = np.full(shape.users, shape.fewest)
    while missing := shape.ratings - counts.sum():
        weights = activity * (counts < shape.most)
        counts = np.minimum(counts + rng.multinomial(missing, weights / weights.sum()), shape.most)
    return counts


def pick_movies(shape: Shape, tastes: Ints, appeal: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Distinct (user, movie) pairs: each user draws again until no draw is lost to a repeat."""
    popularity = np.float_power(rng.permutation(shape.movies) + shape.head, -shape.decay)
    chances = popularity * np.exp(APPEAL_STRENGTH * appeal)
    # Taste t owns the interval [t, t + 1), so that one search serves the draws of every taste.
    cumulative = (chances / chances.sum(axis=1, keepdims=True)).cumsum()
    wanted = ratings_per_user(shape, rng)

    every_movie = np.arange(shape.movies)
    pairs = every_movie % shape.users * shape.movies + every_movie
    finished = []
    while pairs.size:
        missing = wanted - np.bincount(pairs // shape.movies, minlength=shape.users)
        users = np.repeat(np.arange(shape.users), missing)
        taste = tastes[users, rng.choice(TASTE_SHARES.size, users.size, p=TASTE_SHARES)]
        movies = cumulative.searchsorted(taste + rng.random(users.size)) % shape.movies
        pairs = np.sort(np.concatenate([pairs, users * shape.movies + movies]))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        done = np.bincount(pairs // shape.movies, minlength=shape.users) == wanted
        leaving = done[pairs // shape.movies]
        finished.append(pairs[leaving])
        pairs, wanted[done] = pairs[~leaving], 0
    return np.divmod(rng.permutation(np.concatenate(finished)), shape.movies)


def generate(shape: Shape, seed: int = 0) -> Ints:
    """Rows of (user, movie, stars, timestamp) in random order, with ids from 1."""
    rng = np.random.default_rng(seed)
    appeal = rng.normal(size=(TASTES, shape.movies))
    tastes = rng.integers(TASTES, size=(shape.users, TASTE_SHARES.size))
    users, movies = pick_movies(shape, tastes, appeal, rng)

    liking = appeal[tastes[users], movies[:, None]] @ TASTE_SHARES
    quality = rng.normal(scale=0.4, size=shape.movies)
    generosity = rng.normal(scale=0.4, size=shape.users)
    stars = rng.normal(3.6 + quality[movies] + generosity[users] + 0.6 * (liking - liking.mean()), 0.8)

    joined = rng.integers(950_000_000, 1_050_000_000, size=shape.users)
    timestamps = joined[users] + rng.exponential(90 * 86_400, size=users.size)
    return np.column_stack([users + 1, movies + 1, stars.round().clip(1, 5), timestamps]).astype(np.int64)


def corated_pairs(rows: Ints) -> int:
    """Σ over movies of raters²: the number of joined rows behind the sums of all users."""
    return int(np.square(np.bincount(rows[:, 1])).sum())


def read(path: Path) -> Floats:
    return np.loadtxt(path, ndmin=2)


def write(rows: Ints | Floats, path: Path) -> None:
    """Write under another name first, so that an interrupted run leaves no short file to be reused."""
    partial = path.with_suffix(".partial")
    np.savetxt(partial, rows, fmt="%d" if rows.dtype.kind == "i" else "%.15g", delimiter="\t")
    partial.replace(path)


def ratings_file(shape: str, work: Path) -> Path:
    """The shape's file in the work folder, generated when missing. Any other name is a path."""
    if shape not in SHAPES:
        return Path(shape)
    path = work / f"{shape}.data"
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        write(generate(SHAPES[shape]), path)
    return path


def add_shapes(parser: argparse.ArgumentParser, default: Sequence[str] = ("100k", "1m")) -> None:
    def shape(name: str) -> str:
        if name not in SHAPES and not Path(name).is_file():
            raise ValueError(name)
        return name

    about = f"{', '.join(SHAPES)}, or a tab-separated file with small whole ids (default: {' '.join(default)})"
    parser.add_argument("--shapes", nargs="+", type=shape, default=default, metavar="SHAPE", help=about)


def describe(rows: Ints) -> str:
    users, movies = (np.count_nonzero(np.bincount(rows[:, column])) for column in (0, 1))
    return f"{len(rows):,} ratings, {users:,} users, {movies:,} movies, {corated_pairs(rows):,} co-rated pairs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--work", type=Path, default=WORK, help="folder for the files")
    args = parser.parse_args()
    for shape in args.shapes:
        path = ratings_file(shape, args.work)
        print(f"{path}: {describe(read(path).astype(int))}")


if __name__ == "__main__":
    main()
