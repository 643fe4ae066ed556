"""Work in parallel on Dask workers, which never see the database."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from operator import methodcaller
from uuid import uuid4

lazy from distributed import Client, Future, LocalCluster

from cfsql.errors import CfsqlError, InputError, UnavailableError, require
from cfsql.lists.workers import cores
from cfsql.method.kernels.compiling import compile_for
from cfsql.method.kernels.products import Parallel

_CONNECT_SECONDS = 10
_ATTEMPTS = 3
_AHEAD_FOR_EACH_THREAD = 4
_KEEP_FREED_MEMORY = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
"""Dask has its workers hand every freed array back to the system, which more than doubles the time of a batch."""
_IGNORE_INTERRUPTS = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
"""A terminal's Ctrl-C also reaches local workers, which would print tracebacks. Closing the cluster ends them."""


class Workers:
    """The workers of one Dask scheduler."""

    def __init__(self, client: Client, address: str) -> None:
        self._client = client
        self._address = address

    def parallel[S, T, R](self, work: Callable[[S, T], R], shared: S, items: Iterable[T]) -> Iterator[R]:
        """Yield `work(shared, item)` for each item in order. Each worker gets `shared` once, and only its own items."""
        items = iter(items)
        unfinished: deque[T] = deque()
        failures = 0
        while failures < _ATTEMPTS:
            self._wait_for_a_worker()
            try:
                for result in self._attempt(partial(_run_compiled, work, shared), unfinished, items):
                    failures = 0
                    yield result
                return
            except CancelledError, OSError:  # `shared` was lost with a worker, or on its way to one
                failures += 1
            except Exception as error:
                raise CfsqlError(
                    f"a Dask worker failed ({type(error).__name__}): check its log, its memory, "
                    "and that it has this version of cfsql"
                ) from error
        raise UnavailableError(f"the Dask cluster at {self._address} keeps losing its workers: check their logs")

    def _wait_for_a_worker(self) -> None:
        if self._client.status != "running":
            raise UnavailableError(f"the Dask scheduler at {self._address} has gone: start it again")
        try:
            self._client.wait_for_workers(1, timeout=_patience())
        except TimeoutError:
            raise UnavailableError(
                f"the Dask scheduler at {self._address} has no workers: start some with dask worker {self._address}"
            ) from None
        except CancelledError, OSError:
            raise UnavailableError(f"the Dask scheduler at {self._address} has gone: start it again") from None

    def _attempt[T, R](self, task: Callable[[T], R], unfinished: deque[T], items: Iterator[T]) -> Iterator[R]:
        """Yield `task(item)` for the `unfinished` items and then the rest. An item is finished once it is yielded."""
        copies = self._scatter(task)
        turns = cycle(copies)
        most_unfinished = _AHEAD_FOR_EACH_THREAD * len(copies)
        running: deque[Future[R]] = deque()
        while True:
            unfinished.extend(islice(items, max(0, most_unfinished - len(unfinished))))
            for item in islice(unfinished, len(running), None):
                running.append(self._client.submit(methodcaller("__call__", item), next(turns), key=uuid4().hex))
            if not running:
                return
            yield running.popleft().result()
            unfinished.popleft()

    def _scatter(self, task: object) -> list[Future[object]]:
        """Send the task to each worker, and return a reference to a worker's copy for each of its threads.

        Dask's memory manager would drop all but one copy of a broadcast.
        The task is a function that holds its arguments, because Dask would look inside a tuple.
        """
        copies = []
        for worker, threads in self._client.nthreads().items():
            (copy,) = self._client.scatter([task], workers=[worker], hash=False)
            copies += [copy] * threads
        if not copies:
            raise CancelledError
        return copies


def _run_compiled[S, T, R](work: Callable[[S, T], R], shared: S, item: T) -> R:
    return compile_for(work, shared, item)(shared, item)


def _patience() -> float:
    """Return Dask's own limit in seconds, which a cluster that is slow to start can raise."""
    limit = require("dask.config", "cluster").get("distributed.comm.timeouts.connect")
    return float(require("dask.utils", "cluster").parse_timedelta(limit))


@contextmanager
def connect(address: str, engine: str) -> Iterator[Parallel]:
    """Yield the way to run a job on Dask. `address` is a scheduler's, or "local" for a worker process on each core."""
    if engine == "sql":
        raise InputError("--cluster runs the memory engine: leave out --engine sql")
    require("distributed", "cluster")
    with ExitStack() as stack:
        # The client logs tracebacks of what it recovers from or raises.
        stack.enter_context(require("distributed.utils", "cluster").silence_logging_cmgr(logging.CRITICAL))
        scheduler: str | LocalCluster = address
        if address == "local":
            stack.enter_context(require("dask.config", "cluster").set(_KEEP_FREED_MEMORY))
            scheduler = stack.enter_context(_local_cluster())
        try:
            client = Client(scheduler, timeout=min(_CONNECT_SECONDS, _patience()), set_as_default=False)
        except OSError, ValueError:
            raise UnavailableError(
                f"no Dask scheduler answers at {address}: start one with dask scheduler, or use --cluster local"
            ) from None
        yield Workers(stack.enter_context(client), address).parallel


def _local_cluster() -> LocalCluster:
    try:
        return LocalCluster(
            n_workers=cores(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            preload=[_IGNORE_INTERRUPTS],
            silence_logs=logging.CRITICAL,
        )
    except RuntimeError as error:
        raise CfsqlError(
            "the local Dask workers did not start: they import the calling script, "
            'so its work must stand under if __name__ == "__main__"'
        ) from error
