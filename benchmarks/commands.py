"""The time of each command as a whole process, and of each API method and documented query in a warm one.

To time another checkout's API, put it on PYTHONPATH. What it lacks is shown as failed.
"""

import argparse
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, product
from pathlib import Path
from statistics import median

import generate
import sqlalchemy as sa
from contenders import cfsql_command
from measure import best, measure
from report import print_table
from scratch import Database, scratch_database

import cfsql

type Step = tuple[str, Callable[[], str]]

DOCS = Path(__file__).parent.parent / "docs"
UNBOUNDED = """SELECT theirs.user_id, count(*), sum(mine.rating), sum(theirs.rating), sum(mine.rating * theirs.rating)
    FROM ratings AS mine JOIN ratings AS theirs ON theirs.movie_id = mine.movie_id
    WHERE mine.user_id = {0} AND theirs.user_id != {0} GROUP BY theirs.user_id"""
"""What every answer ran in release 0.1.0."""
VIEW = "SELECT movie_id, score FROM {} WHERE user_id = {} ORDER BY score DESC LIMIT 10"
CART = """SELECT linked_movie_id, sum(weight) AS score FROM movie_links
    WHERE movie_id IN {0} AND linked_movie_id NOT IN {0} GROUP BY linked_movie_id ORDER BY score DESC LIMIT 10"""


def warm(call: Callable[[], object], repeat: int) -> str:
    """The median. It stops repeating after two seconds."""
    seconds: list[float] = []
    while len(seconds) < repeat and sum(seconds) < 2:
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return f"{median(seconds) * 1000:,.{1 if median(seconds) > 0.001 else 2}f} ms"


def cold(command: list[object], repeat: int = 1) -> str:
    costs = [measure(list(map(str, command)))]
    while len(costs) < repeat and sum(cost.seconds for cost in costs) < 2:
        costs.append(measure(list(map(str, command))))
    return "{:.2f} s, {:.0f} MB".format(*best(costs))


def plain(database: Database, query: str, values: dict[str, object], repeat: int) -> str:
    with database.connect() as connection:
        if connection.dialect.name == "postgresql":  # SQLite's driver reads :name itself
            query = str(sa.text(query).compile(connection))
        driver = connection.connection.driver_connection
        return warm(lambda: driver.execute(query, values).fetchall(), repeat)


def documented() -> Iterator[tuple[str, str]]:
    """The SELECTs of the docs that read only cfsql's tables, each under the comment or else the heading above it."""
    for page in sorted(DOCS.glob("*.md")):
        text = page.read_text()
        for block in re.finditer(r"```sql\n(.*?)```", text, re.S):
            heading = re.findall(r"^#+ (.*)", text[: block.start()], re.M)[-1]
            for comment, query in re.findall(r"(?:\A|(?<=;\n))\n*((?:--.*\n)*)((?:SELECT|WITH)[^;]*);", block[1]):
                if not re.search(r"\bproducts\b|\bcfsql\.", query):
                    yield f"{page.name}: {' '.join((comment or heading).strip('- ').split())[:50]}", query


