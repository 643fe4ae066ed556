"""The cache of compiled code never gives another release's results, and never stops a job."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

EXAMPLE = """
from cfsql.method.kernels.compiling import compilable
RELEASE = 1
@compilable
def release(shared, item):
    return RELEASE
"""
PROGRAM = """
import pathlib, resource
from cfsql.method import example
from cfsql.method.kernels.compiling import compile_for
{first}
compiled = compile_for(example.release, 0, 0)
print(compiled(0, 0), "loaded" if compiled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run_example(tmp_path):
    """Runs a statement and then a compiled function in a new process, from a copy of cfsql with an empty cache."""
    for folder in ("cfsql", "migrations"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "cfsql/method/example.py").write_text(EXAMPLE)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(first=""):
        command = [sys.executable, "-B", "-c", PROGRAM.format(first=first)]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return run


def test_a_process_that_outlives_an_upgrade_leaves_no_old_code_for_the_new_release(run_example):
    upgraded = EXAMPLE.replace("= 1", "= 1000")
    assert run_example(f"pathlib.Path(example.__file__).write_text({upgraded!r})") == "1 compiled"
    assert run_example() == "1000 compiled"


def test_a_full_disk_and_a_file_that_was_cut_short(run_example, tmp_path):
    room_for_the_index_alone = "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    assert run_example(room_for_the_index_alone) == "1 compiled"
    (index,) = tmp_path.glob("cache/*/example.*")
    index.write_bytes(b"")
    assert run_example() == "1 compiled"
    assert run_example() == "1 loaded"
