"""The scale: how it is settled, what it refuses, and what a rating beyond it weighs."""

import gzip

import numpy as np
import pytest
from clients import UPSERT, random_ratings, stored_lists
from support import assert_fails, refresh

from cfsql import InputError
from cfsql.method.histogram import Histogram

pytestmark = pytest.mark.migrated

COLUMNS = "user,movie,rating"
COUNTS = {"citeulike", "gowalla", "lastfm", "msweb", "retailrocket", "shop-dated", "steam"}
STARS = {"anime": "1 to 10", "tweetings-dated": "0 to 10", "ml-small-latest": "0.5 to 5"}


def rescaled(change, users=40):
    return [(user, movie, change(rating, movie)) for user, movie, rating in random_ratings(users, 60, 15)]


def plays(rating, movie):
    return 1 + int(3000 / (1 + movie * rating) ** 1.5)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([5, 999_999], "5 to 5"),
        ([5, 3, 1, -999_999], "1 to 5"),
        ([1, 2, 3, 4, 5] * 200 + [7, 50, 999_999], "1 to 5"),
        ([1] * 9, "counts"),
        ([1, 1, 1, 2, 7, 40], "counts"),
        ([1] * 60 + [2] * 30 + [3] * 10 + [-1], "counts"),
        ([3, 250, 17, 1200, 45, 9], "counts"),
        ([1, 1, 1, -1, -1], "-1 to 1"),
        ([0] * 9 + [1], "0 to 1"),
        (range(101), "0 to 100"),
    ],
)
def test_what_the_values_suggest(values, scale):
    assert str(Histogram(values).scale()) == scale


def test_any_number_of_distinct_values_takes_bounded_memory():
    values, histogram = np.random.default_rng(0).uniform(-10, 10, 300_000), Histogram()
    for part in np.split(values, 10):
        histogram.add(part)
    assert (len(histogram), histogram.scale().low, histogram.scale().high) == (300_000, values.min(), values.max())
    assert len(histogram.values) <= 50_000


def test_real_data_gets_its_kind(movielens):
    if not (files := list(movielens.glob("suite/*.train.tsv.gz"))):
        pytest.skip("CFSQL_TEST_DATA holds no suite")
    for file in files:
        with gzip.open(file) as lines:
            scale, name = Histogram(np.loadtxt(lines, usecols=2)).scale(), file.name.split(".")[0]
        assert str(scale) == ("counts" if name in COUNTS else STARS.get(name, "1 to 5")), name


@pytest.mark.parametrize(("given", "scale"), [([5, 3, 1], "1 to 5"), ([1] * 25 + [2, 7, 40], "counts")])
@pytest.mark.parametrize("by_sql", [False, True])
def test_a_database_grows_one_rating_at_a_time(place, given, scale, by_sql):
    place.api.migrate()
    for movie, rating in enumerate(given):
        place.sql(UPSERT.format(1, movie, rating)) if by_sql else place.api.rate(1, movie, rating)
        if movie % 5 == 0:
            place.api.recommend(1)
    place.sql(UPSERT.format(2, 0, 999_999))
    assert place.api.status().scale == place.api.scale() == scale
    place.api.refresh()
    assert place.api.status().scale == scale


@pytest.mark.parametrize(
    ("given", "scale", "weight"),
    [([5, 3, 4, 1] * 6, "1 to 5", 0), ([1] * 24, "counts", 1), ([5, 3], "3 to 5", 0)],
    ids=["stars", "likes", "the first stars"],
)
def test_a_first_event_adds_to_ratings_that_cfsql_has_yet_to_see_unless_they_are_stars(place, given, scale, weight):
    place.api.migrate()
    rows = ", ".join(f"(1, {movie}, {rating})" for movie, rating in enumerate(given))
    place.sql(f"INSERT INTO ratings (user_id, movie_id, rating) VALUES {rows}")
    place.sql("INSERT INTO events (user_id, movie_id, kind) VALUES (1, 0, 'view')")
    assert place.sql("SELECT rating FROM ratings WHERE movie_id = 0") == [(given[0] + weight,)]
    assert place.api.scale() == scale


def test_a_stray_rating_counts_in_full_as_soon_as_others_widen_a_young_scale(place):
    place.api.migrate()
    place.sql("INSERT INTO ratings (user_id, movie_id, rating) VALUES (1, 1, 100), (1, 2, 2), (1, 3, 1)")
    place.api.refresh()
    assert place.api.scale() == "1 to 2"
    place.sql("INSERT INTO ratings (user_id, movie_id, rating) VALUES (2, 2, 90), (2, 3, 80), (2, 4, 70)")
    in_the_log = place.api.popular()
    place.api.refresh()
    assert (place.api.popular(), place.api.scale()) == (in_the_log, "1 to 100")


