"""What an import does to the tables, and `export`."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from tempfile import TemporaryFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE, assert_fails, run

from cfsql import CfsqlError, InputError
from cfsql.ingest.spool import Spool
from cfsql.keys import id_of
from cfsql.method.ratings import ENTRY

pytestmark = pytest.mark.migrated

T = 1_600_000_000
AWKWARD = ["=1+1", "'=x", "[bold]x[/]", "\x1b[31mred", 'a,"b"', "'; DROP TABLE users; --", "%s :x ?", "卧虎藏龙", "-5"]


def ratings(place):
    return sorted(place.sql("SELECT user_id, movie_id, rating FROM ratings"))


def exported(place, table):
    return list(place.api.export(table).rows)


@pytest.mark.migrated(False)
def test_importing_again_changes_nothing(place):
    first = place.run("import", SAMPLE)
    assert first.stdout == "Imported 5,072 ratings by 200 users and 100 titles: 5,072 new.\n"
    assert "u.item" in first.stderr and "rating = column 3" in first.stderr
    place.api.refresh()
    before = place.api.status(), exported(place, "ratings"), exported(place, "movies")
    assert "5,072 already there" in place.run("import", SAMPLE).stdout
    assert (place.api.status(), exported(place, "ratings"), exported(place, "movies")) == before
    assert before[0].due == 0


def test_of_a_repeated_pair_the_later_time_wins_else_the_later_line(place):
    header = "user,movie,rating,timestamp\n"
    said = place.run("import", "-", input=f"{header}1,1,5,{T + 9}\n1,1,1,{T}\n1,2,1,\n1,2,2,\n1,3,1,{T}\n1,4,1,{T}\n")
    assert "2 repeated pairs" in said.stdout
    assert ratings(place) == [(1, 1, 5), (1, 2, 2), (1, 3, 1), (1, 4, 1)]
    said = place.run("import", "-", input=f"{header}1,1,2,{T + 8}\n1,2,3,\n1,3,4,{T + 1}\n1,4,2,{T}\n2,1,1,\n")
    assert "1 new, 3 changed, 1 already there" in said.stdout
    assert ratings(place) == [(1, 1, 5), (1, 2, 3), (1, 3, 4), (1, 4, 2), (2, 1, 1)]


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2), st.sampled_from([1, 2, np.nan]))), st.integers(1, 9))
def test_the_spool_gives_the_same_whatever_fits_in_memory(rows, room):
    lines = np.array([(user, movie, line, time) for line, (user, movie, time) in enumerate(rows)], ENTRY)
    pairs = {}
    for user, movie, line, time in lines.tolist():
        pairs.setdefault((user, movie), []).append((time, line))
    winners = {pair: (seen[-1] if np.isnan(seen).any() else max(seen))[1] for pair, seen in pairs.items()}
    sums = {pair: sum(line for _, line in seen) for pair, seen in pairs.items()}
    for summed, expected in ((False, winners), (True, sums)):
        with TemporaryFile(buffering=0) as file:
            spool = Spool(file, (lines[start : start + 4] for start in range(0, len(lines), 4)), room)
            assert sum(repeated for _, repeated in spool.parts(summed)) == sum(len(seen) > 1 for seen in pairs.values())
            found = [((user, movie), line) for part, _ in spool.parts(summed) for user, movie, line, _ in part.tolist()]
        assert found == sorted(expected.items())


def test_a_bad_row_changes_nothing_unless_it_is_skipped(place, tmp_path):
    place.load({1: {1: 1}})
    (bad := tmp_path / "bad.csv").write_text("user,movie,rating\n2,1,5\n2,2,nan\n2,3,4\n")
    assert_fails(place.run("import", SAMPLE, bad), "bad.csv, line 3", "--skip-bad")
    assert_fails(place.run("import", SAMPLE, tmp_path / "absent.csv"), "absent.csv")
    assert (ratings(place), place.api.status().movies) == ([(1, 1, 1)], 1)
    said = place.run("import", bad, "--skip-bad")
    assert "left out 1 bad row" in said.stdout and "line 3" in said.stderr
    assert ratings(place) == [(1, 1, 1), (2, 1, 5), (2, 3, 4)]


@pytest.mark.migrated(False)
def test_a_failed_first_import_creates_nothing(place):
    assert_fails(place.run("import", "-", input="user,movie,rating\n1,1,inf\n"), "line 2")
    assert_fails(place.run("status"), "cfsql import")


def test_replace_mirrors_an_apps_table_and_makes_only_changed_users_due(place, tmp_path):
    command = ["import", tmp_path / "shop.db", "--query", "SELECT * FROM reviews", "--replace"]
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as shop:
        shop.execute("CREATE TABLE reviews (customer_id, book_id, stars, created_at)")
        given = [(user, book, 3, "2024-01-31 10:00:00.123") for user in range(100) for book in range(user % 3, 6)]
        shop.executemany("INSERT INTO reviews VALUES (?, ?, ?, ?)", given)
        place.run(*command)
        place.api.refresh()
        shop.execute("DELETE FROM reviews WHERE customer_id = 1 AND book_id = 5")
        shop.execute("UPDATE reviews SET stars = 1, created_at = '2020-01-01' WHERE customer_id = 2 AND book_id = 5")
        shop.execute("INSERT INTO reviews VALUES (3, 9, 5, NULL)")
        assert "1 new, 1 changed, 499 already there, 1 removed" in place.run(*command).stdout
        assert ratings(place) == sorted(shop.execute("SELECT customer_id, book_id, stars FROM reviews"))
        assert place.api.refresh().users == 3
        shop.execute("DELETE FROM reviews")
    assert_fails(place.run(*command), "no ratings", "nothing was changed")
    assert len(ratings(place)) == 501


def test_replace_needs_force_to_remove_much(place):
    rows = [(user, movie, 3) for user in range(100) for movie in range(6)]
    place.api.import_data(rows)
    assert place.api.import_data(rows[:480], replace=True).removed == 120
    cut_off = "".join(f"{user},{movie},3\n" for user, movie, _ in rows[:379])
    assert_fails(place.run("import", "-", "--replace", input=cut_off), "101 of the 480", "--force")
    assert len(ratings(place)) == 480
    assert "101 removed" in place.run("import", "-", "--replace", "--force", input=cut_off).stdout


@pytest.mark.parametrize(
    ("bad", "kept"),
    [("1,2,x", [(1, 2)]), ("1,,5", [(1, 2), (1, 3)]), (",2,5", [(1, 2), (2, 2)]), ('1,"2', [(1, 2), (1, 3), (2, 2)])],
)
def test_replace_keeps_what_a_skipped_row_may_have_rated(place, bad, kept):
    place.load({1: {1: 3, 2: 3, 3: 3}, 2: {2: 3}})
    place.run("import", "-", "--replace", "--skip-bad", input=f"user,movie,rating\n1,1,4\n{bad}\n")
    assert ratings(place) == [(1, 1, 4)] + [(*pair, 3) for pair in kept]


def test_skipped_rows_bring_no_keys(place):
    place.run("import", "-", "--skip-bad", input="user,movie,rating\nann,a,4\nbo,b,x\n")
    assert place.sql("SELECT key FROM users UNION ALL SELECT key FROM movies") == [("ann",), ("a",)]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["user,movie,note", *(f"1,{n},funny" for n in range(1, 4))], "pairs or counts"),
        (["user,movie,rating", *(f"{n},1,{n % 101}" for n in range(1, 200))], "ratings from"),
        (["user,movie,rating", "1,1,999999"], "far outside"),
    ],
    ids=["pairs", "0 to 100", "slip"],
)
def test_a_source_on_another_scale_is_refused(sample, lines, cause):
    before = ratings(sample)
    assert_fails(sample.run("import", "-", input="\n".join(lines)), cause, "config set scale")
    assert ratings(sample) == before


def test_a_few_ratings_say_too_little_to_refuse_one(place):
    place.run("import", "-", input="user,movie,rating\n1,1,1\n1,2,2\n1,3,90\n")
    assert ratings(place) == [(1, 1, 1), (1, 2, 2), (1, 3, 90)]


def test_stars_and_pairs_do_not_mix_in_one_import(place):
    with pytest.raises(InputError, match="has no rating column"):
        place.api.import_data([(1, 1, 5)], [(1, 2)])


def test_a_query_on_postgres_under_another_date_style(place, postgres, monkeypatch):
    place.api.migrate()
    monkeypatch.setenv("PGDATESTYLE", "SQL, DMY")
    place.api.import_data(postgres, query="SELECT 1 user_id, 2 item, timestamptz '2024-02-01 10:00Z' rated_at")
    monkeypatch.delenv("PGDATESTYLE")
    assert exported(place, "ratings")[0][3].isoformat() == "2024-02-01T10:00:00+00:00"


def test_a_query_on_postgres_cannot_write(place, postgres):
    with pytest.raises(CfsqlError):
        place.api.import_data(postgres, query="SELECT 1 AS user_id, 2 AS item INTO cfsql_test_written")
    with pytest.raises(CfsqlError, match="read-only"):
        place.api.import_data(postgres, query="SELECT 1 AS user_id, 2 AS item FROM pg_class FOR UPDATE")


def test_a_catalog_updates_what_it_says_and_keeps_the_rest(sample):
    before = exported(sample, "movies")[0]
    sample.run("import", "-", input="id,title\n1,Renamed\nnew,Unrated (2020)\n")
    new, renamed = exported(sample, "movies")[:2]
    assert (new[:4], renamed) == (("new", "Unrated (2020)", None, 2020), ("1", "Renamed", *before[2:]))


def test_two_keys_with_one_id_are_an_error(place):
    place.api.migrate()
    place.sql(f"INSERT INTO users (id, key) VALUES ({id_of('ada')}, 'other')")
    for write in (lambda: place.load({"ada": {1: 1}}), lambda: place.api.rate("ada", 1, 1)):
        with pytest.raises(InputError, match=r"ada.*rename"):
            write()
    assert ratings(place) == []


def test_a_hashed_id_written_by_sql_gets_its_key_from_an_import(place):
    place.api.migrate()
    place.sql(f"INSERT INTO ratings (user_id, movie_id, rating) VALUES ({id_of('ada')}, 1, 5)")
    assert movies_of(place.load({"ada": {2: 1}}), "ada") == ["1", "2"]


def movies_of(api, user):
    return [row[1] for row in api.export("ratings").rows if row[0] == user]


@pytest.mark.parametrize("form", ["csv", "json"])
def test_exports_import_again_unchanged(place, new_place, tmp_path, form):
    rows = [(key, key, -0.1 * n, T + n / 8 if n else None) for n, key in enumerate(AWKWARD)]
    place.api.import_data(rows, columns="user,movie,rating,time")
    catalog = [{"movie": key, "title": key, "genres": "=a|b, c", "hidden": "=" in key} for key in AWKWARD]
    place.api.import_data(catalog)
    details = [
        {"movie": key, "title": key, "description": key, "tags": ["b, c", "=a"], "group": key} for key in AWKWARD[1:]
    ]
    place.api.import_data(details)
    assert {row[6:] for row in exported(place, "movies")} == {
        (None, "", None),
        *((key, "=a|b, c", key) for key in AWKWARD[1:]),
    }
    with closing(new_place()) as copy:
        for table in ("ratings", "movies"):
            place.run("export", table, "-o", file := tmp_path / f"out.{form}")
            assert copy.run("import", file).exit_code == 0
            assert exported(copy, table) == exported(place, table)
    assert sorted(row[1] for row in exported(place, "movies")) == sorted(AWKWARD)
    assert sorted(row[3].timestamp() for row in exported(place, "ratings") if row[3]) == [row[3] for row in rows[1:]]


def test_text_stays_text(place):
    place.load({"fan": dict.fromkeys([*AWKWARD, 1], 5), "=me": {1: 5}})
    place.api.import_data([{"movie": key, "title": key} for key in AWKWARD])
    table = place.run("recommend", "=me").stdout
    assert "[bold]x[/]" in table and r"\x1b[31mred" in table and "\x1b" not in table
    for command in (["recommend", "=me"], ["export", "recommendations"], ["export", "ratings"]):
        cells = [cell for row in csv.reader(io.StringIO(place.run(*command, "--format", "csv").stdout)) for cell in row]
        assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)
    assert {row["title"] for row in json.loads(place.run("export", "recommendations", "--format", "json").stdout)} == {
        *AWKWARD
    }


def test_export_does_not_overwrite_a_database(tmp_path):
    run("--db", db := tmp_path / "a.db", "import", SAMPLE)
    for output in (db, f"{db}-wal"):
        assert_fails(run("--db", db, "export", "ratings", "-o", output), "database")
    assert_fails(run("--db", db, "export", "ratings", "-o", tmp_path / "r.xlsx"), ".csv")
    assert "5072" in run("--db", db, "status").stdout


def test_a_catalog_hides_movies(sample):
    sample.api.recommend(1)
    best, *rest = sample.stored(1)
    assert sample.run("import", "-", input=f"id,hidden\n{best},true\n{rest[0]},0\n").exit_code == 0
    assert (sample.stored(1), sample.api.status().hidden) == (rest, 1)
