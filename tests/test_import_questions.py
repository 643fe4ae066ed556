"""Exports that are easily misread. Each is read rightly, or the import stops and prints a command that does."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import make_url
from support import assert_fails, on_postgres, on_sqlite, run

from cfsql.errors import InputError

ORDERS = """Order Number,Order Status,Order Date,Email,SKU,Quantity
1,Completed,2024-03-14,ann,MUG,2
2,Cancelled,2024-03-15,ann,TEA,1
3,Completed,2024-03-16,bo,TEA,4
4,Failed,2024-03-17,bo,MUG,1
"""
PAID = {("ann", "MUG"): 2, ("bo", "TEA"): 4}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="data.csv"):
    Path(name).write_text(text if isinstance(text, str) else "".join(json.dumps(record) + "\n" for record in text))
    return name


def commands(result):
    assert (result.exit_code, result.stdout) == (1, "")
    return [line.strip() for line in result.stderr.splitlines() if line.startswith("  cfsql import ")]


def answer(result, phrase):
    """Run the first printed command that holds the phrase."""
    command = next(command for command in commands(result) if phrase in command)
    answered = run(*shlex.split(command)[1:])
    assert answered.exit_code == 0, answered.stderr
    return answered


def paste(command, **environment):
    """Run a command in a real shell."""
    script = f'cfsql() {{ {shlex.quote(sys.executable)} -m cfsql "$@"; }}\n{command}'
    subprocess.run(["bash", "-c", script], check=True, env=os.environ | environment)


def stored(place):
    return {row[:2]: row[2] for row in place.api.export("ratings").rows}


def titles(place):
    return dict(place.sql("SELECT key, title FROM movies"))


@on_sqlite
class TestQuestions:
    def test_cancelled_orders(self, place):
        asked = place.run("import", saved(ORDERS))
        assert "'Completed' (2), 'Cancelled' (1), 'Failed' (1)" in asked.stderr
        assert "2: Order Status" in asked.stderr and "2024-03-15" in asked.stderr
        assert not Path(place.target).exists()
        answered = answer(asked, "--where")
        assert stored(place) == PAID
        assert "left out 2 rows by --where" in answered.stdout
        assert "basket = Order Number" in answered.stderr and "rows chosen by Order Status" in answered.stderr
        answer(asked, "ignore=")
        assert len(stored(place)) == 4

    @pytest.mark.parametrize(
        ("column", "good", "void"),
        [
            ("status", "paid", "refunded"),
            ("status", "bezahlt", "storniert"),
            ("Cancelled at", "", "2024-01-02"),
            ("is_refunded", "false", "true"),
        ],
    )
    def test_a_void_order_late_in_the_file(self, place, column, good, void):
        text = f"user,sku,qty,{column}\n" + f"ann,MUG,1,{good}\n" * 50_000 + f"bo,TEA,1,{void}\n"
        answer(place.run("import", saved(text)), "--where")
        assert stored(place) == {("ann", "MUG"): 50_000}

    def test_stars_as_the_value_of_an_event(self, place):
        text = "USER_ID,ITEM_ID,EVENT_TYPE,EVENT_VALUE\n1,10,rating,5\n1,11,rating,1\n2,11,rating,4.5\n2,12,view,\n"
        answer(place.run("import", saved(text)), "rating=")
        assert stored(place) == {("1", "10"): 5, ("1", "11"): 1, ("2", "11"): 4.5}

    def test_the_number_of_a_line_beside_a_sku(self, place):
        text = "item_id,sku,qty_ordered,increment_id,Customer ID\n91,lamp,1,7,1\n92,soap,2,8,2\n93,lamp,3,9,1\n"
        answer(place.run("import", saved(text)), "movie=sku")
        assert stored(place) == {("1", "lamp"): 4, ("2", "soap"): 2}

    @pytest.mark.parametrize("catalog", ["meta.jsonl", "products.jsonl"])
    def test_variants_beside_a_catalog_of_their_parents(self, place, catalog):
        saved([{"title": "Oak comb", "parent_asin": "P1"}], catalog)
        review = {"rating": 5, "title": "Nice", "text": "Words.", "asin": "V1", "parent_asin": "P1", "user_id": "A"}
        answer(place.run("import", catalog, saved([review], "reviews.jsonl")), "movie=parent_asin")
        assert (stored(place), titles(place)) == ({("A", "P1"): 5}, {"P1": "Oak comb"})

    @pytest.mark.parametrize(
        ("text", "options"),
        [
            ("1\tU1\t11/13/2023 9:05:00 AM\tN1 N2\tN7-1\n2\tU2\t11/14/2023 6:11:00 PM\tN2\tN7-0\n", "user=2,movie=4"),
            ('customer,products\nU1,"N1, N2"\nU2,N2\n', "user=customer"),
            ('{"user": "U1", "items": ["N1", "N2"]}\n{"user": "U2", "items": ["N2"]}\n', "user=user"),
        ],
    )
    def test_several_movies_in_a_cell(self, place, text, options):
        answer(place.run("import", saved(text), "--columns", options), "movie-list")
        assert stored(place) == {("U1", "N1"): 1, ("U1", "N2"): 1, ("U2", "N2"): 1}

    def test_a_grid_of_true_and_false(self, place):
        answer(
            place.run("import", saved("who,Mug,Pin,Tea,Ink\n1,True,False,True,False\n2,False,True,False,False\n")),
            "=rows",
        )
        assert stored(place) == {("1", "Mug"): 1, ("1", "Tea"): 1, ("2", "Pin"): 1}

    def test_a_saved_pivot(self, place):
        pd.DataFrame({"Mug": [1, 0], "Pin": [0, 2]}, pd.Index([7, 9], name="user_id")).to_parquet("pivot.parquet")
        answer(place.run("import", "pivot.parquet"), "=rows")
        assert stored(place) == {("7", "Mug"): 1, ("9", "Pin"): 2}

    def test_the_command_keeps_every_option_and_odd_characters(self, place):
        name = saved("user\titem\tevent\tdate\n1\t2\tit's, $seen\t01/02/2024\n1\t2\tbuy\t\n1\t\tbuy\tx\n", "my $file's")
        (asked, _) = commands(place.run("import", name, "--sep", "\t", "--skip-bad", "--dates", "dmy"))
        assert asked.isprintable()
        paste(asked)
        assert [(*row[:3], row[3].month) for row in place.api.export("ratings").rows] == [("1", "2", 6, 2)]

    def test_a_column_of_passwords_is_not_shown(self, place):
        asked = place.run("import", saved("wer,was,password\n1,2,hunter2\n"))
        assert commands(asked) and "hunter2" not in asked.stderr


@on_postgres
def test_the_command_has_no_password_and_works_with_pgpassword(place):
    password = make_url(place.target).password or "hunter2"
    url = make_url(place.target).set(password=password)
    address = url.set(username=url.username or "").render_as_string(hide_password=False)
    query = "SELECT 1 AS user_id, 2 AS movie_id,\n  4 AS mood"
    asked = run("--db", address, "--schema", place.schema, "import", address, "--query", query)
    assert f":{password}@" not in asked.stderr and "PGPASSWORD" in asked.stderr
    paste(commands(asked)[0], PGPASSWORD=password)
    assert stored(place) == {("1", "2"): 4}


@on_sqlite
class TestNoQuestion:
    @pytest.mark.parametrize("name", ["t_dat", "TRANSACTION_DT", "Sale Date", "last_watch_dt"])
    def test_the_only_column_of_dates_is_the_time(self, place, name):
        place.api.import_data(saved(f"{name},customer_id,article_id\n2024-01-20,c1,0101\n2024-03-05,c1,0101\n"))
        assert [(*row[:3], f"{row[3]:%F}") for row in place.api.export("ratings").rows] == [
            ("c1", "0101", 2, "2024-03-05")
        ]

    def test_headlines_are_no_titles(self, place):
        place.api.import_data(saved("parent_asin,title\nP1,Oak comb\nP2,Clay soap\n"))
        reviews = "rating,title,parent_asin,user_id\n5,Nice,P1,A\n2,Broke quickly,P1,B\n4,Fine,P2,A\n"
        assert "not used: title" in place.api.import_data(saved(reviews)).notes[0]
        assert titles(place) == {"P1": "Oak comb", "P2": "Clay soap"}

    @pytest.mark.parametrize("spell", [json.dumps, repr])
    def test_genres_as_objects(self, place, spell):
        genres = spell([{"id": 1, "name": "Action"}, {"id": 2, "name": "Science Fiction"}])
        place.api.import_data(saved(pd.DataFrame([{"id": 11, "title": "Barge", "genres": genres}]).to_csv(index=False)))
        assert sorted(place.sql("SELECT genre FROM movie_genres")) == [("Action",), ("Science Fiction",)]

    def test_a_placeholder_is_no_key(self, place):
        text = "event_name,user_pseudo_id,item_id\nview_item,1.1,91\npage_view,1.1,(not set)\nview_item,(not set),91\n"
        assert "kept 1 line without a user; left out 1 line without a movie" in place.run("import", saved(text)).stdout
        assert stored(place) == {("1.1", "91"): 1}

    @pytest.mark.parametrize("users", [[101, 107, 103], range(101, 104)], ids=["column", "range"])
    @pytest.mark.parametrize("index_name", ["user_id", None])
    @pytest.mark.parametrize("is_saved", [False, True])
    def test_the_index_of_a_pivot(self, place, users, index_name, is_saved):
        frame = pd.DataFrame({"Mug": [1, 3, None], "Pin": [None, 1, 2]}, pd.Index(users, name=index_name))
        frame.to_parquet("pivot.parquet")
        place.api.import_data("pivot.parquet" if is_saved else frame, columns="users=rows")
        a, b, c = map(str, users)
        assert stored(place) == {(a, "Mug"): 1, (b, "Mug"): 3, (b, "Pin"): 1, (c, "Pin"): 2}

    def test_a_named_index_is_the_last_column(self, place):
        frame = pd.DataFrame({"user": [1], "movie": [2], "rating": [4]})
        place.api.import_data(frame.set_index(["user", "movie"]))
        place.api.import_data(frame.rename_axis("row"), columns="movie,user,rating")
        assert stored(place) == {("1", "2"): 4, ("2", "1"): 4}

    @pytest.mark.parametrize(
        "record",
        [
            {"event": "Product Viewed", "userId": "u1", "properties": {"product_id": "p1", "name": "Mug"}},
            {"user": {"id": "u1"}, "product": {"id": "p1"}},
        ],
    )
    def test_nested_fields_are_columns(self, place, record):
        pd.DataFrame([record]).to_parquet("nested.parquet")
        place.api.import_data(saved([record] * 2), "nested.parquet")
        assert stored(place) == {("u1", "p1"): 3}

    def test_an_unused_integer_may_be_huge(self, place):
        place.api.import_data(saved(json.dumps([{"user": 1, "movie": 2.0, "rating": 3.5, "trace": 2**70}])))
        assert stored(place) == {("1", "2"): 3.5}

    def test_half_stars_long_after_whole_ones(self, place):
        lines = [f"{n},{n % 50},{4 if n < 99_000 or n % 2 == 0 else 3.5}\n" for n in range(100_000)]
        assert place.start("import", saved("".join(lines))).communicate()[0].startswith("Imported 100,000")
        assert place.sql("SELECT count(*) FROM ratings WHERE rating = 3.5") == [(500,)]

    def test_messages_name_the_right_thing(self, place):
        assert_fails(place.run("import", saved("user,item,event\n"), "--events", "view=1"), "holds no ratings")
        assert_fails(place.run("import", saved('user,item,qty\n1,2,"1,200"\n')), "the quantity '1,200'")


@on_sqlite
class TestWhere:
    @pytest.mark.parametrize("where", ["order status=COMPLETED,shipped", {"2": "Completed"}, ["2=Completed", "6=2,4"]])
    def test_spellings(self, place, where):
        assert place.api.import_data(saved(ORDERS), where=where).filtered == 2
        assert stored(place) == PAID

    @pytest.mark.parametrize("where", ["Order Status=Completed", "2=Completed"])
    def test_it_passes_over_a_catalog_beside_the_orders(self, place, where):
        place.api.import_data(saved(ORDERS), saved("sku,title,order status\nMUG,Mug,open\n", "shelf.csv"), where=where)
        assert (stored(place), titles(place)["MUG"]) == (PAID, "Mug")

    @pytest.mark.parametrize(
        ("where", "copies", "cause"),
        [
            ("Order Status=Complete", 1, "keeps none of the 4 rows"),
            ("state=paid", 1, "no single such column"),
            (["2=Completed", "state=paid"], 2, "'state', which the ratings lack"),
            ("paid", 1, "as in --where"),
        ],
    )
    def test_a_typo_is_refused(self, place, where, copies, cause):
        with pytest.raises(InputError, match=cause):
            place.api.import_data(*[saved(ORDERS), "./data.csv"][:copies], where=where)
