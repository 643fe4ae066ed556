"""The SQL of docs/recipes.md, as an app runs it: on PostgreSQL, with only the documented grants."""

import json
import re
import subprocess
from contextlib import closing, contextmanager

import pytest
from clients import random_ratings
from naive_lists import picked
from servers import PostgresServer
from support import ROOT, SAMPLE, Place, movies
from templates import PostgresTemplates
from test_docs import blocks, statements

from cfsql.keys import id_of

RECIPES = {
    section.partition("\n")[0]: statements(re.search(r"```sql\n(.*?)```", section, re.S)[1])
    for section in (ROOT / "docs/recipes.md").read_text("utf-8").split("\n## ")[1:]
}
NEW = 9000
KEYS = ("user", "movie", "other")


@pytest.fixture(scope="module")
def server_with_roles(binaries, tmp_path_factory):
    """Its URL, and the templates on it."""
    folder = tmp_path_factory.mktemp("templates")
    with PostgresServer(binaries) as server, closing(PostgresTemplates(folder, server.url)) as templates:
        yield server.url, templates


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path, sqlite_templates):
    where = request.getfixturevalue("server_with_roles") if request.param == "postgres" else (None, sqlite_templates)
    with closing(Place(tmp_path, *where)) as made:
        yield made


def open_shop(place):
    place.api.refresh()
    place.sql("CREATE TABLE products (sku text PRIMARY KEY, price integer, stock integer)")
    place.sql("INSERT INTO products SELECT key, abs(id % 40), abs(id % 3) FROM movies")
    place.sql("INSERT INTO movie_tags SELECT id, 'even' FROM movies WHERE id % 2 = 0")
    if place.is_postgres:
        (grants,) = (block for block in blocks("tables.md", "sql") if "CREATE ROLE" in block)
        place.sql(re.sub(r"\bcfsql(?=\.|_|\sTO)", place.schema, grants))
        place.sql(f"GRANT SELECT ON products TO {place.schema}_reader")
        place.sql(f"CREATE ROLE {place.schema}_both IN ROLE {place.schema}_repeat_reader, {place.schema}_writer")
    return place


@pytest.fixture
def shop(sample):
    return sample.prepare(open_shop)


def is_query(statement):
    return statement.split()[0] in ("SELECT", "WITH")


def least_role(statement):
    if not is_query(statement):
        return "both"
    return "repeat_reader" if "repeat_recommendations" in statement else "reader"


@contextmanager
def app(place, statement):
    """A connection with the least role for the statement, and the statement in its driver's style."""
    with place.client() as client:
        if place.is_postgres:
            client.execute(f"SET ROLE {place.schema}_{least_role(statement)}")
        yield client, re.sub(r":(\w+)", r"%(\1)s", statement) if place.is_postgres else statement


def rows_of(place, recipe, **values):
    values |= {name: str(values[name]) for name in KEYS if values.get(name) is not None}
    for statement in RECIPES[recipe]:
        with app(place, statement) as (client, sql):
            cursor = client.execute(sql, values)
            found = cursor.fetchall() if cursor.description else []
    return found


def ask(place, recipe, **values):
    return [int(row[0]) for row in rows_of(place, recipe, **values)]


def live(place, user):
    found = place.sql(f"SELECT movie_id FROM live_recommendations WHERE user_id = {user} ORDER BY score DESC, 1")
    return [movie for (movie,) in found]


def ids(listed):
    return list(map(int, movies(listed)))


def test_the_home_page(shop):
    assert ask(shop, "Home page", user=1) == shop.stored(1)[:10]
    trending = ids(shop.api.popular(12, trending=True))
    assert ask(shop, "Home page", user=None) == ask(shop, "Home page", user=NEW) == trending[:10]
    shop.api.rate(NEW, trending[0], 4)
    ask(shop, "Not interested", user=NEW, movie=trending[1])
    assert ask(shop, "Home page", user=NEW) == trending[2:]
    shop.sql("DELETE FROM recommendations WHERE user_id = 1 AND rank > 4")
    page = ask(shop, "Home page", user=1)
    assert page[:4] == shop.stored(1) and len(set(page)) == 10


