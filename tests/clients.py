"""Other processes that use a database at once, and what the tests of concurrency and faults share.

`python clients.py ROLE TARGET SCHEMA FOLDER` plays a role until FOLDER holds a file named stop, then prints JSON.
"""

import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import psycopg

from cfsql import Recommender

DEADLINE = 120
GOALS = {"reader": 50, "api_writer": 25, "sql_writer": 50, "memory_refresher": 8, "sql_refresher": 3}
"""How many steps each role takes at least, while all the others run."""
LENGTH = 20
STEADY_USERS = range(1, 11)
"""Nobody rates in their name, so only hiding shortens their lists."""
HIDEABLE = (1, 2, 3)
FORBIDDEN = """
    SELECT user_id, movie_id FROM recommendations r
    WHERE EXISTS (SELECT 1 FROM ratings WHERE user_id = r.user_id AND movie_id = r.movie_id)
       OR NOT EXISTS (SELECT 1 FROM movies WHERE id = r.movie_id AND NOT hidden)
       OR EXISTS (SELECT 1 FROM dismissals WHERE user_id = r.user_id AND movie_id = r.movie_id)
"""
LIVE_FORBIDDEN = FORBIDDEN.replace("recommendations", "(SELECT * FROM live_recommendations WHERE user_id IN (11, 12))")
RATINGS = "SELECT user_id, movie_id, rating FROM ratings"
DISMISS = "INSERT INTO dismissals (user_id, movie_id) VALUES ({}, {}) ON CONFLICT DO NOTHING"
UPSERT = """
    INSERT INTO ratings (user_id, movie_id, rating) VALUES ({}, {}, {})
    ON CONFLICT (user_id, movie_id) DO UPDATE SET rating = excluded.rating
"""


def wait_for(condition, *processes):
    """Poll until the condition holds. The processes must live until then."""
    deadline = time.monotonic() + DEADLINE
    while not (found := condition()):
        for process in processes:
            assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return found


@contextmanager
def running(process):
    with process:
        try:
            yield process
        finally:
            process.kill()


def script(path, *arguments, **options):
    command = [sys.executable, path, *map(str, arguments)]
    return running(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))


def finish(process):
    """Exit code, stdout and stderr."""
    out, err = process.communicate(timeout=DEADLINE)
    return process.returncode, out, err


def assert_one_line(outcome, *phrases):
    code, _, err = outcome
    assert (code, err.count("\n")) == (1, 1), err
    for phrase in phrases:
        assert phrase in err


def random_ratings(users, movies, each, seed=0):
    """Rows of user, movie and rating."""
    chance = random.Random(seed)
    return [
        (user, movie, chance.randint(1, 5))
        for user in range(1, users + 1)
        for movie in chance.sample(range(1, movies + 1), each)
    ]


def stored_lists(place):
    lists = {}
    for user, movie, score in place.sql("SELECT user_id, movie_id, score FROM recommendations ORDER BY user_id, rank"):
        lists.setdefault(user, []).append((movie, score))
    return lists


def stored_links(place):
    links = {}
    for movie, linked, weight in place.sql("SELECT movie_id, linked_movie_id, weight FROM movie_links"):
        links.setdefault(movie, {})[linked] = weight
    return links


def is_waiting(place):
    """Whether some PostgreSQL session of this place waits for another."""
    return place.sql(f"""
        SELECT 1 FROM pg_locks JOIN pg_class c ON c.oid = relation
        WHERE c.relnamespace = '{place.schema}'::regnamespace AND cardinality(pg_blocking_pids(pid)) > 0
    """)


def _connect(target, schema):
    """With the driver's default settings."""
    return closing(psycopg.connect(target, options=f"-c search_path={schema}") if schema else sqlite3.connect(target))


def _pair(chance, step, parity):
    """Each writer has its own pairs, so the outcome is known. They share users and movies, also new ones."""
    user = chance.choice([chance.randint(11, 30), 1000 + step // 4])
    movie = chance.choice([chance.randint(2, 40), chance.choice(HIDEABLE) + 1, 1000 + step // 4])
    return user, movie - (user + movie + parity) % 2


def reader(target, schema, steps):
    sizes = f"""
        SELECT count(*), count(DISTINCT computed_at) FROM users LEFT JOIN recommendations ON user_id = id
        WHERE id <= {STEADY_USERS[-1]} GROUP BY id
    """
    with _connect(target, schema) as connection:
        for _ in steps:
            assert connection.execute(FORBIDDEN).fetchall() == []
            for size, versions in connection.execute(sizes).fetchall():
                assert LENGTH - len(HIDEABLE) <= size <= LENGTH and versions == 1, (size, versions)
            assert connection.execute(LIVE_FORBIDDEN).fetchall() == []
            connection.commit()


def api_writer(target, schema, steps):
    chance, written = random.Random(1), {}
    with Recommender(target, schema=schema) as api:
        for step in steps:
            for _ in range(3):
                pair = _pair(chance, step, 0)
                written[pair] = chance.randint(1, 5)
                api.rate(*pair, written[pair])
            if step % 3 == 0:
                api.unrate(*pair)
                written[pair] = None
            chance.choice([api.hide, api.unhide])(*chance.sample(HIDEABLE, 2))
            if listed := api.recommend(pair[0]):
                api.dismiss(pair[0], listed[0].movie, days=1)
    return [(*pair, rating) for pair, rating in written.items()]


def sql_writer(target, schema, steps):
    chance, written = random.Random(2), {}
    with _connect(target, schema) as connection:
        for step in steps:
            changes = {}
            for _ in range(chance.randint(1, 5)):
                pair, kind = _pair(chance, step, 1), chance.random()
                if kind < 0.3:
                    hidden = chance.random() < 0.5
                    connection.execute(f"UPDATE movies SET hidden = {hidden} WHERE id = {chance.choice(HIDEABLE)}")
                elif kind < 0.4:
                    connection.execute("DELETE FROM ratings WHERE user_id = {} AND movie_id = {}".format(*pair))
                    changes[pair] = None
                elif kind < 0.6:
                    connection.execute(DISMISS.format(*pair))
                else:
                    changes[pair] = chance.randint(1, 5)
                    connection.execute(UPSERT.format(*pair, changes[pair]))
                time.sleep(0.002)
            if step % 7 == 0:
                connection.rollback()
            else:
                connection.commit()
                written |= changes
    return [(*pair, rating) for pair, rating in written.items()]


def memory_refresher(target, schema, steps):
    with Recommender(target, schema=schema) as api:
        for _ in steps:
            api.refresh(all=True, engine="memory")


def sql_refresher(target, schema, steps):
    with Recommender(target, schema=schema) as api:
        for _ in steps:
            api.refresh(engine="sql")


def has_reached_its_goal(folder, role):
    return (folder / role).exists() and (folder / role).stat().st_size >= GOALS[role]


def _steps(folder, role):
    """Each step adds a byte to the role's file.

    All roles begin together. One that has reached its goal goes on slowly, which leaves the cores to the others.
    """
    with (folder / role).open("ab", buffering=0) as file:
        wait_for(lambda: all((folder / other).exists() for other in GOALS))
        for step in count():
            if (folder / "stop").exists():
                return
            yield step
            file.write(b".")
            time.sleep(0.01 if step < GOALS[role] else 0.3)


if __name__ == "__main__":
    role, target, schema, folder = sys.argv[1:]
    print(json.dumps(globals()[role](target, schema or None, _steps(Path(folder), role))))