def test_a_rating_beyond_the_scale_weighs_as_its_top(sample):
    sample.api.rate(1, 100, 5)
    sample.api.refresh(all=True)
    lists, answer, popular = stored_lists(sample), sample.api.recommend(2), sample.api.popular(100)
    sample.sql("UPDATE ratings SET rating = 999999 WHERE user_id = 1 AND movie_id = 100")
    for _ in ("in the log", "applied"):
        assert (sample.api.recommend(2, save=False), sample.api.popular(100)) == (answer, popular)
        assert (sample.api.status().scale, sample.api.status().highest_rating) == ("1 to 5", 999_999)
        sample.api.refresh(all=True)
        assert stored_lists(sample) == lists


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rating, _: 1, "pairs or counts"),
        (plays, "pairs or counts"),
        (lambda rating, _: 25 * rating - 25, "from 0 to 100"),
        (lambda rating, _: rating - 3, "from -2 to 2"),
    ],
)
def test_an_import_on_another_scale_is_refused_unless_it_replaces_all_by_force(place, change, cause):
    place.api.import_data(rescaled(lambda rating, _: rating), columns=COLUMNS)
    before = place.sql("SELECT * FROM ratings ORDER BY 1, 2")
    with pytest.raises(InputError, match=f"{cause}.*1 to 5.*config set scale"):
        place.api.import_data(rescaled(change), columns=COLUMNS)
    with pytest.raises(InputError, match=f"{cause}.*1 to 5.*--force"):
        place.api.import_data(rescaled(change), columns=COLUMNS, replace=True)
    assert place.sql("SELECT * FROM ratings ORDER BY 1, 2") == before
    place.api.import_data(rescaled(change), columns=COLUMNS, replace=True, force=True)
    assert (place.api.scale(), place.api.status().problem) == (cause.split("from ")[-1].split("or ")[-1], None)


@pytest.mark.parametrize(("users", "change"), [(10, lambda rating, _: rating), (40, plays)], ids=["few stars", "plays"])
def test_bare_pairs_replace_ratings_only_by_force(place, users, change):
    rows = rescaled(change, users)
    place.api.import_data(rows, columns=COLUMNS)
    before = place.sql("SELECT * FROM ratings ORDER BY 1, 2")
    pairs = [row[:2] for row in rows]
    with pytest.raises(InputError, match="--force"):
        place.api.import_data(pairs, columns="user,movie", replace=True)
    assert place.sql("SELECT * FROM ratings ORDER BY 1, 2") == before
    place.api.import_data(pairs, columns="user,movie", replace=True, force=True)
    assert place.sql("SELECT DISTINCT rating FROM ratings") == [(1,)]


@pytest.mark.parametrize("force", [False, True])
def test_one_users_stray_ratings_do_not_move_a_settled_scale(place, force):
    def replace_with_strays(stray):
        strays = [(999, movie, stray) for movie in range(30)]
        place.api.import_data(rows + strays, columns=COLUMNS, replace=True, force=force)

    rows = rescaled(lambda rating, _: rating)
    place.api.import_data(rows, columns=COLUMNS)
    for stray in (99, 10):
        with pytest.raises(InputError, match=f"{stray} is far outside the scale of 1 to 5"):
            replace_with_strays(stray)
    replace_with_strays(7)
    assert place.api.scale() == "1 to 5"


def test_a_lone_slip_stops_an_import_until_the_scale_is_chosen(place):
    rows = [*rescaled(lambda rating, _: rating), (1, 999, 999_999)]
    with pytest.raises(InputError, match="999999 is far outside the scale of 1 to 5"):
        place.api.import_data(rows, columns=COLUMNS)
    place.api.configure(scale="counts")
    assert place.api.import_data(rows, columns=COLUMNS, replace=True).added == len(rows)
    assert place.api.scale() == "counts"


def test_counts_keep_growing_and_a_negative_one_does_not_flip_them(place):
    api = place.api
    api.import_data(rescaled(lambda *_: 1), columns=COLUMNS)
    api.import_data(rescaled(plays, users=20), columns=COLUMNS)
    popular = api.popular(60)
    for rating in (10**14, -5, 3):
        assert not api.rate(1, popular[0].movie, rating).off_scale
        api.refresh()
        assert (api.scale(), api.status().problem) == ("counts", None)
    stored = place.sql(f"SELECT total, squares FROM cfsql_movie_stats WHERE id = {popular[0].movie}")
    assert stored == place.sql(
        f"SELECT sum(rating), sum(rating * rating) FROM ratings WHERE movie_id = {popular[0].movie}"
    )


def test_adding_to_a_count(place):
    assert place.run("rate", "ada", "tea", 5, "--add").stdout == "New user ada has 5 for new movie tea.\n"
    assert [place.api.rate("ada", "tea", more, add=True).rating for more in (40, -44, -3, -2)] == [45, 1, None, None]
    assert (place.api.scale(), place.sql("SELECT rating FROM ratings")) == ("counts", [])


def test_stars_do_not_add_up(sample):
    assert_fails(sample.run("rate", 1, 1, 1, "--add"), "only counts", "1 to 5")


def test_choosing_a_scale_makes_lists_and_links_due(sample):
    sample.prepare(refresh)
    before = sample.api.popular()
    for same in ("1-5", "1..5", "1 to 5"):
        assert sample.run("config", "set", "scale", same).stdout == "scale = 1 to 5\n"
    assert sample.api.status().due == 0
    assert sample.run("config", "set", "scale", "-10..3").stdout == "scale = -10 to 3\n"
    assert (sample.api.status().due, sample.sql("SELECT linked_clock FROM cfsql_state")) == (200, [(None,)])
    assert sample.sql("SELECT scale_low, scale_high FROM cfsql_state") == [(-10, 3)]
    assert_fails(sample.run("config", "set", "scale", "5-1"), "such as 1-5")
    assert sample.run("config", "get", "scale").stdout == "-10 to 3\n"
    assert sample.run("config", "unset", "scale").stdout == "scale = 1 to 5\n"
    assert sample.api.popular() == before
