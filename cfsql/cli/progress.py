"""A progress bar on stderr, where that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cfsql.results import Progress

_shown: dict[str, Any] = {}
"""The bar that is on the screen, under the name of its step."""


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    try:
        yield _show if sys.stderr.isatty() else None
    finally:
        clear_progress()


def _show(step: str, done: int, total: int | None) -> None:
    if step not in _shown:
        from rich.console import Console
        from rich.progress import Progress as Bar

        clear_progress()
        _shown[step] = bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task(step, total=total)
        bar.start()
    _shown[step].update(_shown[step].task_ids[0], completed=done, total=total)


def clear_progress() -> None:
    """Call this before printing."""
    while _shown:
        _shown.popitem()[1].stop()
