"""Work in parallel on Dask workers, which never see the database."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from operator import methodcaller
from typing import Any
from uuid import uuid4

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
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def parallel(self, work: Callable[[Any, Any], Any], shared: object, items: Iterable[Any]) -> Iterator[Any]:
        """`work(shared, item)` for each item in order. Each worker gets `shared` once, and only its own items."""
        items, unfinished, failures = iter(items), deque[Any](), 0
        while failures < _ATTEMPTS:
            self._wait_for_a_worker()
            try:
                for result in self._attempt(work, shared, unfinished, items):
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

    def _attempt(self, work: Any, shared: object, unfinished: deque[Any], items: Iterator[Any]) -> Iterator[Any]:
        """Give each worker a copy of its own, as Dask's memory manager drops all but one copy of a broadcast."""
        client = self._client
        threads = client.nthreads()
        copies = []
        for worker, count in threads.items():
            # Dask would look inside a tuple, so the arguments travel bound to functions.
            (copy,) = client.scatter([partial(_run_compiled, work, shared)], workers=[worker], hash=False)
            copies += [copy] * count
        if not copies:
            raise CancelledError
        turns = cycle(copies)
        running: deque[Any] = deque()
        while True:
            unfinished.extend(islice(items, max(0, _AHEAD_FOR_EACH_THREAD * len(copies) - len(unfinished))))
            for item in islice(unfinished, len(running), None):
                running.append(client.submit(methodcaller("__call__", item), next(turns), key=uuid4().hex))
            if not running:
                return
            yield running.popleft().result()
            unfinished.popleft()


def _run_compiled(work: Callable[[Any, Any], Any], shared: object, item: object) -> Any:
    return compile_for(work, shared, item)(shared, item)


def _patience() -> float:
    """Dask's own limit, in seconds, which a cluster that is slow to start can raise."""
    limit = require("dask.config", "cluster").get("distributed.comm.timeouts.connect")
    return float(require("dask.utils", "cluster").parse_timedelta(limit))


@contextmanager
def connect(address: str, engine: str) -> Iterator[Parallel]:
    """`address` is a scheduler's, or "local" for a worker process on each core."""
    if engine == "sql":
        raise InputError("--cluster runs the memory engine: leave out --engine sql")
    distributed = require("distributed", "cluster")
    with ExitStack() as stack:
        # The client logs tracebacks of what it recovers from or raises.
        stack.enter_context(require("distributed.utils", "cluster").silence_logging_cmgr(logging.CRITICAL))
        scheduler = address
        if address == "local":
            stack.enter_context(require("dask.config", "cluster").set(_KEEP_FREED_MEMORY))
            scheduler = stack.enter_context(_local_cluster(distributed))
        try:
            client = distributed.Client(scheduler, timeout=min(_CONNECT_SECONDS, _patience()), set_as_default=False)
        except OSError, ValueError:
            raise UnavailableError(
                f"no Dask scheduler answers at {address}: start one with dask scheduler, or use --cluster local"
            ) from None
        yield Workers(stack.enter_context(client), address).parallel


def _local_cluster(distributed: Any) -> Any:
    try:
        return distributed.LocalCluster(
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
