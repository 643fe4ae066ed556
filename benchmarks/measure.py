"""Wall time and peak memory of one whole process.

Linux starts a child's peak RSS at its parent's, so a caller that holds a data set would inflate every figure.
`measure` therefore runs this file as a small go-between, which starts the command and reports on it.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    """Wall seconds, the peak RSS in MB of the command's largest process, and its user and system time."""

    seconds: float
    megabytes: float
    cpu_seconds: float = 0


class CommandError(Exception):
    """The command failed. The message is the last line of its stderr."""


def measure(command: Sequence[str | Path]) -> Cost:
    """Run the command, discarding its output. It may cache bytecode, so one run warms up the next."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    result = subprocess.run(
        [sys.executable, "-I", "-S", __file__, *command], env=environment, capture_output=True, text=True
    )
    if result.returncode:
        raise CommandError(result.stderr.strip().rpartition("\n")[2])
    return Cost(*json.loads(result.stdout))


def best(costs: Iterable[Cost]) -> Cost:
    """The shortest time and the highest peak of repeated runs."""
    seconds, megabytes, cpu_seconds = zip(*costs, strict=True)
    return Cost(min(seconds), max(megabytes), min(cpu_seconds))


def main() -> None:
    start = time.perf_counter()
    result = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    if result.returncode:
        sys.exit(result.stderr.strip() or f"exit status {result.returncode}")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps([seconds, usage.ru_maxrss * RSS_UNIT / 1e6, usage.ru_utime + usage.ru_stime]))


if __name__ == "__main__":
    main()
