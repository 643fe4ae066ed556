"""Running a command in a process of its own, and letting something happen to it at a chosen moment."""

import multiprocessing
import os
import random
import resource
import signal
import sys
import tempfile
from itertools import count
from pathlib import Path

from clients import DEADLINE

from cfsql.cli import app

_DATABASE_CALLS = {"execute", "executemany", "insert_rows", "insert_columns", "commit", "rollback"}
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["cfsql.cli", "cfsql.db.migrate", "cfsql.db.postgres", "cfsql.ingest.run", "cfsql.lists.refresh", "scipy.sparse"]
)


def moments(seed, step):
    """Ever later ones, about `step` apart."""
    chance = random.Random(seed)
    return (start + chance.randrange(step) for start in count(0, step))


def run_with(mishap, moment, place, *arguments, calls=_DATABASE_CALLS):
    """Call `mishap` inside the command, ahead of number `moment` of these calls. Give exit code, stdout and stderr."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        command = [*place.options, *map(str, arguments)]
        process = _processes.Process(target=_run, args=(mishap, moment, calls, command, outputs))
        process.start()
        try:
            process.join(DEADLINE)
            assert process.exitcode is not None, "the command hangs"
        finally:
            process.kill()
            process.join()
        return process.exitcode, *(path.read_text() for path in outputs)


def _run(mishap, moment, calls, command, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    numbers = count()

    def observe(frame, event, function):
        name = frame.f_code.co_name if event == "call" else function.__name__ if event == "c_call" else None
        if name in calls and next(numbers) == moment:
            sys.setprofile(None)
            mishap()

    sys.setprofile(observe)
    app(command, prog_name="cfsql")


def kill():
    signal.raise_signal(signal.SIGKILL)


def signal_soon(number):
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(number))
    signal.setitimer(signal.ITIMER_REAL, 0.5)


def signal_in_finalizer():
    class Finalized:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    Finalized()


def signal_in_finalizer_as_on_windows():
    del signal.pthread_kill
    os.kill = lambda *_: kill()
    signal_in_finalizer()


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def restart(server, mode):
    server.stop(mode)
    server.start()
