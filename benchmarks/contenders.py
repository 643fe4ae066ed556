"""Each way from a ratings file to stored lists, run as whole processes."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from environment import PEERS
from measure import Cost, measure
from scratch import Database

CFSQL = [sys.executable, "-m", "cfsql"]
COSINE = {"similarity": "cosine", "scoring": "weighted", "k": "80"}


@dataclass(frozen=True)
class Contender:
    """A `script` in `peers/`, or else cfsql with `settings`. `skips` says why a shape is left out."""

    title: str
    script: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    postgres: bool = False
    makes_lists: bool = True
    skips: Mapping[str, str] = field(default_factory=dict)


CONTENDERS = {
    "cfsql": Contender("cfsql, SQLite"),
    "cfsql-cosine": Contender("cfsql cosine k = 80, SQLite", settings=COSINE),
    "cfsql-postgres": Contender("cfsql, PostgreSQL", postgres=True),
    "cfsql-cosine-postgres": Contender("cfsql cosine k = 80, PostgreSQL", settings=COSINE, postgres=True),
    "pandas": Contender("pandas to SQLite", "pandas_import.py", makes_lists=False),
    "popular": Contender("most popular", "popular.py"),
    "similaripy": Contender("similaripy user cosine k = 80", "similaripy_cosine.py"),
    "implicit": Contender("implicit ALS", "implicit_als.py"),
    "ease": Contender("EASE in NumPy", "ease.py", skips={"sparse": "each movies² matrix takes 10 GB"}),
    "lenskit": Contender("LensKit UserKNN, implicit", "lenskit_knn.py"),
    "surprise": Contender(
        "Surprise KNNWithMeans", "surprise_knn.py", skips=dict.fromkeys(["1m", "10m", "sparse"], "too slow")
    ),
}


def run_peer(python: Path, script: str, ratings: Path, database: Database) -> Cost:
    return measure([python, PEERS / script, ratings, database.url.removeprefix("sqlite:///")])


def run_cfsql(settings: Mapping[str, str], ratings: Path, database: Database) -> dict[str, Cost]:
    command = [*CFSQL, "--db", database.url, *(["--schema", database.schema] if database.schema else [])]
    load = measure([*command, "import", ratings])
    for name, value in settings.items():
        measure([*command, "config", "set", name, value])
    refresh = measure([*command, "refresh", "--all"])
    both = Cost(load.seconds + refresh.seconds, max(load.megabytes, refresh.megabytes))
    return {"import": load, "refresh": refresh, "import + refresh": both}
