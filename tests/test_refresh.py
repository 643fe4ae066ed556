"""Which lists are stored, and when they are due."""

from pathlib import Path
from threading import Event

from support import assert_fails, movies, refresh, refresh_with_similar

from cfsql.keys import id_of
from cfsql.lists.workers import in_threads


def test_recommend_stores_the_whole_list_however_many_it_shows(sample):
    assert len(sample.json("recommend", 1, "-n", 3)) == 3
    longer = sample.json("recommend", 1, "-n", 30)
    assert len(longer) == 30
    details = sample.sql("SELECT rank, user_key, movie_key, title FROM recommendation_details ORDER BY rank")
    assert details == [(row["rank"], "1", row["movie"], row["title"]) for row in longer[:20]]


def test_one_off_options_are_stored_only_on_request(sample):
    for options in (["-k", 3], ["--genre", "comedy"], ["--recency"], ["--no-save"]):
        assert "not stored" in sample.run("recommend", 1, *options).stderr
    assert sample.stored(1) == []
    listed = sample.json("recommend", 1, "-k", 3, "--save")
    assert sample.stored(1) == [int(row["movie"]) for row in listed]


def test_stored_lists_follow_the_saved_settings(sample):
    sample.prepare(refresh)
    assert sample.run("config", "set", "k", 40).stdout == "k = 40\n"
    assert sample.api.status().due == 0
    for name, value in {"scoring": "votes", "min-overlap": 3, "list-length": 5, "recency": "false"}.items():
        sample.run("config", "set", name, value)
    assert sample.json("refresh")[0]["users"] == 200
    one_off = {"scoring": "votes", "min_overlap": 3}
    assert sample.stored(1) == list(map(int, movies(sample.api.recommend(1, **one_off))))
    assert len(sample.stored(1)) == 5
    assert {row["name"]: row["value"] for row in sample.json("config")}["recency"] == "off"
    assert sample.run("config", "unset", "scoring").stdout == sample.run("config", "set", "scoring", "fitted").stdout
    assert_fails(sample.run("config", "set", "k", -1), "k must be")
    assert_fails(sample.run("config", "set", "colour", 1), "no setting", "min-overlap")


def test_a_rating_leaves_the_list_at_once_and_makes_only_its_user_due(sample):
    assert sample.api.refresh().users == 200
    best, *rest = sample.stored(1)
    sample.sql(f"INSERT INTO ratings (user_id, movie_id, rating) VALUES (1, {best}, 4), (900, 900, 4)")
    assert sample.stored(1) == rest
    assert (sample.api.status().due, sample.api.refresh().users, sample.api.refresh().users) == (2, 2, 0)
    assert len(sample.stored(1)) == len(sample.stored(900)) == 20


def test_every_list_is_due_after_two_percent_of_the_ratings_changed(sample):
    sample.prepare(refresh)
    assert sample.load({"busy": dict.fromkeys(range(95), 3)}).refresh().users == 1
    assert sample.load({"busy": dict.fromkeys(range(95, 110), 3)}).refresh().users == 201


def test_hiding_and_unhiding(sample):
    sample.prepare(refresh_with_similar)
    top = sample.api.popular(1)[0]
    holders = sample.sql(f"SELECT user_id FROM recommendations WHERE movie_id = {top.movie} ORDER BY 1")
    sample.run("hide", top.title)
    assert top.movie not in movies(sample.api.popular(100) + sample.api.similar(2, 100))
    assert "hidden" in sample.api.explain(holders[0][0], top.movie).remark
    assert sample.api.refresh().users == len(holders)
    sample.run("unhide", top.movie)
    assert sample.api.status().due == sample.api.refresh().users < 100
    assert sample.sql(f"SELECT user_id FROM recommendations WHERE movie_id = {top.movie} ORDER BY 1") == holders
    assert sample.sql("SELECT * FROM popular_movies WHERE rank = 1") == [(1, int(top.movie), top.score)]


def test_forget_removes_all_that_is_stored_about_a_user(sample):
    key = "someone@example.org"
    sample.load({key: {1: 5, 2: 4}}).refresh()
    sample.api.rate(key, 3, 1)
    assert sample.run("forget", key).exit_code == 0
    by_id = ["users", "cfsql_user_stats", "cfsql_packed_ratings"]
    for table in [*by_id, "ratings", "recommendations", "cfsql_changes"]:
        assert not sample.sql(f"SELECT * FROM {table} WHERE {'id' if table in by_id else 'user_id'} = {id_of(key)}")
    if not sample.is_postgres:
        files = Path(sample.target).parent.glob("*.db*")
        assert not any(key.encode() in file.read_bytes() for file in files)
    assert_fails(sample.run("forget", key), "no user")


def test_rate_creates_the_database_and_takes_negative_ratings(place):
    assert place.run("rate", "ada", "sku-1", -3).stdout == "New user ada gave new movie sku-1 a -3.\n"
    assert_fails(place.run("rate", "ada", "sku-2", "nan"), "finite")
    assert place.run("unrate", "ada", "sku-1").exit_code == 0
    assert_fails(place.run("unrate", "ada", "sku-1"), "has not rated")
    assert (place.api.recommend("ada"), place.api.refresh(all=True, engine="memory").users) == ([], 0)


def test_rate_takes_a_title_and_does_not_make_a_movie_of_a_misspelt_one(sample):
    assert "Blade Runner (1982)" in sample.run("rate", 1, "blade runner", 5).stdout
    assert_fails(sample.run("rate", 1, "Blade Runer", 5), "no movie", "search")
    assert_fails(sample.run("rate", 1, "Back", 5), "titles match")
    assert sample.api.status().movies == 100


def test_one_slip_of_a_rating_is_pointed_out_and_does_not_turn_stars_into_counts(sample):
    before = sample.api.neighbors(1, 5), sample.api.evaluate().liked
    assert not sample.run("rate", 2, 50, 5).stderr
    assert "outside the scale" in sample.run("rate", 2, 50, 6).stderr
    assert_fails(sample.run("rate", 2, 50, 500), "far outside the scale of 1 to 5", "config set scale")
    sample.sql("UPDATE ratings SET rating = 500 WHERE user_id = 2 AND movie_id = 50")
    assert (sample.api.neighbors(1, 5), sample.api.evaluate().liked) == before


def test_abandoned_work_may_be_closed_by_one_of_its_own_threads():
    abandoned, closed = Event(), Event()

    def work(_, item):
        if item:
            abandoned.wait()
            results.close()
            closed.set()

    results = in_threads(work, None, [0, 1])
    next(results)
    abandoned.set()
    assert closed.wait(10)
