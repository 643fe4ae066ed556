"""`refresh --all` on one and on two single-threaded Dask workers, on loopback."""

import argparse
from pathlib import Path

import dask
import generate
from contenders import CFSQL
from distributed import LocalCluster
from measure import measure
from scratch import scratch_database

USERS = 25_000
"""Of the 10m shape: about a minute for one worker."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for data")
    work = parser.parse_args().work
    work.mkdir(parents=True, exist_ok=True)
    rows = generate.read(generate.ratings_file("10m", work))
    generate.write(rows[rows[:, 0] <= USERS], ratings := work / "cluster.data")
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    with scratch_database(work) as database:
        command = [*CFSQL, "--db", database.url]
        measure([*command, "import", ratings])
        for workers in (1, 2):
            with LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster:
                cost = measure([*command, "refresh", "--all", "--cluster", cluster.scheduler_address])
            print(f"{workers} of Dask's workers: {cost.seconds:.1f} s")
        print(f"No cluster: {measure([*command, 'refresh', '--all']).seconds:.1f} s")


if __name__ == "__main__":
    main()
