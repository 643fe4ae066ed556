"""Time, peak memory and list quality of cfsql beside its peers, as Markdown tables."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import environment
import generate
import quality
from contenders import CONTENDERS, Contender, run_cfsql, run_peer
from measure import CommandError, Cost, best
from scratch import Database, scratch_database

FOLDS = ["u1", "u2", "u3", "u4", "u5"]


@dataclass(frozen=True)
class Bench:
    """Every run starts from an empty database."""

    work: Path
    python: str
    postgres: str | None
    repeat: int

    def run(self, contender: Contender, ratings: Path, database: Database) -> dict[str, Cost]:
        print(f"{contender.title} on {ratings.name}", file=sys.stderr)
        if contender.script is None:
            return run_cfsql(contender.settings, ratings, database)
        cost = run_peer(environment.peer_python(self.work, self.python), contender.script, ratings, database)
        return {"file to lists" if contender.makes_lists else "import": cost}

    def ndcg(self, contender: Contender, train: Path, test: generate.Ints) -> float:
        with scratch_database(self.work, self.postgres if contender.postgres else None) as database:
            self.run(contender, train, database)
            return quality.ndcg(database.lists(), test)

    def costs(self, contender: Contender, ratings: Path) -> dict[str, Cost]:
        runs = []
        for _ in range(self.repeat):
            with scratch_database(self.work, self.postgres if contender.postgres else None) as database:
                runs.append(self.run(contender, ratings, database))
        return {step: best(run[step] for run in runs) for step in runs[0]}


def print_table(heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"### {heading}\n")
    for row in [columns, ["---"] * len(columns), *rows]:
        cells = [cell.replace("|", "\\|") for cell in row] + [""] * (len(columns) - len(row))
        print("|", " | ".join(cells), "|")
    print(flush=True)


def compare_shape(bench: Bench, contenders: Sequence[Contender], shape: str) -> None:
    ratings, train = generate.ratings_file(shape, bench.work), bench.work / f"{shape}-train.data"
    data = generate.read(ratings)
    train_rows, test = quality.hold_out_fifth(data)
    generate.write(train_rows, train)

    rows, reference = [], None
    for contender in contenders:
        if shape in contender.skips:
            rows.append([contender.title, f"not run: {contender.skips[shape]}"])
            continue
        try:
            # Quality comes first, so that the timed runs find their bytecode and libraries cached.
            ndcg = f"{bench.ndcg(contender, train, test):.3f}" if contender.makes_lists else ""
            costs = bench.costs(contender, ratings)
        except CommandError as error:
            rows.append([contender.title, f"failed: {error}"])
            continue
        if contender is CONTENDERS["cfsql"]:
            reference = costs["refresh"].seconds
        for step, (seconds, megabytes) in costs.items():
            ratio = f"{seconds / reference:.2f}" if reference else ""
            figures = [f"{seconds:.2f}", f"{megabytes:.0f}", "" if step == "import" else ndcg, ratio]
            rows.append([contender.title, step, *figures])

    columns = ["contender", "step", f"seconds (best of {bench.repeat})", "peak MB", "nDCG@10"]
    print_table(f"{shape}: {generate.describe(data)}", [*columns, "time ÷ default SQLite refresh"], rows)


def compare_movielens(bench: Bench, contenders: Sequence[Contender], folder: Path) -> None:
    folds = [(folder / f"{fold}.base", generate.read(folder / f"{fold}.test")) for fold in FOLDS]
    rows = []
    for contender in (contender for contender in contenders if contender.makes_lists):
        try:
            scores = [bench.ndcg(contender, train, test) for train, test in folds]
            rows.append([contender.title, *(f"{score:.3f}" for score in [fmean(scores), *scores])])
        except CommandError as error:
            rows.append([contender.title, f"failed: {error}"])
    print_table("MovieLens 100K: nDCG@10", ["contender", "mean", *FOLDS], rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", choices=generate.SHAPES, default=["100k", "1m"])
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, metavar="NAME", help=", ".join(CONTENDERS))
    parser.add_argument("--postgres", metavar="URL", help="also run cfsql in a scratch schema there")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="timed runs of each (default 3)")
    parser.add_argument("--movielens", type=Path, metavar="DIR", help="the ml-100k folder, for its five folds")
    environment.add_options(parser)
    args = parser.parse_args()
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    if args.movielens and not (args.movielens / "u1.base").exists():
        parser.error(f"--movielens needs the ml-100k folder: {args.movielens} has no u1.base")
    if not args.postgres and any(CONTENDERS[name].postgres for name in args.only or []):
        parser.error("the PostgreSQL contenders need --postgres URL")
    return args


def main() -> None:
    args = parse_arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.work, args.python, args.postgres, args.repeat)
    contenders = [
        contender
        for name, contender in CONTENDERS.items()
        if name in (args.only or CONTENDERS) and (args.postgres or not contender.postgres)
    ]
    for shape in args.shapes:
        compare_shape(bench, contenders, shape)
    if args.movielens:
        compare_movielens(bench, contenders, args.movielens)


if __name__ == "__main__":
    main()
