"""Kills, full disks, restarts and signals leave the database whole, and the next run finishes the job."""

import signal
from contextlib import closing
from functools import partial
from itertools import cycle

import mishaps
import pytest
from clients import (
    FORBIDDEN,
    RATINGS,
    UPSERT,
    assert_one_line,
    finish,
    is_waiting,
    random_ratings,
    running,
    stored_lists,
    wait_for,
)
from mishaps import moments, run_with
from support import Place, assert_same_list, refresh

from cfsql import Recommender
from cfsql.errors import DatabaseError

on_sqlite = pytest.mark.parametrize("new_place", ["sqlite"], indirect=True)
USERS = 300
OLD, NEW = random_ratings(USERS, 80, 12, seed=1), random_ratings(USERS, 80, 12, seed=2)
WATCH = "refresh", "--watch", "--interval", 0.02


@pytest.fixture
def source(tmp_path):
    return written(tmp_path / "new.csv", NEW)


@pytest.fixture
def served(own_server, tmp_path):
    with closing(Place(tmp_path, own_server.url)) as place:
        yield place


def written(path, ratings):
    path.write_text("user,movie,rating\n" + "".join("{},{},{}\n".format(*row) for row in ratings))
    return path


def load(place, ratings=OLD):
    place.api.import_data(ratings, columns="user,movie,rating")


def load_a_few(place):
    load(place, OLD[:240])


def ratings_of(place):
    """None where there are no tables, and then there must be none at all."""
    if not place.is_postgres:
        assert place.sql("PRAGMA integrity_check") == [("ok",)]
    own = "information_schema.tables WHERE table_schema = current_schema" if place.is_postgres else "sqlite_master"
    if not place.sql(f"SELECT 1 FROM {own}"):
        return None
    found = set(place.sql(RATINGS))
    assert place.api.status().ratings == len(found)
    return found


def assert_triggers_work(place):
    listed = place.api.recommend(1)
    place.sql(UPSERT.format(1, listed[0].movie, 5))
    assert len(place.stored(1)) == len(listed) - 1


def ask_for_longer_lists(place):
    """Store lists of 10, and ask for 20. So a list of any other length is part of one."""
    load(place)
    place.api.configure(list_length=10, k=10)
    place.api.refresh()
    place.api.configure(list_length=20)


def assert_whole_lists(place):
    lengths = [len(each) for each in stored_lists(place).values()]
    assert len(lengths) == USERS and set(lengths) <= {10, 20}
    assert place.api.status().due >= lengths.count(10)
    return lengths.count(20)


def assert_refresh_finishes(place):
    due = place.api.status().due
    assert place.json("refresh")[0]["users"] == due
    assert (assert_whole_lists(place), place.api.status().due, place.sql(FORBIDDEN)) == (USERS, 0, [])
    for user, stored in list(stored_lists(place).items())[::60]:
        assert_same_list(stored, [(int(item.movie), item.score) for item in place.api.recommend(user, save=False)])


@pytest.mark.parametrize("start", ["missing", "empty", "filled"])
def test_a_killed_import_is_all_or_nothing(place, source, start):
    if start == "empty":
        place.api.migrate()
    elif start == "filled":
        place.prepare(load)
    before = {"missing": None, "empty": set(), "filled": set(OLD)}[start]
    seen = []
    for moment in moments(1, 45 if start == "missing" else 25):
        code, _, err = run_with(mishaps.kill, moment, place, "import", source, "--replace", "--force")
        if code == 0:
            break
        assert code == -signal.SIGKILL, err
        seen.append(ratings_of(place))
        assert seen[-1] in (before, set(NEW))
    assert seen.count(before) >= 3
    assert ratings_of(place) == set(NEW)
    assert_triggers_work(place)


def test_a_killed_first_migration_is_all_or_nothing(place):
    for kills, moment in enumerate(moments(2, 25)):  # noqa: B007
        code, _, err = run_with(mishaps.kill, moment, place, "migrate")
        if code == 0:
            break
        assert code == -signal.SIGKILL, err
        assert ratings_of(place) in (None, set())
    assert kills >= 3
    load(place)
    assert_triggers_work(place)


def test_a_killed_refresh_leaves_whole_lists_and_is_continued(place):
    place.prepare(ask_for_longer_lists)
    for moment in moments(3, 10):
        code, _, err = run_with(mishaps.kill, moment, place, "refresh", "--engine", "memory")
        assert code == -signal.SIGKILL, err
        if assert_whole_lists(place):
            break
    assert 0 < place.api.status().due < USERS
    assert_refresh_finishes(place)


@pytest.mark.parametrize("engine", ["sql", "memory"])
def test_an_interrupted_refresh_of_all_is_continued_by_a_plain_one(place, engine):
    place.prepare(load).prepare(refresh)
    reached = []

    def interrupt(step, done, total):
        if done:
            reached.append(done)
            raise KeyboardInterrupt

    with Recommender(place.target, schema=place.schema, progress=interrupt) as api, pytest.raises(KeyboardInterrupt):
        api.refresh(all=True, engine=engine)
    assert place.api.refresh().users == USERS - reached[0] > 0
    assert place.api.refresh().users == 0


