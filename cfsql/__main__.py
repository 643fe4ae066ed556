"""The `cfsql` command. Most of a short run goes on imports, so it prepares the process before them."""

import gc
import os


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # cfsql runs threads of its own
    gc.disable()
    from cfsql.cli import app

    gc.freeze()  # the modules live until the end, so the collector need not walk them
    gc.enable()
    app(prog_name="cfsql")


if __name__ == "__main__":
    main()
