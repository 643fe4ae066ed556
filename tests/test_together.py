"""What is bought together: the links of baskets, when they are due, and how they are judged."""

import random
import threading

import numpy as np
import pytest
from support import assert_fails, movies, on_sqlite, refresh

from cfsql.lists import basket_links
from cfsql.lists.workers import in_turn
from cfsql.method.baskets import Baskets, CartJudge, Carts, Mix, choose_mix, co_counts
from cfsql.method.kernels.matrix import Matrix

pytestmark = pytest.mark.migrated

MEALS = [["pasta", "sauce", "basil", "cheese"], ["tea", "jam", "scone", "cream"], ["rice", "curry", "naan", "lime"]]


def orders(count, start=0):
    """Each customer cooks every meal, so only the baskets tell what goes together. A fifth are guests'."""
    chance = random.Random(start)
    return [
        ("" if number % 5 == 0 else number % 7, product, f"order-{number}", 1_700_000_000 + 3600 * number)
        for number in range(start, start + count)
        for product in chance.sample(chance.choice(MEALS), chance.choice([3, 4]))
    ]


def load(place, lines):
    place.api.import_data(lines, columns="user,movie,basket,time")


def import_orders(place):
    load(place, orders(200))


@pytest.fixture
def shop(place):
    return place.prepare(import_orders)


def links(place):
    return sorted(place.sql("SELECT * FROM basket_links"))


def test_a_cart_is_completed_without_a_refresh(shop):
    assert set(movies(shop.api.together("pasta"))) == {"sauce", "basil", "cheese"}
    assert [row["movie"] for row in shop.json("together", "tea", "jam", "scone")] == ["cream"]
    assert len(shop.api.together(["tea", "rice"])) == 6


def test_filters(shop):
    shop.api.import_data([{"movie": "basil", "title": "Basil", "genres": "Herbs", "tags": "fresh", "year": 2020}])
    whole = movies(shop.api.together("pasta"))
    for narrow in {"genre": "herbs"}, {"tag": "fresh"}, {"years": "2019..2021"}, {"only": ["basil", "tea"]}:
        assert movies(shop.api.together("pasta", **narrow)) == ["basil"]
    assert movies(shop.api.together("pasta", 1, offset=1)) == whole[1:2]
    shop.api.hide(whole[0])
    assert movies(shop.api.together("pasta", exclude=whole[1])) == whole[2:]
    assert_fails(shop.run("together", "caviar"), "no movie caviar")
    assert movies(shop.api.together("caviar", 3, or_trending=True)) == movies(shop.api.popular(3, trending=True))


def test_groups(shop):
    shop.sql("UPDATE movies SET group_key = 'dairy' WHERE key IN ('cream', 'jam')")
    assert len(shop.api.together("tea")) == 2 and len(shop.json("together", "tea", "--per-group", 2)) == 3
    assert set(movies(shop.api.together("jam"))) == {"tea", "scone"}


def test_without_baskets_it_goes_by_the_movies_links(sample):
    found = sample.api.together(1, 5)
    strongest = "SELECT linked_movie_id FROM movie_links WHERE movie_id = 1 ORDER BY weight DESC, 1 LIMIT 5"
    assert movies(found) == [str(movie) for (movie,) in sample.sql(strongest)] != []
    assert_fails(sample.run("evaluate", "--together"), "too few baskets")


def test_guests_alone_and_only_what_they_bought(place):
    lines = [("", product, kind, basket) for basket in range(3) for product, kind in (("tea", "buy"), ("mug", "buy"))]
    lines += [("", "kettle", "view", basket) for basket in range(3)]
    place.api.import_data(lines, columns="user,movie,event,basket", events="view=1,buy=5")
    place.api.refresh()
    assert movies(place.api.together("tea")) == ["mug"]


def test_two_customers_first_orders_are_two_baskets(place):
    place.api.import_data([(1, "tea", 1), (1, "mug", 1), (2, "saw", 1), (2, "axe", 1)], columns="user,movie,basket")
    assert movies(place.api.together("tea")) == ["mug"]


