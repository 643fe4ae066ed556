"""The time of each command as a whole process, and of each API method in a warm one, as Markdown tables."""

import argparse
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import generate
import numpy as np
from compare import print_table
from contenders import CFSQL
from measure import best, measure
from scratch import Database, connect, scratch_database

import cfsql
from cfsql.method.scale import Scale
from cfsql.store.statistics import USERS
from cfsql.sums.aggregate import aggregate

Row = tuple[str, str]


def warm(call: Callable[[], object], repeat: int = 9) -> str:
    seconds = []
    for _ in range(repeat):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return f"{median(seconds) * 1000:,.{median(seconds) < 0.01:d}f} ms"


def cold(command: list[object], repeat: int = 1) -> str:
    seconds, megabytes = best(measure(list(map(str, command))) for _ in range(repeat))
    return f"{seconds:.2f} s, {megabytes:.0f} MB"


def plain_sql(database: Database, user: int) -> tuple[str, str]:
    """The aggregate that the default similarity needs, and reading a stored list."""
    with connect(database.url) as connection:
        if database.schema:
            connection.exec_driver_sql(f"SET search_path = {database.schema}")
        query = aggregate(USERS, user, ["n", "x", "y", "xy"], Scale(False, 1, 5)).compile(
            compile_kwargs={"literal_binds": True}
        )
        listed = f"SELECT movie_id, score FROM recommendations WHERE user_id = {user} ORDER BY rank"
        driver = connection.connection.driver_connection
        return warm(lambda: driver.execute(str(query)).fetchall()), warm(lambda: driver.execute(listed).fetchall())


def timings(database: Database, ratings: Path, work: Path) -> Iterator[Row]:
    command: list[object] = [*CFSQL, "--db", database.url, *(["--schema", database.schema] if database.schema else [])]
    data = generate.read(ratings)
    users, counts = np.unique(data[:, 0], return_counts=True)
    usual, heaviest = int(users[np.abs(counts - counts.mean()).argmin()]), int(users[counts.argmax()])
    movie, small = int(np.bincount(data[:, 1]).argmax()), len(data) <= 1_000_000

    yield "`import`", cold([*command, "import", ratings])
    yield "`refresh --all`", cold([*command, "refresh", "--all"])
    generate.write(np.array([(user, m, 5, 2**31 - 1) for user in users[:10] for m in data[:10, 1]]), work / "more.data")
    yield "`import` of 100 more", cold([*command, "import", work / "more.data"])
    yield "`refresh` of those 10 users", cold([*command, "refresh"])
    yield "Python with SQLAlchemy, click, NumPy", cold([sys.executable, "-c", "import sqlalchemy.orm, click, numpy"], 5)
    yield "`recommend`", cold([*command, "recommend", usual], 5)

    with closing(cfsql.Recommender(database.url, schema=database.schema)) as api:
        api.import_data({"movie": int(number), "title": f"Film {number}"} for number in np.unique(data[:, 1]))
        for name, user in {"average user": usual, "heaviest user": heaviest}.items():
            yield f"SQL: the aggregate, {name}", plain_sql(database, user)[0]
            yield f"API: `recommend`, {name}", warm(lambda user=user: api.recommend(user))
        yield "SQL: a stored list", plain_sql(database, usual)[1]
        calls = {
            "`rate`, then `recommend`": lambda: (api.rate(usual, movie, 4), api.recommend(usual)),
            "`rate`": lambda: api.rate(usual, movie, 4),
            "`recommend` for a visitor": lambda: api.recommend(rated=dict.fromkeys(data[:5, 1].tolist(), 5)),
            "`neighbors`": lambda: api.neighbors(usual),
            "`predict`": lambda: api.predict(usual, movie),
            "`explain`": lambda: api.explain(usual, movie),
            "`similar`, most rated movie": lambda: api.similar(movie),
            "`popular`": api.popular,
            "`search`": lambda: api.search("film 12"),
            "`status`": api.status,
            "`hide`, then `unhide`": lambda: (api.hide(data[0, 1]), api.unhide(data[0, 1])),
        }
        for name, call in calls.items():
            yield f"API: {name}", warm(call, 5)
        yield "API: `forget`", warm(lambda: api.forget(heaviest), 1)
        yield "API: `export` of ratings", warm(lambda: deque(api.export("ratings").rows, 0), 1)
    if small:
        yield "`evaluate`", cold([*command, "evaluate"])
        yield "`tune`", cold([*command, "tune"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=generate.SHAPES, default=["100k", "1m"])
    parser.add_argument("--postgres", metavar="URL", help="also run in a scratch schema there")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for data")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name, url in {"SQLite": None, **({"PostgreSQL": args.postgres} if args.postgres else {})}.items():
        columns = []
        for shape in args.shapes:
            with scratch_database(args.work, url) as database:
                columns.append(dict(timings(database, generate.ratings_file(shape, args.work), args.work)))
        steps = max(columns, key=len)
        print_table(name, ["", *args.shapes], [[step, *(column.get(step, "") for column in columns)] for step in steps])


if __name__ == "__main__":
    main()
