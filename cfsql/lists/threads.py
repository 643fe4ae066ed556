"""Array work on every core."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_MAX_THREADS = 8
_AHEAD = 16


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[S, T], R], shared: S, items: Iterable[T]) -> Generator[R, None, None]:
    """`work(shared, item)` for each item in order. It runs only a little ahead, so results do not pile up."""
    running: deque[Future[R]] = deque()
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(cores(), _MAX_THREADS)) as pool:
        try:
            for item in items:
                running.append(pool.submit(work, shared, item))
                if len(running) > _AHEAD:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
