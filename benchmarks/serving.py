"""What a request to `cfsql serve` costs over the API call, and how the server holds up beside a refresh and an import.

It needs the serve extra and psutil. It ends with status 1 if any request or job failed.
"""

import argparse
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from itertools import batched, count
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Event
from urllib.parse import urlencode

import generate
import psutil
import sqlalchemy as sa
from contenders import cfsql_command
from report import print_table
from scratch import Database, scratch_database

import cfsql

ENDPOINTS = ("recommend", "explain", "similar", "popular")
WARM_UP = 5
MEMORY_PERIODS = 6
NEW_USERS = 1000
RATINGS_OF_A_NEW_USER = 20


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=120))


@dataclass(frozen=True)
class Keys:
    users: list[str]
    movies: list[str]

    def arguments(self, endpoint: str, random: Random) -> dict[str, str]:
        """Return arguments for the endpoint, about a random user or movie."""
        user = {"user": random.choice(self.users)}
        movie = {"movie": random.choice(self.movies)}
        return {"recommend": user, "explain": user | movie, "similar": movie, "popular": {}}[endpoint]


@dataclass
class Tally:
    """What one client saw: the seconds of each answer, and each failure."""

    seconds: list[float] = field(default_factory=list)
    failures: Counter[str] = field(default_factory=Counter)


