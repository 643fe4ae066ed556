"""The quality of the stored lists on real data sets, beside the peers' scores.

DATA holds `suite/`, and optionally `ml-100k/` and `online-retail.csv.gz`. In `suite/`, NAME.train.tsv.gz and
NAME.test.tsv.gz hold user, item, rating and perhaps a Unix time. `sets.json` gives for each NAME `liked`, the lowest
rating that is a hit, and either the nDCG@10 of `peers` or the `published` nDCG@20. A NAME that ends in -dated was cut
at one date, and one that ends in -latest holds out each user's latest fifth. The others were cut at random.
A set with `catalog_peers` and `new_peers` has NAME.catalog.csv.gz too.

The parts: `ratings` scores the sets from their ratings alone, and `catalogs` with their catalogs. `unrated` joins the
two files, holds out every rating of the items whose ids divide by 5, and ranks those items by the live view for the
1,000 lowest users who have a hit among them. `again` is buying again in the shop, and `size` is catalogs.py.
"""

import argparse
import json
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

import baskets
import catalogs
import generate
import numpy as np
import quality
import repeats
from report import print_table
from scratch import Database, scratch_database

import cfsql

PARTS = {"ratings": "From ratings alone", "catalogs": "With catalogs", "unrated": "Among unrated items"}
UNRATED_EVERY = 5
UNRATED_USERS = 1000


class Score(NamedTuple):
    ndcg: float
    live_share: float | None = None
    """The live view's nDCG@10 over that of the stored lists."""
    seconds: float | None = None
    """How long the refresh took."""


@contextmanager
def loaded(args: argparse.Namespace, *sources: object) -> Iterator[tuple[Database, cfsql.Recommender]]:
    with scratch_database(args.work) as database, cfsql.Recommender(database.url) as api:
        for source in sources:
            api.import_data(source)
        api.configure(**dict(setting.split("=") for setting in args.set))
        yield database, api


def file_of(args: argparse.Namespace, name: str, part: str) -> Path:
    return args.data / "suite" / f"{name}.{part}.{'csv' if part == 'catalog' else 'tsv'}.gz"


def written(args: argparse.Namespace, name: str, rows: np.ndarray) -> Path:
    path = args.work / f"{name}.data"
    generate.write(rows, path)
    return path


def score_set(args: argparse.Namespace, name: str, about: dict, *catalog: Path) -> Score:
    """Score the stored lists. A -latest set is scored by `evaluate`, which learns the blend on that kind of cut."""
    train = file_of(args, name, "train")
    test = file_of(args, name, "test")
    if args.validation:
        kept, held = quality.hold_out(generate.read(train), name.rpartition("-")[2])
        train = written(args, f"{name}-kept", kept)
        test = written(args, f"{name}-held", held)
    wanted = quality.hits(generate.read(test), about["liked"])
    with loaded(args, train, *catalog) as (database, api):
        if name.endswith("-latest"):
            return Score(api.evaluate(test=test, liked=about["liked"]).cfsql.ndcg)
        started = time.perf_counter()
        api.refresh(all=True)
        seconds = time.perf_counter() - started
        stored = database.lists()
        live_share = None
        if args.live:
            some = dict(random.Random(0).sample(sorted(wanted.items()), min(args.live, len(wanted))))
            live = database.first_ten("live_recommendations", some)
            live_share = quality.ndcg(live, some) / quality.ndcg(stored, some)
    return Score(quality.ndcg(stored, wanted, 10 if "peers" in about else 20), live_share, seconds)


def score_unrated(args: argparse.Namespace, name: str, about: dict) -> Score:
    """Score the live view among items without ratings. Validation holds out other items, of the training file alone."""
    rows = generate.read(file_of(args, name, "train"))
    if args.validation:
        rows = rows[rows[:, 1] % UNRATED_EVERY != 0]
    else:
        rows = np.r_[rows, generate.read(file_of(args, name, "test"))]
    remainder = int(args.validation)
    is_held = rows[:, 1] % UNRATED_EVERY == remainder
    kept = rows[~is_held]
    hits = quality.hits(rows[is_held & np.isin(rows[:, 0], kept[:, 0])], about["liked"])
    wanted = dict(sorted(hits.items())[:UNRATED_USERS])
    with loaded(args, written(args, f"{name}-rated", kept), file_of(args, name, "catalog")) as (database, api):
        api.refresh(all=True)
        among = f"movie_id % {UNRATED_EVERY} = {remainder}"
        return Score(quality.ndcg(database.first_ten("live_recommendations", wanted, among), wanted))