def test_the_links_are_due_once_the_baskets_have_changed_much(shop):
    shop.prepare(refresh)
    before = links(shop)
    for product in ("tea", "pasta"):
        shop.api.track(None, product, "purchase", basket="odd")
    shop.api.refresh()
    assert links(shop) == before != []

    stop = threading.Event()
    rounds = shop.api.watch(0.01, stop)
    next(rounds)
    for number in range(10):
        for product in ("tea", "pasta"):
            shop.api.track(None, product, "purchase", basket=number)
    next(rounds)
    stop.set()
    assert "pasta" in movies(shop.api.together("tea"))

    before = links(shop)
    shop.sql("DELETE FROM basket_links WHERE weight > 0.05")
    assert links(shop) != before
    shop.api.refresh()
    assert links(shop) == before
    shop.sql("DELETE FROM events")
    shop.api.refresh()
    assert links(shop) == []


@pytest.mark.parametrize("by_sql", [False, True])
def test_nothing_of_an_erased_user_is_left_after_a_refresh(shop, by_sql):
    load(shop, [("ada", product, "hers", 1_700_000_000) for product in ("tea", "rare")])
    shop.api.refresh()
    assert "rare" in movies(shop.api.together("tea"))
    shop.sql("DELETE FROM users WHERE key = 'ada'") if by_sql else shop.api.forget("ada")
    shop.api.refresh()
    assert "rare" not in movies(shop.api.together("tea")) and shop.api.together("rare") == []


def test_older_links_do_not_replace_newer_ones(shop, monkeypatch):
    fit = basket_links.fit_basket_links

    def fit_while_another_refreshes(*arguments):
        monkeypatch.undo()
        shop.sql("DELETE FROM events WHERE movie_id = (SELECT id FROM movies WHERE key = 'jam')")
        shop.api.refresh()
        return fit(*arguments)

    monkeypatch.setattr(basket_links, "fit_basket_links", fit_while_another_refreshes)
    shop.api.refresh()
    assert set(movies(shop.api.together("tea"))) == {"scone", "cream"}


@on_sqlite
def test_evaluate_holds_out_the_latest_baskets(shop):
    one, three = shop.json("evaluate", "--together")
    assert (one["cart_size"], one["carts"], three["cart_size"], three["ndcg"]) == (1, 20, 3, 1)
    assert "plain co-counts" in shop.run("evaluate", "--together").stdout
    assert "takes no --folds" in shop.run("evaluate", "--together", "--folds", 2).stderr
    load(shop, [(1, product, f"new-{number}", 1_750_000_000) for number in range(22) for product in ("new", "newer")])
    assert shop.api.evaluate_together()[0].ndcg == 0


def matrix(rows):
    columns = np.array([column for row in rows for column in row])
    return Matrix.of_rows(np.array(list(map(len, rows))), columns, np.ones(len(columns), np.float32))


def test_carts_are_judged_as_on_paper():
    counts = co_counts(Baskets(np.arange(4), matrix([[0, 1, 2], [0, 1], [3]])), in_turn)
    judge = CartJudge(Carts(given=matrix([[0], [0, 1], [3]]), wanted=matrix([[2], [2, 3], [0]])), [counts])
    second = 1 / np.log2(3)
    assert judge.ndcg(judge.scores[0]).tolist() == pytest.approx([second, 1 / (1 + second), 0])


def test_the_held_out_baskets_choose_the_mix():
    chance = random.Random(0)
    in_season = [[0, chance.randint(1, 3)] for _ in range(400)]
    last_year = [[0, chance.randint(4, 15)] for _ in range(1600)]
    assert choose_mix(Baskets(np.arange(16), matrix(in_season + last_year)), in_turn).trend_power > 0
    assert choose_mix(Baskets(np.arange(16), matrix(in_season[:100])), in_turn) == Mix()
