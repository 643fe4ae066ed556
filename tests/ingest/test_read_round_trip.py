"""What `cfsql export` writes, and plain files in any dialect, read back as they were."""

import csv
import io
import json
from datetime import UTC, datetime
from unicodedata import normalize

from hypothesis import example, given, settings
from hypothesis import strategies as st
from reading import read, write

from cfsql.keys import key_of
from cfsql.text import guard_cell

seeded = settings(derandomize=True, max_examples=120, deadline=None, database=None)

AWKWARD = [
    "=1+1",
    "'=1",
    "-5",
    "[bold]",
    "\x1b[31mred",
    "# x",
    "user",
    "NULL",
    "1,300",
    "9.78E+12",
    'a"\r\nb',
]
texts = (
    st.one_of(
        st.sampled_from(AWKWARD),
        st.text("ab1 ,;|:\t\"'\n=#é", min_size=1, max_size=8),
        st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8),
    )
    .map(lambda text: normalize("NFC", text).strip())
    .filter(bool)
)
keys = (st.integers(0, 10**20) | texts).map(key_of)
times = st.none() | st.integers(0, 4 * 10**12).map(lambda milliseconds: milliseconds / 1000)
ratings = st.lists(st.tuples(keys, keys, st.floats(-1e6, 1e6), times), min_size=1, max_size=8)
genres = st.lists(st.sampled_from(["Drama", "Sci-Fi", "=Cult", "Mind, Body"]), unique=True).map(tuple)
movies = st.lists(
    st.tuples(keys, st.none() | texts, st.none() | st.dates(), genres),
    min_size=1,
    max_size=8,
    unique_by=lambda row: row[0],
)
formats = st.sampled_from(["csv", "json"])


def exported(folder, form, names, rows):
    if form == "json":
        return write(folder, json.dumps([dict(zip(names, row, strict=True)) for row in rows]))
    text = io.StringIO()
    guarded = [[guard_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    csv.writer(text).writerows([names, *guarded])
    return write(folder, text.getvalue())


def iso(seconds):
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()


@seeded
@given(ratings, formats)
@example([(key, key, -1.125, 0.0) for key in AWKWARD], "csv")
@example([("1", "\x1b[31mré", 5.0, None)], "csv")
def test_exported_ratings(tmp_path_factory, rows, form):
    cells = [(*row[:3], iso(row[3])) for row in rows]
    path = exported(tmp_path_factory.getbasetemp(), form, ["user", "movie", "rating", "rated_at"], cells)
    assert read(path).ratings == rows


@seeded
@given(movies, formats)
@example([("1", "Heat (1995)", None, ("Mind, Body",))], "csv")
def test_exported_movies(tmp_path_factory, rows, form):
    names = ["movie", "title", "release_date", "year", "genres", "hidden"]
    cells = [
        (key, title, day and day.isoformat(), day and day.year, "|".join(genres), False)
        for key, title, day, genres in rows
    ]
    expected = [(key, title, day, day and day.year, genres) for key, title, day, genres in rows]
    assert read(exported(tmp_path_factory.getbasetemp(), form, names, cells)).movies == expected


plain_keys = st.from_regex(r"[a-z]?[0-9]{1,6}", fullmatch=True)
stars = st.integers(-20, 20).map(lambda halves: halves / 2)


@seeded
@given(
    st.lists(st.tuples(plain_keys, plain_keys, stars, st.integers(10**8, 4 * 10**9)), min_size=1, max_size=8),
    st.sampled_from([",", "\t", ";", "|", "::", "  "]),
    st.sampled_from(["\n", "\r\n"]),
    st.none() | st.permutations(range(4)),
)
def test_any_dialect(tmp_path_factory, rows, sep, end, order):
    header = [("userId", "item", "score", "timestamp")] if order else []
    text = "".join(sep.join(str(row[n]) for n in order or range(4)) + end for row in header + rows)
    path = write(tmp_path_factory.getbasetemp(), text.replace(".", ",") if sep == ";" else text)
    assert read(path).ratings == rows
