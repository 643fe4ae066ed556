"""The `cfsql` command. Most of a short run goes on imports, so it prepares the process before them."""

import gc
import io
import os
import sys

lazy from cfsql.cli import app

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""Far above Python's own, as Numba and SciPy may still be imported."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # cfsql runs threads of its own
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title may have letters that the terminal lacks
    gc.disable()
    command = app  # its first use imports it
    gc.freeze()  # the modules live until the end, so the collector need not walk them
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    try:
        command(prog_name="cfsql")
    finally:
        gc.freeze()  # nor need it walk Numba's on the way out


if __name__ == "__main__":
    main()
