"""Ratings in delimited text: separators, headers, column names and keys."""

import gzip
import io
import sys

import numpy as np
import pytest
from reading import read, refusal, write

from cfsql.ingest import ReadOptions
from cfsql.ingest.reader import Reader

RATINGS = [("1", "20", 3.5, 900000000), ("2", "30", 4.0, 900000060), ("1", "30", 1.0, 900000120)]
BODY = "1,20,3.5,900000000\n2,30,4,900000060\n1,30,1,900000120\n"
CSV = "userId,movieId,rating,timestamp\n" + BODY

FORMS = {
    "commas": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "colons": lambda text: text.replace(",", "::"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "runs of spaces": lambda text: text.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "tabs after commas": lambda text: text.replace(",", ",\t"),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "empty rows": lambda text: text.replace("\n", "\n,,,\n"),
    "comments": lambda text: "# Exported on Monday, by the shop\n# 3 rows\n" + text,
    "title line": lambda text: "Ratings of the film club\n\n" + text,
    "padded title line": lambda text: "Film club,,,\n,,,\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("text", [CSV, BODY], ids=["header", "no header"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ratings(tmp_path, form, text):
    assert read(write(tmp_path, FORMS[form](text))).ratings == RATINGS


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_in_later_blocks(tmp_path, form, monkeypatch):
    monkeypatch.setattr("cfsql.ingest.formats.text._PIECE", 500)
    assert read(write(tmp_path, FORMS[form](CSV + BODY * 39))).ratings == RATINGS * 40


@pytest.mark.parametrize("form", ["commas", "gzip"])
def test_stdin(monkeypatch, form):
    content = FORMS[form](CSV)
    stdin = io.TextIOWrapper(io.BytesIO(content.encode() if isinstance(content, str) else content))
    monkeypatch.setattr(sys, "stdin", stdin)
    result = read("-")
    assert result.ratings == RATINGS
    assert result.notes.startswith("stdin: ")
    assert not stdin.closed


@pytest.mark.parametrize(
    "header",
    [
        "user_id,item,score,timestamp",
        "User ID,Book ID,Rating (1-5),Date",
        "User_Id,Place_Id,Place_Ratings,Time_Stamp",
        "customer,product_id,stars,created_at",
        "reviewerID,asin,overall,unixReviewTime",
        "user_id:token,item_id:token,rating:float,timestamp:float",
        "# user,movie,rating,time",
    ],
)
def test_usual_column_names(tmp_path, header):
    assert read(write(tmp_path, f"{header}\n{BODY}")).ratings == RATINGS


def test_columns_in_any_order_among_others(tmp_path):
    path = write(tmp_path, ',score,note,book_id,price,user_id\n0,4,"good,\nreally",20,9.99,1\n1,2,,30,5,2\n')
    result = read(path)
    assert result.ratings == [("1", "20", 4, None), ("2", "30", 2, None)]
    assert result.notes == f"{path}: user = user_id, movie = book_id, rating = score; not used: column 1, note, price"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("userId,movieId,rating\n1,2,3.5\n", [("1", "2", 3.5, None)]),
        ("1,2,3.5", [("1", "2", 3.5, None)]),
        ("A,1,0\nB,1,-10\nB,2,10\n", [("A", "1", 0, None), ("B", "1", -10, None), ("B", "2", 10, None)]),
        ("A,1\nA,2\nB,2\n", [("A", "1", 1, None), ("A", "2", 1, None), ("B", "2", 1, None)]),
        ("u1 a 4\nu2 b 3\n", [("u1", "a", 4, None), ("u2", "b", 3, None)]),
        ("1,2,900000000\n", [("1", "2", 1, 900000000)]),
        ("user,item,liked\n1,2,TRUE\n1,3,false\n", [("1", "2", 1, None), ("1", "3", 0, None)]),
        ("user,song,plays\nann,x,1200\n", [("ann", "x", 1200, None)]),
        ("1,2,5,900000060\n1,2,3,900000000\n", [("1", "2", 5, 900000060), ("1", "2", 3, 900000000)]),
    ],
    ids=[
        "one row",
        "bare row",
        "any scale",
        "no rating",
        "text keys",
        "views",
        "likes",
        "counts",
        "pair twice",
    ],
)
def test_small_files(tmp_path, text, expected):
    assert read(write(tmp_path, text)).ratings == expected


def test_notes_say_what_was_assumed(tmp_path):
    notes = read(write(tmp_path, "Views in May\n\n1,2\n1,3\n")).notes
    assert "user = column 1, movie = column 2, no rating column, so each row counts as 1" in notes
    assert "1 line above the table ignored" in notes


def test_keys_keep_their_spelling_but_for_a_float_ending(tmp_path):
    ratings = read(write(tmp_path, "user,movie,rating\n1,007,5\n1.0,7,4\n 1 ,0439023483,3\n")).ratings
    assert [row[:2] for row in ratings] == [("1", "007"), ("1", "7"), ("1", "0439023483")]


@pytest.mark.parametrize("line", ["007,07,3", "1.50,1.10,3", f"{2**63},{2**62 + 1},3"])
def test_keys_keep_their_spelling_deep_in_a_file_of_numbers(tmp_path, line):
    ratings = read(write(tmp_path, "user,movie,rating\n" + "1000,2000,3\n" * 50_000 + f"{line}\n")).ratings
    assert ratings[-1] == (*line.split(",")[:2], 3, None)