def test_rails_and_pages_are_parts_of_the_live_list(shop):
    whole, comedies = live(shop, 1), ids(shop.api.popular(100, genre="Comedy"))
    rail = ask(shop, "Category rail", user=1, genre="Comedy")
    assert len(rail) == 6 and rail == [movie for movie in whole if movie in comedies][:6]
    assert ask(shop, "Price and stock", user=1) == [movie for movie in whole if movie % 40 < 20 and movie % 3][:6]
    eighties = ids(shop.api.popular(100, tag="even", years="1980..1989"))
    rail = ask(shop, "Tag and years", user=1, tag="even", first=1980, last=1989)
    assert rail == [movie for movie in whole if movie in eighties][:6] != []
    pages = [ask(shop, "Paging", user=1, skipped=skipped) for skipped in range(0, 100, 10)]
    assert len(pages[1]) == 10 and [movie for page in pages for movie in page] == whole


def test_the_live_list_can_hold_one_of_each_group(shop):
    shop.sql("UPDATE movies SET group_key = CASE WHEN id > 80 THEN '' WHEN id <= 60 THEN 'g' || (id % 4) END")
    whole = live(shop, 1)
    expected = picked(whole, 10, dict(shop.sql("SELECT id, group_key FROM movies")))
    assert ask(shop, "One of each group", user=1) == expected != whole[:10]


def test_the_home_page_a_product_page_and_a_cart_keep_to_groups(shop):
    shop.sql("UPDATE movies SET group_key = CASE WHEN id > 80 THEN '' WHEN id <= 60 THEN 'g' || (id % 4) END")
    groups = dict(shop.sql("SELECT id, group_key FROM movies"))
    shop.api.refresh()
    shop.sql("DELETE FROM recommendations WHERE user_id = 1 AND rank > 4")
    page = ask(shop, "Home page", user=1)
    assert page == picked(page, 10, groups) and len(page) == 10
    for movie in 1, 70, 90:
        assert ask(shop, "Product page", movie=movie) == ids(shop.api.together(movie, 6))
        assert ask(shop, "Cart", movie=movie, other=2) == ids(shop.api.together([movie, 2], 6))


def test_a_product_page_a_cart_and_reasons(shop):
    shining, halloween = ids(shop.api.search("The Shining") + shop.api.search("Halloween"))
    horror = set(ids(shop.api.popular(100, genre="Horror")))
    for recipe, held in ("Product page", {shining}), ("Cart", {shining, halloween}):
        best, *rest = ask(shop, recipe, movie=shining, other=halloween)
        assert len(horror & {best, *rest} - held) >= 4 and not held & {best, *rest}
        shop.api.hide(best)
        assert ask(shop, recipe, movie=shining, other=halloween)[:5] == rest
    listed = shop.api.recommend(1, 10)
    assert rows_of(shop, "Reasons", user=1) == [
        (one.movie, one.title, one.because, one.because_title) for one in listed
    ]
    shop.api.hide(listed[0].because)
    assert rows_of(shop, "Reasons", user=1)[0] == (listed[0].movie, listed[0].title, None, None)


def test_a_new_visitor_gets_related_movies_at_once_from_plain_sql(shop):
    shining, halloween = ids(shop.api.search("The Shining") + shop.api.search("Halloween"))
    horror = set(ids(shop.api.popular(100, genre="Horror")))
    first = ask(shop, "New visitor", user=NEW, movie=shining, other=halloween)
    assert set(first[:5]) <= horror - {shining, halloween} and shop.stored(NEW) == []
    shop.sql(f"UPDATE movies SET hidden = TRUE WHERE id = {first[0]}")
    ask(shop, "Not interested", user=NEW, movie=first[1])
    assert live(shop, NEW)[:8] == first[2:] and not {shining, halloween} & set(live(shop, NEW))
    shop.sql("UPDATE dismissals SET until = '2001-01-01'")
    assert live(shop, NEW)[:9] == first[1:]


def test_buying_again(place):
    orders = [(1, 1, 9, "2024-06-01"), (1, 2, 2, "2024-06-01"), (1, 3, 2, "2021-06-01"), (2, 4, 300, "2024-06-01")]
    place.api.configure(scale="counts")
    place.api.import_data(orders, columns="user,movie,rating,time")
    assert ask(open_shop(place), "Buy again", user=1) == ids(place.api.recommend(1, again=True)) == [1, 2, 3]
    place.sql("UPDATE ratings SET rating = rating + 1, rated_at = CURRENT_TIMESTAMP WHERE movie_id = 3")
    assert ask(place, "Buy again", user=1) == [1, 3, 2]
    place.api.hide(1)
    ask(place, "Not interested", user=1, movie=2)
    assert ask(place, "Buy again", user=1) == [3]


