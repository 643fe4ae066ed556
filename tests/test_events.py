"""The log of events, and the triggers that keep the ratings equal to its sums whoever writes."""

import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import psycopg
import pytest
from clients import is_waiting, wait_for
from support import REFUSALS, assert_fails, movies, on_postgres, on_sqlite

from cfsql import InputError
from cfsql.db.events import LINE

pytestmark = pytest.mark.migrated

WEIGHTS = {"view": 1, "cart": 3, "purchase": 5, "dislike": -5, "ping": 0}
COLUMNS = "events (user_id, movie_id, kind, basket, quantity, happened_at)"


@pytest.fixture
def shop(place):
    place.api.configure(events=WEIGHTS)
    return place


def ratings(place):
    return {(user, movie): rating for user, movie, rating in place.sql("SELECT user_id, movie_id, rating FROM ratings")}


def line(user, movie, kind, quantity=1, day=1, basket="NULL"):
    return f"({user}, {movie}, '{kind}', {basket}, {quantity}, '2024-01-{day:02} 00:00:00')"


def insert(*lines):
    return f"INSERT INTO {COLUMNS} VALUES {', '.join(lines)}"


def summed_exactly(place):
    """The rating of each pair that has a line with a weight, worked out in fractions."""
    weights = dict(place.sql("SELECT kind, weight FROM event_kinds")) | {"(direct)": 1, "(direct dislike)": -1}
    liked, disliked = {}, {}
    for user, movie, kind, quantity in place.sql("SELECT user_id, movie_id, kind, quantity FROM events"):
        amount = Fraction(str(weights[kind])) * Fraction(str(round(quantity, 9)))
        if user is not None and weights[kind] > 0:
            liked[user, movie] = liked.get((user, movie), 0) + amount
        elif user is not None and weights[kind] < 0:
            disliked[user, movie] = disliked.get((user, movie), 0) - abs(amount)
    return {pair: float(max(liked.get(pair, 0), 0) + disliked.get(pair, 0)) for pair in liked | disliked}


