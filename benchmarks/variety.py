"""What varied lists gain and cost on real data, and what groups add to a refresh.

DATA holds `online-retail.csv.gz`, and optionally `suite/` (see suite.py), whose training files alone are read.
"""

import argparse
import os
import re
import time
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from statistics import fmean

import generate
from report import print_table
from scratch import Database, scratch_database

import cfsql

SETS = ("ml-100k", "ml-small-latest", "anime", "steam", "albums-dated", "lastfm")
SHOP_GROUPS = {
    "a product's variants (85099B, 85099C)": "substr(key, 1, 5)",
    "ten stock codes in a row": "substr(key, 1, 4)",
}
"""SQL for a movie's group key. Neighboring codes are mostly one range of products, so lists must pass over many."""
GENERATED_GROUPS = {"six ids in a row": "id / 6"}


def quality_row(name: str, api: cfsql.Recommender) -> list[str]:
    plain = api.evaluate().cfsql
    varied = api.evaluate(varied=True).cfsql
    return [
        name,
        f"{plain.close_pairs:.2f} → {varied.close_pairs:.2f}",
        f"{plain.ndcg:.4f} → {varied.ndcg:.4f}",
        f"{varied.ndcg / plain.ndcg - 1:+.1%}",
    ]


def quality_rows(shop: cfsql.Recommender, args: argparse.Namespace) -> Iterator[list[str]]:
    yield quality_row("online-retail", shop)
    for name in args.sets:
        with scratch_database(args.work) as database, cfsql.Recommender(database.url) as api:
            api.import_data(args.data / "suite" / f"{name}.train.tsv.gz")
            yield quality_row(name, api)


def lookalike_pairs(database: Database) -> float:
    """Return how many pairs in a stored top ten share half the words of their titles, which no link is asked about."""
    with database.connect() as connection:
        titles = connection.exec_driver_sql("SELECT id, lower(title) FROM movies WHERE title IS NOT NULL")
        words = {movie: set(re.findall("[a-z]{3,}", title)) for movie, title in titles}

    def look_alike(one: set[str], other: set[str]) -> bool:
        return 2 * len(one & other) >= len(one | other) > 0

    lists = ([words.get(movie, set()) for movie in listed[:10]] for listed in database.lists().values())
    return fmean(sum(look_alike(*pair) for pair in combinations(titles, 2)) for titles in lists)


def lookalike_rows(database: Database, api: cfsql.Recommender) -> Iterator[list[str]]:
    for varied in (True, False):
        api.configure(varied=varied)
        api.refresh()
        yield ["varied" if varied else "plain", f"{lookalike_pairs(database):.2f}"]


def refresh_seconds(database: Database, api: cfsql.Recommender, group_key: str) -> float:
    """Return the CPU time of a whole refresh, with groups by this SQL expression."""
    with database.connect() as connection:
        connection.exec_driver_sql(f"UPDATE movies SET group_key = {group_key}")
    started = time.process_time()
    api.refresh(all=True)
    return time.process_time() - started


def cost_rows(database: Database, api: cfsql.Recommender, groupings: dict[str, str], runs: int) -> Iterator[list[str]]:
    """Yield the shortest time of each. They take turns, so that a drift in the machine's speed falls on all alike."""
    refresh_seconds(database, api, "NULL")  # loads the compiled code
    keys = {"none": "NULL"} | groupings
    rounds = [{name: refresh_seconds(database, api, key) for name, key in keys.items()} for _ in range(runs)]
    shortest = {name: min(seconds[name] for seconds in rounds) for name in keys}
    for name, seconds in shortest.items():
        yield [name, f"{seconds:.2f}", f"{seconds / shortest['none'] - 1:+.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.getenv("CFSQL_TEST_DATA"), help="default: $CFSQL_TEST_DATA")
    parser.add_argument("--sets", nargs="*", default=SETS, metavar="NAME", help="of the suite, to evaluate as well")
    generate.add_shapes(parser, ["1m"])
    parser.add_argument("--runs", type=int, default=7, help="timed refreshes for each grouping (7)")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for scratch files")
    args = parser.parse_args()
    if not args.data or not (args.data / "online-retail.csv.gz").exists():
        parser.error("give --data or CFSQL_TEST_DATA: a folder with online-retail.csv.gz")
    args.work.mkdir(parents=True, exist_ok=True)

    cost = ["groups", "CPU seconds", "added"]
    with scratch_database(args.work) as database, cfsql.Recommender(database.url) as api:
        api.import_data(args.data / "online-retail.csv.gz")
        print_table("Plain → varied", ["data", "closely linked pairs", "nDCG@10", "change"], quality_rows(api, args))
        print_table("Titles in online-retail", ["lists", "pairs that look alike"], lookalike_rows(database, api))
        print_table("A refresh of online-retail", cost, cost_rows(database, api, SHOP_GROUPS, args.runs))
    for shape in args.shapes:
        with scratch_database(args.work) as database, cfsql.Recommender(database.url) as api:
            api.import_data(generate.ratings_file(shape, args.work))
            print_table(f"A refresh of {shape}", cost, cost_rows(database, api, GENERATED_GROUPS, args.runs))


if __name__ == "__main__":
    main()
