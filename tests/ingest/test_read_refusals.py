"""Bad rows, bad options and limits."""

import gzip
import random
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from reading import read, refusal, write

from cfsql.ingest.columns.values import MAX_TITLE_LENGTH
from cfsql.ingest.formats.delimited import MAX_COLUMNS
from cfsql.ingest.formats.text import MAX_LINE_LENGTH
from cfsql.keys import MAX_KEY_LENGTH

BAD_ROWS = {
    "8,9,five": "the rating 'five' is not a number",
    "8,9,": "the rating is empty",
    "8,9,NaN": "the rating 'NaN' is not a number",
    "8,9,-inf": "the rating '-inf' is not a number",
    "8,9,1e300": "the rating '1e300' is not a number between",
    "8,9,1_0": "the rating '1_0' is not a number",
    '8,9,"1,234"': "the rating '1,234' has two readings",
    "8,9,\x1b[31m": "the rating '\\x1b[31m' is not a number",
    ",9,5": "the user is empty",
    "8, ,5": "the movie is empty",
    "8,9\0,5": "the movie '9\\x00' holds a NUL",
    "8,9": "expected 3 fields, found 2",
    "8,9,4,5": "expected 3 fields, found 4",
    '8,"9,5': "the quotes do not pair up",
}


@pytest.mark.parametrize("row", BAD_ROWS, ids=ascii)
def test_a_bad_row_stops_the_import_or_is_skipped(tmp_path, row):
    path = write(tmp_path, "user,movie,rating\n\n" + "1,2,3\n" * 50 + f"{row}\n3,4,5\n")
    place = f"{path}, line 53: {BAD_ROWS[row]}"
    message = refusal(path)
    assert message.startswith(place) and "--skip-bad" in message

    result = read(path, skip_bad=True)
    assert result.ratings == [("1", "2", 3, None)] * 50 + [("3", "4", 5, None)]
    assert result.reader.left_out.skipped == 1
    assert result.reader.left_out.skipped_examples[0].startswith(place)


@pytest.mark.parametrize("row", ["1,2,NaN", "1,2,five", "1,2", "1"])
def test_a_bad_first_row_is_not_taken_for_a_header(tmp_path, row):
    assert "line 1: " in refusal(write(tmp_path, f"{row}\n3,4,5\n6,7,1\n8,9,2\n"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=ascii)
def test_line_numbers_hold_across_blocks_and_quoted_line_ends(tmp_path, end):
    lines = ["user,movie,rating,note", '1,2,3,"two', 'lines"', *["1,2,3,some note"] * 80_000, "1,2,x,"]
    assert f"line {len(lines)}: " in refusal(write(tmp_path, end.join(lines)))


def test_all_skipped_rows_are_counted_and_a_few_are_shown(tmp_path):
    reader = read(write(tmp_path, "user,movie,rating\n" + "1,2,x\n" * 40), skip_bad=True).reader
    assert (reader.left_out.skipped, len(reader.left_out.skipped_examples)) == (40, 5)


@pytest.mark.parametrize("text", ["", "\n \n"])
def test_an_empty_file_is_noted(tmp_path, text):
    result = read(write(tmp_path, text))
    assert (result.ratings, result.notes) == ([], f"{tmp_path / 'data.csv'}: no rows")


def test_a_missing_file(tmp_path):
    assert refusal(tmp_path / "none.csv").startswith(f"{tmp_path / 'none.csv'}: cannot be read: No such file")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": "user,flavor"}, "--columns has no role 'flavor'"),
        ({"columns": "user,user"}, "gives the user twice"),
        ({"columns": "user,movie=2"}, "write --columns either as"),
        ({"columns": "user=1,movie=1"}, "the same column"),
        ({"columns": "rating=stars"}, "column 'stars', but there is no single such column"),
        ({"columns": "rating=9"}, "column '9'"),
        ({"encoding": "klingon"}, "--encoding 'klingon' is unknown"),
        ({"encoding": "utf-16"}, "cannot be read"),
        ({"sep": '"'}, "--sep cannot be"),
        ({"dates": "ymd"}, "--dates is dmy or mdy"),
    ],
)
def test_bad_options(tmp_path, options, cause):
    assert cause in refusal(write(tmp_path, "user,movie,rating\n1,2,3\n"), **options)


@pytest.mark.parametrize(
    ("template", "limit"),
    [
        ("user,movie\n1,{}\n", MAX_KEY_LENGTH),
        ("id,title\n1,{}\n", MAX_TITLE_LENGTH),
        ("user,movie,note\n1,2,{}\n", MAX_LINE_LENGTH - len("1,2,")),
    ],
    ids=["key", "title", "line"],
)
def test_lengths_at_and_over_the_limit(tmp_path, template, limit):
    result = read(write(tmp_path, template.format("x" * limit)))
    assert len(result.ratings + result.movies) == 1
    message = refusal(write(tmp_path, template.format("x" * (limit + 1))))
    assert "line 2: " in message and "longer than" in message


def test_too_many_fields(tmp_path):
    assert "over 10,000 fields" in refusal(write(tmp_path, "1," * MAX_COLUMNS + "1\n"))


@pytest.mark.parametrize("packing", ["gzip", "zip"])
def test_a_huge_line_is_refused_without_being_held(tmp_path, packing):
    line, path = b"1" * 100_000_000, tmp_path / "packed"
    if packing == "gzip":
        path.write_bytes(gzip.compress(line, 1))
    else:
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("ratings.csv", line)
    tracemalloc.start()
    try:
        assert "line 1: the line is longer than 1,000,000 characters" in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < len(line) / 2
    finally:
        tracemalloc.stop()


def test_a_workbook_that_unpacks_to_far_more_is_refused(tmp_path):
    with ZipFile(tmp_path / "book.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 21_000_000)
    assert "unpacks to over 100 times its size" in refusal(tmp_path / "book.xlsx")


def test_deeply_nested_archives_are_refused(tmp_path):
    content = b"1,2,3\n"
    for _ in range(5):
        content = gzip.compress(content)
    assert "nested too deeply" in refusal(write(tmp_path, content))


@pytest.mark.parametrize("content", [random.Random(1).randbytes(50_000), bytes(50_000)], ids=["noise", "zeros"])
def test_a_binary_file_is_refused_even_when_skipping(tmp_path, content):
    assert "this is not text" in refusal(write(tmp_path, content), skip_bad=True)
