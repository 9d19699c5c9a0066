"""`heliaster flares compare`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heliaster.cli.flares import options
from heliaster.cli.messages import say
from heliaster.cli.output import Out, Report, Scheduler, check_outputs, save, save_page, show
from heliaster.cli.settings import Settings
from heliaster.errors import InputError, OutputError

if TYPE_CHECKING:
    from heliaster.flares import Comparison


def compare(
    sharp: options.Sharp,
    events: options.Events,
    method: Annotated[
        list[str] | None,
        typer.Option(help="Methods, repeated or with commas between. The first is the reference."),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(help="Predictions made elsewhere for the test cases. May be repeated."),
    ] = None,
    split: Annotated[str, typer.Option(help="Walk forward by years, or deal whole regions.")] = "years",
    years: Annotated[str | None, typer.Option(help="The years to test on: 2013-2015,2023.")] = None,
    folds: Annotated[int | None, typer.Option(help="How many folds of regions. By default 5.")] = None,
    flare_class: options.FlareClass = "M",
    horizon: options.Horizon = 48,
    every: Annotated[str, typer.Option(help="The time between a region's cases.")] = "96min",
    keywords: options.Keywords = None,
    select: Annotated[int | None, typer.Option(help="Keep this many keywords, ranked in each fold.")] = None,
    settings: Settings = None,
    images: options.Images = None,
    series: options.Series = None,
    harps: options.Harps = None,
    scale: options.Scale = "modern",
    reprocessed: options.Reprocessed = False,
    export: Annotated[
        Path | None, typer.Option(help="Only write the windows, labels and folds, to this .npz file.")
    ] = None,
    scheduler: Scheduler = None,
    out: Out = None,
    report: Report = None,
) -> None:
    """Compare methods on the same cases, with paired intervals. By default, rate and logistic."""
    from heliaster import flares
    from heliaster.cluster import workers
    from heliaster.flares.comparison import make_trial

    check_outputs([out, report, export], [*sharp, *events, *(predictions or []), *(images or []), harps])
    if export and export.suffix != ".npz":
        raise OutputError(f"{export}: the export is a NumPy archive. End its name in .npz.")
    if export and any((method, predictions, images, select, settings, out, report)):
        raise InputError("--export only writes the cases. Run the comparison as a second command.")
    trial_options: dict[str, Any] = options.method_settings(keywords, None) | {
        "events": flares.read_events(events, reprocessed=reprocessed),
        "split": split,
        "years": None if years is None else _years(years),
        "folds": folds,
        "flare_class": flare_class,
        "horizon_h": horizon,
        "every": every,
        "scale": scale,
        "series": series,
        "harps": harps,
        "images": images,
    }
    if export:
        trial = make_trial(sharp, **trial_options)
        trial.export(export)
        say(f"Wrote {len(trial.cases):,} cases in {len(trial.folds)} folds to {export}.")
        return
    names = " ".join(method or ["rate", "logistic"]).replace(",", " ").split()
    with workers(scheduler):
        result = flares.compare(
            sharp,
            methods=names,
            predictions=predictions or (),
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
    from heliaster.reports.flare_comparison import comparison_page, difference_table, extent, score_table

    if report:
        save_page(comparison_page(result), report)
    if out:
        save(result.scores, out)
    show(score_table(result), result.description + " (simulated data)" * result.simulated)
    if len(result.scores) > 1:
        show(difference_table(result), f"\nDifferences from {result.reference}")
    say(f"{extent(result)} Brackets hold 95% intervals, from resampling whole regions.")
