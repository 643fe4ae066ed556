"""The baseline for importing a log: pandas loads the lines into SQLite, and they get the indexes of `events`."""

import sqlite3
import sys
from contextlib import closing

import pandas as pd

lines = pd.read_csv(sys.argv[1], parse_dates=["ordered_at"]).assign(kind="purchase")
with closing(sqlite3.connect(sys.argv[2].removeprefix("sqlite:///"))) as database, database:
    lines.to_sql("events", database, index=False)
    database.execute("""
        CREATE INDEX by_line ON events
        (product_id, coalesce(customer_id, -1), kind, coalesce(order_id, ''), coalesce(ordered_at, '-infinity'))
    """)
    database.execute("CREATE INDEX by_user ON events (customer_id, product_id)")
