"""What a log costs: importing order lines beside pandas, adding one more day, and `track` beside `rate`.

Times are CPU seconds of the Python process, so on PostgreSQL they lack the server's. Wall seconds stand beside them.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import generate
import numpy as np
from contenders import cfsql_command
from measure import measure
from report import print_table
from scratch import scratch_database

import cfsql

LINES_A_DAY = 10_000
LINES_AN_ORDER = 10
PRODUCTS = 20_000
CALLS = 300
FIRST_DAY = np.datetime64("2022-01-01T00:00:00")


def write_orders(path: Path, days: range, customers: int) -> Path:
    """Order lines with a long tail of products. A tenth of the orders are guests'."""
    orders_a_day = LINES_A_DAY // LINES_AN_ORDER
    with path.open("w") as file:
        file.write("order_id,customer_id,product_id,quantity,ordered_at\n")
        for day in days:
            chance = np.random.default_rng(day)
            seconds = day * 86_400 + np.sort(chance.integers(86_400, size=orders_a_day))
            times = FIRST_DAY + seconds.astype("timedelta64[s]")
            for place, when in enumerate(np.datetime_as_string(times).tolist()):
                customer = "" if chance.random() < 0.1 else chance.integers(customers)
                products = (PRODUCTS ** chance.random(LINES_AN_ORDER)).astype(int).tolist()
                start = f"A{day * orders_a_day + place},{customer}"
                file.writelines(f"{start},{product},{1 + product % 3},{when}\n" for product in products)
    return path


def timed(command: list[object]) -> list[str]:
    cost = measure(list(map(str, command)))
    return [f"{cost.cpu_seconds:.2f} s", f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB"]


def each_call(call: Callable[[int], object]) -> list[str]:
    call(CALLS)
    cpu, wall = time.process_time(), time.perf_counter()
    for number in range(CALLS):
        call(number)
    return [f"{spent * 1000 / CALLS:.2f} ms" for spent in (time.process_time() - cpu, time.perf_counter() - wall)]


def rows(args: argparse.Namespace, lines: int) -> Iterator[list[str]]:
    days, customers = lines // LINES_A_DAY, lines // 50
    log = args.work / f"orders-{lines}.csv"
    if not log.exists():
        write_orders(log.with_suffix(".part"), range(days), customers).rename(log)
    one_more = write_orders(args.work / "orders-day.csv", range(days, days + 1), customers)
    if lines <= 1_000_000 and not args.postgres:
        with scratch_database(args.work) as database:
            peer = Path(__file__).parent / "peers/pandas_log.py"
            yield ["pandas' `read_csv` and `to_sql`", *timed([sys.executable, peer, log, database.url])]
    with scratch_database(args.work, args.postgres) as database:
        command = cfsql_command(database)
        yield ["`import`", *timed([*command, "import", log])]
        yield [f"`import` of one more day, {LINES_A_DAY:,} lines", *timed([*command, "import", one_more])]
        yield ["the same day again", *timed([*command, "import", one_more])]
        with cfsql.Recommender(database.url, schema=database.schema) as api:
            yield ["`rate`", *each_call(lambda number: api.rate(number, 1 + number, 2))]
            yield ["`track`", *each_call(lambda number: api.track(number, 2 + number, "view"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=float, nargs="*", default=[1], help="of order lines (default 1)")
    parser.add_argument("--postgres", metavar="URL", help="run in a scratch schema there, not on SQLite")
    parser.add_argument("--work", type=Path, default=generate.WORK, help="folder for data")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for millions in args.millions:
        heading = f"{millions:g}M order lines on {'PostgreSQL' if args.postgres else 'SQLite'}"
        print_table(heading, ["step", "CPU", "wall", "memory"], rows(args, round(millions * 1e6)))


if __name__ == "__main__":
    main()
