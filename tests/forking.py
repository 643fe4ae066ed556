"""Programs that fork while they hold a Recommender, as a preloading web server does.

`python forking.py NAME TARGET SCHEMA` runs one. Most children leave by `sys.exit`, so that their finalizers run.
"""

import os
import sys
import threading
from itertools import count

import sqlalchemy as sa

from cfsql import DatabaseError, Recommender
from cfsql.db.urls import parse_url


def fork(work, *arguments):
    if not (child := os.fork()):
        work(*arguments)
        sys.exit()
    return child


def join(child):
    assert os.waitpid(child, 0)[1] == 0


def serve(api, user, ratings=10):
    for movie in range(1, ratings + 1):
        api.rate(user, movie, 5)
        if movie % 10 == 0:
            assert api.recommend(user)


def parent_closes(api, close=None):
    api.recommend(1)
    closed, answer = os.pipe()

    def child():
        os.read(closed, 1)
        serve(api, 9000, 50)
        os._exit(0)  # as if killed: closing could still rescue what was written

    started = fork(child)
    (close or api.close)()
    os.write(answer, b".")
    join(started)


def parent_closes_its_engine(_):
    engine = sa.create_engine(parse_url(target))
    parent_closes(Recommender(engine, schema=schema or None), engine.dispose)


def workers_restart(api):
    """Workers come and go while a thread of the parent writes."""
    stop = threading.Event()

    def write():
        for step in count():
            api.rate(1, 1, 1 + step % 5)
            if stop.wait(0.005):
                return

    (thread := threading.Thread(target=write)).start()
    try:
        workers = []
        for user in range(9000, 9005):
            workers.append(fork(serve, api, user))
            if len(workers) == 3:
                join(workers.pop(0))
        for worker in workers:
            join(worker)
    finally:
        stop.set()
    thread.join()


def while_a_thread_connects(_):
    engine, began, ended = sa.create_engine(parse_url(target)), threading.Event(), threading.Event()

    @sa.event.listens_for(engine, "do_connect", once=True)
    def slowly(*_):
        began.set()
        ended.wait(0.3)
        ended.set()

    def child():
        assert ended.is_set()
        serve(api, 9000, 50)

    api = Recommender(engine, schema=schema or None)
    (thread := threading.Thread(target=api.popular)).start()
    began.wait()
    join(fork(child))
    thread.join()
    engine.dispose()


def during_an_export(api):
    rows = api.export("ratings").rows
    next(rows)

    def child():
        rows.close()
        try:
            serve(api, 9000, 50)
        except DatabaseError as error:
            print(error)

    join(fork(child))
    print(1 + len(list(rows)))


def during_a_write(api):
    api.rate(1, 1, 1)  # a rollback alters the index of the log only if the log holds a commit
    with api._database.write() as db:
        if not schema:
            db.sql("PRAGMA cache_size = 1")  # so that the write reaches the shared log early
        db.sql("INSERT INTO ratings SELECT user_id + 9000, movie_id, 5, NULL FROM ratings")
        join(fork(api.close))
        db.sql("UPDATE ratings SET rating = 4 WHERE user_id >= 9000")


if __name__ == "__main__":
    name, target, schema = sys.argv[1:]
    with Recommender(target, schema=schema or None) as recommender:
        globals()[name](recommender)
