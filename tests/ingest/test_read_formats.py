"""JSON, Excel, Parquet, data frames and rows."""

import json
import re
import subprocess
import sys
from collections import namedtuple
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from reading import read, refusal, write

from cfsql.ingest.table import BLOCK_ROWS

NAMES = ["user_id", "movie_id", "rating", "timestamp"]
ROWS = [(1, "007", 3.5, 900000000), (2, "b", 4, None)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
RATINGS = [("1", "007", 3.5, 900000000), ("2", "b", 4, None)]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


@pytest.mark.parametrize(
    "text",
    [json_lines(RECORDS), json_lines(ROWS), json.dumps(RECORDS), json.dumps(RECORDS, indent=2)],
    ids=["lines", "lines of lists", "array", "indented array"],
)
def test_json(tmp_path, text):
    assert read(write(tmp_path, text, "data.json")).ratings == RATINGS


def test_a_json_array_may_be_longer_than_a_line(tmp_path):
    records = [{"user": n, "movie": 1, "review": "x" * 1000} for n in range(2500)]
    assert read(write(tmp_path, json.dumps(records))).ratings == [(str(n), "1", 1, None) for n in range(2500)]


def test_genres_as_a_json_list(tmp_path):
    path = write(tmp_path, json_lines([{"id": 7, "title": "Heat", "genres": ["Action", "Crime"]}]))
    assert read(path).movies == [("7", "Heat", None, None, ("Action", "Crime"))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json_lines(RECORDS) + '{"user_id": 1,\n', "line 3: this is not one JSON record"),
        (json_lines([*RECORDS, RECORDS[0] | {"user_id": [1]}]), "line 3: a list or an object"),
        (json_lines([*RECORDS, {"user_id": 1, "movie_id": 2}]), "line 3: the rating is empty"),
        (json.dumps(RECORDS)[:-10], "item 2: this is not JSON"),
        ("[" * 2000, "item 1: it is longer than 1,000,000 characters, or nested too deeply"),
        ('[{"user": ' + "1" * 5000 + "}]", "2,000 digits"),
        (json.dumps(RECORDS)[:-1], "item 3: this is not JSON, or is cut off"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_json(tmp_path, text, cause):
    assert cause in refusal(write(tmp_path, text))


def test_fields_that_only_late_records_have():
    early = [{"user": 1, "movie": 2}] * BLOCK_ROWS
    assert read([*early, early[0] | {"time": 900000000}]).ratings[-1] == ("1", "2", 1, 900000000)
    assert "has a rating column, which earlier rows lack" in refusal([*early, early[0] | {"rating": 5}])


def test_excel_with_a_title_and_typed_cells(tmp_path):
    rows = [["Film club"], [], NAMES, [1.0, "007", 3.5, datetime(1998, 7, 9, 16)], [2, "b", 4]]
    assert read(workbook(tmp_path, club=rows)).ratings == RATINGS


def test_excel_sheets_are_chosen_by_name(tmp_path):
    movies = [["id", "title", "released"], ["b", 1917, date(2019, 12, 25)]]
    result = read(workbook(tmp_path, Notes=[["hello"]], Ratings=[NAMES, *ROWS], Movies=movies))
    assert (result.ratings, result.movies) == (RATINGS, [("b", "1917", date(2019, 12, 25), 2019, None)])
    assert read(workbook(tmp_path, **{"Read me": [["hello"]], "May": [NAMES, *ROWS]})).ratings == RATINGS
    assert "could be 'a' or 'b'" in refusal(workbook(tmp_path, a=[NAMES, *ROWS], b=[NAMES, *ROWS]))


def test_an_excel_error_is_no_key(tmp_path):
    assert "row 2: the user is empty" in refusal(workbook(tmp_path, a=[NAMES, ["#REF!", 1, 5]]))


def test_a_formula_needs_a_saved_value(tmp_path):
    path = workbook(tmp_path, a=[NAMES, [1, 2, 3], ["=A2", "=B2+1", "=C2+1"]])
    assert "row 3: a formula has no saved value" in refusal(path)
    with ZipFile(path) as book, ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for part in book.namelist():
            saved.writestr(part, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>4</v>", book.read(part)))
    assert read(tmp_path / "saved.xlsx").ratings == [("1", "2", 3, None), ("4", "4", 4, None)]


def test_uuid_keys_as_older_pyarrow_gives_them():
    table = pa.table({"user": pa.array([UUID(int=255).bytes], pa.binary(16)), "movie": [1]})
    assert read(table).ratings == [(str(UUID(int=255)), "1", 1, None)]


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_datetime_columns_in_frames_and_parquet(tmp_path, zone):
    frame = pd.DataFrame(RECORDS)
    frame["timestamp"] = pd.to_datetime(frame["timestamp"], unit="s", utc=True).dt.as_unit("ns")
    frame["timestamp"] = frame["timestamp"].dt.tz_convert(zone)
    frame.to_parquet(tmp_path / "data.parquet")
    assert read(frame).ratings == read(tmp_path / "data.parquet").ratings == RATINGS
    assert read(frame[:1]).ratings == RATINGS[:1]
    assert read(frame[::-1]).ratings == RATINGS[::-1]


def test_damaged_parquet(tmp_path):
    content = pd.DataFrame(RECORDS).to_parquet()
    assert "cannot be read" in refusal(write(tmp_path, content[:-20]))


@pytest.mark.parametrize(
    "source",
    [
        lambda: ROWS,
        lambda: iter(RECORDS),
        lambda: (namedtuple("Row", NAMES[::-1])(*row[::-1]) for row in ROWS),
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(RECORDS).astype({"user_id": float}),
        lambda: pd.DataFrame(RECORDS).convert_dtypes(),
        lambda: pa.Table.from_pylist(RECORDS),
    ],
    ids=["tuples", "dicts", "named tuples", "unnamed frame", "float keys", "nullable frame", "arrow"],
)
def test_python_objects(source):
    assert read(source()).ratings == RATINGS


def test_a_numpy_array():
    assert read(np.array([[1, 2, 3.5]])).ratings == [("1", "2", 3.5, None)]


def test_the_types_that_database_drivers_give():
    row = (UUID(int=1), Decimal("7"), Decimal("3.50"), datetime(1998, 7, 9, 16, tzinfo=UTC))
    assert read([row]).ratings == [(str(UUID(int=1)), "7", 3.5, 900000000)]


def test_a_missing_key_in_a_frame():
    assert "data frame, row 2: the user is empty" in refusal(
        pd.DataFrame({"user": [1, None], "item": [1, 2], "rating": 5})
    )


@pytest.mark.parametrize("source", [5, {"user": [1]}, b"1,2,3"])
def test_other_objects_are_refused(source):
    assert "pass a path, a URL, a data frame, or rows" in refusal(source)


def test_other_commands_load_no_reader():
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, cfsql.cli; print(*sys.modules)"], text=True)
    assert "cfsql.cli.data" in loaded.split()
    assert not {"cfsql.ingest", "chardet", "ijson", "dateutil", "openpyxl", "pyarrow"} & set(loaded.split())


def test_heavy_libraries_are_not_imported_for_text(tmp_path):
    script = (
        "import sys, cfsql; before = set(sys.modules); from cfsql.ingest import read_ratings;"
        "read_ratings(sys.argv[1]); print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, write(tmp_path, "1,2,3\n")], text=True)
    assert "chardet" in loaded.split()
    assert not {"pandas", "pyarrow", "openpyxl", "dateutil", "ijson", "scipy"} & set(loaded.split())


def test_a_comment_above_json_lines(tmp_path):
    assert read(write(tmp_path, "// exported on Monday\n\n" + json_lines(RECORDS))).ratings == RATINGS
