"""Stopping cleanly on a signal."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Timer, current_thread, main_thread
from typing import Any


@contextmanager
def until_signal(numbers: Iterable[int] = (signal.SIGINT, signal.SIGTERM)) -> Iterator[list[int]]:
    """Run the block until one of these signals arrives, and yield the list of those that did.

    They are listed because a library may turn the interrupt into another error.
    """
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def repeat(lost: Any) -> None:
        """Send the signal again if Python dropped the interrupt, as in a finalizer or a garbage collector's hook."""
        if lost.exc_type is KeyboardInterrupt and received:
            Timer(0.01, _send, [received[-1]]).start()
        else:
            previous_hook(lost)

    handlers = {number: signal.getsignal(number) for number in numbers}
    previous_hook = sys.unraisablehook
    sys.unraisablehook = repeat
    try:
        for number in handlers:
            signal.signal(number, interrupt)
        yield received
    except BaseException:
        if not received:
            raise
    finally:
        sys.unraisablehook = previous_hook
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Let SIGTERM and SIGHUP end the process only once the block's `finally` clauses have run."""
    known = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    fatal = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    with until_signal(fatal if current_thread() is main_thread() else []) as received:
        yield
    if received:
        signal.raise_signal(received[0])


def _send(number: int) -> None:
    if hasattr(signal, "pthread_kill"):  # this also wakes a main thread that sleeps
        signal.pthread_kill(main_thread().ident or 0, number)
    else:  # on Windows, os.kill would end the process outright
        signal.raise_signal(number)
