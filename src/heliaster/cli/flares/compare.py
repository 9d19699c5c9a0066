"""`heliaster flares compare`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heliaster.cli.flares import options
from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Out,
    Report,
    Scheduler,
    TimeFormat,
    Timezone,
    check_outputs,
    reading_options,
    save,
    save_page,
    show,
)
from heliaster.cli.settings import Plugins, Settings
from heliaster.core.plugins import run_plugins
from heliaster.errors import InputError, refuse_without_effect

if TYPE_CHECKING:
    from heliaster.flares import Comparison


def compare(
    sharp: options.Sharp,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    label: options.Label = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="Methods, repeated or with commas between. The first is the reference."),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(help="Predictions made elsewhere for the test cases. May be repeated."),
    ] = None,
    recalibrate: Annotated[bool, typer.Option(help="Calibrate those predictions on earlier folds.")] = True,
    split: Annotated[
        str | None, typer.Option(help="Walk forward by years (the default), or deal regions.")
    ] = None,
    years: Annotated[str | None, typer.Option(help="The years to test on: 2013-2015,2023.")] = None,
    folds: Annotated[
        str | None, typer.Option(help="How many folds of regions (5), or your own column of folds.")
    ] = None,
    flare_class: options.FlareClass = "M",
    horizon: Annotated[int | None, typer.Option(help="Hours ahead. By default 48.")] = None,
    every: Annotated[
        str | None, typer.Option(help="The time between a region's cases. By default 96min.")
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
    out: Out = None,
    report: Report = None,
    plugin: Plugins = None,
) -> None:
    """Compare methods on the same cases, with paired intervals. By default, rate and logistic."""
    from heliaster import flares
    from heliaster.cluster import workers
    from heliaster.tables import reading_choices

    run_plugins(plugin)
    check_outputs(
        [out, report, export], [*sharp, *(events or []), *(predictions or []), *(images or []), harps]
    )
    window: dict[str, Any] = {
        name: value for name, value in (("steps", steps), ("cadence", cadence)) if value is not None
    }
    if window and not (export and export.suffix == ".npz"):
        raise InputError(
            "--steps and --cadence go with --export F.npz. For methods, --set steps and step_minutes."
        )
    if export and any(
        (method, predictions, images, select, settings, scheduler, out, report, not recalibrate)
    ):
        raise InputError("--export only writes the cases. Run the comparison as a second command.")
    if not events:
        refuse_without_effect("no flare list is given", reprocessed=reprocessed, covers=covers)
    with reading_choices(**reading_options(column, timezone, time_format)) as choices:
        trial_options: dict[str, Any] = options.method_settings(keywords, None) | {
            "events": flares.read_events(events, reprocessed=reprocessed, covers=covers, columns=choices)
            if events
            else None,
            "label": label,
            "split": split,
            "years": None if years is None else _years(years),
            "folds": int(folds) if folds and folds.isdecimal() else folds,
            "flare_class": flare_class,
            "horizon_h": horizon,
            "every": every,
            "scale": scale,
            "series": series,
            "harps": harps,
            "images": images,
            "columns": choices,
        }
        if export:
            trial = flares.make_trial(sharp, **trial_options)
            trial.export(export, **window)
            say(f"Wrote {len(trial.cases):,} cases in {len(trial.folds)} folds to {export}.")
            return
        names = " ".join(method).replace(",", " ").split() if method else None
        with workers(scheduler):
            result = flares.compare(
                sharp,
                methods=names,
                predictions=predictions or (),
                recalibrate=recalibrate,
                select=select,
                settings=options.method_settings(None, settings),
                **trial_options,
            )
    _deliver(result, out, report)


def _years(text: str) -> list[int]:
    spans = [re.fullmatch(r"([0-9]{4})(?:-([0-9]{4}))?", part) for part in text.replace(",", " ").split()]
    years = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0) for span in spans]
    if not years or not all(years):
        raise InputError(f"--years {text} is not a list of years. Write it like 2013-2015,2023.")
    return [year for span in years for year in span]


def _deliver(result: "Comparison", out: Path | None, report: Path | None) -> None:
    from heliaster.flares.verification.display import explain_intervals
    from heliaster.reports.flare_comparison import comparison_page, difference_table, extent, score_table

    if report:
        save_page(comparison_page(result), report)
    if out:
        save(result.scores, out)
    show(score_table(result), result.description + " (simulated data)" * result.simulated)
    if len(result.scores) > 1:
        show(difference_table(result), f"\nDifferences from {result.reference}")
    say(f"{extent(result)} {explain_intervals(result.scores)}")