def test_numpy_savetxt(tmp_path):
    np.savetxt(tmp_path / "saved.txt", np.array(RATINGS, float))
    assert read(tmp_path / "saved.txt").ratings == RATINGS


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("1,300", "formatted number"),
        ("9.78E+12", "formatted number"),
        ("２７６", "formatted number"),
        ("NULL", "missing value"),
        ("item", "repeats the header"),
    ],
)
def test_a_damaged_key_is_refused_unless_columns_are_given(tmp_path, key, cause):
    path = write(tmp_path, f"user\titem\n1\t20\n2\t{key}\n")
    message = refusal(path)
    assert "line 3" in message and cause in message and "--columns" in message
    assert read(path, columns="user,movie").ratings[1] == ("2", key, 1, None)


def test_rounded_keys_are_refused_even_if_all_are(tmp_path):
    assert "formatted number" in refusal(write(tmp_path, "user,isbn\n1,9.78E+12\n2,9.78E+12\n"))


@pytest.mark.parametrize(
    ("text", "cause", "columns", "row"),
    [
        ("user,movie,rating,score\n1,2,3,4\n", "could be 'rating'", "rating=score", ("1", "2", 4, None)),
        ("user,movie,mood\n1,2,3\n", "may or may not be the rating", "rating=3", ("1", "2", 3, None)),
        ("user,movie,mood\n1,2,3\n", "rating=-", "rating=-", ("1", "2", 1, None)),
        ("wer,was,note\n1,2,3\n", "1: wer '1' | 2: was '2'", "user=wer,movie=was,rating=note", ("1", "2", 3, None)),
        ("wer,was,note\n1,2,3\n", "no user or movie", "movie,user,rating", ("2", "1", 3, None)),
        ("1,2,3,4\n", "column 3 or column 4", "user,movie,-,rating", ("1", "2", 4, None)),
        ("3.5,1,2\n", "does not look like the user", "rating,user,movie", ("1", "2", 3.5, None)),
        ("1,2,good\n", "not a rating or a time", "user,movie", ("1", "2", 1, None)),
    ],
)
def test_two_readings_are_refused_and_columns_settles_them(tmp_path, text, cause, columns, row):
    path = write(tmp_path, text)
    message = refusal(path)
    assert message.startswith(f"{path}: ") and cause in message and "--columns" in message
    assert read(path, columns=columns).ratings == [row]


def test_commas_do_not_split_a_line_that_tabs_split(tmp_path):
    assert read(write(tmp_path, "ann\tSteps 1,2,3\t5\n")).ratings == [("ann", "Steps 1,2,3", 5, None)]
    assert "column 3 is not a rating" in refusal(write(tmp_path, "ann\tx\t1,200,000\n"))


def test_an_unusual_separator_takes_sep(tmp_path):
    path = write(tmp_path, BODY.replace(",", "~"))
    assert "--sep" in refusal(path)
    assert read(path, sep="~").ratings == RATINGS


@pytest.mark.parametrize("sep", ["tab", "\\t", "\t"])
def test_a_tab_can_be_spelled(tmp_path, sep):
    assert read(write(tmp_path, "a,b\tc,d\t5\n"), sep=sep).ratings == [("a,b", "c,d", 5, None)]


def test_a_file_of_many_blocks_is_streamed_with_progress(tmp_path):
    path = write(tmp_path, "".join(f"{n}\t{n % 97}\t{n % 5}\r\n" for n in range(100_000)))
    calls = []
    batches = list(Reader(ReadOptions(), lambda _, *call: calls.append(call)).read([path]))
    assert len(batches) > 1
    assert np.concatenate([batch.users for batch in batches]).tolist() == list(range(100_000))
    assert calls == sorted(calls) and calls[-1] == (path.stat().st_size,) * 2


def test_quoted_line_ends_across_blocks(tmp_path):
    note = "\n".join(["a line, of a review"] * 50)
    path = write(tmp_path, "user,movie,review,rating\n" + "".join(f'{n},1,"{note}",4\n' for n in range(1500)))
    assert read(path).ratings == [(str(n), "1", 4, None) for n in range(1500)]


def test_the_header_that_pandas_gives_unnamed_columns(tmp_path):
    assert read(write(tmp_path, "0,1,2,3\n5,7,4,881250949\n")).ratings == [("5", "7", 4, 881250949)]
    assert "may be a header" in refusal(unclear := write(tmp_path, "0,1,2\n5,7,4\n"))
    assert len(read(unclear, columns="user,movie,rating").ratings) == 2
    assert len(read(write(tmp_path, "0,1,2\n0,7,4\n")).ratings) == 2


@pytest.mark.parametrize("text", [CSV, BODY], ids=["header", "no header"])
@pytest.mark.parametrize("sep", [",", "\t", ";", " "], ids=ascii)
@pytest.mark.parametrize(
    "prose",
    [
        "Ratings of May, by user, newest first",
        "Film club\nThese are the ratings that our members gave, with the time of each.\nAsk Ann for more.",
        "Exported on 2024-05-01, 3 rows\nSource: the club's survey",
        "Each line has a user, a movie, a rating, and a time.",
    ],
)
def test_prose_above_the_data(tmp_path, prose, sep, text):
    assert read(write(tmp_path, f"{prose}\n{text.replace(',', sep)}")).ratings == RATINGS
