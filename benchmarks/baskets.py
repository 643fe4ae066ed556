"""`together` on real baskets, beside plain co-counts and the sum of `movie_links`.

The latest tenth of the baskets is held out. Each gives a cart of one and of three random items, and the rest are hits.
Only the shop has true orders. Elsewhere a basket is one user's day or, where there are no times, one visitor.
"""

import csv
import gzip
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import generate
import numpy as np
import quality
import sqlalchemy as sa
from scipy.sparse import csr_array
from scratch import scratch_database

import cfsql

SHOP = "online-retail"
STAND_INS = ("tweetings-dated", "albums-dated", "msweb", "retailrocket")
COLUMNS = ["set", "items a basket", "cart", "carts", "`together`", "co-counts", "`movie_links`"]
MOST_CARTS = 2000
CART = """SELECT linked_movie_id FROM movie_links WHERE movie_id IN ({0}) AND linked_movie_id NOT IN ({0})
    GROUP BY 1 ORDER BY sum(weight) DESC, 1 LIMIT 10"""


class Basket(NamedTuple):
    time: float
    user: int | None
    items: set[int]


def shop_baskets(log: Path) -> list[Basket]:
    """The orders, guests' included, without returns."""
    baskets, numbers = {}, {}
    with gzip.open(log, "rt", encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            if int(line["Quantity"]) > 0:
                when = datetime.fromisoformat(line["InvoiceDate"]).replace(tzinfo=UTC).timestamp()
                user = int(line["CustomerID"]) if line["CustomerID"] else None
                basket = baskets.setdefault(line["InvoiceNo"], Basket(when, user, set()))
                basket.items.add(numbers.setdefault(line["StockCode"], len(numbers)))
    return list(baskets.values())


def stand_in_baskets(ratings: Path) -> list[Basket]:
    """Visitors without times get random ones."""
    chance, contents = random.Random(0), defaultdict(set)
    for user, item, _, *when in generate.read(ratings).tolist():
        contents[int(user), when[0] // 86_400 * 86_400 if when else None].add(int(item))
    return [Basket(day or 1.7e9 + chance.randrange(10**7), user, items) for (user, day), items in contents.items()]


def by_co_counts(train: list[Basket], carts: list[list[int]]) -> Iterator[list[int]]:
    pairs = np.array([(row, item) for row, basket in enumerate(train) for item in basket.items])
    width = max(pairs[:, 1].max(), *map(max, carts)) + 1
    contents = csr_array((np.ones(len(pairs)), pairs.T), (len(train), width))
    shared = (contents.T @ contents).tocsr()
    for cart in carts:
        counts = shared[cart].sum(axis=0)
        counts[cart] = 0
        reached = np.flatnonzero(counts)
        yield reached[np.argsort(-counts[reached], kind="stable")[:10]].tolist()


def set_rows(name: str, baskets: list[Basket], work: Path, validation: bool) -> Iterator[list[str]]:
    """The cut is moved to now. With `validation`, the latest tenth is left out first."""
    baskets = sorted(baskets, key=lambda basket: basket.time)
    baskets = baskets[: round(0.9 * len(baskets))] if validation else baskets
    cut = round(0.9 * len(baskets))
    train, shift = baskets[:cut], int(time.time() - baskets[cut].time)
    lines = (
        (basket.user, item, number, int(basket.time) + shift)
        for number, basket in enumerate(train)
        for item in basket.items
    )
    usual_size = f"{np.mean([len(basket.items) for basket in baskets]):.1f}"
    with scratch_database(work) as database, cfsql.Recommender(database.url) as api:
        api.import_data(lines, columns="user,movie,basket,time")
        api.popular(trending=True)  # builds movie_links, without the lists
        for size in (1, 3):
            chance = random.Random(size)
            held = [basket.items for basket in baskets[cut:] if len(basket.items) > size]
            held = chance.sample(held, min(len(held), MOST_CARTS))
            carts = [chance.sample(sorted(items), size) for items in held]
            wanted = {number: items - set(cart) for number, (items, cart) in enumerate(zip(held, carts, strict=True))}
            known = {item for basket in train for item in basket.items}
            seen = [[item for item in cart if item in known] for cart in carts]
            ours = [[int(item.movie) for item in api.together(cart, 10)] if cart else [] for cart in seen]
            with database.connect() as connection:
                queries = (CART.format(",".join(map(str, cart))) for cart in carts)
                by_users = [connection.scalars(sa.text(query)).all() for query in queries]
            compared = ours, by_co_counts(train, carts), by_users
            scores = [f"{quality.ndcg(dict(enumerate(lists)), wanted):.4f}" for lists in compared]
            yield [name, usual_size, str(size), f"{len(carts):,}", *scores]


def rows(data: Path, work: Path, validation: bool) -> Iterator[list[str]]:
    yield from set_rows(SHOP, shop_baskets(data / f"{SHOP}.csv.gz"), work, validation)
    for name in STAND_INS:
        yield from set_rows(name, stand_in_baskets(data / "suite" / f"{name}.train.tsv.gz"), work, validation)
