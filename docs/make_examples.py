"""Rewrite the output that the README and the tutorial show, by running their examples on the samples in `data/`.

An example is a `$ cfsql` line in a `console` block, or an `sql` block that a `text` block follows.
"""

import re
import shlex
import shutil
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from click.testing import CliRunner

from cfsql.cli import app

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs/tutorial.md"]
PROMPT = "$ cfsql "
EXAMPLE = re.compile(r"```console\n(?P<session>[^`]*)```|```sql\n(?P<query>[^`]*)```\n\n```text\n[^`]*```")


def run_session(session: str) -> str:
    """Return the session's commands, each followed by what it prints now."""
    transcript = ""
    for line in session.splitlines():
        if line.startswith(PROMPT):
            arguments = shlex.split(line.removeprefix(PROMPT))
            result = CliRunner().invoke(app, arguments, env={"CFSQL_DB": "cfsql.db"}, catch_exceptions=False)
            transcript += f"{line}\n{result.output}"
    return transcript


def run_query(query: str) -> str:
    """Return the query's rows as the sqlite3 shell prints them."""
    with closing(sqlite3.connect("cfsql.db")) as connection:
        rows = connection.execute(query).fetchall()
    return "".join("|".join(map(str, row)) + "\n" for row in rows)


def run_example(example: re.Match[str]) -> str:
    if session := example["session"]:
        return f"```console\n{run_session(session)}```"
    query = example["query"]
    return f"```sql\n{query}```\n\n```text\n{run_query(query)}```"


def with_real_output(page: str) -> str:
    """Return a page's text with the output of its examples, which run in order on a new database."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "data", "data")
        return EXAMPLE.sub(run_example, page)


def main() -> None:
    for path in PAGES:
        path.write_text(with_real_output(path.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
