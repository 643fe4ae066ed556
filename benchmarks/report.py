"""Markdown tables."""

from collections.abc import Iterable, Sequence


def print_table(heading: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row is printed as soon as it is there, so an interrupted run loses nothing."""
    print(f"### {heading}\n")
    for part in ([columns, ["---"] * len(columns)], rows):
        for row in part:
            cells = [cell.replace("|", "\\|") for cell in row] + [""] * (len(columns) - len(row))
            print("|", " | ".join(cells), "|", flush=True)
    print(flush=True)