def random_statement(chance, is_postgres):
    user, movie, other = (chance.randint(1, 3) for _ in range(3))
    kind = chance.choice(list(WEIGHTS))
    pair = f"user_id = {user} AND movie_id = {movie}"
    new = line(chance.choice([user, user, "NULL"]), movie, kind, chance.choice([1, 0.1, 0.7, -1]), chance.randint(1, 2))
    rating = f"INTO ratings (user_id, movie_id, rating) VALUES ({user}, {movie}, {chance.choice([2, 9, 0.3, -4])})"
    weight = chance.choice([0, 0.1, 2, -1])
    statements = [
        *[f"{insert(new)} ON CONFLICT DO NOTHING"] * 5,
        *[f"{insert(new)} ON CONFLICT ({LINE}) DO UPDATE SET quantity = events.quantity + excluded.quantity"] * 3,
        f"UPDATE events SET quantity = quantity + 0.1 WHERE kind = '{kind}'",
        f"UPDATE events SET user_id = {other}, basket = '{chance.random()}' || kind || coalesce(basket, '') "
        f"WHERE {pair} AND kind = '{kind}'",
        f"DELETE FROM events WHERE movie_id = {movie} AND kind = '{kind}'",
        f"UPDATE event_kinds SET weight = {weight} WHERE kind = '{kind}'",
        f"INSERT {rating} ON CONFLICT (user_id, movie_id) DO UPDATE SET rating = excluded.rating",
        f"DELETE FROM ratings WHERE {pair}",
        chance.choice([f"DELETE FROM users WHERE id = {user}", f"DELETE FROM movies WHERE id = {movie}"]),
    ]
    if is_postgres:
        moved = "SELECT user_id, movie_id, kind, coalesce(basket, '') || 'x', quantity, happened_at FROM gone"
        mirror = f"WITH gone AS (DELETE FROM events WHERE {pair} RETURNING *) INSERT INTO {COLUMNS} {moved}"
        return chance.choice([*statements, f"{mirror} ON CONFLICT DO NOTHING"])
    replacing = [f"INTO {COLUMNS} VALUES {new}", rating, f"INTO event_kinds VALUES ('{kind}', {weight})"]
    return chance.choice(
        statements + [f"INSERT OR {how} {rest}" for how in ("REPLACE", "IGNORE") for rest in replacing]
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_any_writes_leave_each_rating_the_exact_sum_of_its_lines(shop, seed):
    chance = random.Random(seed)
    with shop.client() as client:
        if not shop.is_postgres:
            client.execute(f"PRAGMA recursive_triggers = {seed}")
        reader = type("Reader", (), {"sql": staticmethod(lambda query: client.execute(query).fetchall())})
        sums = {}
        for _ in range(500):
            statement = random_statement(chance, shop.is_postgres)
            before, summed_before = ratings(reader), sums
            client.execute(statement)
            sums, after = summed_exactly(reader), ratings(reader)
            assert {pair: after.get(pair, 0) for pair in sums} == sums, statement
            if "ratings" not in statement:
                assert not (summed_before.keys() - sums.keys()) & after.keys(), statement
            if "event" in statement:
                unlogged = before.keys() - summed_before.keys() - sums.keys()
                assert all(after[pair] == before[pair] for pair in unlogged), statement
            elif "INSERT" in statement and "IGNORE" not in statement:
                user, movie, rating = statement.split("VALUES (")[1].split(")")[0].split(",")
                assert after[int(user), int(movie)] == float(rating), statement
    assert shop.api.status().problem is None


def test_a_large_line_leaves_no_trace_in_a_small_sum(shop):
    shop.sql(insert(line(1, 1, "view", 0.1), line(1, 1, "view", 0.2, day=2), line(1, 1, "view", 1e14, day=3)))
    shop.sql("DELETE FROM events WHERE happened_at > '2024-01-02 12:00:00'")
    assert ratings(shop) == {(1, 1): 0.3}
    assert f"{next(shop.api.export('ratings').rows)[3]:%F}" == "2024-01-02"


def test_a_return_is_no_dislike(shop):
    shop.api.track(1, 1, "purchase", quantity=-2)
    shop.api.track(1, 2, "refund")
    assert shop.api.rate(1, 3, -2, add=True).rating is None
    shop.api.import_data([(1, 4, -2)], columns="user,movie,count", add=True)
    shop.api.track(1, 5, "dislike")
    assert ratings(shop) == {(1, 5): -5}
    assert shop.api.track(1, 1, "purchase", quantity=3).rating == 5


def test_a_new_weight_applies_to_the_stored_lines(shop):
    shop.sql(insert(line(1, 1, "view", 2), line(1, 1, "purchase"), line(1, 2, "view"), line(1, 3, "ping")))
    assert ratings(shop) == {(1, 1): 7, (1, 2): 1}
    assert shop.run("config", "set", "events", "view=0,ping=2").exit_code == 0
    assert ratings(shop) == {(1, 1): 5, (1, 3): 2}
    assert shop.api.event_kinds() == WEIGHTS | {"view": 0, "ping": 2}
    for statement in ("DELETE FROM event_kinds", "UPDATE event_kinds SET kind = 'look' WHERE kind = 'view'"):
        with pytest.raises(REFUSALS, match="events of this kind"):
            shop.sql(statement)
    shop.sql("DELETE FROM event_kinds WHERE kind = 'cart'")


def test_a_rating_that_was_written_directly_is_kept_beside_the_lines(shop):
    shop.api.rate(1, 1, 28)
    assert shop.api.track(1, 1, "view").rating == 29
    assert shop.api.rate(1, 1, 2, add=True).rating == 31
    assert shop.api.track(1, 1, "purchase").rating == 36
    shop.sql("DELETE FROM events WHERE kind != '(direct)'")
    assert ratings(shop) == {(1, 1): 30}
    shop.api.unrate(1, 1)
    assert shop.sql("SELECT * FROM events") == []


def test_events_by_sql_alone_make_a_scale_of_counts(place):
    place.api.migrate()
    place.sql("INSERT INTO event_kinds VALUES ('view', 1), ('cart', 3), ('purchase', 5)")
    kinds = ("view", "cart", "purchase", "purchase", "cart")
    place.sql(insert(*(line(user, movie, kinds[(user + movie) % 5]) for user in range(10) for movie in range(10))))
    assert place.api.scale() == "counts"


def test_beside_stars_events_are_only_logged(sample):
    before = ratings(sample)
    user, movie = next(iter(before))
    assert sample.api.track(user, movie, "purchase", basket=1).weight == 0
    sample.sql(insert(line(user, 9999, "view")))
    with pytest.raises(InputError, match="scale is 1 to 5"):
        sample.api.configure(events="view=1")
    assert (ratings(sample), sample.api.scale()) == (before, "1 to 5")
    assert [row[2] for row in sample.api.export("events").rows] == ["view", "purchase"]


def test_track(place):
    said = place.run("track", "ada", "sku-7", "View").stdout
    assert said == "Logged View of new movie sku-7 by new user ada, with a weight of 1.\n"
    for _ in range(2):
        place.run("track", "-", "sku-7", "purchase", "--basket", 17, "--quantity", 2, "--at", "2024-05-01T14:00+02:00")
    assert [place.api.track("ada", "sku-7", "view").rating for _ in range(3)] == [2, 3, 4]
    exported = place.run("export", "events").stdout.splitlines()
    assert exported[:2] == [
        "user,movie,kind,basket,quantity,happened_at,weight",
        ",sku-7,purchase,17,2.0,2024-05-01T12:00:00+00:00,1.0",
    ]
    assert_fails(place.run("track", "ada", "sku-7", "view", "--quantity", "nan"), "finite number")
    assert_fails(place.run("track", "ada", "sku-7", "view", "--at", "yesterday"), "ISO")
    assert_fails(place.run("track", "ada", "sku-7", " "), "kind of an event")


def test_buy_again_counts_purchases_only(shop):
    shop.sql(insert(line(1, 1, "view", 50), line(1, 2, "view", 50), line(1, 2, "purchase"), line(1, 3, "purchase", 2)))
    shop.sql(insert(line(1, 4, "view"), line(1, 4, "purchase"), line(1, 4, "purchase", -1, day=2)))
    assert movies(shop.api.recommend(1, again=True)) == ["3", "2"]


def test_a_log_without_purchases_repeats_what_is_more_than_looking(place):
    place.api.track(1, 1, "view")
    assert place.api.recommend(1, again=True) == []
    place.api.track(1, 2, "play")
    assert movies(place.api.recommend(1, again=True)) == ["2"]


def test_deleting_a_user_or_a_movie_deletes_their_lines(shop):
    shop.sql(insert(*(line(user, movie, kind) for user in (1, 2, 3, "NULL") for movie in (1, 2) for kind in WEIGHTS)))
    shop.api.forget(1)
    shop.sql("DELETE FROM users WHERE id = 2")
    shop.sql("DELETE FROM movies WHERE id = 1")
    assert set(shop.sql("SELECT user_id, movie_id FROM events")) == {(3, 2), (None, 2)}
    assert shop.sql("SELECT * FROM cfsql_logged_pairs") == list(ratings(shop)) == [(3, 2)]
    assert (shop.sql("SELECT id FROM users"), shop.sql("SELECT id FROM movies")) == ([(3,)], [(2,)])


@on_sqlite
def test_a_line_is_the_same_however_its_time_and_basket_are_spelled(shop):
    for time in ("'2024-05-01 12:00:00'", "'2024-05-01T14:00:00.000+02:00'", "1714564800", "1714564800000"):
        shop.sql(f"INSERT INTO {COLUMNS} VALUES (1, 1, 'view', 17.0, 1, {time}) ON CONFLICT DO NOTHING")
    assert shop.sql("SELECT basket, happened_at FROM events") == [("17", "2024-05-01 12:00:00")]
    assert ratings(shop) == {(1, 1): 1}


@pytest.mark.parametrize("values", ["'x', 1, 1, NULL", "1, 1, 9e999, NULL", "1, 1, 'NaN', NULL", "1, 1, 1, 'infinity'"])
def test_the_table_refuses_what_is_no_event(shop, values):
    with pytest.raises(REFUSALS):
        shop.sql(f"INSERT INTO events (user_id, movie_id, quantity, happened_at) VALUES ({values})")
    assert shop.sql("SELECT * FROM events") == shop.sql("SELECT * FROM users") == []


@on_postgres
@pytest.mark.parametrize("tables", ["events", "ratings", "users", "movies", "events, event_kinds", "ratings, events"])
def test_truncate(shop, tables):
    shop.sql(insert(line(1, 1, "view"), line(1, 2, "purchase")))
    shop.sql(f"TRUNCATE {tables}")
    assert shop.sql("SELECT * FROM events") == shop.sql("SELECT * FROM cfsql_logged_pairs") == list(ratings(shop)) == []


@on_postgres
@pytest.mark.parametrize(
    ("first", "second", "rating"),
    [
        (insert(line(1, 1, "cart")), insert(line(1, 1, "purchase")), 9),
        ("DELETE FROM events", insert(line(1, 1, "purchase")), 5),
        (insert(line(1, 1, "cart")), "UPDATE event_kinds SET weight = 10 WHERE kind = 'cart'", 11),
        ("UPDATE event_kinds SET weight = 10 WHERE kind = 'cart'", insert(line(1, 1, "cart")), 11),
        (insert(line(1, 1, "cart")), "UPDATE ratings SET rating = rating + 2", 6),
        ("UPDATE ratings SET rating = rating + 2", insert(line(1, 1, "cart")), 6),
    ],
)
def test_of_two_open_transactions_the_second_counts_the_first(shop, first, second, rating):
    shop.sql(insert(line(1, 1, "view")))
    with ThreadPoolExecutor(1) as beside, shop.client() as client:
        client.execute(f"BEGIN; {first}")
        waiting = beside.submit(shop.sql, second)
        wait_for(lambda: is_waiting(shop) or waiting.done())
        client.execute("COMMIT")
        waiting.result()
    assert ratings(shop) == summed_exactly(shop) == {(1, 1): rating}


@on_postgres
@pytest.mark.parametrize("meanwhile", [insert(line(1, 1, "purchase", -1, day=2)), "DELETE FROM events"])
def test_a_writer_whose_snapshot_is_too_old_is_told_to_retry(shop, meanwhile):
    shop.sql(insert(line(1, 1, "purchase", -1)))
    with shop.client() as client:
        client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM events")
        shop.sql(meanwhile)
        with pytest.raises(psycopg.errors.SerializationFailure):
            client.execute(insert(line(1, 1, "purchase", 3, day=3)))


def test_many_writers_of_one_pair_lose_nothing(shop):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: shop.api.track("ada", "sku-7", "look"), range(60)))
    assert list(ratings(shop).values()) == [60]


