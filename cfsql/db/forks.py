"""Keeping a forked child away from its parent's connections.

SQLite counts its locks on a file for the whole process. A child inherits the counts but not the locks, so even its
new connections would write unprotected. Hence a file's connections are closed before the fork.
PostgreSQL's stay open for the parent, and the child forgets them.
"""

import ctypes
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from threading import RLock, get_ident
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Engine, QueuePool

from cfsql.db.transaction import Transaction
from cfsql.db.urls import sqlite_file
from cfsql.errors import DatabaseError

_PATIENCE = 10.0
"""Seconds that a fork waits for other threads' transactions on a file, and for those that are connecting."""


@dataclass(eq=False)
class _Use:
    """A transaction in progress. `file` is None on a server, and `driver` is None until it has connected."""

    file: str | None
    thread: int = field(default_factory=get_ident)
    endings: ExitStack = field(default_factory=ExitStack)
    driver: Any = None


_files: WeakKeyDictionary[Engine, str | None] = WeakKeyDictionary()
_uses: set[_Use] = set()
_gate = RLock()
_open_at_fork: set[str | None] = set()


def register(engine: Engine) -> None:
    """Remember an engine with the real path of its SQLite file, or None for a server. One in memory needs no care."""
    file = sqlite_file(engine.url)
    if file or engine.name != "sqlite":
        with _gate:
            _files[engine] = file and os.path.realpath(file)


@contextmanager
def guarded(engine: Engine, opening: AbstractContextManager[Transaction]) -> Iterator[Transaction]:
    """Enter `opening`, which connects through the engine. Only this process will leave it."""
    use = _Use(_files.get(engine))
    if use.file and use.file in _open_at_fork:
        raise DatabaseError(f"cannot use {use.file}: this process was forked during a transaction on it: fork earlier")
    is_nested = any(other.thread == use.thread for other in list(_uses))
    with nullcontext() if is_nested else _gate:
        _uses.add(use)
    try:
        with use.endings:
            db = use.endings.enter_context(opening)
            use.driver = db.driver
            yield db
    finally:
        _uses.discard(use)


def _before_fork() -> None:
    """Hold back new transactions, wait for other threads' to end, and close the connections to idle files."""
    _gate.acquire()
    deadline = time.monotonic() + _PATIENCE
    others = [use for use in list(_uses) if use.thread != get_ident()]
    # A thread that is connecting may hold one of its driver's locks, which the child would then wait for.
    while any(use in _uses and (use.file or not use.driver) for use in others) and time.monotonic() < deadline:
        time.sleep(0.001)
    busy = {use.file for use in list(_uses)}
    for engine, file in list(_files.items()):
        if file and file not in busy and not _is_lent(engine):
            engine.dispose()


def _is_lent(engine: Engine) -> bool:
    return isinstance(engine.pool, QueuePool) and engine.pool.checkedout() > 0


def _in_child() -> None:
    """Let go of the parent's connections without closing them, and note the files that had any open."""
    inherited: list[object] = [engine.pool for engine in _files]
    for use in _uses:
        _open_at_fork.add(use.file)
        inherited.append(use.endings.pop_all())
        if not use.file and use.driver:  # an open cursor would still speak through the parent's socket
            with suppress(Exception), open(os.devnull, "rb") as nothing:  # noqa: PTH123
                os.dup2(nothing.fileno(), use.driver.fileno())
    for engine, file in list(_files.items()):
        if not file:
            engine.dispose(close=False)
        elif isinstance(engine.pool, QueuePool) and engine.pool.checkedin() + engine.pool.checkedout():
            _open_at_fork.add(file)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))  # never finalized, not even at exit
    _uses.clear()
    _gate.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_gate.release, after_in_child=_in_child)
