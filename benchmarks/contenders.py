"""Each way from a ratings file to stored lists, run as whole processes."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from environment import PEERS
from measure import Cost, measure
from scratch import Database

import cfsql

CHECKOUT = Path(cfsql.__file__).parent.parent
COSINE = {"similarity": "cosine", "scoring": "weighted", "k": "80"}
SURPRISE = "scikit-surprise>=1.1.5"


@dataclass(frozen=True)
class Contender:
    """A `script` in `peers/`, or else cfsql with `settings`. One with `extra` packages runs only when it is named."""

    title: str
    script: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    checkout: Path = CHECKOUT
    postgres: bool = False
    makes_lists: bool = True
    extra: tuple[str, ...] = ()
    most_movies: float = inf


CONTENDERS = {
    "cfsql": Contender("cfsql, SQLite"),
    "cfsql-cosine": Contender("cfsql cosine k = 80, SQLite", settings=COSINE),
    "cfsql-postgres": Contender("cfsql, PostgreSQL", postgres=True),
    "cfsql-cosine-postgres": Contender("cfsql cosine k = 80, PostgreSQL", settings=COSINE, postgres=True),
    "pandas": Contender("pandas to SQLite", "pandas_import.py", makes_lists=False),
    "popular": Contender("most popular", "popular.py"),
    "similaripy": Contender("similaripy user cosine k = 80", "similaripy_cosine.py"),
    "implicit-als": Contender("implicit ALS", "implicit_als.py"),
    "implicit-cosine": Contender("implicit item cosine", "implicit_cosine.py"),
    "ease": Contender("EASE in NumPy", "ease.py", most_movies=20_000),
    "lenskit": Contender("LensKit UserKNN, implicit", "lenskit_knn.py", extra=("lenskit>=2025.8",)),
    "surprise": Contender("Surprise KNNWithMeans", "surprise_knn.py", extra=(SURPRISE,), most_movies=2_000),
}


def cfsql_command(database: Database, checkout: Path = CHECKOUT) -> list[str]:
    """With -P, the current folder cannot stand in for the checkout."""
    schema = ["--schema", database.schema] if database.schema else []
    return ["env", f"PYTHONPATH={checkout}", sys.executable, "-P", "-m", "cfsql", "--db", database.url, *schema]


def run_peer(python: Path, script: str, ratings: Path, database: Database) -> Cost:
    return measure([python, PEERS / script, ratings, database.url.removeprefix("sqlite:///")])


def run_cfsql(contender: Contender, ratings: Path, database: Database) -> dict[str, Cost]:
    command = cfsql_command(database, contender.checkout)
    load = measure([*command, "import", ratings])
    for name, value in contender.settings.items():
        measure([*command, "config", "set", name, value])
    refresh = measure([*command, "refresh", "--all"])
    both = Cost(load.seconds + refresh.seconds, max(load.megabytes, refresh.megabytes))
    costs = {"import": load, "refresh": refresh, "import + refresh": both}
    if contender.settings == COSINE:  # `--all` also builds the links, which this scoring does not use
        for k in ("1", COSINE["k"]):  # a change makes every list due
            measure([*command, "config", "set", "k", k])
        costs["refresh, lists alone"] = measure([*command, "refresh"])
    return costs
