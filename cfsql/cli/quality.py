"""`evaluate` and `tune`."""

from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from cfsql.cli.bars import Bars, check_chart, draw_bars, write_chart
from cfsql.cli.group import command, stacked
from cfsql.cli.options import METHOD_SETTINGS, engine_option, format_option, setting_options
from cfsql.cli.output import as_table, counted, remark, show, show_rows
from cfsql.method.settings import Settings, option_name
from cfsql.recommender import Recommender
from cfsql.results import CartQuality, Evaluation, Quality, Tuning

_SHOWN_TRIALS = 12
_HELD_OUT = {
    "date": "the latest ratings of all",
    "time": "each user's latest ratings",
    "random": "random ratings",
    "given": "the test ratings",
    "copied": "the test ratings, which the database holds too",
}
_study_options = stacked(
    click.option(
        "--split",
        type=click.Choice(["date", "time", "random"]),
        help="Hold out the latest tenth of all ratings, each user's latest fifth, or a random fifth.  "
        "[default: the first that the data allows]",
    ),
    click.option("--test", metavar="FILE", help="Test on these ratings, and train on the database."),
    click.option("--liked", type=float, help="The lowest rating that is a hit.  [default: 4 of 5]"),
    click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For the random choices."),
    click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Write a chart: .png, .svg, .pdf."),
    engine_option,
)


@command()
@click.option("--folds", type=int, default=1, help="Average this many splits, which are random unless --split says.")
@click.option("--together", is_flag=True, help="Measure how well `together` completes the latest baskets.")
@_study_options
@setting_options(*METHOD_SETTINGS)
@format_option
def evaluate(recommender: Recommender, plot: Path | None, together: bool, **options: Any) -> None:
    """Measure the lists on held-out ratings, beside bestsellers.

    \b
      cfsql evaluate
      cfsql evaluate --split random --folds 5 -k 100
      cfsql evaluate --together
    """
    if together:
        _evaluate_together(recommender, plot=plot, **options)
        return
    check_chart(plot)
    result = recommender.evaluate(**options)
    models = [model for model in (result.cfsql, result.popularity, result.recent) if model]
    show(Quality, models, **{field.name: None for field in fields(Quality) if "gain" in field.name})
    panels = {
        title: [(model.model, getattr(model, title.lower())) for model in models]
        for title in ("nDCG", "Precision", "Recall", "Coverage")
    }
    if as_table():
        draw_bars("nDCG@10", panels["nDCG"])
    for line in _verdict(result):
        remark(line)
    if plot:
        write_chart(plot, {f"{title}@10": bars for title, bars in panels.items()})


def _evaluate_together(recommender: Recommender, seed: int, **others: Any) -> None:
    context = click.get_current_context()
    for name in others:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--together holds out the latest baskets, and takes no --{option_name(name)}")
    rows = recommender.evaluate_together(seed=seed)
    show(CartQuality, rows, gain_low=None, gain_high=None)
    for row in rows:
        verdict = _comparison(row.gain_low, row.gain_high)
        interval = f"95% interval {row.gain_low:+.3f} to {row.gain_high:+.3f}"
        remark(f"From {counted(row.cart_size, 'item')}, {verdict} plain co-counts ({interval}).")


def _comparison(low: float, high: float) -> str:
    """Return the words for a gain whose interval runs from `low` to `high`."""
    if low > 0:
        return "better than"
    if high < 0:
        return "worse than"
    return "too close to"


def _verdict(result: Evaluation) -> list[str]:
    """Return the lines that say what was held out, and how cfsql compares with the baselines."""
    ours = result.cfsql
    hit = "any rating above 0" if result.liked is None else f"a rating of {result.liked:g} or more"
    folds = f" in {result.folds} folds" if result.folds > 1 else ""
    lines = [f"Held out {_HELD_OUT[result.split]}{folds}: {counted(result.users, 'user')}. A hit is {hit}."]
    if result.new_users:
        lines.append(f"Left out {counted(result.new_users, 'new user')}, who would have had no list yet.")
    if result.barred:
        lines.append(f"Left out {counted(result.barred, 'rating')} of movies already rated, hidden or dismissed.")
    for name, gain, low, high in [
        ("popularity", ours.gain, ours.gain_low, ours.gain_high),
        ("recent bestsellers", ours.recent_gain, ours.recent_gain_low, ours.recent_gain_high),
    ]:
        if low is not None and high is not None:
            verdict = _comparison(low, high).capitalize()
            lines.append(f"{verdict} {name}: {gain:+.3f} nDCG (95% interval {low:+.3f} to {high:+.3f}).")
    return lines


@command()
@_study_options
@click.option("--save", is_flag=True, help="Save the winning settings.")
@format_option
def tune(recommender: Recommender, plot: Path | None, **options: Any) -> None:
    """Search for better settings, and test the winner on ratings that it was not chosen on.

    \b
      cfsql tune --save
    """
    check_chart(plot)
    before = recommender.settings()
    result = recommender.tune(**options)
    trials = [(_label(trial.settings, before), trial.ndcg) for trial in result.trials[:_SHOWN_TRIALS]]
    tested = {"tuned": result.tuned.cfsql, "current": result.current.cfsql, "popularity": result.tuned.popularity}
    panels: dict[str, Bars] = {
        f"Validation nDCG@10, best {len(trials)} of {len(result.trials)} trials": trials,
        "Test nDCG@10": [(name, quality.ndcg) for name, quality in tested.items()],
    }
    if as_table():
        for title, bars in panels.items():
            draw_bars(title, bars)
    else:
        no_settings = [None] * len(fields(Settings))
        settings = (astuple(result.settings), astuple(before), no_settings)
        rows = [
            [name, *astuple(quality)[1:], *used] for (name, quality), used in zip(tested.items(), settings, strict=True)
        ]
        show_rows([field.name for field in fields(Quality) + fields(Settings)], rows)
    remark(_advice(result, before))
    if plot:
        write_chart(plot, panels)


def _label(settings: Settings, before: Settings) -> str:
    """Return how these settings differ from those before, such as "k=100 trend=0"."""
    changes = settings.differences(before).items()
    return " ".join(f"{option_name(name)}={str(value).removesuffix('.0')}" for name, value in changes) or "current"


def _advice(result: Tuning, before: Settings) -> str:
    if result.settings == before:
        return "Nothing beat the current settings by more than noise."
    label = _label(result.settings, before)
    advice = f"Saved {label}. Run cfsql refresh." if result.saved else f"Winner: {label}. --save keeps it."
    if result.tuned.cfsql.ndcg <= result.current.cfsql.ndcg:
        return f"{advice} It did no better on the test ratings."
    return advice
