"""Compiling the method with Numba, which is imported only when a large job asks for it.

A function marked `@compilable` is ordinary Python that Numba can compile too. Where it needs an operation that is
fast only as NumPy in Python and only as a loop in Numba, that operation has a second body, marked `@loop_for`.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from threading import Lock
from types import FunctionType
from typing import Any

lazy import numba
lazy from numba.extending import overload

type Function = Callable[..., Any]

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
"""Dividing by zero raises nothing, as in NumPy. That spares a check in every loop. No C code calls these."""

_bodies: dict[Function, Function] = {}
"""The body to compile for each function."""
_inlined: set[Function] = set()
_registered: set[Function] = set()
_registering = Lock()


def compilable[F: Function](function: F) -> F:
    """Let compiled code call this function."""
    _bodies[function] = function
    return function


def inlined[F: Function](function: F) -> F:
    """Like `compilable`, for a formula that a loop applies to number after number. It is put in the loop itself."""
    _inlined.add(function)
    return compilable(function)


def loop_for[F: Function](operation: Function) -> Callable[[F], F]:
    """Make the decorated function the body that compiled code runs in place of `operation`."""

    def remember(loop: F) -> F:
        _bodies[operation] = loop
        return loop

    return remember


def compile_for(work: Function, shared: object, item: object) -> Function:
    """Return `work(shared, item)` as machine code for arguments of these types. It runs without the GIL."""
    with _registering:
        for function in _bodies.keys() - _registered:
            _register(function, _bodies[function])
        dispatcher = _dispatcher(work)
    signature = (numba.typeof(shared), numba.typeof(item))
    with suppress(OSError):  # the code is ready, but the disk has no room to cache it
        try:
            dispatcher.compile(signature)
        except EOFError, UnpicklingError:  # a cache file was cut short, as by a power cut
            dispatcher.recompile()  # empties the cache
            dispatcher.compile(signature)
    return dispatcher


def _register(function: Function, body: Function) -> None:
    options = _OPTIONS | {"forceinline": function in _inlined}
    overload(function, jit_options=options, strict=False)(lambda *_: body)
    _registered.add(function)


@cache
def _dispatcher(work: Function) -> Any:
    # Numba names its cache files after the function, and by itself would notice a change in that one's file alone.
    renamed = FunctionType(_bodies[work].__code__, _bodies[work].__globals__)
    renamed.__qualname__ = f"{work.__name__}_{_SOURCE_DIGEST}_{numba.config.BOUNDSCHECK}"
    dispatcher = numba.njit(renamed, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # there is no folder to write to, so each process compiles anew
        dispatcher.enable_caching()
    return dispatcher


def _source_digest() -> str:
    """Return a hash of all source in `cfsql/method/`, whose functions, tuples and constants the machine code holds."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


_SOURCE_DIGEST = _source_digest()
"""Taken on import. By the first large job, an upgrade may have replaced the files that this process runs."""