@contextmanager
def serving(database: Database) -> Iterator[Server]:
    command = ["env", "-u", "CFSQL_TOKEN", *cfsql_command(database), "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, ThreadPoolExecutor(1) as beside:
        try:
            first_line = process.stderr.readline()
            beside.submit(sys.stderr.writelines, process.stderr)  # a full pipe would stall the server
            port = re.search(r":(\d+)/", first_line) or sys.exit(first_line)
            yield Server(int(port[1]), psutil.Process(process.pid))
        finally:
            process.terminate()


def get(connection: HTTPConnection, endpoint: str, arguments: dict[str, str]) -> None:
    connection.request("GET", f"/api/{endpoint}?{urlencode(arguments)}")
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise HTTPException(f"{response.status} {body.decode()}")


def seconds_of(call: Callable[..., object], *arguments: object, **named: object) -> float:
    started = time.perf_counter()
    call(*arguments, **named)
    return time.perf_counter() - started


def request_cost(server: Server, api: cfsql.Recommender, keys: Keys, endpoint: str, repeat: int) -> list[str]:
    """Ask each question both ways. The two take turns at going first, since the second finds the pages cached."""
    random = Random(0)
    method = getattr(api, endpoint)
    direct, served = [], []
    with server.connect() as connection:
        for turn in range(WARM_UP + repeat):
            arguments = keys.arguments(endpoint, random)
            if turn % 2:
                direct.append(seconds_of(method, **arguments))
            served.append(seconds_of(get, connection, endpoint, arguments))
            if not turn % 2:
                direct.append(seconds_of(method, **arguments))
    added = [over_http - in_process for over_http, in_process in zip(served, direct, strict=True)]
    return [f"`{endpoint}`", *(f"{1000 * median(seconds[WARM_UP:]):.1f}" for seconds in (direct, served, added))]


def keep_asking(server: Server, keys: Keys, seed: int, stop: Event) -> Tally:
    random = Random(seed)
    tally = Tally()
    with server.connect() as connection:
        while not stop.is_set():
            endpoint = random.choice(ENDPOINTS)
            try:
                tally.seconds.append(seconds_of(get, connection, endpoint, keys.arguments(endpoint, random)))
            except (OSError, HTTPException) as error:
                tally.failures[f"{endpoint}: {error!r}"] += 1
                connection.close()
    return tally


def keep_writing(database: Database, keys: Keys, seconds: float, work: Path) -> int:
    """Import new users and refresh all lists, in turn, until the time is up. Return the number of rounds."""
    random = Random(0)
    deadline = time.monotonic() + seconds
    with TemporaryDirectory(dir=work) as folder:
        more = Path(folder) / "more.csv"
        for round_ in count(1):
            lines = [
                f"new-{round_}-{user},{movie},{random.randint(1, 5)}\n"
                for user in range(NEW_USERS)
                for movie in random.sample(keys.movies, RATINGS_OF_A_NEW_USER)
            ]
            more.write_text("user,movie,rating\n" + "".join(lines))
            run(database, "import", more)
            run(database, "refresh", "--all")
            if time.monotonic() > deadline:
                return round_


def under_load(server: Server, database: Database, keys: Keys, args: argparse.Namespace) -> tuple[list[list[str]], int]:
    """Return the rows of the report, and the number of failed requests."""
    stop = Event()
    megabytes = []
    started = time.monotonic()
    with ThreadPoolExecutor(args.clients + 1) as threads:
        clients = [threads.submit(keep_asking, server, keys, seed, stop) for seed in range(args.clients)]
        writer = threads.submit(keep_writing, database, keys, args.seconds, args.work)
        try:
            while not writer.done():
                time.sleep(0.2)
                megabytes.append(server.process.memory_info().rss / 1e6)
        finally:
            stop.set()

    tallies = [client.result() for client in clients]
    seconds = [each for tally in tallies for each in tally.seconds]
    failures = sum((tally.failures for tally in tallies), Counter())
    percentiles = quantiles(seconds, n=100)
    periods = batched(megabytes, len(megabytes) // MEMORY_PERIODS + 1, strict=False)
    rows = [
        ["seconds", f"{time.monotonic() - started:.0f}"],
        ["rounds of `import` and `refresh --all`", str(writer.result())],
        ["answers", f"{len(seconds):,}"],
        ["failed requests", f"{failures.total():,}"],
        ["median and 99th percentile, ms", f"{1000 * percentiles[49]:,.0f} and {1000 * percentiles[98]:,.0f}"],
        ["the server's peak MB in each sixth of the time", ", ".join(f"{max(period):.0f}" for period in periods)],
    ]
    return rows + [[failure, str(times)] for failure, times in failures.most_common(5)], failures.total()


def run(database: Database, *arguments: str | Path) -> None:
    done = subprocess.run([*cfsql_command(database), *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"cfsql {arguments[0]} failed: {done.stderr}")


def read_keys(database: Database) -> Keys:
    with database.connect() as connection:
        users = connection.scalars(sa.text("SELECT key FROM users ORDER BY id")).all()
        movies = connection.scalars(sa.text("SELECT key FROM movies ORDER BY id")).all()
    return Keys(list(users), list(movies))


def measure_shape(shape: str, args: argparse.Namespace) -> int:
    """Print both tables for one data set, and return the number of failed requests."""
    name = f"{Path(shape).name} on {'PostgreSQL' if args.postgres else 'SQLite'}"
    with scratch_database(args.work, args.postgres) as database:
        run(database, "import", generate.ratings_file(shape, args.work))
        run(database, "refresh")
        keys = read_keys(database)
        with serving(database) as server, cfsql.Recommender(database.url, schema=database.schema) as api:
            costs = (request_cost(server, api.read_only(), keys, endpoint, args.repeat) for endpoint in ENDPOINTS)
            print_table(f"{name}: median ms", ["endpoint", "API call", "request", "added"], costs)
            rows, failed = under_load(server, database, keys, args)
            print_table(f"{name}: {args.clients} clients beside a writer", ["what", "figure"], rows)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    generate.add_shapes(parser)
    parser.add_argument("--repeat", type=int, default=100, metavar="N", help="questions to each endpoint (default 100)")
    parser.add_argument("--clients", type=int, default=16, metavar="N", help="clients at once (default 16)")
    parser.add_argument("--seconds", type=float, default=60, help="the least time under load (default 60)")
    parser.add_argument("--postgres", metavar="URL", help="run in a scratch schema there, not on SQLite")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for data")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    failed = sum(measure_shape(shape, args) for shape in args.shapes)
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
