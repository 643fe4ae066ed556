"""A forked child neither loses its own writes nor harms its parent's connections."""

import forking
import pytest
from clients import FORBIDDEN, finish, running, script, wait_for


def forked(place, name):
    """What the program printed, and how many ratings its children stored."""
    place.api.close()  # a connection of this process would keep SQLite's log alive
    with script("-Wignore::DeprecationWarning", forking.__file__, name, place.target, place.schema or "") as process:
        code, out, err = finish(process)
    assert (code, err) == (0, "")
    assert place.is_postgres or place.sql("PRAGMA integrity_check") == [("ok",)]
    return out, len(place.sql("SELECT 1 FROM ratings WHERE user_id >= 9000"))


@pytest.mark.parametrize("name", ["parent_closes", "parent_closes_its_engine"])
def test_a_child_rates_after_its_parent_closed(sample, name):
    assert forked(sample, name) == ("", 50)


def test_workers_restart_beside_a_watch(sample):
    with running(sample.start("refresh", "--watch", "--interval", 0.05)) as watch:
        wait_for(lambda: sample.stored(1), watch)
        assert forked(sample, "workers_restart") == ("", 50)
        wait_for(lambda: sample.api.status().due == 0, watch)
    assert sample.sql(FORBIDDEN) == []


def test_a_fork_waits_for_a_thread_that_is_connecting(sample):
    assert forked(sample, "while_a_thread_connects") == ("", 50)


def test_a_fork_during_an_export(sample):
    out, stored = forked(sample, "during_an_export")
    assert out.splitlines()[-1] == "5072"
    assert (stored, "forked during a transaction" in out) == ((50, False) if sample.is_postgres else (0, True))


def test_a_child_does_not_end_its_parents_write(sample):
    assert forked(sample, "during_a_write") == ("", 5072)
