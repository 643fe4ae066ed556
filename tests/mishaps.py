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
from threading import current_thread, main_thread
from types import BuiltinFunctionType, MethodDescriptorType

from clients import DEADLINE

from cfsql.cli import app

_DATABASE_CALLS = {"execute", "executemany", "insert_rows", "insert_columns", "commit", "rollback"}
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["mishaps", "servers", "cfsql.db.postgres", "rehearsal"])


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
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup ignores it, and so would the command
    _watch_calls(calls, moment, mishap)
    app(command, prog_name="cfsql")


def _watch_calls(names, moment, mishap):
    """Call `mishap` ahead of number `moment` of the main thread's calls to functions of these names, also C's."""
    monitoring = sys.monitoring
    tool = monitoring.PROFILER_ID
    numbers = count()

    def observe(name):
        if name not in names:
            return monitoring.DISABLE  # so that other code runs at full speed
        if current_thread() is main_thread() and next(numbers) == moment:
            monitoring.set_events(tool, monitoring.events.NO_EVENTS)
            mishap()

    def on_start(code, offset):
        return observe(code.co_name)

    def on_call(code, offset, function, argument):
        return observe(function.__name__ if isinstance(function, BuiltinFunctionType | MethodDescriptorType) else None)

    monitoring.use_tool_id(tool, "mishaps")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.register_callback(tool, monitoring.events.CALL, on_call)
    monitoring.set_events(tool, monitoring.events.PY_START | monitoring.events.CALL)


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
