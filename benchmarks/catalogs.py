"""What linking a catalog costs: the CPU time and the peak memory of `refresh` on descriptions without ratings.

A description has 60 words on average. Half are drawn from a vocabulary in which the r-th word has a share of about
1 / r, and half in the same way from the words of one of many topics.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import generate
import numpy as np
from measure import measure
from report import print_table
from scratch import scratch_database

import cfsql

SIZES = (10_000, 100_000)
VOCABULARY = 200_000
WORDS_OF_A_TOPIC = 300
MOVIES_OF_A_TOPIC = 200


def catalog(size: int) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(size)
    topics = rng.integers(VOCABULARY, size=(size // MOVIES_OF_A_TOPIC + 1, WORDS_OF_A_TOPIC))
    for movie in range(size):
        half = rng.integers(10, 51)
        common = (VOCABULARY ** rng.random(half)).astype(int)
        topical = rng.choice(topics)[(WORDS_OF_A_TOPIC ** rng.random(half)).astype(int)]
        description = " ".join(f"w{word}" for word in [*common, *topical])
        yield {"movie": movie, "title": f"Item {movie}", "description": description}


def refresh_cost(url: str) -> tuple[float, float]:
    """Return the CPU seconds and the megabytes of a refresh in a process of its own."""
    before = os.times()
    cost = measure([sys.executable, "-m", "cfsql", "--db", url, "refresh"])
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, cost.megabytes


def rows(work: Path) -> Iterator[list[str]]:
    """The smallest catalog is linked once before, so that no figure includes compiling."""
    seconds = []
    for run, size in enumerate([SIZES[0], *SIZES]):
        with scratch_database(work) as database, cfsql.Recommender(database.url) as api:
            api.import_data(catalog(size))
            fit_seconds, megabytes = refresh_cost(database.url)
            api.import_data([next(catalog(size)) | {"movie": size}])
            added_seconds, _ = refresh_cost(database.url)
        if run:
            seconds.append(fit_seconds)
            growth = fit_seconds / seconds[0]
            yield [f"{size:,}", f"{fit_seconds:.1f}", f"{growth:.1f}", f"{megabytes:,.0f}", f"{added_seconds:.1f}"]


def print_costs(work: Path) -> None:
    columns = ["descriptions", "CPU seconds", "÷ the smallest", "peak MB", "CPU seconds for one more title"]
    print_table("Linking a catalog", columns, rows(work))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for scratch files")
    folder = parser.parse_args().work
    folder.mkdir(parents=True, exist_ok=True)
    print_costs(folder)