@on_sqlite
@pytest.mark.parametrize("start", ["missing", "filled"])
def test_an_import_onto_a_full_disk(place, source, start):
    if start == "filled":
        place.prepare(load)
        place.api.close()
    outcome = run_with(partial(mishaps.limit_files, 100_000), 0, place, "import", source, "--replace", "--force")
    assert_one_line(outcome, place.target, "disk", "free")
    assert ratings_of(place) == (set(OLD) if start == "filled" else None)
    assert place.run("import", source, "--replace", "--force").exit_code == 0
    assert ratings_of(place) == set(NEW)


@on_sqlite
def test_a_refresh_onto_a_full_disk(place):
    place.prepare(ask_for_longer_lists)
    place.api.close()
    assert_one_line(run_with(partial(mishaps.limit_files, 300_000), 0, place, "refresh"), place.target, "disk", "free")
    assert ratings_of(place) == set(OLD)
    assert assert_whole_lists(place) < USERS
    assert_refresh_finishes(place)


@on_sqlite
def test_a_large_import_with_a_full_temporary_folder(place, tmp_path):
    source = tmp_path / "large.csv"
    source.write_text("user,movie,rating\n" + "1,1,5\n" * 1_200_000)
    with running(place.start("import", source, preexec_fn=partial(mishaps.limit_files, 100_000))) as process:
        assert_one_line(finish(process), "TMPDIR")
    with pytest.raises(DatabaseError, match="does not exist"):
        place.api.status()


def test_a_restart_during_an_import_and_a_refresh(own_server, served, source):
    def restarted(mode, call, *command):
        outcome = run_with(partial(mishaps.restart, own_server, mode), 1, served, *command, calls={call})
        assert_one_line(outcome, "cannot use postgresql://")
        assert own_server.password not in outcome[2]

    ask_for_longer_lists(served)
    for mode, call in ("fast", "insert_columns"), ("immediate", "store_lists"):
        restarted(mode, call, "refresh", "--engine", "memory")
        assert_whole_lists(served)
    assert_refresh_finishes(served)
    for mode, call in ("immediate", "write_row"), ("fast", "write_keys"):
        restarted(mode, call, "import", source, "--replace", "--force")
        assert ratings_of(served) == set(OLD)
    assert served.run("import", source, "--replace", "--force").exit_code == 0
    assert ratings_of(served) == set(NEW)


def assert_picked_up(place, user, process):
    place.sql(UPSERT.format(user, 1, 5))
    wait_for(lambda: place.stored(user), process)


def assert_stops(process, number):
    process.send_signal(number)
    code, _, err = finish(process)
    assert (code, err) == (0, "Stopped.\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["term", "int"])
def test_watch_picks_up_raw_inserts_until_a_signal(place, number):
    place.prepare(load_a_few)
    with running(place.start(*WATCH)) as process:
        for user in (1001, 1002):
            assert_picked_up(place, user, process)
        assert_stops(process, number)


def test_watch_stops_while_it_waits_for_a_lock(place):
    place.prepare(load_a_few)
    with place.client() as writer:
        writer.execute("BEGIN")
        writer.execute("UPDATE movies SET hidden = TRUE WHERE id = 1")
        if place.is_postgres:
            with running(place.start(*WATCH)) as process:
                wait_for(lambda: is_waiting(place), process)
                assert_stops(process, signal.SIGTERM)
        else:  # SQLite does not show who waits
            assert run_with(partial(mishaps.signal_soon, signal.SIGTERM), 0, place, *WATCH) == (0, "", "Stopped.\n")
    assert stored_lists(place) == {}


def test_watch_stops_at_any_moment_of_a_refresh(place):
    place.prepare(ask_for_longer_lists)
    for moment, number in zip(moments(4, 15), cycle([signal.SIGTERM, signal.SIGINT])):
        code, _, err = run_with(partial(signal.raise_signal, number), moment, place, *WATCH, "--engine", "memory")
        assert (code, err) == (0, "Stopped.\n"), moment
        if assert_whole_lists(place) > USERS / 2:
            break
    assert_refresh_finishes(place)


@on_sqlite
@pytest.mark.parametrize("mishap", [mishaps.signal_in_finalizer, mishaps.signal_in_finalizer_as_on_windows])
def test_watch_stops_on_a_signal_that_lands_in_a_finalizer(place, mishap):
    place.prepare(load_a_few)
    code, _, err = run_with(mishap, 20, place, *WATCH)
    assert (code, err) == (0, "Stopped.\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=["term", "hup"])
def test_a_signal_during_an_export_leaves_the_old_file_and_no_other(place, tmp_path, number):
    place.prepare(load)
    (folder := tmp_path / "exports").mkdir()
    (file := folder / "ratings.csv").write_text("old")
    command = "export", "ratings", "-o", file
    outcome = run_with(partial(signal.raise_signal, number), 0, place, *command, calls={"fetchmany"})
    assert (outcome, list(folder.iterdir()), file.read_text()) == ((-number, "", ""), [file], "old")


def test_watch_outlives_a_restart(own_server, served):
    load_a_few(served)
    with running(served.start(*WATCH)) as process:
        for user, mode in (1001, "fast"), (1002, "immediate"):
            assert_picked_up(served, user, process)
            own_server.stop(mode)
            assert process.stderr.readline().startswith("Waiting: cannot use postgresql://")
            own_server.start()
            assert_picked_up(served, user + 10, process)
        assert_stops(process, signal.SIGTERM)
