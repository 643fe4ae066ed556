"""Order lines and events add up."""

import pandas as pd
import pytest
from support import assert_fails

from cfsql.ingest import read_ratings

pytestmark = pytest.mark.migrated

ORDERS = """customer,product,description,quantity,date
1,1,Red Pen,20,2024-01-01
1,1,Red Pen,-2,2024-03-01
1,1,Red Pen,10,2024-02-01
1,2,Ink,3,2024-01-01
1,2,Ink,-3,2024-01-02
,2,Ink,1,2024-01-02
2,2,Ink,4,2024-01-05
3,1,Red Pen,-1,2024-01-05
"""


def stored(place):
    return sorted((*row[:3], row[3] and f"{row[3]:%m-%d}") for row in place.api.export("ratings").rows)


def load(place, text, *options):
    return place.run("import", "-", *options, input=text)


def test_quantities_add_up_once(place):
    assert load(place, ORDERS).stdout == (
        "Imported 2 ratings by 3 users and 2 titles: 2 new; added up 2 repeated pairs; "
        "2 pairs came to nothing; kept 1 line without a user. Logged 8 events: 8 new.\n"
    )
    place.api.refresh()
    assert "2 already there; added up 2 repeated pairs; 2 pairs came to nothing" in load(place, ORDERS).stdout
    assert stored(place) == [("1", "1", 28, "03-01"), ("2", "2", 4, "01-05")]
    assert (place.api.status().due, place.api.status().users) == (0, 3)


def test_a_later_return_takes_a_stored_rating_away(place):
    load(place, ORDERS)
    assert "1 already there, 1 removed" in load(place, ORDERS + "2,2,Ink,-4,2024-04-01\n").stdout
    assert stored(place) == [("1", "1", 28, "03-01")]


def test_read_ratings_adds_up_as_an_import_does(tmp_path):
    (path := tmp_path / "orders.csv").write_text(ORDERS)
    assert [row[:3] for row in read_ratings(path).tolist()] == [(1, 1, 28), (2, 2, 4)]


def test_pairs_are_counted(place):
    load(place, "user,item\n1,1\n1,2\n1,1\n")
    assert stored(place) == [("1", "1", 2, None), ("1", "2", 1, None)]


@pytest.mark.parametrize(("other", "rating"), [("note", 2), ("rating", 4)])
def test_quantities_can_be_left_out(place, other, rating):
    cell = "gift" if other == "note" else 4
    load(place, f"user,item,quantity,{other}\n1,1,12,{cell}\n1,1,24,{cell}\n", "--columns", "count=-")
    assert stored(place) == [("1", "1", rating, None)]


def test_nothing_but_returns(place):
    assert load(place, "user,item,quantity\n1,1,-1\n").exit_code == 0
    assert stored(place) == []


def test_add_adds_to_what_is_stored(place):
    load(place, ORDERS, "--add")
    today = "customer,product,quantity,date\n1,1,2,2024-02-15\n2,2,-5,2024-04-01\n2,1,1,\n4,1,-1,\n"
    assert "1 new, 1 changed, 1 removed; 2 pairs came to nothing" in load(place, today, "--add").stdout
    assert stored(place) == [("1", "1", 30, "03-01"), ("2", "1", 1, None)]
    load(place, "customer,product,quantity,date\n1,1,-1,2024-05-01\n2,1,1,2024-05-02\n", "--add")
    assert stored(place) == [("1", "1", 29, "05-01"), ("2", "1", 2, "05-02")]


@pytest.mark.parametrize("day", ["", "2024-01-01"])
def test_an_upsert_adds_too(place, day):
    load(place, f"user,item,quantity,date\n1,50,2,{day}\n")
    place.sql("""
        INSERT INTO ratings (user_id, movie_id, rating, rated_at) VALUES (1, 50, 3, CURRENT_TIMESTAMP)
        ON CONFLICT (user_id, movie_id) DO UPDATE SET rating = ratings.rating + excluded.rating
    """)
    assert stored(place)[0][:3] == ("1", "50", 5)


def test_add_is_not_for_stars_or_mirrors(sample):
    assert_fails(load(sample, "user,movie,rating\n1,1,1\n", "--add"), "only counts add up")
    assert_fails(load(sample, ORDERS, "--add", "--replace"), "one of them")


def test_add_does_not_turn_a_first_file_of_stars_into_counts(place):
    stars = "".join(f"{n},1,{(3, 4, 5, 4, 2)[n % 5]}\n" for n in range(50))
    assert_fails(load(place, f"user,movie,rating\n{stars}", "--add"), "only counts add up")


def test_events_are_weighed_and_a_dislike_stays(place):
    text, events = "user,item,event\n1,1,buy\n1,1,view\n1,2,dislike\n2,2,ping\n", "view=1,buy=5,dislike=-3,ping=0"
    assert "'buy', 'view', 'dislike', 'ping' need weights" in load(place, text).stderr
    load(place, text, "--events", events)
    assert stored(place) == [("1", "1", 6, None), ("1", "2", -3, None)]
    load(place, "user,item,event\n1,2,view\n", "--events", events, "--add")
    assert stored(place)[1] == ("1", "2", -2, None)


@pytest.mark.parametrize("time", ["", "2024-01-01"])
def test_a_disliked_movie_is_not_popular(place, time):
    lines = ["a,1,dislike", "b,1,dislike", "c,1,dislike", "a,2,like", "b,2,like", "d,3,like"]
    load(
        place, "user,item,event,time\n" + "".join(f"{line},{time}\n" for line in lines), "--events", "like=1,dislike=-1"
    )
    place.api.refresh()
    assert [item.movie for item in place.api.popular()] == ["2", "3"]
    for chart in ("popular_movies", "trending_movies"):
        assert place.sql(f"SELECT movie_id FROM {chart} ORDER BY rank") == [(2,), (3,)]


@pytest.mark.parametrize("options", [[], ["--columns", "user,movie,count"]])
def test_quantities_are_counts_whatever_they_look_like(place, options):
    lines = "".join(f"{n},{n % 7},{(3, 4, 5, 4, 2)[n % 5]}\n" for n in range(50))
    load(place, f"customer,product,quantity\n{lines}1,6,-1\n", *options)
    assert str(place.api.status().scale) == "counts"


def test_a_real_shop_agrees_with_pandas(place, movielens):
    if not (path := movielens / "online-retail.csv.gz").exists():
        pytest.skip("put the UCI Online Retail lines into CFSQL_TEST_DATA as online-retail.csv.gz")
    summary = place.api.import_data(path)
    lines = pd.read_csv(path, dtype={"CustomerID": str, "StockCode": str})
    sums = lines.groupby(["CustomerID", "StockCode"])["Quantity"].sum()
    assert {row[:2]: row[2] for row in place.api.export("ratings").rows} == sums[sums > 0].to_dict()
    assert summary.without_user == lines["CustomerID"].isna().sum()
    assert summary.titles == lines.dropna(subset="Description")["StockCode"].nunique()
