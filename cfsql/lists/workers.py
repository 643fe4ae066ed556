"""Running the method's loops: as plain Python for a small job, and compiled on every core for a large one."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from math import ceil
from pathlib import Path

from cfsql.method.kernels.compiling import compile_for
from cfsql.method.kernels.products import Parallel
from cfsql.method.ratings import Ratings
from cfsql.method.words import Words

LARGE_JOB = 400_000
"""From the work of this many ratings on, loading the compiled code takes less time than it saves."""
_RATINGS_LIKE_A_LIST = 100
_RATINGS_LIKE_A_MOVIE = 30
_AHEAD_FOR_EACH_THREAD = 8
_FEWEST_BATCHES = 16
_CPU_QUOTAS = (
    [Path("/sys/fs/cgroup/cpu.max")],
    [Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"), Path("/sys/fs/cgroup/cpu/cpu.cfs_period_us")],
)
"""The files in which each version of cgroups gives a container's CPU time, and the period that it is for."""


def parallel_for(ratings: Ratings, lists: int = 0, words: int = 0, repeats: int = 1) -> Parallel:
    """Return the way to run a job that fits these ratings and so many words of a catalog, and makes so many lists.

    `repeats` is how many times all that counts.
    """
    work = ratings.size + words + _RATINGS_LIKE_A_MOVIE * len(ratings.movies) + _RATINGS_LIKE_A_LIST * lists
    return compiled_in_threads if repeats * work >= LARGE_JOB else in_turn


def parallel_for_words(words: Words) -> Parallel:
    """Return the way to run a job that links some movies of this catalog, and reads no ratings."""
    work = len(words.weights.values) + _RATINGS_LIKE_A_MOVIE * len(words.movies)
    return compiled_in_threads if work >= LARGE_JOB else in_turn


def batch_size(total: int, smallest: int, largest: int) -> int:
    """Return a size within these limits that cuts the work into enough batches to keep all cores busy to the end."""
    return min(max(total // _FEWEST_BATCHES, smallest), largest)


def in_turn[S, T, R](work: Callable[[S, T], R], shared: S, items: Iterable[T]) -> Iterator[R]:
    """Yield `work(shared, item)` for each item, as plain Python."""
    return (work(shared, item) for item in items)


def compiled_in_threads[S, T, R](work: Callable[[S, T], R], shared: S, items: Iterable[T]) -> Iterator[R]:
    """Yield `work(shared, item)` for each item, compiled. The calling thread compiles, as it alone sees Ctrl-C."""
    items = iter(items)
    for first in islice(items, 1):
        yield from in_threads(compile_for(work, shared, first), shared, chain([first], items))


def in_threads[S, T, R](work: Callable[[S, T], R], shared: S, items: Iterable[T]) -> Generator[R]:
    """Yield `work(shared, item)` for each item in order. It runs only a little ahead, so results do not pile up."""
    threads = cores()
    running: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            running.append(pool.submit(work, shared, item))
            if len(running) > _AHEAD_FOR_EACH_THREAD * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        # After an interrupt the garbage collector may run this, even in one of the pool's own threads.
        pool.shutdown(wait=False, cancel_futures=True)


def cores() -> int:
    """Return how many cores this process may use, by its affinity and by its container's CPU quota."""
    count = os.process_cpu_count() or 1
    for files in _CPU_QUOTAS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                count = min(count, ceil(quota / period))
    return count
