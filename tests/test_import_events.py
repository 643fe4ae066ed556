"""Logs are kept as lines, so files may overlap, repeat and arrive in any order."""

import random
from collections import Counter
from contextlib import closing

import pytest
from clients import finish, script
from support import assert_fails, movies

pytestmark = pytest.mark.migrated

HEADER = "user,item,event,order,quantity,time\n"
WEIGHTS = {"view": 0.1, "cart": 3, "purchase": 5, "dislike": -5}
ORDERS = "customer,product,quantity,date\n1,1,2,2024-01-01\n1,1,3,2024-01-02\n1,2,1,2024-01-02\n2,1,4,2024-01-03\n"
KILLED = """
import os, sys, cfsql, cfsql.ingest.run
cfsql.ingest.run.store_popular = lambda db: os.kill(os.getpid(), 9)  # all is written, and nothing committed
cfsql.Recommender(sys.argv[1], schema=sys.argv[2] or None).import_data(sys.argv[3])
"""


def ratings(place):
    return {(user, movie): rating for user, movie, rating, *_ in place.api.export("ratings").rows}


def exported(place, table):
    return sorted(place.api.export(table).rows, key=repr)


def load(place, text, *options):
    result = place.run("import", "-", *options, input=text)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def random_days(chance, count=12):
    """The lines of each day, with guests, returns, fractions of a second, and lines that are the same."""
    days = []
    for day in range(1, count + 1):
        lines = []
        for _ in range(25):
            kind = chance.choice(["view", "view", "cart", "purchase", "purchase", "dislike"])
            user = chance.choice(["", "ada", *range(8)])
            basket = f"{day}-{user}" if kind == "purchase" else ""
            time = f"2024-01-{day:02}T{chance.choice(['00:00:00', '09:30:00.250'])}Z"
            lines.append(f"{user},sku-{chance.randrange(8)},{kind},{basket},{chance.choice([1, 1, 0.7, -2])},{time}\n")
        days.append(lines + lines[:2])
    return days


@pytest.mark.parametrize("seed", range(3))
def test_any_cut_of_a_log_in_any_order_gives_the_ratings_of_one_import(place, new_place, tmp_path, seed):
    chance = random.Random(seed)
    days = random_days(chance)
    (whole := tmp_path / "whole.csv").write_text(HEADER + "".join(line for day in days for line in day))
    files = []
    for first in range(0, len(days), 2):
        lines = [line for day in days[max(first - chance.randrange(3), 0) : first + 2] for line in day]
        chance.shuffle(lines)
        files.append(tmp_path / f"from-{first}.csv")
        files[-1].write_text(HEADER + "".join(lines))
    files += chance.sample(files, 3)
    chance.shuffle(files)

    place.api.import_data(files[0], events=dict.fromkeys(WEIGHTS, 1))
    before = exported(place, "events")
    with script("-c", KILLED, place.target, place.schema or "", whole) as process:
        assert finish(process)[0] == -9
    assert exported(place, "events") == before
    while files:
        together = [files.pop() for _ in range(min(chance.randint(1, 2), len(files)))]
        options = chance.choice([{}, {"add": True}, {"events": WEIGHTS}]) if files else {"events": WEIGHTS}
        place.api.import_data(*together, **options)

    with closing(new_place()) as at_once:
        at_once.api.import_data(whole, events=WEIGHTS)
        assert exported(place, "ratings") == exported(at_once, "ratings") != []
    assert place.api.status().problem is None
    assert place.api.import_data(whole).new_events == 0


def test_one_more_day_of_a_real_shop(place, movielens, tmp_path):
    pd = pytest.importorskip("pandas")
    lines = pd.read_csv(movielens / "online-retail.csv.gz", dtype={"CustomerID": str, "StockCode": str})
    lines = lines[lines["InvoiceDate"].between("2011-12-01", "2011-12-09")]
    for part in lines[lines["InvoiceDate"] < "2011-12-08"], lines[lines["InvoiceDate"] >= "2011-12-08"]:
        place.api.import_data(part)
    sums = lines.groupby(["CustomerID", "StockCode"])["Quantity"].sum()
    assert ratings(place) == sums[sums > 0].to_dict()


def test_a_retry_and_a_file_named_twice_change_nothing(place, tmp_path):
    for name in ("a.csv", "copy.csv"):
        (tmp_path / name).write_text(ORDERS)
    place.api.import_data(tmp_path / "a.csv", tmp_path / "a.csv", tmp_path / "copy.csv")
    place.api.refresh()
    assert load(place, ORDERS, "--add").endswith("Logged 4 events: 4 already there.\n")
    assert ratings(place) == {("1", "1"): 5, ("1", "2"): 1, ("2", "1"): 4}
    assert place.api.status().due == 0


def test_added_lines_come_on_top_of_a_later_direct_count(place):
    place.api.rate(2, 1, 10, add=True)
    load(place, ORDERS, "--add")
    assert ratings(place)["2", "1"] == 14


def test_a_later_line_without_a_user_does_not_rename_a_product(place):
    header = "customer,product,description,quantity,date\n"
    load(place, header + "1,1,Red Pen,2,2024-01-01\n")
    load(place, header + ",1,damaged,-5,2024-01-02\n,2,Ink,1,2024-01-02\n")
    assert place.sql("SELECT title FROM movies ORDER BY id") == [("Red Pen",), ("Ink",)]


