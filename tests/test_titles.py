"""Which movie a write lands on when it names no known key."""

import pytest
from support import assert_fails

from cfsql import NotFoundError

pytestmark = pytest.mark.migrated

TITLES = {1: "Road House (1989)", 2: "Shining, The (1980)", 3: "Alien (1979)", 4: "Se7en (1995)"}


@pytest.fixture
def api(place):
    place.api.import_data([{"movie": key, "title": title} for key, title in TITLES.items()])
    return place.load({"lee": dict.fromkeys(TITLES, 3)})


def test_an_exact_title_names_its_movie(api):
    titles = ["Road House", "Road House (1989)", "The Shining", "Shining, The", "Alien", "Se7en"]
    assert [api.rate("lee", title, 5).movie for title in titles] == ["1", "1", "2", "2", "3", "4"]


def test_a_key_that_resembles_a_title_is_new(place, api):
    assert api.rate("lee", "road-house", 5).movie == "road-house"
    assert api.rate("lee", "alien", 5).movie == "alien"
    assert "new movie the_shining" in place.run("rate", "lee", "the_shining", 5).stdout


@pytest.mark.parametrize("loose", ["road house", "House"])
def test_no_write_from_python_lands_on_a_loose_match(api, loose):
    writes = [
        lambda: api.rate("lee", loose, 5),
        lambda: api.unrate("lee", loose),
        lambda: api.dismiss("lee", loose),
        lambda: api.undismiss("lee", loose),
        lambda: api.hide(loose),
        lambda: api.unhide(loose),
    ]
    for write in writes:
        with pytest.raises(NotFoundError, match="exact title, such as 1 for Road House"):
            write()


def test_a_command_takes_typed_words_but_no_unknown_key(place, api):
    assert_fails(place.run("hide", "road-house"), "no movie road-house")
    assert place.run("hide", "house").exit_code == 0
    assert place.sql("SELECT id FROM movies WHERE hidden") == [(1,)]
