"""Bar charts, in the terminal and as files."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from cfsql.cli.output import echo
from cfsql.errors import InputError, require

type Bars = Sequence[tuple[str, float]]

_FORMATS = (".png", ".svg", ".pdf")


def draw_bars(title: str, bars: Bars) -> None:
    """Print a bar for each label and value, scaled to fit the terminal."""
    indent = max(len(label) for label, _ in bars)
    largest = max(value for _, value in bars) or 1
    room = min(40, max(8, shutil.get_terminal_size().columns - indent - 10))
    echo("")
    echo(title)
    for label, value in bars:
        echo(f"{label:{indent}}  {value:.3f} {'█' * round(room * value / largest)}")
    echo("")


def check_chart(path: Path | None) -> None:
    """Raise if no chart could be written to this path, so that a command fails before its work and not after it."""
    if path is not None:
        require("matplotlib", "plot")
        if path.suffix.lower() not in _FORMATS or not path.parent.is_dir():
            raise InputError(f"--plot needs a {', '.join(_FORMATS)} file in a folder that exists, not {path}")


def write_chart(path: Path, panels: Mapping[str, Bars]) -> None:
    """Write a chart with a panel for each title. The first bar of each stands out."""
    heights = [len(bars) + 1 for bars in panels.values()]
    inches = (8, 0.4 + 0.36 * sum(heights))
    figure = require("matplotlib.figure", "plot").Figure(figsize=inches, dpi=150, layout="constrained")
    for axes, (title, bars) in zip(figure.subplots(len(panels), height_ratios=heights), panels.items(), strict=True):
        labels, values = zip(*bars, strict=True)
        drawn = axes.barh(labels, values, color=["#2a6fb0"] + ["#aab4be"] * (len(bars) - 1))
        axes.bar_label(drawn, fmt="%.3f", padding=3)
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        axes.invert_yaxis()
        axes.set_xticks([])
        axes.margins(x=0.12)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path)
