"""The time of every command, API method, endpoint and documented query, with a column for each data set and database.

A command is a whole process, and the rest run in a warm one. It needs the serve extra and psutil.
"""

import argparse
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import generate
import sqlalchemy as sa
from contenders import cfsql_command
from measure import measure
from report import print_table
from scratch import Database, scratch_database
from serving import get, serving

import cfsql

type Timing = Callable[[], float]
"""Runs something, and returns its seconds."""
type Step = tuple[str, Timing]

DOCS = Path(__file__).parent.parent / "docs"
SECONDS_FOR_A_STEP = 2
IMPORTS = "import sqlalchemy.orm, click, numpy"
GENRES = 20
TAGS = 500


@dataclass(frozen=True)
class Site:
    """A database with ratings, and the ids that the questions are about."""

    database: Database
    user: int
    """One with the mean number of ratings."""
    heaviest_user: int
    light_users: list[int]
    movies: list[int]
    """All of them, the most rated first."""
    rating: float
    """One that is on the scale."""

    @classmethod
    def read(cls, database: Database) -> Site:
        counting = "SELECT {0}, count(*) FROM ratings GROUP BY {0} ORDER BY count(*) DESC, {0}"
        with database.connect() as connection:
            users = dict(connection.execute(sa.text(counting.format("user_id"))).all())
            movies = connection.scalars(sa.text(counting.format("movie_id"))).all()
            rating = connection.scalar(sa.text("SELECT max(rating) FROM ratings"))
        mean = sum(users.values()) / len(users)
        typical = min(users, key=lambda user: abs(users[user] - mean))
        heaviest_first = list(users)
        return cls(database, typical, heaviest_first[0], heaviest_first[-10:], list(movies), rating)

    @property
    def cart(self) -> list[int]:
        """A bestseller, a well-known movie and a little-known one."""
        return [self.movies[5], self.movies[50], self.movies[len(self.movies) // 4]]


def in_process(call: Callable[..., object], *arguments: object, **named: object) -> Timing:
    def timing() -> float:
        started = time.perf_counter()
        call(*arguments, **named)
        return time.perf_counter() - started

    return timing


def command(database: Database, *words: object) -> Timing:
    return lambda: measure([*cfsql_command(database), *map(str, words)]).seconds


def repeated(timing: Timing, repeat: int) -> Timing:
    """Return a timing that gives the median of several runs. A slow step gets fewer."""

    def median_seconds() -> float:
        seconds = [timing()]
        while len(seconds) < repeat and sum(seconds) < SECONDS_FOR_A_STEP:
            seconds.append(timing())
        return median(seconds)

    return median_seconds


def after(preparation: Callable[[], object], timing: Timing) -> Timing:
    """Return a timing that first does something else, whose time does not count."""

    def prepared() -> float:
        preparation()
        return timing()

    return prepared


def write_catalog(site: Site, path: Path) -> Path:
    lines = [f"{id_},Film {id_},Genre {id_ % GENRES},tag-{id_ % TAGS},{1970 + id_ % 50}\n" for id_ in site.movies]
    path.write_text("movie,title,genres,tags,year\n" + "".join(lines))
    return path


def write_more_ratings(site: Site, path: Path) -> Path:
    pairs = product(site.light_users, site.movies[:10])
    path.write_text("".join(f"{user}\t{movie}\t{site.rating}\t{int(time.time())}\n" for user, movie in pairs))
    return path


def reading_commands(site: Site) -> Iterator[Step]:
    user = site.user
    movie = site.movies[0]
    yield "Python with SQLAlchemy, click and NumPy", lambda: measure([sys.executable, "-c", IMPORTS]).seconds
    for name, *arguments in (
        ["recommend", user],
        ["neighbors", user],
        ["predict", user, movie],
        ["explain", user, movie],
        ["similar", movie],
        ["together", movie],
        ["popular"],
        ["search", "film 12"],
        ["status"],
        ["config"],
    ):
        yield f"`cfsql {name}`", command(site.database, name, *arguments)
    yield "`cfsql refresh`, nothing due", command(site.database, "refresh")


def reading_methods(site: Site, api: cfsql.Recommender) -> Iterator[Step]:
    user = site.user
    movie = site.movies[0]
    cart = dict.fromkeys(site.cart, site.rating)
    yield "`recommend`", in_process(api.recommend, user)
    yield "`recommend`, heaviest user", in_process(api.recommend, site.heaviest_user)
    yield "`recommend`, by genre", in_process(api.recommend, user, genre="Genre 1")
    yield "`recommend`, varied", in_process(api.recommend, user, varied=True)
    yield "`recommend`, a visitor's cart", in_process(api.recommend, rated=cart)
    yield "`recommend`, a user's cart", in_process(api.recommend, user, rated=cart)
    yield "`recommend`, again", in_process(api.recommend, user, again=True)
    yield "`recommend`, unknown user", in_process(api.recommend, "nobody", or_trending=True)
    yield "`neighbors`", in_process(api.neighbors, user)
    yield "`predict`", in_process(api.predict, user, movie)
    yield "`explain`", in_process(api.explain, user, movie)
    yield "`similar`, most rated movie", in_process(api.similar, movie)
    yield "`similar`, median movie", in_process(api.similar, site.movies[len(site.movies) // 2])
    yield "`together`", in_process(api.together, site.cart)
    yield "`popular`", in_process(api.popular)
    yield "`popular`, trending", in_process(api.popular, trending=True)
    yield "`search`", in_process(api.search, "film 12")
    yield "`history`", in_process(api.history, user)
    yield "`movie`", in_process(api.movie, movie)
    yield "`find_users`", in_process(api.find_users, "1")
    yield "`find_movies`", in_process(api.find_movies, "1")
    for name in ("facets", "activity", "status", "blend", "settings", "scale", "event_kinds"):
        yield f"`{name}`", in_process(getattr(api, name))


def endpoints(site: Site) -> Iterator[Step]:
    user = {"user": site.user}
    movie = {"movie": site.movies[0]}
    arguments = {
        **dict.fromkeys(["recommend", "neighbors", "history"], user),
        **dict.fromkeys(["similar", "together", "movie"], movie),
        **dict.fromkeys(["find_users", "find_movies"], frozendict(prefix="1")),
        **dict.fromkeys(["popular", "facets", "activity", "status", "blend", "scale"], frozendict()),
        "explain": user | movie,
        "search": {"text": "film 12"},
    }
    with serving(site.database) as server:

        def request(name: str) -> None:
            with server.connect() as connection:
                get(connection, name, dict(arguments[name]))

        for name in arguments:
            yield f"`GET /api/{name}`", in_process(request, name)


def documented_sql() -> Iterator[tuple[str, list[str]]]:
    """Yield the statements of each recipe, and of each example of reading in the reference, under their names."""
    for section in (DOCS / "recipes.md").read_text("utf-8").split("\n## ")[1:]:
        block = re.search(r"```sql\n(.*?)```", section, re.S)[1]
        yield section.partition("\n")[0], block.split(";\n")[:-1]
    reading = re.search(r"## Reading\n\n```sql\n(.*?)```", (DOCS / "tables.md").read_text("utf-8"), re.S)[1]
    for comment, query in re.findall(r"-- (.*?)\..*\n([^;]*);", reading):
        yield comment, [query]


def queries(site: Site) -> Iterator[Step]:
    """Yield the documented SQL as an app's driver runs it. What it writes is rolled back."""
    values = {
        "user": str(site.user),
        "movie": str(site.movies[0]),
        "other": str(site.movies[1]),
        "genre": "Genre 1",
        "tag": "tag-1",
        "title": "A new film",
        "year": 2020,
        "first": 2000,
        "last": 2019,
        "skipped": 10,
        "basket": "order-1",
        "quantity": 1,
        "time": "2024-05-01 12:00:00",
        "until": "2100-01-01 00:00:00",
    }
    with site.database.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE products (sku text PRIMARY KEY, price integer, stock integer)")
        connection.exec_driver_sql("INSERT INTO products SELECT key, abs(id) & 31, abs(id) & 3 FROM movies")
        driver = connection.connection.driver_connection
        driver.commit()

        def run(statements: list[str], values: dict[str, object]) -> None:
            for statement in statements:
                if site.database.schema:  # psycopg spells its parameters in another way
                    statement = re.sub(r":(\w+)", r"%(\1)s", statement)
                cursor = driver.execute(statement, values)
                if cursor.description:
                    cursor.fetchall()
            driver.rollback()

        recipes = dict(documented_sql())
        for name, statements in recipes.items():
            yield f"SQL: {name}", in_process(run, statements, values)
        of_heaviest = values | {"user": str(site.heaviest_user)}
        yield "SQL: Paging, heaviest user", in_process(run, recipes["Paging"], of_heaviest)


def edits(site: Site, api: cfsql.Recommender) -> Iterator[Step]:
    """Yield each edit of a little-known movie, by the API and by its command. Each is undone first."""
    user = site.user
    movie = site.movies[-1]
    arguments = {
        "rate": (user, movie, site.rating),
        "unrate": (user, movie),
        "dismiss": (user, movie),
        "undismiss": (user, movie),
        "hide": (movie,),
        "unhide": (movie,),
    }
    api.rate(*arguments["rate"])
    for name, given in arguments.items():
        opposite = name.removeprefix("un") if name.startswith("un") else f"un{name}"
        undo = partial(getattr(api, opposite), *arguments[opposite])
        yield f"`{name}`", after(undo, in_process(getattr(api, name), *given))
        yield f"`cfsql {name}`", after(undo, command(site.database, name, *given))
    yield "`track`", in_process(api.track, user, movie, "view")
    yield "`cfsql track`", command(site.database, "track", user, movie, "view")
    rate = partial(api.rate, user, site.movies[-2], site.rating)
    yield "`recommend`, after a rating", after(rate, in_process(api.recommend, user))


def jobs(site: Site, work: Path) -> Iterator[Step]:
    """Yield the steps that are run only once, in an order in which each finds what it needs."""
    database = site.database
    more = write_more_ratings(site, work / "more.data")
    yield "`cfsql import` of 100 more", after(command(database, "refresh"), command(database, "import", more))
    yield "`cfsql refresh` of their 10 users", command(database, "refresh")
    with cfsql.Recommender(database.url, schema=database.schema) as api:
        yield "`export` of the ratings", in_process(lambda: deque(api.export("ratings").rows, 0))
    for words in ("export ratings", "refresh --similar", "evaluate", "tune", "migrate"):
        yield f"`cfsql {words}`", command(database, *words.split())
    yield "`cfsql config set`", command(database, "config", "set", "k", 41)
    yield "`cfsql forget`, heaviest user", command(database, "forget", site.heaviest_user)


def steps(shape: str, database: Database, args: argparse.Namespace) -> Iterator[Step]:
    """Yield every step. The first three fill the database, so they must be run."""
    yield "`cfsql import`", command(database, "import", generate.ratings_file(shape, args.work))
    site = Site.read(database)
    yield "`cfsql import` of a catalog", command(database, "import", write_catalog(site, args.work / "catalog.csv"))
    yield "`cfsql refresh`, first", command(database, "refresh")

    def is_chosen(name: str) -> bool:
        return bool(re.search(args.only, name)) and not re.search(args.skip, name)

    with cfsql.Recommender(database.url, schema=database.schema) as api:
        parts = reading_commands(site), reading_methods(site, api), endpoints(site), queries(site), edits(site, api)
        for part in parts:
            yield from ((name, repeated(timing, args.repeat)) for name, timing in part if is_chosen(name))
    yield from ((name, timing) for name, timing in jobs(site, args.work) if is_chosen(name))


def spelled(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 1}f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    generate.add_shapes(parser)
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to run")
    parser.add_argument("--skip", default="^$", metavar="REGEX", help="rows to leave out, such as 'evaluate|tune'")
    parser.add_argument("--repeat", type=int, default=7, metavar="N", help="runs of each quick step (default 7)")
    parser.add_argument("--postgres", metavar="URL", help="also run in a scratch schema there")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for data")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    servers = {"SQLite": None} | ({"PostgreSQL": args.postgres} if args.postgres else {})
    headings = []
    cells: dict[str, list[str]] = {}
    for shape, (server, url) in product(args.shapes, servers.items()):
        headings.append(f"{Path(shape).stem}, {server}")
        with scratch_database(args.work, url) as database:
            for name, timing in steps(shape, database, args):
                cells.setdefault(name, []).append(spelled(timing()))
                print(f"{headings[-1]}: {name}: {cells[name][-1]}", file=sys.stderr)
    print_table("Each command", ["", *headings], ([name, *row] for name, row in cells.items()))


if __name__ == "__main__":
    main()