def test_order_lines_name_new_products_and_leave_the_catalog_alone(place):
    load(place, "sku,name\n1,Red Pen\n")
    load(place, "customer,product,description,quantity,date\n1,1,PEN RD,2,2024-01-01\n1,2,Ink,1,2024-01-01\n")
    assert place.sql("SELECT title FROM movies ORDER BY id") == [("Red Pen",), ("Ink",)]


def test_a_corrected_line_replaces_the_stored_one(place):
    load(place, ORDERS)
    assert "1 changed" in load(place, ORDERS.replace("2,1,4", "2,1,7"))
    assert ratings(place)["2", "1"] == 7


def test_replace_drops_lines_of_the_sources_kinds_alone(place):
    load(place, ORDERS)
    place.api.track(1, 3, "view")
    place.api.track(1, 1, "view")
    place.api.rate(2, 9, 1, add=True)
    assert "3 already there, 1 removed." in load(place, ORDERS.replace("1,1,3,2024-01-02\n", ""), "--replace")
    assert ratings(place) == {("1", "1"): 3, ("1", "2"): 1, ("1", "3"): 1, ("2", "1"): 4}
    assert movies(place.api.recommend(1, again=True)) == ["1", "2"]
    assert place.api.status().problem is None


def test_replacing_totals_keeps_a_tracked_view(place):
    load(place, "user,item\n1,1\n1,2\n")
    place.api.track(1, 3, "view")
    load(place, "user,item\n1,1\n", "--replace")
    assert ratings(place) == {("1", "1"): 1, ("1", "3"): 1}
    assert movies(place.api.recommend(1, again=True)) == ["1"]


def test_replace_keeps_what_a_skipped_row_may_be_and_refuses_to_empty_the_log(place):
    load(place, ORDERS)
    load(place, ORDERS.replace("2,1,4", "2,1,four"), "--replace", "--skip-bad")
    assert ratings(place)["2", "1"] == 4
    load(place, "customer,product,date\n" + "".join(f"{user},5,2024-02-01\n" for user in range(200)))
    assert_fails(place.run("import", "-", "--replace", input=ORDERS), "200 of the 204 events", "--force")
    load(place, ORDERS, "--replace", "--force")
    assert len(ratings(place)) == 3


def test_weights_are_saved_and_a_new_kind_is_asked_about(place):
    load(place, "user,item,event,time\n1,1,view,2024-01-01\n1,1,buy,2024-01-01\n", "--events", "view=1,buy=5")
    load(place, "user,item,event,time\n1,1,view,2024-01-02\n1,1,buy,2024-01-02\n")
    assert ratings(place) == {("1", "1"): 12}
    assert "'cart' need weights" in place.run("import", "-", input="user,item,event\n1,1,cart\n").stderr
    load(place, "user,item,time\n1,2,2024-01-03\n", "--events", "view=2")
    assert ratings(place) == {("1", "1"): 14, ("1", "2"): 2}
    assert movies(place.api.recommend(1, again=True)) == ["1"]


def test_totals_with_the_time_of_their_last_change_are_no_log(place):
    for row in ("1,1,20,2024-01-01", "1,1,25,2024-02-01"):
        load(place, f"user,song,plays,last_played\n{row}\n")
    assert (ratings(place), place.sql("SELECT * FROM events")) == ({("1", "1"): 25}, [])


def test_a_log_beside_stars_is_refused_unless_it_only_logs(sample):
    before = ratings(sample)
    assert_fails(sample.run("import", "-", input=ORDERS), "scale is 1 to 5", "--events purchase=0")
    for options in [], ["--replace"]:
        load(sample, ORDERS, "--events", "purchase=0", *options)
    assert (ratings(sample), sample.sql("SELECT count(*) FROM events")) == (before, [(4,)])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("tea,mug,jam\ntea,mug\n", "baskets=rows"),
        ("invoice,sku\n1,tea\n1,mug\n1,jam\n2,tea\n2,mug\n", "user=-,basket=invoice"),
    ],
)
def test_baskets_without_users(place, text, columns):
    for _ in range(2):
        load(place, text, "--columns", columns)
    assert sorted(Counter(row[3] for row in place.api.export("events").rows).values()) == [2, 3]
    assert place.api.status().users == 0


@pytest.mark.parametrize(("table", "form"), [("events", "csv"), ("events", "json"), ("ratings", "csv")])
def test_an_export_gives_a_new_database_the_same_lists(place, new_place, tmp_path, table, form):
    chance = random.Random(0)
    kinds = ["view", "cart", "purchase", "purchase", "cart"]
    log = [
        (user, movie, chance.choice(kinds), f"2024-01-{chance.randint(1, 28):02}")
        for user in [*range(60), ""]
        for movie in chance.sample(range(40), 12)
    ]
    place.api.import_data(log, columns="user,movie,event,time", events="view=1,cart=3,purchase=5")
    place.api.rate("guest", 1, 3)
    place.api.rate(*log[0][:2], 2)
    path = tmp_path / f"export.{form}"
    place.run("export", table, "-o", path)
    with closing(new_place()) as copy:
        copy.api.import_data(path)
        assert (ratings(copy), copy.api.scale()) == (ratings(place), "counts")
        for user in range(5):
            assert movies(copy.api.recommend(user)) == movies(place.api.recommend(user))
        assert table == "ratings" or copy.api.event_kinds() == place.api.event_kinds()
    before = ratings(place)
    place.api.import_data(path)
    assert ratings(place) == before