def steps(args: argparse.Namespace, database: Database, api: cfsql.Recommender) -> Iterator[Step]:
    """In an order in which each finds what it needs."""
    with database.connect() as connection:
        users, movies = (
            connection.execute(sa.text(f"SELECT {side}, count(*) FROM ratings GROUP BY 1 ORDER BY 2 DESC, 1")).all()
            for side in ("user_id", "movie_id")
        )
        values = cycle(connection.scalars(sa.text("SELECT rating FROM ratings LIMIT 100")).all())
    mean = sum(count for _, count in users) / len(users)
    user, heaviest = min(users, key=lambda row: abs(row[1] - mean))[0], users[0][0]
    movie, other, cart = movies[0][0], movies[1][0], (movies[5][0], movies[50][0], movies[len(movies) // 4][0])
    api.import_data({"movie": m, "title": f"Film {m}", "genres": f"Genre {m % 10}"} for m, _ in movies)
    more = args.work / "more.data"
    pairs = product(users[-10:], movies[:10])
    more.write_text("".join(f"{u}\t{m}\t{next(values)}\t{int(time.time())}\n" for (u, _), (m, _) in pairs))

    def command(words: str, *paths: Path, repeat: int = args.repeat, note: str = "") -> Step:
        line = [*cfsql_command(database), *words.split(), *paths]
        return f"`{re.sub(r' [0-9].*', '', words)}`{note}", partial(cold, line, repeat)

    yield command(f"recommend {user}", repeat=1, note=", which builds the links")
    yield command("refresh --all", repeat=1)
    bare = [sys.executable, "-c", "import sqlalchemy.orm, click, numpy"]
    yield "Python with SQLAlchemy, click, NumPy", partial(cold, bare, args.repeat)
    yield from map(command, [f"recommend {user}", f"recommend --again {user}", "status"])

    queries = dict(documented()) | {"a cart of three": CART.format(cart)}
    for name, who in {"average user": user, "heaviest user": heaviest}.items():
        yield f"API: `recommend`, {name}", partial(warm, partial(api.recommend, who), args.repeat)
        queries[f"the unbounded aggregate, {name}"] = UNBOUNDED.format(who)
        for view in ("live_recommendations", "repeat_recommendations"):
            queries[f"`{view}`, {name}"] = VIEW.format(view, who)
    bound = {"user": user, "key": str(user), "movie": movie, "other": other, "genre": "Genre 1", "skipped": 10}
    for name, query in queries.items():
        yield f"SQL: {name}", partial(plain, database, query, bound, args.repeat)

    calls = {
        "`recommend` for a cart of three": lambda: api.recommend(rated=dict.fromkeys(cart, 5)),
        "`recommend`, again": lambda: api.recommend(user, again=True),
        "`neighbors`": lambda: api.neighbors(user),
        "`predict`": lambda: api.predict(user, movie),
        "`explain`": lambda: api.explain(user, movie),
        "`similar`, most rated movie": lambda: api.similar(movie),
        "`popular`": api.popular,
        "`popular`, trending": lambda: api.popular(trending=True),
        "`search`": lambda: api.search("film 12"),
        "`status`": api.status,
        "`settings`": api.settings,
        "`rate`, then `recommend`": lambda: (api.rate(user, movie, 1), api.recommend(user)),
        "`rate`, then `unrate`": lambda: (api.rate(user, movie, 1), api.unrate(user, movie)),
        "`dismiss`, then `undismiss`": lambda: (api.dismiss(user, other), api.undismiss(user, other)),
    }
    for name, call in calls.items():
        yield f"API: {name}", partial(warm, call, args.repeat)
    yield command(f"dismiss {user} {other}")
    yield command("import", more, repeat=1, note=" of 100 more")
    yield command("refresh", repeat=1, note=" of those 10 users")
    yield "API: `hide`, then `unhide`", partial(warm, lambda: (api.hide(other), api.unhide(other)), args.repeat)
    yield "API: `forget`, heaviest user", partial(warm, lambda: api.forget(heaviest), 1)
    if args.only or mean * len(users) <= 1_000_000:
        yield "API: `export` of ratings", partial(warm, lambda: deque(api.export("ratings").rows, 0), 1)
        yield from (command(words, repeat=1) for words in ("refresh --similar", "migrate", "evaluate", "tune"))


def rows(args: argparse.Namespace, shape: str) -> Iterator[list[str]]:
    with scratch_database(args.work, args.postgres) as database:
        yield ["`import`", cold([*cfsql_command(database), "import", generate.ratings_file(shape, args.work)])]
        with cfsql.Recommender(database.url, schema=database.schema) as api:
            for name, step in steps(args, database, api):
                if re.search(args.only, name) and not (args.skip and re.search(args.skip, name)):
                    try:
                        yield [name, step()]
                    except Exception as error:
                        yield [name, "failed: " + str(error).partition("\n")[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    generate.add_shapes(parser)
    parser.add_argument("--only", default="", metavar="REGEX", help="rows to run; slow ones past 1M ratings need it")
    parser.add_argument("--skip", metavar="REGEX", help="rows to leave out, such as 'tune|--all'")
    parser.add_argument("--repeat", type=int, default=7, metavar="N", help="runs of each quick step (default 7)")
    parser.add_argument("--postgres", metavar="URL", help="run in a scratch schema there, not on SQLite")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for data")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for shape in args.shapes:
        heading = f"{Path(shape).name} on {'PostgreSQL' if args.postgres else 'SQLite'}"
        print_table(heading, ["step", "time"], rows(args, shape))


if __name__ == "__main__":
    main()