def part_rows(args: argparse.Namespace, part: str, sets: dict[str, dict]) -> Iterator[list[str]]:
    """The peers were scored on the test files, so they say nothing about a validation split."""
    scores = []
    shares = []
    for name, about in sets.items():
        if part == "ratings":
            peers = about.get("peers") or about["published"]
            score = score_set(args, name, about)
        elif part == "catalogs":
            peers = about["peers"] | about["catalog_peers"]
            score = score_set(args, name, about, file_of(args, name, "catalog"))
        else:
            peers = about["new_peers"]
            score = score_unrated(args, name, about)
        best = max(peers, key=peers.get)
        beside = ["", ""] if args.validation else [f"{peers[best]:.4f} {best}", f"{score.ndcg / peers[best]:.3f}"]
        live = "" if score.live_share is None else f"{score.live_share:.3f}"
        seconds = "" if score.seconds is None else f"{score.seconds:.1f}"
        yield [name if "peers" in about else f"{name}, nDCG@20", f"{score.ndcg:.4f}", *beside, live, seconds]
        if "peers" in about:
            scores.append(score.ndcg)
            shares.append(score.ndcg / peers[best])
    if scores:
        share = "" if args.validation else f"{geometric_mean(shares):.3f}"
        yield [f"geometric mean of {len(scores)}", f"{geometric_mean(scores):.4f}", "", share]


def fold_rows(args: argparse.Namespace) -> Iterator[list[str]]:
    folds = []
    for fold in range(1, 6):
        train, test = (generate.read(args.data / f"ml-100k/u{fold}.{part}")[:, :3] for part in ("base", "test"))
        if args.validation:
            train, test = quality.hold_out(train)
        with loaded(args, train.astype(int).tolist()) as (_, api):
            folds.append(result := api.evaluate(test=test.astype(int).tolist()).cfsql)
        yield [f"u{fold}", f"{result.ndcg:.4f}", f"{result.rmse:.4f}"]
    yield ["mean", f"{fmean(fold.ndcg for fold in folds):.4f}", f"{fmean(fold.rmse for fold in folds):.4f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.getenv("CFSQL_TEST_DATA"), help="default: $CFSQL_TEST_DATA")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="sets, `folds`, `again`, `together` or `size`")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="how to score the sets (all ways)")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME")
    parser.add_argument("--validation", action="store_true", help="score on splits of the training files")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="settings, such as k=100")
    parser.add_argument("--live", type=int, default=1000, metavar="N", help="users to ask the live view for (1000)")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for scratch files")
    args = parser.parse_args()
    if not args.data or not (args.data / "suite/sets.json").exists():
        parser.error("give --data or CFSQL_TEST_DATA: a folder with suite/sets.json, as --help describes")
    sets, shop = json.loads((args.data / "suite/sets.json").read_text()), args.data / "online-retail.csv.gz"
    known = [*sets, "size", *["folds"] * (args.data / "ml-100k").exists(), *["again", "together"] * shop.exists()]
    if unknown := {*(args.only or []), *args.skip} - set(known):
        parser.error(f"there is no {', '.join(unknown)}: choose from {', '.join(known)}")
    chosen = set(args.only or known) - set(args.skip)
    args.work.mkdir(parents=True, exist_ok=True)

    columns = ["set", "nDCG@10", "best peer", "cfsql ÷ best peer", "live ÷ stored", "refresh seconds"]
    for part in args.parts:
        usable = {
            name: sets[name] for name in sets if name in chosen and (part == "ratings" or "new_peers" in sets[name])
        }
        if usable:
            heading = f"{PARTS[part]}, on {'validation splits' if args.validation else 'the test files'}"
            print_table(heading, columns, part_rows(args, part, usable))
    if "folds" in chosen:
        print_table("MovieLens 100K without times", ["fold", "nDCG@10", "RMSE"], fold_rows(args))
    if "again" in chosen:
        rows = repeats.rows(shop, args.work, days_back=repeats.DAYS * args.validation)
        print_table(f"Buying again within {repeats.DAYS} days", ["list", "nDCG@10"], rows)
    if "size" in chosen:
        catalogs.print_costs(args.work)
    if "together" in chosen:
        print_table("Completing a cart, nDCG@10", baskets.COLUMNS, baskets.rows(args.data, args.work, args.validation))


if __name__ == "__main__":
    main()
