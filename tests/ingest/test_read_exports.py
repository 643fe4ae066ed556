"""Small files in the layouts of well-known exports and data sets: each is read rightly, or its advice leads there."""

import pytest
from reading import advice, read, refusal, write
from support import SAMPLE


def triples(path, **options):
    return [row[:3] for row in read(path, **options).ratings]


def test_guests_who_share_the_customer_0_are_told_apart_by_email(tmp_path):
    path = write(tmp_path, "order_id,customer_id,billing_email,product_id\n1,0,a@example.com,7\n2,0,b@example.com,8\n")
    by_id, by_email = advice(refusal(path), "--columns")
    assert triples(path, columns=by_email) == [("a@example.com", "7", 1), ("b@example.com", "8", 1)]
    assert triples(path, columns=by_id) == [("0", "7", 1), ("0", "8", 1)]


@pytest.mark.parametrize("options", [{}, {"columns": "movie=title"}])
def test_a_catalog_without_keys_is_offered_its_titles_as_keys(tmp_path, options):
    path = write(tmp_path, "shelf,title,year\nold,Alien,1979\nold,Heat,1995\nnew,Dune,2021\n")
    *_, as_catalog = advice(refusal(path, **options), "--columns")
    found = read(path, columns=as_catalog).movies
    assert sorted(movie[:2] for movie in found) == [("Alien", "Alien"), ("Dune", "Dune"), ("Heat", "Heat")]


def test_products_without_a_sku(tmp_path):
    path = write(tmp_path, "Email,Lineitem quantity,Lineitem name,Lineitem sku\nann,2,Mug,\n")
    assert "--columns movie=" in refusal(path)
    assert triples(path, columns="movie=3") == [("ann", "Mug", 2)]


@pytest.mark.parametrize("header", ["user_id,game,behavior,value\n", ""])
def test_hours_beside_events_are_not_dropped_unasked(tmp_path, header):
    path = write(tmp_path, header + "1,Go,purchase,1\n1,Go,play,27.5\n")
    amounts, alone, stars = advice(refusal(path), "--columns")
    assert [row[2] for row in triples(path, columns=amounts, events="purchase=5,play=1")] == [5, 27.5]
    assert [row[2] for row in triples(path, columns=alone, events="purchase=5,play=1")] == [5, 1]
    assert [row[2] for row in triples(path, columns=stars)] == [1, 27.5]


def test_a_value_beside_one_kind_of_feedback_is_not_taken_for_stars(tmp_path):
    path = write(tmp_path, '{"FeedbackType": "star", "UserId": "a", "ItemId": "x", "Value": 0}\n')
    assert triples(path, columns=advice(refusal(path), "--columns")[1]) == [("a", "x", 1)]


def test_a_file_that_does_not_start_with_the_user(tmp_path):
    assert "column 1 does not look like the user" in refusal(write(tmp_path, "star,1,10\nread,1,11\n"))


def test_clicks_without_a_header_or_a_rating(tmp_path):
    path = write(tmp_path, "1,2014-04-07T10:51:09.277Z,500,0\n1,2014-04-07T10:54:09.868Z,501,S\n")
    columns = advice(refusal(path), "--columns")[1]
    assert triples(path, columns=columns) == [("1", "500", 1), ("1", "501", 1)]


def test_a_catalog_whose_key_is_called_uid(tmp_path):
    path = write(tmp_path, "uid,title,genre,score\n1,Up,\"['Comedy', 'Drama']\",8.8\n2,Heat,[],8.1\n")
    result = read(path, columns=advice(refusal(path), "--columns")[1])
    assert result.movies == [("1", "Up", None, None, ("Comedy", "Drama")), ("2", "Heat", None, None, ())]


def test_the_day_of_a_rating_is_no_release_date(tmp_path):
    path = write(tmp_path, "Date,Name,Year,Rating\n2024-01-31,Heat,1995,4.5\n")
    assert read(path, columns="movie=2,title=2").movies == [("Heat", "Heat", None, 1995, None)]


def test_a_products_title_is_no_headline(tmp_path):
    path = write(tmp_path, "customer_id,product_id,product_title,star_rating,review_body\n1,A,Mug,5,Good\n")
    assert read(path).movies[0][:2] == ("A", "Mug")


