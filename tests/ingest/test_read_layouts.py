"""Order lines, events, grids and nested JSON, and tables whose columns leave a doubt."""

import json

import pandas as pd
import pytest
from reading import advice, read, refusal, write

RATED = {"ann": {"Heat": 4, "Up": 1.5}, "bo": {"Emma": 2, "Up": 5}, "cy": {"Heat": 3}}
RATINGS = {(user, movie, rating, None) for user, rated in RATED.items() for movie, rating in rated.items()}


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (
            "Name,Email,Total,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Id",
            "#9,ann,27.00,3,Red Pen,9.00,P1,555",
        ),
        ("Invoice,StockCode,Description,Quantity,Price,Customer ID", "9,P1,Red Pen,3,9.00,ann"),
        ("Order ID,Customer Name,Customer ID,Product ID,Product Name,Sales,Quantity", "9,A,ann,P1,Red Pen,27,3"),
        ("order-id,buyer-email,sku,product-name,quantity-purchased,item-price", "9,ann,P1,Red Pen,3,27"),
        ("invoice_no,client,item_code,item_name,qty,rate,value,weight", "9,ann,P1,Red Pen,3,9,27,20"),
    ],
)
def test_shop_exports_need_no_option(tmp_path, header, line):
    result = read(write(tmp_path, f"{header}\n{line}\n"))
    assert (result.ratings, result.movies[0][:2]) == ([("ann", "P1", 3, None)], ("P1", "Red Pen"))
    assert result.reader.holds_counts


@pytest.mark.parametrize("nobody", ["", "NULL", "NaN", "\\N"])
def test_lines_without_a_customer_are_counted(tmp_path, nobody):
    result = read(write(tmp_path, f"customer,sku,qty\n7.0,A,2\n{nobody},B,\n,,\n8.0,A,1\n"))
    assert (result.ratings, result.reader.left_out.without_user) == ([("7", "A", 2, None), ("8", "A", 1, None)], 1)


@pytest.mark.parametrize("quantity", ["-1200", "−1200", "(1200)", "1200-", "-1\xa0200"])
def test_returns_as_ledgers_write_them(tmp_path, quantity):
    assert read(write(tmp_path, f"customer,sku,qty\n7,A,{quantity}\n")).ratings[0][2] == -1200


def test_a_description_may_name_the_product(tmp_path):
    assert read(write(tmp_path, "Member_no,itemDescription\n7,oat milk\n")).ratings == [("7", "oat milk", 1, None)]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("order_id,item_id,product_id,customer_id\n5,1,77,9\n", None),
        ("Order #,Item #,SKU,Email,Quantity\n5,1,A,ann,2\n", None),
        ("order_id,user_id,product_id,value\n5,1,77,9.99\n", None),
        ("InvoiceNo,StockCode,Description,Quantity\n5,A,Pen,1\n6,A,Pen,2\n", None),
        ("order_id,kunde,sku,product_name,qty\n5,1,A,Pen,1\n6,2,B,Ink,2\n", None),
        ("item_id,rating,users\n1,4.5,200\n2,3.1,40\n", None),
        ("id,name,email\n1,Ann,ann@example.com\n", None),
        ("id,title,account_id\n1,Mug,7\n2,Cup,7\n", None),
        ("place_id,name,email,stars\n1,Inn,a@example.com,4\n2,Bar,b@example.com,5\n", None),
        ("user,movie,quantity,product_rating\n1,2,3,4.5\n", ("1", "2", 3, None)),
    ],
    ids=[
        "line number",
        "line sign",
        "money",
        "no customer",
        "odd customer",
        "averages",
        "users",
        "owner",
        "contact",
        "two numbers",
    ],
)
def test_doubt_stops_the_import_and_shows_the_columns(tmp_path, text, row):
    message = refusal(path := write(tmp_path, text), skip_bad=True)
    name, cell = (line.split(",")[1] for line in text.splitlines()[:2])
    assert f"2: {name} '{cell}'" in message and advice(message, "--columns")
    if row:
        assert read(path, columns=advice(message, "--columns")[0]).ratings == [row]


