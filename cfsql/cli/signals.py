"""Stopping cleanly on a signal."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from typing import Any


@contextmanager
def until_signal() -> Iterator[list[int]]:
    """SIGINT or SIGTERM ends the block, and is listed, since a library may turn the interrupt into another error."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def repeat(lost: Any) -> None:
        """Python drops an interrupt that lands in a finalizer or a callback of the garbage collector."""
        if lost.exc_type is KeyboardInterrupt:
            Timer(0.01, os.kill, (os.getpid(), received[-1])).start()
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = repeat
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, interrupt)
        yield received
    except BaseException:
        if not received:
            raise
