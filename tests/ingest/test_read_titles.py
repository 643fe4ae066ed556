"""Catalogs: titles, release dates, years, genres and encodings."""

from datetime import date

import pytest
from reading import advice, read, refusal, write

COMEDY = "|".join("1" if n == 5 else "0" for n in range(19))
UNKNOWN = "1" + "|0" * 18


@pytest.mark.parametrize("name", ["u.item", "renamed.txt"])
def test_u_item(tmp_path, name):
    text = (
        f"1|Café Nights (1995)|01-Jan-1995||http://example.org/?a,b|{COMEDY}\n"
        f"2|unknown||||{UNKNOWN}\n"
        f'3|"Quoted" Days, The (1971)|4-Feb-1971|||{COMEDY}\n'
    )
    assert read(write(tmp_path, text.encode("latin-1"), name)).movies == [
        ("1", "Café Nights (1995)", date(1995, 1, 1), 1995, ("Comedy",)),
        ("2", "unknown", None, None, ()),
        ("3", '"Quoted" Days, The (1971)', date(1971, 2, 4), 1971, ("Comedy",)),
    ]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
@pytest.mark.parametrize("name", ["movies.dat", "renamed.txt"])
def test_movies_dat(tmp_path, name, encoding):
    text = "1::Café Nights (1995)::Comedy|Drama\n2::Up, Up: Away (2001)::(no genres listed)\n"
    assert read(write(tmp_path, text.encode(encoding), name)).movies == [
        ("1", "Café Nights (1995)", None, 1995, ("Comedy", "Drama")),
        ("2", "Up, Up: Away (2001)", None, 2001, ()),
    ]


@pytest.mark.parametrize(
    ("text", "movie"),
    [
        ("id,title\n7,Heat\n", ("7", "Heat", None, None, None)),
        ("name;product_id;price\nHeat;7;9,99\n", ("7", "Heat", None, None, None)),
        ("id,title,rating\n7,1917,8.2\n", ("7", "1917", None, None, None)),
        ('movieId,title,genres\n7,"A, ""B"" (1995)",War\n', ("7", 'A, "B" (1995)', None, 1995, ("War",))),
        ('isbn,title,year,genre\n07,Emma,1815,"A, B"\n', ("07", "Emma", None, 1815, ("A", "B"))),
        ("id,title,released\n7,Heat,1995-12-15\n", ("7", "Heat", date(1995, 12, 15), 1995, None)),
        ("id,title,released\n7,Heat,1995\n", ("7", "Heat", None, 1995, None)),
        ("id,title\n7,Le\u0301on\n", ("7", "Léon", None, None, None)),
    ],
)
def test_catalogs(tmp_path, text, movie):
    result = read(write(tmp_path, text))
    assert (result.movies, result.ratings) == ([movie], [])


@pytest.mark.parametrize("name", ["u.item", "renamed.txt"])
def test_movielens_titles_are_never_taken_for_cyrillic(tmp_path, name):
    path = write(tmp_path, f"1|Été à Évian (1995)||||{COMEDY}\n".encode("latin-1"), name)
    assert read(path).movies[0][1] == "Été à Évian (1995)"


@pytest.mark.parametrize("column", ["year", "release_date"])
def test_an_unreadable_year_costs_only_the_year(tmp_path, column):
    result = read(write(tmp_path, f"id,title,{column}\n1,Heat,1995\n2,Emma,TBA\n"))
    assert [(movie[1], movie[3]) for movie in result.movies] == [("Heat", 1995), ("Emma", None)]
    assert "left out 1 of the years or dates as unreadable, such as 'TBA'" in result.notes


@pytest.mark.parametrize("header", ["game_id,name,score,users", "Book Id,Title,My Rating,Readers"])
def test_a_count_of_users_is_no_user_and_the_unused_rating_is_named(tmp_path, header):
    result = read(write(tmp_path, f"{header}\n1,Heat,4,2063\n2,Emma,5,71\n"))
    assert (result.ratings, [movie[:2] for movie in result.movies]) == ([], [("1", "Heat"), ("2", "Emma")])
    assert f"{header.split(',')[2]} was left out for lack of a user" in result.notes


def test_a_catalog_is_keyed_by_its_own_id(tmp_path):
    assert read(write(tmp_path, "id,imdb_id,title\n7,tt01,Heat\n")).movies[0][0] == "7"


def test_titles_or_choices_are_not_guessed(tmp_path):
    path = write(tmp_path, "1,The Long Walk\n2,Blue Sky\n")
    assert advice(refusal(path), "--columns")[:2] == ["movie,title", "user=1,movie=2"]
    assert read(path, columns="movie,title").movies[1][:2] == ("2", "Blue Sky")
    assert read(path, columns="user,movie").ratings[1][:2] == ("2", "Blue Sky")


def test_ratings_may_carry_their_titles(tmp_path):
    result = read(write(tmp_path, "user,movie_id,title,rating\n1,7,Heat,5\n2,7,Heat,4\n"))
    assert result.ratings == [("1", "7", 5, None), ("2", "7", 4, None)]
    assert result.movies == [("7", "Heat", None, None, None)]


def test_the_headline_of_a_review_is_no_title(tmp_path):
    result = read(write(tmp_path, "user_id,asin,rating,title,text\n1,B07,5,Loved it,So good\n"))
    assert (result.ratings, result.movies) == ([("1", "B07", 5, None)], [])


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Amélie’s Café", "cp1252"),
        ("Amélie 千と千尋 🎬", "utf-8"),
        ("Amélie 千と千尋", "utf-16"),
        ("Człowiek z żelaza", "cp1250"),
        ("Πολίτικη κουζίνα", "cp1253"),
        ("ואלס עם באשיר", "cp1255"),
        ("قهوة عربية", "cp1256"),
        ("Москва слезам не верит", "cp1251"),
    ],
)
def test_encodings_need_no_option(tmp_path, title, encoding):
    result = read(write(tmp_path, f"id,title\n1,{title}\n".encode(encoding)))
    assert result.movies[0][1] == title
    assert ("--encoding overrides" in result.notes) == encoding.startswith("cp")


def test_a_late_byte_of_another_encoding_is_a_bad_row(tmp_path):
    text = "id,title\n" + "".join(f"{n},{'long title ' * 30}\n" for n in range(1000)) + "1000,Łódź\n"
    path = write(tmp_path, text.encode("cp1250"))
    message = refusal(path)
    assert "line 1002" in message and "--encoding" in message
    assert read(path, encoding="cp1250").movies[-1][1] == "Łódź"
