"""cfsql beside Surprise: the same Pearson similarities, and the time that an evaluation takes."""

import argparse
import json
import subprocess
from pathlib import Path

import environment
import generate
import numpy as np
from contenders import SURPRISE, cfsql_command
from measure import CommandError, measure
from report import print_table
from scratch import Database, scratch_database

import cfsql


def compare_similarities(python: Path, ratings: Path, url: str, sample: int) -> None:
    everyone = np.unique(generate.read(ratings)[:, 0]).astype(int)
    users = [str(user) for user in np.random.default_rng(0).permutation(everyone)[:sample]]
    output = subprocess.check_output([python, environment.PEERS / "surprise_pearson.py", ratings, *users])

    recommender = cfsql.Recommender(url)
    differences = []
    for user, theirs in json.loads(output).items():
        neighbors = recommender.neighbors(user, similarity="pearson-corated", k=10_000, negative_neighbors=True)
        ours = {neighbor.user: neighbor.similarity for neighbor in neighbors}
        differences += [abs(ours.get(other, 0) - theirs.get(other, 0)) for other in ours | theirs]
    print(f"Largest difference from Surprise in {len(differences):,} similarities: {np.max(differences):.1e}\n")


def compare_times(python: Path, ratings: Path, database: Database) -> None:
    ours = "evaluate --split random --folds 5"
    commands = {
        "Surprise KNNWithMeans": [python, environment.PEERS / "surprise_cross_validate.py", ratings],
        f"`cfsql {ours}`": [*cfsql_command(database), *ours.split()],
    }
    rows = ([title, "{:.2f} s, {:.0f} MB".format(*measure(command))] for title, command in commands.items())
    print_table("Five folds", ["process", "cost"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", nargs="?", type=Path, help="a u.data file (default: the synthetic 100k)")
    parser.add_argument("--sample", type=int, default=50, metavar="N", help="users to compare (default 50)")
    environment.add_options(parser)
    args = parser.parse_args()

    ratings = args.ratings or generate.ratings_file("100k", args.work)
    python = args.peers or environment.peer_python(args.work, SURPRISE)
    with scratch_database(args.work) as database:
        try:
            measure([*cfsql_command(database), "import", ratings])
            compare_similarities(python, ratings, database.url, args.sample)
            compare_times(python, ratings, database)
        except CommandError as error:
            parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
