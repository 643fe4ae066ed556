"""Importing: source ──formats──▶ tables ──columns──▶ lines and details ──spools──▶ the database.

Read it in this order.

| file          | what it does                                                                                   |
|---------------|------------------------------------------------------------------------------------------------|
| `run.py`      | One import. It reads every source to its end, and then writes in one transaction.              |
| `options.py`  | The options for reading, parsed.                                                               |
| `reader.py`   | Takes each table through the next three steps, and stops at or skips its bad rows.             |
| `formats/`    | Any source to the `Table` of `table.py`: blocks of raw cells. Start with `files.py`.           |
| `columns/`    | What a table's columns mean, and their values. Its `__init__.py` gives its own order.          |
| `lines.py`    | What rows become: `Lines` and `MovieDetails`. The details of all tables meet in `gathered.py`. |
| `questions.py`| How an import stops where a source has two readings, with the options that choose each.        |
| `spool.py`    | Keeps ratings in bounded memory until all are read, and gives each pair once.                  |
| `catalog.py`  | Writes the keys and the details of movies.                                                     |
| `writing.py`  | Writes ratings and totals.                                                                     |
| `logs/`       | Keeps and writes the lines of logs. Start with `writing.py`.                                   |

A table holds one of four things. A **catalog** has the details of movies and no user. **Ratings** have stars, of which
a pair's latest counts. **Totals** have counts that add up. A **log** has orders or events, which are kept line by line.
A **pair** is a user and a movie, a **key** is an id as the source spells it, and a **role** is what a column is for.
"""

from cfsql.ingest.options import ReadOptions
from cfsql.ingest.run import import_sources, read_ratings

__all__ = ["ReadOptions", "import_sources", "read_ratings"]
