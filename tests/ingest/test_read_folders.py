"""Folders, archives, and the titles beside a MovieLens ratings file."""

import csv
import gzip
import os
import shutil
from datetime import date
from pathlib import Path
from unicodedata import normalize
from zipfile import ZipFile

import pytest
from reading import read, refusal, write

LAYOUTS = {
    "100k": {
        "u.data": "1\t7\t4\t900000000\n",
        "u.item": "7|Heat (1995)||||0|1" + "|0" * 17 + "\n",
        "u1.base": "2\t8\t1\t900000000\n",
        "u.user": "1|24|M|writer|12345\n",
        "README": "About these files\n",
    },
    "1m": {
        "ratings.dat": "1::7::4::900000000\n",
        "movies.dat": "7::Heat (1995)::Action\n",
        "users.dat": "1::F::1::10::12345\n",
        "tags.dat": "1::7::long::900000000\n",
    },
    "csv": {
        "ratings.csv": "userId,movieId,rating,timestamp\n1,7,4.0,900000000\n",
        "movies.csv": "movieId,title,genres\n7,Heat (1995),Action\n",
        "tags.csv": "userId,movieId,tag,timestamp\n2,8,long,900000000\n",
        "links.csv": "movieId,imdbId,tmdbId\n7,0000001,1\n",
    },
}


def zipped(folder, into):
    return shutil.make_archive(str(into / "set"), "zip", folder.parent, folder.name)


@pytest.mark.parametrize("way", ["folder", "zip", "ratings file", "both files"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_movielens_layouts_load_ratings_and_titles_once(tmp_path, layout, way):
    ratings, titles, *_ = [write(tmp_path / "set", text, name) for name, text in LAYOUTS[layout].items()]
    write(tmp_path / "set", b"\0\5\26\7", f"__MACOSX/._{ratings.name}")
    sources = {
        "folder": [tmp_path / "set"],
        "zip": [zipped(tmp_path / "set", tmp_path)],
        "ratings file": [ratings],
        "both files": [ratings, titles],
    }
    result = read(*sources[way])
    assert result.ratings == [("1", "7", 4, 900000000)]
    assert result.movies == [("7", "Heat (1995)", None, 1995, ("Action",))]
    assert ("picked up beside" in result.notes) == way.endswith(("file", "files"))
    assert len(result.reader.catalog.added_tags) == (layout != "100k" and way in ("folder", "zip"))


def test_options_for_the_ratings_leave_the_titles_alone(tmp_path):
    write(tmp_path, "7~1~4\n", "ratings.csv")
    write(tmp_path, LAYOUTS["csv"]["movies.csv"], "movies.csv")
    result = read(tmp_path, columns="movie,user,rating", sep="~")
    assert (result.ratings, result.movies[0][1]) == ([("1", "7", 4, None)], "Heat (1995)")


def test_a_folder_with_two_candidates_is_refused(tmp_path):
    write(tmp_path, "1,2,3\n", "may.csv")
    write(tmp_path, "1,2,3\n", "june.csv")
    assert "could be 'june.csv' or 'may.csv': name the files" in refusal(tmp_path)


def test_an_empty_folder_or_zip_is_refused(tmp_path):
    assert "found no ratings or titles" in refusal(tmp_path)
    ZipFile(tmp_path / "empty.zip", "w").close()
    assert "found no ratings or titles" in refusal(tmp_path / "empty.zip")


def test_a_bad_row_in_a_zip_names_the_member(tmp_path):
    write(tmp_path / "set", "user,movie,rating\n1,2,x\n", "ratings.csv")
    assert "set.zip/set/ratings.csv, line 2" in refusal(zipped(tmp_path / "set", tmp_path))


def test_cut_off_archives(tmp_path):
    text = "".join(f"{n},{n * n},3\n" for n in range(1000))
    archive = Path(zipped(write(tmp_path / "set", text).parent, tmp_path))
    for content in (archive.read_bytes(), gzip.compress(text.encode())):
        assert "cut: cannot be read" in refusal(write(tmp_path, content[:-100], "cut"))


@pytest.mark.parametrize("way", ["folder", "zip"])
@pytest.mark.parametrize(
    ("name", "ratings", "titles", "encoding", "sep"),
    [
        ("ml-100k", "u.data", "u.item", "latin-1", "|"),
        ("ml-latest-small", "ratings.csv", "movies.csv", "utf-8", ","),
    ],
)
def test_real_movielens(tmp_path, way, name, ratings, titles, encoding, sep):
    if not os.environ.get("CFSQL_TEST_DATA"):
        pytest.skip("set CFSQL_TEST_DATA to a folder that holds ml-100k and ml-latest-small")
    folder = Path(os.environ["CFSQL_TEST_DATA"], name)
    result = read(folder if way == "folder" else zipped(folder, tmp_path))
    rows = [line.replace(",", " ").split() for line in (folder / ratings).read_text().splitlines()]
    assert result.ratings == [(u, m, float(r), int(t)) for u, m, r, t in rows if u != "userId"]
    movies = {movie[0]: movie for movie in result.movies}
    with (folder / titles).open(encoding=encoding, newline="") as file:
        expected = {row[0]: normalize("NFC", row[1].strip()) for row in csv.reader(file, delimiter=sep)}
    expected.pop("movieId", None)
    assert not all(map(str.isascii, expected.values()))
    assert {key: movie[1] for key, movie in movies.items()} == expected
    if name == "ml-100k":
        assert (movies["267"][2], movies["1373"][2]) == (None, date(1971, 2, 4))


def test_the_only_file_of_a_folder_must_still_be_ratings_or_titles(tmp_path):
    write(tmp_path, LAYOUTS["csv"]["tags.csv"], "tags.csv")
    assert "found no ratings or titles" in refusal(tmp_path)


def test_a_tags_file_that_holds_something_else_is_left_out(tmp_path):
    write(tmp_path, LAYOUTS["csv"]["ratings.csv"], "ratings.csv")
    write(tmp_path, "tag_id,tag_name\n1,long\n", "tags.csv")
    result = read(tmp_path)
    assert len(result.ratings) == 1 and "tags.csv: left out" in result.notes
