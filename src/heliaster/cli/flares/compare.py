"""`heliaster flares compare`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heliaster.cli.flares import options
from heliaster.cli.flares.scores import ScoresOut, explain_scores, save_scores, show_scores
from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Report,
    Scheduler,
    TimeFormat,
    Timezone,
    check_outputs,
    reading_options,
    save_page,
)
from heliaster.cli.settings import Plugins, Settings
from heliaster.core.plugins import run_plugins
from heliaster.errors import InputError

if TYPE_CHECKING:
    from heliaster.flares import Comparison


def compare(
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    summaries: options.Summaries = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    label: options.Label = None,
    by: options.By = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="The methods to compare, separated by commas. The default is rate,logistic. To test a method without "
            "one group of features, write it like rate:without=spots.",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The method that the others are compared with. The default is the first method.",
        ),
    ] = None,
    without: options.Without = None,
    seeds: Annotated[
        int,
        typer.Option(
            metavar="N", help="Run each method with this many random seeds, and give the mean scores."
        ),
    ] = 1,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A table of your own model's probabilities for the cases that --export wrote, to score beside the "
            f"methods. {options.REPEAT}",
        ),
    ] = None,
    recalibrate: Annotated[
        bool,
        typer.Option(help="Calibrate the probabilities from --predictions on the outcomes of earlier folds."),
    ] = True,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="How to split the cases for testing. With years (the default), each year is tested on a model of the "
            "earlier years. With regions, whole regions are split into cross-validation folds.",
        ),
    ] = None,
    years: Annotated[
        str | None, typer.Option(metavar="YEARS", help="The years to test on, such as 2013-2015,2023.")
    ] = None,
    folds: Annotated[
        str | None,
        typer.Option(
            metavar="N|COLUMN",
            help="The number of folds to split the regions into, 5 by default, or the name of your table's own column "
            "of folds.",
        ),
    ] = None,
    flare_class: options.Classes = None,
    horizon: Annotated[
        list[int] | None,
        typer.Option(
            metavar="HOURS",
            help=f"Forecast flares that start within this many hours. The default is 48. {options.REPEAT}",
        ),
    ] = None,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="STEP",
            help="The time between the issue times of a region's cases. The default is 24h for regions, and 96min for "
            "HARPs.",
        ),
    ] = None,
    keywords: options.Keywords = None,
    select: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Use only this many keywords: the most important in each fold's training data."
        ),
    ] = None,
    settings: Settings = None,
    images: options.Images = None,
    series: options.Series = None,
    harps: options.Harps = None,
    scale: options.Scale = "modern",
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    export: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the labelled cases to this file for your own model, and compare nothing. A .npz file gets each "
            "case's time series of keywords, and a table format such as .csv gets one row for each case.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The number of records in each time series that --export writes to a .npz file. The default is 16.",
        ),
    ] = None,
    cadence: Annotated[
        str | None,
        typer.Option(
            metavar="STEP",
            help="The time between the records of each exported time series. The default is 96min.",
        ),
    ] = None,
    scheduler: Scheduler = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: ScoresOut = None,
    report: Report = None,
    plugin: Plugins = None,
) -> None:
    """Train and score several flare methods on the same cases, with 95% intervals on their differences."""
    from heliaster import flares
    from heliaster.cluster import workers
    from heliaster.flares.features.labels import M48, parse_targets
    from heliaster.tables import reading_choices

    run_plugins(plugin)
    input_files = [path for paths in (sharp, summaries, events, predictions, images) for path in paths or []]
    check_outputs([out, report, export], [*input_files, harps])
    window: dict[str, Any] = {
        name: value for name, value in (("steps", steps), ("cadence", cadence)) if value is not None
    }
    if window and not (export and export.suffix == ".npz"):
        raise InputError(
            "--steps and --cadence go with --export FILE.npz only. To change the time series that a method uses, give "
            "--set steps=N or --set step_minutes=N."
        )
    comparison_options = (
        method,
        reference,
        without,
        seeds != 1,
        predictions,
        not recalibrate,
        images,
        select,
        settings,
        scheduler,
        out,
        report,
    )
    if export and any(comparison_options):
        raise InputError(
            "--export only writes the cases, so options for a comparison, such as --method or --out, have no effect. "
            "Run the comparison as a second command."
        )

    with reading_choices(**reading_options(column, timezone, time_format)) as choices:
        trial_options: dict[str, Any] = options.method_settings(keywords, None) | {
            "sharp": sharp or None,
            "summaries": summaries or None,
            "events": events or None,
            "reprocessed": reprocessed,
            "covers": covers,
            "label": label,
            "by": by,
            "split": split,
            "years": None if years is None else _parse_years(years),
            "folds": int(folds) if folds and folds.isdecimal() else folds,
            "every": every,
            "scale": scale,
            "series": series,
            "harps": harps,
            "images": images,
            "columns": choices,
        }
        if export:
            target, *others = parse_targets(flare_class, horizon, [M48])
            if others:
                raise InputError("--export writes the labels of one class and one horizon. Give one of each.")
            hours = target.horizon_h if horizon else None
            trial = flares.make_trial(flare_class=target.flare_class, horizon_h=hours, **trial_options)
            trial.export(export, **window)
            say(f"Wrote {len(trial.cases):,} cases in {len(trial.folds)} folds to {export}.")
            return
        with workers(scheduler):
            result = flares.compare(
                methods=_method_names(method) if method else None,
                reference=reference,
                flare_class=flare_class or None,
                horizon_h=horizon or None,
                without=[name.strip() for names in without or [] for name in names.split(",")],
                seeds=seeds,
                predictions=predictions or (),
                recalibrate=recalibrate,
                select=select,
                settings=options.method_settings(None, settings),
                **trial_options,
            )
    _write_and_show(result, out, report)


def _method_names(values: list[str]) -> list[str]:
    """Return the method names in the values of --method, which may be separated by commas or spaces."""
    return " ".join(values).replace(",", " ").split()


def _parse_years(text: str) -> list[int]:
    """Turn the text of --years, such as "2013-2015,2023", into a list of years."""
    spans = [re.fullmatch(r"([0-9]{4})(?:-([0-9]{4}))?", part) for part in text.replace(",", " ").split()]
    years = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0) for span in spans]
    if not years or not all(years):
        raise InputError(f"--years {text} is not a list of years. Write it like 2013-2015,2023.")
    return [year for span in years for year in span]


def _write_and_show(result: "Comparison", out: Path | None, report: Path | None) -> None:
    """Write the files that the user asked for, and print the scores for each flare class and horizon."""
    from heliaster.flares.verification.display import MAIN_SCORES, explain_intervals
    from heliaster.reports.flare_comparison import (
        comparison_page,
        difference_table,
        extent,
        score_table,
        target_heading,
    )

    if report:
        save_page(comparison_page(result), report)
    if out:
        save_scores(result, out)
    title = f"{result.description} (simulated data)" if result.simulated else result.description
    targets = result.each_target()
    for part in targets:
        if len(targets) > 1:
            title += f"\n{target_heading(part)}"
        show_scores(score_table(part), title)
        if len(part.scores) > 1:
            show_scores(difference_table(part), f"\nDifferences from {part.reference}")
        say(extent(part))
        title = ""
    explain_scores(MAIN_SCORES)
    say(explain_intervals(result.scores))
