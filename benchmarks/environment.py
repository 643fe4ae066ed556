"""The peers' own virtual environment."""

import argparse
import subprocess
import sys
from pathlib import Path

from generate import WORK

PEERS = Path(__file__).parent / "peers"
REQUIREMENTS = Path(__file__).parent / "requirements.txt"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work", type=Path, default=WORK, help="folder for data and the peers' environment")
    parser.add_argument("--python", default=sys.executable, help="Python for a new peers' environment (3.12+)")


def peer_python(work: Path, base_python: str) -> Path:
    """The environment's interpreter. The environment is built when missing or behind `requirements.txt`."""
    folder = work / "peers"
    python, built_from = folder / "bin" / "python", folder / REQUIREMENTS.name
    requirements = REQUIREMENTS.read_text()
    if not python.exists():
        subprocess.run([base_python, "-m", "venv", folder], check=True)
    if not built_from.exists() or built_from.read_text() != requirements:
        # One at a time, so that a peer that cannot be installed costs only its own row.
        for requirement in requirements.split():
            print(f"Installing {requirement} in {folder}", file=sys.stderr)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--compile", requirement], stdout=sys.stderr)
        built_from.write_text(requirements)
    return python