def test_stars_in_the_second_column_are_no_movies(tmp_path):
    text = "".join(f"{n},{n % 5 + 1},{100 + n}\n" for n in range(30))
    assert "more like the rating" in refusal(write(tmp_path, text))
    assert "more like the rating" in refusal([(n, n % 5 + 1, 100 + n) for n in range(30)])


def test_the_title_is_that_of_the_key(tmp_path):
    path = write(tmp_path, "user,song_id,plays,artist_name,song_name\n1,2,3,Ann,Blue\n")
    assert read(path).movies[0][1] == "Blue"


def test_a_return_is_negative_however_it_is_signed(tmp_path):
    path = write(tmp_path, "user,item,type,qty\n1,2,sale,3\n1,2,return,1\n1,2,return,-1\n")
    assert [row[2] for row in read(path, events="sale=1,return=-1").ratings] == [3, -1, -1]


def test_advice_keeps_the_columns_that_were_given(tmp_path):
    path = write(tmp_path, "wer,movie,mood\n1,2,3\n")
    columns = advice(refusal(path, columns="user=wer"), "--columns")[0]
    assert read(path, columns=columns).ratings == [("1", "2", 3, None)]


@pytest.mark.parametrize("header", ["user,item,event\n", "user,item,type\n", "user,item,rating\n", ""])
def test_events_need_weights_and_the_advice_gives_them(tmp_path, header):
    path = write(tmp_path, header + "1,2,view\n" * 300 + "1,3,Add to cart\n1,4,DISLIKE\n")
    (events,) = advice(refusal(path, skip_bad=True), "--events")
    assert events == "view=1,add to cart=3,dislike=-5"
    assert [row[2] for row in read(path, events=events).ratings[-3:]] == [1, 3, -5]


def test_an_event_is_never_weighed_by_a_guess(tmp_path):
    path = write(tmp_path, "user,item,action,quantity\n1,2,buy,3\n1,3,zap,\n")
    assert "buy=2,zap=1 to weigh them, where the 1 for 'zap' is only a guess" in refusal(path, events={"buy": 2})
    assert [row[2] for row in read(path, events={"buy": 2, "zap": -1}).ratings] == [6, -1]
    assert "--events dislike=-5" in refusal(write(tmp_path, "user,item,action\n1,2,dislike\n"))
    assert "column of event names" in refusal(write(tmp_path, "user,item\n1,2\n"), events="view=1")
    assert "a number for each word" in refusal(path, events="buy=2,zap=?")


def test_one_kind_of_event_and_free_text_need_no_weights(tmp_path):
    assert read(write(tmp_path, "user,item,rating,action\n1,2,4,view\n")).ratings == [("1", "2", 4, None)]
    assert read(write(tmp_path, "user,item,event\n1,2,view\n")).ratings == [("1", "2", 1, None)]
    assert len(read(write(tmp_path, "user,item,rating,feedback\n1,2,5,So good\n1,3,1,Dull\n")).ratings) == 2


@pytest.mark.parametrize("missing", ["", "NA"])
@pytest.mark.parametrize(("corner", "side"), [("user", "rows"), ("title", "columns")])
def test_a_grid_says_where_its_users_are_or_is_asked(tmp_path, corner, side, missing):
    grid = pd.DataFrame(RATED) if side == "columns" else pd.DataFrame(RATED).T
    assert set(read(write(tmp_path, grid.to_csv(index_label=corner, na_rep=missing))).ratings) == RATINGS
    path = write(tmp_path, grid.to_csv(na_rep=missing))
    assert f"users={side}" in advice(refusal(path), "--columns")
    assert set(read(path, columns=f"users={side}").ratings) == RATINGS


def test_a_grid_of_numbered_movies_filled_with_zeros(tmp_path):
    path = write(tmp_path, "userId,10,20,30\n1,5,0,0\n2,0,0,3\n")
    assert "may be a grid" in refusal(path)
    assert read(path, columns="users=rows").ratings == [("1", "10", 5, None), ("2", "30", 3, None)]
    assert read(write(tmp_path, "wer,10,20\n1,5,\n"), columns="users=rows").ratings == [("1", "10", 5, None)]


