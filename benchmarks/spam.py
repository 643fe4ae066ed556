"""How far a few new accounts can push an obscure item into other users' lists, and whether it stays.

Each account gives the top rating to the ten most rated items and to the obscure one, just after the latest rating.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import generate
import numpy as np
from report import print_table
from scratch import Database, scratch_database

import cfsql

SETS = ["ml-small-latest", "albums-dated", "tweetings-dated"]


def reach(database: Database, item: int, last_user: int) -> str:
    """Return the share of the real users who have the item in their first ten."""
    lists = [listed for user, listed in database.lists().items() if user <= last_user]
    return f"{sum(item in listed[:10] for listed in lists) / len(lists):.1%}"


def rows(args: argparse.Namespace, name: str) -> Iterator[list[str]]:
    path = args.data / "suite" / f"{name}.train.tsv.gz"
    ratings = generate.read(path)
    items, raters = np.unique(ratings[:, 1].astype(int), return_counts=True)
    by_raters = items[np.argsort(-raters, kind="stable")].tolist()
    obscure = by_raters[-1]
    last_user, _, top_rating, latest = map(int, ratings.max(axis=0))
    with scratch_database(args.work) as database, cfsql.Recommender(database.url) as api:
        api.import_data(path)
        for count in args.accounts:
            accounts = range(last_user + 1, last_user + 1 + count)
            spam = [(user, item, top_rating, latest + 60) for user in accounts for item in [*by_raters[:10], obscure]]
            api.import_data(spam, columns="user,movie,rating,time")
            api.refresh(all=True)
            promoted = reach(database, obscure, last_user)
            for user in accounts:
                api.forget(user)
            api.refresh()
            yield [name, str(count), promoted, reach(database, obscure, last_user)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.getenv("CFSQL_TEST_DATA"), help="default: $CFSQL_TEST_DATA")
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="NAME", help="timed sets of the suite")
    parser.add_argument("--accounts", nargs="+", type=int, default=[5, 15, 50], metavar="N")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for scratch files")
    args = parser.parse_args()
    if not args.data:
        parser.error("give --data or CFSQL_TEST_DATA, as for suite.py")
    args.work.mkdir(parents=True, exist_ok=True)
    columns = ["set", "new accounts", "first tens that hold the item", "after deleting them and a plain refresh"]
    print_table("Promoting an obscure item", columns, (row for name in args.sets for row in rows(args, name)))


if __name__ == "__main__":
    main()