def test_stray_quotes_between_tabs_do_not_join_rows(tmp_path):
    path = write(tmp_path, 'id\ttitle\tyear\n1\t"Up\t2009\n2\tSingle 7"\t1995\n3\t"Two\nlines"\t2001\n')
    assert [movie[1] for movie in read(path).movies] == ['"Up', 'Single 7"', "Two\nlines"]


def test_times_as_go_writes_them(tmp_path):
    path = write(tmp_path, "user,item,time\n1,2,2024-01-31 01:00:00 +0100 CET\n1,3,0001-01-01T00:00:00Z\n")
    assert [row[3] for row in read(path).ratings] == [1706659200, None]


def test_a_grid_filled_with_99(tmp_path):
    path = write(tmp_path, "user,j1,j2,j3\n1,-7.5,99,0\n2,99,99,9.25\n")
    columns = advice(refusal(path), "--columns")[0]
    assert triples(path, columns=columns) == [("1", "j1", -7.5), ("1", "j3", 0), ("2", "j3", 9.25)]


def test_a_grid_without_keys_is_refused(tmp_path):
    path = write(tmp_path, "2,-7.5,1.25" + ",99" * 10 + "\n1,99,4.5" + ",99" * 10 + "\n")
    assert "the rating could be" in refusal(path)
    assert "a first line of keys" in refusal(path, columns="users=rows")


def test_the_usual_encoding_of_movielens_titles_is_not_remarked_on():
    assert "read as" not in read(SAMPLE).notes


def test_numbers_as_a_spreadsheet_saves_them(tmp_path):
    assert triples(write(tmp_path, "1E+00,7,5\n1,8,4\n")) == [("1", "7", 5), ("1", "8", 4)]
    assert triples(write(tmp_path, "1.0,ann,A\n2.0,bo,B\n"), columns="user=2,movie=3")[1] == ("bo", "B", 1)
    assert "the time '1,686,589,371'" in refusal(write(tmp_path, "1\t7\t5\t1,686,589,371\n"))
    path = write(tmp_path, "t_dat,customer,article\n45322,c1,7\n")
    assert read(path, columns=advice(refusal(path), "--columns")[2]).ratings == [("c1", "7", 1, 1706659200)]


def test_a_tag_is_one_however_its_accents_are_composed(tmp_path):
    path = write(tmp_path, "movie,tag\n1,caf\xe9\n1,cafe\u0301\n")
    assert read(path).reader.catalog.added_tags == {(1, "café")}


def test_tags_beside_an_unknown_column_are_asked_about(tmp_path):
    path = write(tmp_path, "userId,movieId,tag,source\n7,1,witty,web\n8,1,slow,app\n")
    for_tags, for_a_log = advice(refusal(path), "--columns")
    assert read(path, columns=for_tags).reader.catalog.added_tags == {(1, "witty"), (1, "slow")}
    assert triples(path, columns=for_a_log) == [("7", "1", 1), ("8", "1", 1)]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("user_id,user_pseudo_id,item_id\n,1.1,7\n,1.2,8\n", "'user_id' or 'user_pseudo_id'"),
        ("kunde,sku,title,rating\n1,A,Mug,5\n2,A,Mug,1\n", "found no user column"),
        ("user,item,what\n1,7,view\n1,8,purchase\n", "'what' may hold kinds of events"),
        ("1 2 3\n4 5\n1 3 5 7\n2 4 6 8 9\n", "baskets=rows"),
    ],
)
def test_cells_that_contradict_the_plain_reading_raise_a_question(tmp_path, text, doubt):
    assert doubt in refusal(write(tmp_path, text))


@pytest.mark.parametrize("header", ["user,movie,rating\n", ""])
def test_a_date_of_export_that_is_padded_to_the_tables_width(tmp_path, header):
    assert triples(write(tmp_path, f"Exported:,2024-01-31,\n{header}1,7,5\n")) == [("1", "7", 5)]


def test_a_movie_may_be_called_like_an_event(tmp_path):
    assert triples(write(tmp_path, "ann,Heat,4\nbo,Up,3\n")) == [("ann", "Heat", 4), ("bo", "Up", 3)]
