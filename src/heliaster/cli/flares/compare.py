"""`heliaster flares compare`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heliaster.cli.flares import options
from heliaster.cli.flares.scores import ScoresOut, save_scores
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
    show,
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
            help="Methods, repeated or with commas between. Write rate:without=spots for an ablation of one method."
        ),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(help="The method that the others are measured against. By default the first."),
    ] = None,
    without: options.Without = None,
    seeds: Annotated[
        int, typer.Option(help="Run each method with this many seeds, and give the mean scores.")
    ] = 1,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(help="Predictions made elsewhere for the test cases. May be repeated."),
    ] = None,
    recalibrate: Annotated[bool, typer.Option(help="Calibrate those predictions on earlier folds.")] = True,
    split: Annotated[
        str | None,
        typer.Option(
            help="Test each year on a model of the earlier years (years, the default), or split whole regions "
            "into folds (regions)."
        ),
    ] = None,
    years: Annotated[str | None, typer.Option(help="The years to test on: 2013-2015,2023.")] = None,
    folds: Annotated[
        str | None, typer.Option(help="How many folds of regions (5), or your own column of folds.")
    ] = None,
    flare_class: options.Classes = None,
    horizon: Annotated[
        list[int] | None, typer.Option(help="Hours ahead. By default 48. May be repeated.")
    ] = None,
    every: Annotated[
        str | None,
        typer.Option(help="The time between a region's cases. By default 24h by region, and 96min by HARP."),
    ] = None,
    keywords: options.Keywords = None,
    select: Annotated[int | None, typer.Option(help="Keep this many keywords, ranked in each fold.")] = None,
    settings: Settings = None,
    images: options.Images = None,
    series: options.Series = None,
    harps: options.Harps = None,
    scale: options.Scale = "modern",
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    export: Annotated[
        Path | None, typer.Option(help="Only write the labelled cases: as a table, or as windows to .npz.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="The records in an exported window. By default 16.")
    ] = None,
    cadence: Annotated[str | None, typer.Option(help="The time between them. By default 96min.")] = None,
    scheduler: Scheduler = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: ScoresOut = None,
    report: Report = None,
    plugin: Plugins = None,
) -> None:
    """Compare methods on the same cases and inputs, with paired intervals. By default, rate and logistic."""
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
            "--steps and --cadence go with --export F.npz. For methods, --set steps and step_minutes."
        )
    of_a_comparison = (
        method,
        reference,
        without,
        seeds != 1,
        predictions,
        not recalibrate,
        images,
        select,
        settings,
    )
    if export and any((*of_a_comparison, scheduler, out, report)):
        raise InputError("--export only writes the cases. Run the comparison as a second command.")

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
            "years": None if years is None else _years(years),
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
                methods=_listed(method) if method else None,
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
    _deliver(result, out, report)


def _listed(values: list[str]) -> list[str]:
    """Split a repeated option at its commas and spaces."""
    return " ".join(values).replace(",", " ").split()


def _years(text: str) -> list[int]:
    spans = [re.fullmatch(r"([0-9]{4})(?:-([0-9]{4}))?", part) for part in text.replace(",", " ").split()]
    years = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0) for span in spans]
    if not years or not all(years):
        raise InputError(f"--years {text} is not a list of years. Write it like 2013-2015,2023.")
    return [year for span in years for year in span]


def _deliver(result: "Comparison", out: Path | None, report: Path | None) -> None:
    from heliaster.flares.verification.display import explain_intervals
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
    title = result.description + " (simulated data)" * result.simulated
    targets = result.each_target()
    for part in targets:
        if len(targets) > 1:
            title += f"\n{target_heading(part)}"
        show(score_table(part), title)
        if len(part.scores) > 1:
            show(difference_table(part), f"\nDifferences from {part.reference}")
        say(extent(part))
        title = ""
    say(explain_intervals(result.scores))