def test_views_orders_and_what_is_bought_together(place):
    place.api.configure(events="view=1,purchase=5")
    open_shop(place)
    ask(place, "A view", user=1, movie=9)
    for basket, (user, products) in enumerate([(1, [1, 2]), (1, [3, 4]), (None, [1, 2, 5]), (2, [3, 5])] * 2):
        for product in products * 2:
            line = {"basket": f"order-{basket}", "quantity": 1, "time": f"2024-05-0{basket + 1}T12:00:00Z"}
            ask(place, "An order's line", user=user, movie=product, **line)
    place.api.refresh()
    assert dict(place.sql("SELECT movie_id, rating FROM ratings WHERE user_id = 1")) == {9: 1} | dict.fromkeys(
        range(1, 5), 10
    )
    assert sorted(ask(place, "Buy again", user=1)) == [1, 2, 3, 4]
    assert ask(place, "Bought together", movie=1) == ids(place.api.together(1)) == [2, 5]
    assert ask(place, "Bought together", movie=9) == ids(place.api.together(9)) != []
    assert ask(place, "Cart", movie=1, other=9) == ids(place.api.together([1, 9]))


def test_a_new_title_is_linked_and_can_be_hidden(shop):
    ask(shop, "A new title", movie=NEW, title="The Shining Returns", year=2030, genre="Horror")
    shop.api.refresh()
    (shining,) = ids(shop.api.search("The Shining 1980"))
    assert (shop.api.movie(NEW).year, shop.api.movie(NEW).genres) == (2030, ["Horror"])
    assert shining in ask(shop, "Product page", movie=NEW)
    ask(shop, "Not for anyone", movie=shining)
    assert shining not in ask(shop, "Product page", movie=NEW)


def test_a_weekly_e_mail_does_not_repeat_itself(shop):
    best, sent = shop.stored(1), []
    for _ in range(8):
        sent += ask(shop, "Weekly e-mail", user=1, until="2999-01-01 00:00:00")
        shop.api.refresh()
    assert set(sent[:3]) == set(best[:3]) and len(set(sent)) == 24
    shop.sql("UPDATE dismissals SET until = '2001-01-01'")
    shop.api.refresh()
    assert set(ask(shop, "Weekly e-mail", user=1, until="2999-01-01 00:00:00")) == set(best[:3])
    assert not set(best[:3]) & set(shop.stored(1))


def rows_read(node, table):
    """By a PostgreSQL plan that has run."""
    own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return own * (node.get("Relation Name") == table) + sum(rows_read(part, table) for part in node.get("Plans", []))


@pytest.mark.usefixtures("every_job_compiled")
def test_no_recipe_reads_other_users_rows(place):
    users, each = 2000, 10
    place.api.import_data(random_ratings(users, 300, each), columns="user,movie,rating")
    open_shop(place).sql("INSERT INTO movie_genres SELECT id, 'Comedy' FROM movies WHERE id % 5 = 0")
    place.sql("INSERT INTO dismissals (user_id, movie_id) SELECT id, 1 + id % 300 FROM users")
    place.sql("UPDATE movies SET year = 1980 + id % 20")
    place.sql("ANALYZE")
    values = {"user": "7", "movie": "1", "other": "2", "genre": "Comedy", "skipped": 10}
    values |= {"tag": "even", "first": 1980, "last": 1989}
    for statement in (one for recipe in RECIPES.values() for one in recipe if is_query(one)):
        with app(place, statement) as (client, sql):
            assert client.execute(sql, values).fetchall(), sql
            if place.is_postgres:
                ((plan,),) = client.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}", values).fetchone()
                limits = {"ratings": 3 * each, "users": 3, "dismissals": each, "recommendations": 60}
                for table, limit in (limits | {"movie_links": 100 * each}).items():
                    assert rows_read(plan["Plan"], table) <= limit, (table, sql)
            else:
                steps = [step for *_, step in client.execute(f"EXPLAIN QUERY PLAN {sql}", values)]
                large = r"(SCAN|SEARCH) (?:TABLE )?(u|ratings|users|dismissals|recommendations|movie_links|l)\b(.*)"
                for kind, _, how in (found.groups() for step in steps if (found := re.match(large, step))):
                    assert kind == "SEARCH" and re.search(r"\((rowid|id|key|<expr>|user_id|movie_id)=\?", how), steps
                assert instructions(client, sql, values) < 10 * users * each, sql


