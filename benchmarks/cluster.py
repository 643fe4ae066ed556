"""`refresh --all` on single-threaded Dask workers, on loopback."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import dask
import generate
from contenders import cfsql_command
from distributed import LocalCluster
from measure import best, measure
from report import print_table
from scratch import scratch_database


def rows(args: argparse.Namespace, shape: str) -> Iterator[list[str]]:
    with scratch_database(args.work) as database:
        measure([*cfsql_command(database), "import", generate.ratings_file(shape, args.work)])
        refresh, first = [*cfsql_command(database), "refresh", "--all"], None
        for workers in args.workers:
            if workers:
                with LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster:
                    cost = best(measure([*refresh, "--cluster", cluster.scheduler_address]) for _ in range(args.repeat))
            else:
                cost = best(measure(refresh) for _ in range(args.repeat))
            first = first or cost.seconds
            yield [str(workers or "no cluster"), f"{cost.seconds:.1f}", f"{first / cost.seconds:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    generate.add_shapes(parser, ["10m"])
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2], metavar="N", help="0 is no cluster (1 2)")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="timed runs of each (default 1)")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for data")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    for shape in args.shapes:
        print_table(Path(shape).name, ["workers", "seconds", "speed ÷ first row"], rows(args, shape))


if __name__ == "__main__":
    main()
