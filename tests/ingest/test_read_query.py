"""`--query` on an SQLite file."""

import sqlite3
from contextlib import closing

import pytest
from reading import read, refusal

from cfsql.ingest import ReadOptions
from cfsql.ingest.reader import Reader

QUERY = "SELECT customer_id, book_id, stars, created_at FROM reviews"


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "my shop.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE reviews (customer_id, book_id, stars, created_at);"
            "INSERT INTO reviews VALUES (1, '007', 3.5, '1998-07-09 16:00:00'), (2, 'a:b%', 4, NULL);"
        )
    return path


@pytest.mark.parametrize("spelling", ["{}", "sqlite:///{}"])
def test_a_query_on_a_path_or_url(shop, spelling):
    result = read(spelling.format(shop), query=QUERY)
    assert result.ratings == [("1", "007", 3.5, 900000000), ("2", "a:b%", 4, None)]
    assert "user = customer_id, movie = book_id, rating = stars, time = created_at" in result.notes


def test_colons_and_percent_signs_are_not_parameters(shop):
    assert read(shop, query=f"{QUERY} WHERE book_id LIKE '%:b%';").ratings == [("2", "a:b%", 4, None)]


def test_a_query_for_titles(shop):
    assert read(shop, query="SELECT 7 AS id, 'Emma' AS title").movies == [("7", "Emma", None, None, None)]


def test_an_endless_query_is_streamed(shop):
    query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i user, 1 movie FROM n"
    with closing(Reader(ReadOptions.parse(query=query)).read([shop])) as batches:
        assert next(batches).users[:3].tolist() == [1, 2, 3]


def test_no_rows(shop):
    result = read(shop, query=f"{QUERY} WHERE 0")
    assert (result.ratings, result.notes) == ([], f"{shop}: no rows")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM reviews",
        "DELETE FROM reviews RETURNING customer_id, book_id",
        f"{QUERY}; DROP TABLE reviews",
        "PRAGMA user_version = 5",
        "VACUUM INTO '{folder}/copy.db'",
        "ATTACH '{folder}/other.db' AS other",
    ],
)
def test_nothing_can_be_written(shop, query):
    before = shop.read_bytes()
    assert "cannot run the query" in refusal(shop, query=query.format(folder=shop.parent))
    assert shop.read_bytes() == before
    assert list(shop.parent.iterdir()) == [shop]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (None, "is a database: say what to read, as in --query"),
        ("SELECT * FROM nowhere", "no such table: nowhere"),
        ("SELECT 1 AS a, 2 AS b", "1: a '1' | 2: b '2'"),
        ("SELECT customer_id, created_at AS item FROM reviews", "row 2: the movie is empty"),
    ],
)
def test_bad_queries(shop, query, cause):
    message = refusal(shop, query=query)
    assert message.startswith(str(shop)) and cause in message


def test_a_missing_database_is_not_created(tmp_path):
    assert "no such database" in refusal(f"sqlite:///{tmp_path}/none.db", query=QUERY)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("query", [None, QUERY])
def test_another_kind_of_database_is_refused_without_its_password(query):
    message = refusal("mysql://ann:secret@/shop", query=query)
    assert "--query" in message and "secret" not in message
