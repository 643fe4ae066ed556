"""Lists that keep to some tags or years."""

from dataclasses import fields
from inspect import signature

import pytest
from support import assert_fails, movies

from cfsql import InputError, Recommender
from cfsql.cli import app
from cfsql.serve import arguments
from cfsql.store.filters import Filters

pytestmark = pytest.mark.migrated

QUESTIONS = [["recommend", 1], ["similar", 1], ["popular"], ["recommend", "stranger", "--or-trending"]]


def listed(place, *command):
    return [int(row["movie"]) for row in place.json(*command)]


def test_filters_apply_before_the_list_is_cut(sample):
    sample.sql("INSERT INTO movie_tags SELECT id, 'Café' FROM movies WHERE id % 3 = 0")
    sample.sql("INSERT INTO movie_tags SELECT id, 'heist' FROM movies WHERE id % 4 = 0")
    years = dict(sample.sql("SELECT id, year FROM movies"))
    filters = {
        "--tag cafe": lambda movie: movie % 3 == 0,
        "--tag CAFÉ,heist": lambda movie: movie % 3 == 0 or movie % 4 == 0,
        "--years 1980..1989": lambda movie: 1980 <= years[movie] <= 1989,
        "--tag heist --years 1990..": lambda movie: movie % 4 == 0 and years[movie] >= 1990,
    }
    for question in QUESTIONS:
        whole = listed(sample, *question, "-n", 100)
        for options, passes in filters.items():
            found = listed(sample, *question, "-n", 3, *options.split())
            assert len(found) == 3 and found == list(filter(passes, whole))[:3], (question, options)
    assert not sample.api.recommend(1, tag="heist").stored
    assert not sample.api.recommend(1, years=1982).stored


@pytest.fixture
def dated(place):
    place.sql("""
        INSERT INTO movies (id, key, year, release_date)
        VALUES (1, '1', 2014, NULL), (2, '2', 2015, NULL), (3, '3', NULL, '2020-12-31'), (4, '4', 2021, NULL),
            (5, '5', NULL, NULL)
    """)
    return place


def test_the_ways_to_give_years(dated):
    for years in ("2015..2020", "2015-2020", " 2015 .. 2020 ", (2015, 2020), [2015, 2020], range(2015, 2021)):
        assert movies(dated.api.popular(years=years)) == ["3", "2"]
    for years in ("2015..", (2015, None)):
        assert movies(dated.api.popular(years=years)) == ["4", "3", "2"]
    assert movies(dated.api.popular(years="..2015")) == ["2", "1"]
    assert movies(dated.api.popular(years=2020)) == movies(dated.api.popular(years="2020")) == ["3"]


def test_what_is_no_filter_is_refused(dated):
    for years in ("", "recent", "2020..2015", "2015..20", "2015,2020", [2014, 2015, 2016], 10**20, range(0, 9, 2)):
        with pytest.raises(InputError, match="the years"):
            dated.api.popular(years=years)
    assert_fails(dated.run("popular", "--tag", "heist"), "import tags first")
    dated.sql("INSERT INTO movie_tags VALUES (1, 'bank heist'), (1, 'alps')")
    assert_fails(dated.run("popular", "--tag", "heist"), "no movie has the tag heist: choose from bank heist, alps")


def test_none_is_no_filter(sample):
    nothing = dict.fromkeys(["genre", "tag", "years", "only", "exclude"])
    assert sample.api.recommend(1, **nothing).stored
    assert sample.api.similar(1, **nothing) == sample.api.similar(1)
    assert sample.api.popular(genre=None) == sample.api.popular()


@pytest.mark.parametrize("question", ["recommend", "similar", "together"])
def test_every_interface_takes_every_filter(question):
    filters = {field.name for field in fields(Filters)} - {"skip_unknown"}
    taken = {
        "recommender.py": signature(getattr(Recommender, question)).parameters,
        "cli/options.py": [option.name for option in app.commands[question].params],
        "serve/arguments.py": getattr(arguments, question.title()).model_fields,
    }
    assert [(file, name) for file, names in taken.items() for name in filters if name not in names] == []