def instructions(client, sql, values):
    """How many SQLite runs for a query."""
    hundreds = []
    client.set_progress_handler(lambda: hundreds.append(1), 100)
    client.execute(sql, values).fetchall()
    return 100 * len(hundreds)


@pytest.mark.parametrize("place", ["postgres"], indirect=True)
def test_a_prepared_plan_does_not_compare_each_candidate_with_all_of_a_heavy_users_ratings(place):
    heavy = [(NEW, movie, 5) for movie in range(1, 301)]
    place.api.import_data(random_ratings(300, 600, 10) + heavy, columns="user,movie,rating")
    place.api.refresh()
    with place.client() as client:
        client.execute("ANALYZE; SET plan_cache_mode = force_generic_plan")
        client.execute(f"PREPARE page AS {RECIPES['Paging'][0].replace(':user', '$1').replace(':skipped', '0')}")
        plan = "\n".join(line for (line,) in client.execute(f"EXPLAIN ANALYZE EXECUTE page('{NEW}')"))
    assert sum(map(int, re.findall(r"Removed by Join Filter: (\d+)", plan))) < 1000, plan


def from_node(node, place, recipes, **values):
    """The rows of each recipe's last statement, through better-sqlite3 or pg."""
    steps = [(recipe, statement) for recipe in recipes for statement in RECIPES[recipe]]
    job = {
        "target": place.target,
        "setup": f"SET search_path = {place.schema}; SET ROLE {place.schema}_both",
        "statements": [{"sql": statement, "values": values} for _, statement in steps],
    }
    results = json.loads(subprocess.check_output(node, input=json.dumps(job), text=True))
    return {recipe: [tuple(row.values()) for row in rows] for (recipe, _), rows in zip(steps, results, strict=True)}


@pytest.mark.parametrize("spell", [int, "key-{}".format], ids=["numbers", "text"])
def test_the_recipes_from_node(node, place, spell):
    rated = [line.split() for line in SAMPLE.read_text().splitlines()]
    place.api.import_data([(spell(row[0]), spell(row[1]), row[2]) for row in rated], columns="user,movie,rating")
    place.api.import_data(
        [{"movie": spell(n), "title": f"No. {n}", "year": 1985, "genres": "Comedy"} for n in range(1, 101)]
    )
    open_shop(place)
    values = {"user": spell(1), "movie": spell(2), "other": spell(3), "genre": "Comedy", "skipped": 10}
    values |= {"tag": "even", "first": 1980, "last": 1989, "until": "2999-01-01T00:00:00.000Z"}

    queries = [recipe for recipe, (first, *_) in RECIPES.items() if is_query(first)]
    for recipe, rows in from_node(node, place, queries, **values).items():
        assert rows == rows_of(place, recipe, **values) != [], recipe

    best = movies(place.api.recommend(spell(1), 3))
    sent = from_node(node, place, ["Weekly e-mail"], **values)["Weekly e-mail"]
    assert sorted(key for (key,) in sent) == sorted(best)

    newcomer, product = str(spell(77777)), str(spell(88888))
    written = from_node(
        node, place, ["New visitor", "Not interested"], user=spell(77777), movie=spell(88888), other=spell(3)
    )
    assert len(written["New visitor"]) == 10
    assert {row[1] for row in place.api.export("ratings").rows if row[0] == newcomer} == {product, str(spell(3))}
    assert (newcomer, product, None) in list(place.api.export("dismissals").rows)
    for table, count in ("users", 201), ("movies", 101):
        stored = place.sql(f"SELECT key, id FROM {table}")
        assert len(stored) == count and all(id_ == id_of(key) for key, id_ in stored)

    line = {"movie": spell(88888), "basket": 17, "quantity": 2, "time": "2024-05-01T12:00:00.000Z"}
    from_node(node, place, ["A view", "An order's line", "An order's line"], user=spell(66666), **line)
    from_node(node, place, ["An order's line", "An order's line"], user=None, **line)
    assert [row[:5] for row in place.api.export("events").rows] == [
        (None, product, "purchase", "17", 2),
        (str(spell(66666)), product, "purchase", "17", 2),
        (str(spell(66666)), product, "view", None, 1),
    ]
