"""List quality on MovieLens beyond the standard folds: on users' latest ratings, and on reshaped copies."""

import argparse
from pathlib import Path

import environment
import generate
import numpy as np
import quality
from compare import Bench, print_table
from contenders import CONTENDERS

import cfsql
from cfsql.evaluation.splits import by_time
from cfsql.method.ratings import entries


def read_sets(folder: Path) -> dict[str, np.ndarray]:
    """Rows of user, movie, stars and time, sorted by user."""
    sets = {
        "100K": np.loadtxt(folder / "ml-100k/u.data"),
        "latest-small": np.loadtxt(folder / "ml-latest-small/ratings.csv", delimiter=",", skiprows=1),
    }
    for rows in sets.values():
        rows[:, 1] = np.unique(rows[:, 1], return_inverse=True)[1]  # the peers use ids as matrix indexes
    return {name: rows[np.lexsort((rows[:, 1], rows[:, 0]))] for name, rows in sets.items()}


def latest_fifth(bench: Bench, rows: np.ndarray) -> list[float]:
    """EASE and cfsql on the split that `cfsql evaluate` makes."""
    train, test = (np.array(part.tolist()) for part in next(by_time(entries(*rows.T), 1, 0)))
    generate.write((train * [1, 1, 2, 1]).astype(int), file := bench.work / "latest-train.data")  # whole numbers
    with cfsql.Recommender(":memory:") as api:
        api.import_data(rows.tolist(), columns="user,movie,rating,time")
        tuning = api.tune()
    ease = bench.ndcg(CONTENDERS["ease"], file, test.astype(int))
    return [tuning.current.popularity.ndcg, ease, tuning.current.cfsql.ndcg, tuning.tuned.cfsql.ndcg]


def reshaped(rows: np.ndarray) -> dict[str, np.ndarray]:
    random, stars = np.random.default_rng(1), rows[:, 2]
    chance, history = random.random(len(rows)), np.bincount(rows[:, 0].astype(int))[rows[:, 0].astype(int)]
    return {
        "a quarter of the ratings": rows[chance < 0.25, :3],
        "a tenth": rows[chance < 0.1, :3],
        "a twentieth": rows[chance < 0.05, :3],
        "about 6 ratings a user": rows[chance * history < 6, :3],
        "about 3 ratings a user": rows[chance * history < 3, :3],
        "no ratings": rows[:, :2],
        "no ratings, a quarter": rows[chance < 0.25, :2],
        "heavy-tailed counts": np.c_[rows[:, :2], np.ceil(stars / chance)],
        "scale −10 to 10": np.c_[rows[:, :2], stars * 5 - 15],
        "0 or 1": np.c_[rows[:, :2], stars >= quality.LIKED],
    }


def against_popularity(rows: np.ndarray) -> str:
    with cfsql.Recommender(":memory:") as api:
        api.import_data(rows.tolist(), columns=",".join(["user", "movie", "rating"][: rows.shape[1]]))
        result = api.evaluate(folds=5)
    return f"{result.cfsql.ndcg:.4f} / {result.popularity.ndcg:.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds ml-100k and ml-latest-small")
    environment.add_options(parser)
    args = parser.parse_args()
    sets, bench = read_sets(args.folder), Bench(args.work, args.python, None, 1)
    rows = [[name, *(f"{score:.3f}" for score in latest_fifth(bench, data))] for name, data in sets.items()]
    print_table("Each user's latest fifth: nDCG@10", ["set", "most popular", "EASE", "cfsql", "cfsql, tuned"], rows)
    copies = [reshaped(data) for data in sets.values()]
    rows = [[kind, *(against_popularity(copy[kind]) for copy in copies)] for kind in copies[0]]
    print_table("Five random folds: nDCG@10 of cfsql / most popular", ["copy", *sets], rows)


if __name__ == "__main__":
    main()
