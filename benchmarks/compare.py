"""Time, peak memory and list quality of cfsql beside its peers, as Markdown tables."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import environment
import generate
import numpy as np
import quality
from contenders import CONTENDERS, Contender, run_cfsql, run_peer
from measure import CommandError, Cost, best
from report import print_table
from scratch import Database, scratch_database


def run(args: argparse.Namespace, contender: Contender, ratings: Path, database: Database) -> dict[str, Cost]:
    if contender.script is None:
        return run_cfsql(contender, ratings, database)
    python = args.peers or environment.peer_python(args.work, *contender.extra)
    cost = run_peer(python, contender.script, ratings, database)
    return {"file to lists" if contender.makes_lists else "import": cost}


def shape_rows(args: argparse.Namespace, contenders: Sequence[Contender], shape: str) -> Iterator[list[str]]:
    """Every run starts from an empty database."""
    ratings, wanted, reference = generate.ratings_file(shape, args.work), None, None
    known = generate.SHAPES.get(shape)
    movies = known.movies if known else len(np.unique(generate.read(ratings)[:, 1]))
    if args.liked is not None:
        train, test = quality.hold_out(generate.read(ratings))
        generate.write(train, ratings := args.work / "train.data")
        wanted = quality.hits(test, args.liked)

    for contender in contenders:
        if movies > contender.most_movies:
            yield [contender.title, f"not run on over {contender.most_movies:,} movies"]
            continue
        runs, ndcg = [], ""
        try:
            for _ in range(args.repeat):
                with scratch_database(args.work, args.postgres if contender.postgres else None) as database:
                    runs.append(run(args, contender, ratings, database))
                    if wanted and contender.makes_lists and not ndcg:
                        ndcg = f"{quality.ndcg(database.lists(), wanted):.3f}"
        except CommandError as error:
            yield [contender.title, f"failed: {error}"]
            continue
        costs = {step: best(run[step] for run in runs) for step in runs[0]}
        if contender is CONTENDERS["cfsql"]:
            reference = costs["refresh"].seconds
        for step, (seconds, megabytes, _) in costs.items():
            ratio = f"{seconds / reference:.2f}" if reference else ""
            yield [contender.title, step, f"{seconds:.2f}", f"{megabytes:.0f}", ratio, "" if step == "import" else ndcg]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    generate.add_shapes(parser)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, metavar="NAME", help=", ".join(CONTENDERS))
    parser.add_argument("--checkout", type=Path, metavar="DIR", help="also run the cfsql in this folder")
    parser.add_argument("--postgres", metavar="URL", help="also run cfsql in a scratch schema there")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="timed runs of each (default 1)")
    parser.add_argument("--liked", type=float, help="hold out a fifth, and score the lists with this as the lowest hit")
    environment.add_options(parser)
    args = parser.parse_args()
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    if not args.postgres and any(CONTENDERS[name].postgres for name in args.only or []):
        parser.error("the PostgreSQL contenders need --postgres URL")
    if args.checkout and not (args.checkout / "cfsql/__main__.py").exists():
        parser.error(f"{args.checkout} is no checkout of cfsql")

    args.work.mkdir(parents=True, exist_ok=True)
    usual = [name for name, one in CONTENDERS.items() if not one.extra and (args.postgres or not one.postgres)]
    contenders = [contender for name, contender in CONTENDERS.items() if name in (args.only or usual)]
    if args.checkout:
        contenders.append(Contender(f"cfsql in {args.checkout.name}, SQLite", checkout=args.checkout.resolve()))
    columns = ["contender", "step", f"seconds (best of {args.repeat})", "peak MB", "time ÷ default SQLite refresh"]
    for shape in args.shapes:
        heading = Path(shape).name + ", less a random fifth" * (args.liked is not None)
        print_table(heading, [*columns, "nDCG@10"], shape_rows(args, contenders, shape))


if __name__ == "__main__":
    main()
