"""The quality of the stored lists on real data sets, beside the peers' scores.

DATA holds `suite/`, and optionally `ml-100k/` and `online-retail.csv.gz`. In `suite/`, NAME.train.tsv.gz and
NAME.test.tsv.gz hold user, item, rating and perhaps a Unix time. `sets.json` gives for each NAME `liked`, the lowest
rating that is a hit, and either the nDCG@10 of `peers` or the `published` nDCG@20. A NAME that ends in -dated was cut
at one date, and one that ends in -latest holds out each user's latest fifth. The others were cut at random.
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

import baskets
import generate
import quality
import repeats
from report import print_table
from scratch import Database, scratch_database

import cfsql


@contextmanager
def loaded(args: argparse.Namespace, source: object) -> Iterator[tuple[Database, cfsql.Recommender]]:
    with scratch_database(args.work) as database, cfsql.Recommender(database.url) as api:
        api.import_data(source)
        api.configure(**dict(setting.split("=") for setting in args.set))
        yield database, api


def score_set(args: argparse.Namespace, name: str, liked: float, cutoff: int) -> tuple[float, str, float]:
    """The stored lists' nDCG, the live view's share of it, and the seconds of the refresh."""
    train = args.data / "suite" / f"{name}.train.tsv.gz"
    if args.validation:
        kept, test = quality.hold_out(generate.read(train), name.rpartition("-")[2])
        generate.write(kept, train := args.work / f"{name}-validation.data")
    else:
        test = generate.read(args.data / "suite" / f"{name}.test.tsv.gz")
    wanted, share = quality.hits(test, liked), ""
    with loaded(args, train) as (database, api):
        started = time.perf_counter()
        api.refresh(all=True)
        seconds, stored = time.perf_counter() - started, database.lists()
        if args.live:
            some = dict(random.Random(0).sample(sorted(wanted.items()), min(args.live, len(wanted))))
            live = database.first_ten("live_recommendations", some)
            share = f"{quality.ndcg(live, some) / quality.ndcg(stored, some):.3f}"
    return quality.ndcg(stored, wanted, cutoff), share, seconds


def set_rows(args: argparse.Namespace, sets: dict[str, dict]) -> Iterator[list[str]]:
    """The peers were scored on the test files, so they say nothing about a validation split."""
    scores, shares = [], []
    for name, about in sets.items():
        peers, cutoff = (about["peers"], 10) if "peers" in about else (about["published"], 20)
        score, live, seconds = score_set(args, name, about["liked"], cutoff)
        best = max(peers, key=peers.get)
        beside = ["", ""] if args.validation else [f"{peers[best]:.4f} {best}", f"{score / peers[best]:.3f}"]
        yield [name if cutoff == 10 else f"{name}, nDCG@20", f"{score:.4f}", *beside, live, f"{seconds:.1f}"]
        if cutoff == 10:
            scores.append(score)
            shares.append(score / peers[best])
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
    parser.add_argument("--only", nargs="+", metavar="NAME", help="sets, `folds`, `again` or `together`")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME")
    parser.add_argument("--validation", action="store_true", help="score on splits of the training files")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="settings, such as k=100")
    parser.add_argument("--live", type=int, default=1000, metavar="N", help="users to ask the live view for (1000)")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for scratch files")
    args = parser.parse_args()
    if not args.data or not (args.data / "suite/sets.json").exists():
        parser.error("give --data or CFSQL_TEST_DATA: a folder with suite/sets.json, as --help describes")
    sets, shop = json.loads((args.data / "suite/sets.json").read_text()), args.data / "online-retail.csv.gz"
    known = [*sets, *["folds"] * (args.data / "ml-100k").exists(), *["again", "together"] * shop.exists()]
    if unknown := {*(args.only or []), *args.skip} - set(known):
        parser.error(f"there is no {', '.join(unknown)}: choose from {', '.join(known)}")
    chosen = set(args.only or known) - set(args.skip)
    args.work.mkdir(parents=True, exist_ok=True)

    if sets := {name: about for name, about in sets.items() if name in chosen}:
        columns = ["set", "nDCG@10", "best peer", "cfsql ÷ best peer", "live ÷ stored", "refresh seconds"]
        print_table("Validation splits" if args.validation else "Test files", columns, set_rows(args, sets))
    if "folds" in chosen:
        print_table("MovieLens 100K without times", ["fold", "nDCG@10", "RMSE"], fold_rows(args))
    if "again" in chosen:
        rows = repeats.rows(shop, args.work, days_back=repeats.DAYS * args.validation)
        print_table(f"Buying again within {repeats.DAYS} days", ["list", "nDCG@10"], rows)
    if "together" in chosen:
        print_table("Completing a cart, nDCG@10", baskets.COLUMNS, baskets.rows(args.data, args.work, args.validation))


if __name__ == "__main__":
    main()