@pytest.mark.parametrize("line", ["cy,,,good", "Total,4,2,6", "cy,,,1,2"])
def test_a_bad_row_in_a_grid(tmp_path, line):
    path = write(tmp_path, f"user,Heat,Up,Emma\nann,4,,1\nbo,,2,5\n{line}\n")
    assert "line 4: " in refusal(path)
    assert len(read(path, skip_bad=True).ratings) == 4


def test_a_table_of_facts_is_no_grid(tmp_path):
    assert "may be a grid" in refusal(write(tmp_path, "user_id,height,income\n1,170,\n2,,52000\n"))


@pytest.mark.parametrize("indent", [None, 2])
def test_nested_json(tmp_path, indent):
    assert set(read(write(tmp_path, json.dumps(RATED, indent=indent))).ratings) == RATINGS


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_a_data_frame_as_nested_json_is_refused(tmp_path, orient):
    text = pd.DataFrame({"user": [1, 2], "item": [3, 4], "rating": [5, 1]}).to_json(orient=orient)
    assert "array of records" in refusal(write(tmp_path, text))


def test_json_lines_may_start_with_an_object(tmp_path):
    assert read(write(tmp_path, '{"_id": {"$oid": "a"}, "user": 1, "item": 2}\n')).ratings == [("1", "2", 1, None)]


@pytest.mark.parametrize("more", ["", "9:\n5,2,2004-01-02\n"])
def test_a_movie_above_its_ratings_is_refused(tmp_path, more):
    assert "Netflix Prize layout" in refusal(write(tmp_path, f"8:\n5,4,2004-01-01\n{more}"), skip_bad=True)


@pytest.mark.parametrize("title", ["What the club thought of them", "Club survey"])
def test_a_title_above_text_keys(tmp_path, title):
    assert len(read(write(tmp_path, f"{title}\n\nann x 2.5\nbo y 3\n")).ratings) == 2


def test_a_weight_may_have_a_decimal_comma(tmp_path):
    assert read(write(tmp_path, "user,item,event\n1,2,view\n"), events={"view": "0,5"}).ratings[0][2] == 0.5


def test_a_grid_of_flags_keeps_its_top_line_and_needs_keys(tmp_path):
    path = write(tmp_path, "Survey,,\nwho,Mug,Pin\nann,True,False\nbo,False,True\n")
    assert read(path, columns="users=rows").ratings == [("ann", "Mug", 1, None), ("bo", "Pin", 1, None)]
    assert "first column of keys" in refusal(write(tmp_path, "Mug,Pin\nTrue,True\nTrue,False\n"), columns="users=rows")


@pytest.mark.parametrize("units", [",-,-,-", ",stars,,stars", "unit,1-5,1-5,1-5", "user,,,"])
@pytest.mark.parametrize(("nothing", "columns"), [("0", "users=rows"), ("", None)])
def test_a_row_of_units_in_a_grid_is_no_data(tmp_path, units, nothing, columns):
    text = f"user,Heat,Up,Emma\n{units}\nann,4,1.5,_\nbo,_,5,2\ncy,3,_,_\n".replace("_", nothing)
    result = read(write(tmp_path, text), columns=columns)
    assert set(result.ratings) == RATINGS
    assert "the line under the header holds no data" in result.notes


def test_a_pivot_that_names_both_of_its_sides(tmp_path):
    frame = pd.DataFrame([row[:3] for row in RATINGS], columns=["user", "movie", "rating"])
    assert set(read(write(tmp_path, frame.pivot(index="user", columns="movie").to_csv())).ratings) == RATINGS


def test_a_row_of_units_above_ratings_and_a_guest_in_its_place(tmp_path):
    assert read(write(tmp_path, "user,movie,rating\n,,stars\n1,2,3\n")).ratings == [("1", "2", 3, None)]
    assert len(read(write(tmp_path, "user,sku,order_id\n,A,X\nann,B,Y\n")).lines) == 2
