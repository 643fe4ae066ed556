"""The peers' own virtual environment."""

import argparse
import subprocess
import sys
from functools import cache
from pathlib import Path

from generate import WORK

PEERS = Path(__file__).parent / "peers"
REQUIREMENTS = Path(__file__).parent / "requirements.txt"
PEERS_PYTHON = "python3.14"
"""implicit has no build for 3.15."""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work", type=Path, default=WORK, help="folder for data and the peers' environment")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="a Python that has the peers: installs nothing")


@cache
def peer_python(work: Path, *extra: str) -> Path:
    """The interpreter of an environment in the work folder, with `requirements.txt` and these packages."""
    python = work / "peers/bin/python"
    if not python.exists():
        subprocess.run([PEERS_PYTHON, "-m", "venv", work / "peers"], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS, *extra], stdout=sys.stderr)
    return python
