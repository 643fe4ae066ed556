"""The ways in which a column may spell times."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import advice, read, refusal, write

MIDNIGHT = 1706659200  # 2024-01-31 in UTC
NOON = MIDNIGHT + 12 * 3600


def file_of(folder, *times):
    return write(folder, "user\tmovie\trating\ttime\n" + "".join(f"1\t2\t3\t{time}\n" for time in times))


def times_in(path, **options):
    return [row[3] for row in read(path, **options).ratings]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (f"{NOON}", NOON),
        (f"{NOON}.25", NOON + 0.25),
        (f"{NOON}250", NOON + 0.25),
        (f"{NOON}250000", NOON + 0.25),
        (f"{NOON}250000000", NOON + 0.25),
        ("2024-01-31", MIDNIGHT),
        ("20240131", MIDNIGHT),
        ("2024/01/31", MIDNIGHT),
        ("2024-01-31 12:00:00", NOON),
        ("2024-01-31T12:00:00.250Z", NOON + 0.25),
        ("2024-01-31T13:00:00+01:00", NOON),
        ("2024-01-31 12:00:00 UTC", NOON),
        ("31/01/2024 12:00", NOON),
        ("1/31/24 12:00 PM", NOON),
        ("31.01.2024", MIDNIGHT),
        ("31-Jan-2024", MIDNIGHT),
        ("January 31, 2024", MIDNIGHT),
        ("Wed, 31 Jan 2024 13:00:00 GMT+0100", NOON),
        ("45322.5", NOON),
        ("1969-12-31", -86400),
    ],
)
def test_spellings_alone_and_beside_missing_times(tmp_path, text, seconds):
    assert times_in(file_of(tmp_path, text)) == [seconds]
    assert times_in(file_of(tmp_path, text, "", "NULL", "\\N")) == [seconds, None, None, None]


def test_times_with_and_without_a_zone_may_be_mixed(tmp_path):
    assert times_in(file_of(tmp_path, "2024-01-31T12:00", "2024-01-31T13:00+01:00", NOON)) == [NOON] * 3


def test_spreadsheet_days_are_noted(tmp_path):
    assert "time in spreadsheet days" in read(file_of(tmp_path, "45322")).notes


def test_one_clear_date_settles_day_and_month(tmp_path):
    assert times_in(file_of(tmp_path, "01/02/2024", "31/01/2024")) == [MIDNIGHT + 86400, MIDNIGHT]
    assert times_in(file_of(tmp_path, "02/01/2024", "01/31/2024")) == [MIDNIGHT + 86400, MIDNIGHT]


def test_day_and_month_are_never_guessed_or_skipped(tmp_path):
    path = file_of(tmp_path, "01/02/2024")
    message = refusal(path, skip_bad=True)
    assert "'01/02/2024' (line 2)" in message and advice(message, "--dates") == ["dmy", "mdy"]
    assert times_in(path, dates="dmy") == [MIDNIGHT + 86400]
    assert times_in(path, dates="mdy") == [MIDNIGHT - 29 * 86400]


@pytest.mark.parametrize("spelling", ["22-Feb-{}", "22/02/{}", "22.2.{}", "Feb 22, {}"])
def test_a_year_of_two_digits_is_never_in_the_future(tmp_path, spelling):
    now = datetime.now(UTC).year
    for year in (1974, now - 1, now + 2 - 100):
        path = file_of(tmp_path, spelling.format(str(year)[2:]))
        assert times_in(path) == [datetime(year, 2, 22, tzinfo=UTC).timestamp()]
    assert read(write(tmp_path, "id,title,released\n1,Casablanca,25/11/42\n")).movies[0][3] == 1942


@pytest.mark.parametrize(
    "text",
    [
        "81",
        "yesterday",
        "2024-02-30",
        "March 2024",
        "2024-01-31 12:00 CST",
        "2024-01-31T12:00+99:99",
        "1e400",
        "inf",
        "0001-01-01",
    ],
)
def test_bad_times(tmp_path, text):
    assert f"line 3: the time '{text}'" in refusal(file_of(tmp_path, "2024-01-31", text))


def test_a_stray_number_among_compact_dates_is_a_bad_row(tmp_path):
    assert "line 3: the time '81'" in refusal(file_of(tmp_path, "20240131", "81", "20240201"))


@pytest.mark.parametrize("never", ["9999-12-31", "9999-12-31 23:59:59", "99991231", "253402300799", "253402214400000"])
@pytest.mark.parametrize("others", [[], ["2024-01-31"], [NOON]])
def test_the_end_of_time_is_refused_and_never_1978(tmp_path, never, others):
    if (never, others) != ("99991231", [NOON]):  # among epoch times, that is one
        assert f"the time '{never}'" in refusal(file_of(tmp_path, *others, never))


def test_a_far_date_keeps_its_year(tmp_path):
    assert times_in(file_of(tmp_path, "6000-01-01")) == [datetime(6000, 1, 1, tzinfo=UTC).timestamp()]


def test_parquet_int96_times_past_2262(tmp_path):
    def saved(moment):
        table = pa.table({"user": [1], "movie": [2], "time": pa.array([moment], pa.timestamp("us"))})
        pq.write_table(table, tmp_path / "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
        return tmp_path / "spark.parquet"

    assert times_in(saved(datetime(2300, 1, 1))) == [datetime(2300, 1, 1, tzinfo=UTC).timestamp()]
    assert "out of range" in refusal(saved(datetime(9999, 12, 31)))