@pytest.mark.parametrize(
    ("unseen", "mended"),
    [
        ([insert(line(1, 1, "cart"), line(7, 7, "like"))], {(1, 1): 4, (1, 2): 20, (7, 7): 1}),
        ([insert(line(1, 2, "cart"))], {(1, 1): 1, (1, 2): 23}),
        (["DELETE FROM events"], {(1, 2): 20}),
        (["UPDATE event_kinds SET weight = 2"], {(1, 1): 2, (1, 2): 20}),
        (["DELETE FROM cfsql_logged_pairs"], {(1, 1): 1, (1, 2): 20}),
        (["DELETE FROM cfsql_logged_pairs", "DELETE FROM event_kinds"], {(1, 1): 1, (1, 2): 20}),
    ],
)
def test_writes_that_the_triggers_missed_are_noticed_and_mended(shop, unseen, mended):
    shop.api.track(1, 1, "view")
    shop.api.rate(1, 2, 20)
    shop.api.refresh()
    shop.unseen(*unseen)
    assert "refresh --all" in shop.api.status().problem
    shop.api.refresh(all=True)
    assert (ratings(shop), shop.api.status().problem) == (mended, None)


def test_activity_counts_each_line(shop):
    shop.sql(insert(line(1, 1, "view"), line(1, 1, "cart"), line("NULL", 1, "view", day=2)))
    shop.sql("INSERT INTO ratings VALUES (2, 1, 7, '2024-01-02 12:00:00')")
    assert [(day.day.day, day.ratings) for day in shop.api.activity()] == [(1, 2), (2, 2)]
