"""Adding and finding keys with plain SQL."""

import pytest
from support import REFUSALS, on_sqlite

from cfsql.keys import id_of, key_of

pytestmark = pytest.mark.migrated

NUMBERS = ["0", "196", "5.0", "007", "-5", "1.5", "1e3", "1.0.0", "v1.0", str(2**63 - 1), str(2**63)]
TEXTS = ["ada", "Ada", "张三", "🎬" * 500, "it's", *("k" * length for length in (55, 56, 63, 64, 119, 120))]


def add(place, table, key):
    with place.client() as client:
        client.execute(f"INSERT INTO {table} (key) VALUES ({'%s' if place.is_postgres else '?'})", [key])


def test_a_key_from_sql_is_the_same_as_from_python(place):
    place.api.migrate()
    keys = NUMBERS + TEXTS
    for key in keys * 2:
        add(place, "user_keys", key)
        add(place, "movie_keys", key)
    expected = {key_of(key): id_of(key_of(key)) for key in keys}
    assert dict(place.sql("SELECT key, id FROM users")) == dict(place.sql("SELECT key, id FROM movies")) == expected
    assert set(keys) <= {key for (key,) in place.sql("SELECT key FROM user_keys")}

    assert not place.api.rate("ada", "张三", 5).new_user
    place.load({key: {key: 4} for key in keys})
    assert dict(place.sql("SELECT key, id FROM users")) == expected


@pytest.mark.parametrize("key", [None, "", " ada", "ada\n", "k" * 501])
def test_what_is_no_key_is_refused(place, key):
    place.api.migrate()
    with pytest.raises(REFUSALS, match="a key has 1 to 500 characters"):
        add(place, "user_keys", key)


def test_a_row_that_was_named_by_its_id_gets_its_key_and_no_other_row_does(place):
    place.api.migrate()
    place.sql(f"INSERT INTO ratings (user_id, movie_id, rating) VALUES ({id_of('ada')}, 1, 5)")
    place.sql(f"INSERT INTO users (id, key) VALUES ({id_of('bob')}, 'eve')")
    add(place, "user_keys", "ada")
    with pytest.raises(REFUSALS, match="another row"):
        add(place, "user_keys", "bob")
    assert dict(place.sql("SELECT key, id FROM users")) == {"ada": id_of("ada"), "eve": id_of("bob")}


@on_sqlite
def test_a_number_that_arrives_as_a_float(place):
    place.api.migrate()
    place.sql("INSERT INTO users (id, key) VALUES (77777.0, 77777.0)")
    add(place, "user_keys", 88888.0)
    assert place.sql("SELECT id, key FROM users") == [(77777, "77777"), (88888, "88888")]
    assert place.sql("SELECT id FROM user_keys WHERE key = 77777.0") == [(77777,)]
    with pytest.raises(REFUSALS, match="bind this key as text"):
        add(place, "user_keys", float(2**60))


@pytest.mark.parametrize("table", ["users", "movies"])
def test_a_new_key_without_an_id_is_refused_and_takes_no_other_keys_id(place, table):
    place.api.rate(1, 1, 5)
    with pytest.raises(REFUSALS, match=r"\bid\b"):
        place.sql(f"INSERT INTO {table} (key) VALUES ('new')")
    place.api.rate(2, 2, 4)
    assert place.sql(f"SELECT id, key FROM {table} ORDER BY id") == [(1, "1"), (2, "2")]
