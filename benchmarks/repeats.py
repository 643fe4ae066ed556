"""`repeat_recommendations` on the UCI Online Retail log, beside each customer's most ordered products."""

import csv
import gzip
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import quality
from scratch import scratch_database

import cfsql

DAYS = 30


def read_orders(log: Path) -> dict[tuple[int, int], dict[str, float]]:
    """For each customer and product, the time of each order. Returns and guests are left out."""
    orders, numbers = defaultdict(dict), {}
    with gzip.open(log, "rt", encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            if line["CustomerID"] and int(line["Quantity"]) > 0:
                pair = int(line["CustomerID"]), numbers.setdefault(line["StockCode"], len(numbers) + 1)
                when = datetime.fromisoformat(line["InvoiceDate"]).replace(tzinfo=UTC)
                orders[pair][line["InvoiceNo"]] = when.timestamp()
    return orders


def rows(log: Path, work: Path, days_back: int) -> Iterator[list[str]]:
    """A rating counts the orders before the cut, which is moved to now. A hit is any product ordered after it."""
    orders = read_orders(log)
    end = max(max(times.values()) for times in orders.values()) - days_back * 86_400
    cut, now = end - DAYS * 86_400, time.time()
    train, wanted, most_ordered = [], defaultdict(set), defaultdict(list)
    for (customer, product), times in orders.items():
        if before := [when for when in times.values() if when <= cut]:
            train.append((customer, product, len(before), int(max(before) - cut + now)))
        if any(cut < when <= end for when in times.values()):
            wanted[customer].add(product)
    wanted = {customer: wanted[customer] for customer, *_ in train if customer in wanted}
    for customer, product, *_ in sorted(train, key=lambda row: row[2:], reverse=True):
        most_ordered[customer].append(product)
    yield ["most ordered, then latest", f"{quality.ndcg(most_ordered, wanted):.4f}"]
    with scratch_database(work) as database, cfsql.Recommender(database.url) as api:
        api.import_data(train, columns="user,movie,count,time")
        api.refresh()
        again = database.first_ten("repeat_recommendations", wanted)
    yield ["`repeat_recommendations`", f"{quality.ndcg(again, wanted):.4f}"]
