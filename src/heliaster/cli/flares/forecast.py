"""`heliaster flares forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.output import (
    Column,
    Offline,
    Out,
    Report,
    TimeFormat,
    Timezone,
    check_outputs,
    explain_flags,
    reading_options,
    save,
    save_page,
    show,
)
from heliaster.cli.settings import Plugins
from heliaster.core.plugins import run_plugins

if TYPE_CHECKING:
    import pandas as pd


def forecast(
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    summaries: options.Summaries = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A model file from heliaster flares train. The default is the model that comes with Heliaster.",
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="The issue time in UTC, at which the forecast window opens. The default is the time of the latest "
            "data in your files or, without files, the present.",
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="TIME", help="Forecast at a range of issue times, which begins at this time."
        ),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The last issue time of the range.")
    ] = None,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="STEP",
            help="The step between the issue times of the range, such as 96min or 6h. The default is 24h.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="region|harp",
            help="Forecast for each NOAA region, or for each HARP. The default is what the model was trained for.",
        ),
    ] = None,
    flare_class: options.Classes = None,
    horizon: options.Horizons = None,
    days: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Give a separate probability for each of the next 1, 2 or 3 UTC days, in place of --horizon.",
        ),
    ] = None,
    alert_at: Annotated[
        str | None,
        typer.Option(
            metavar="P|tss",
            help="Give an alert if the probability is at least P, such as 0.3 or 30%. With tss, the threshold is "
            "chosen for the best true skill statistic. By default it gives the best Heidke skill score.",
        ),
    ] = None,
    series: options.Series = None,
    harps: options.Harps = None,
    images: options.Images = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    offline: Offline = False,
    timeout: options.Timeout = None,
    out: Out = None,
    report: Report = None,
    plugin: Plugins = None,
) -> None:
    """Forecast the probability of a flare for each region and for the full disk.

    Without input files, the latest data is downloaded from the archives.
    """
    from heliaster import flares
    from heliaster.flares.inputs import Inputs

    run_plugins(plugin)
    check_outputs(
        [out, report], [*(sharp or []), *(summaries or []), *(events or []), harps, *(images or []), model]
    )
    trained = flares.load_model(model)
    used: list[Inputs] = []
    table = flares.forecast(
        sharp,
        events,
        summaries=summaries,
        model=trained,
        at=at,
        start=start,
        end=end,
        every=every,
        by=by,
        flare_class=flare_class,
        horizon_h=horizon,
        days=days,
        alert_at=_alert_level(alert_at),
        series=series,
        harps=harps,
        images=images,
        reprocessed=reprocessed,
        covers=covers,
        offline=offline,
        timeout=timeout,
        on_inputs=used.append,
        **reading_options(column, timezone, time_format),
    )
    if report:
        from heliaster.reports.flare_forecast.page import forecast_page

        save_page(forecast_page(table, used[0], trained, by), report)
    if out:
        save(table, out)
    else:
        show_forecast(table)


def _alert_level(text: str | None) -> float | str | None:
    """Turn --alert-at into a probability if it is a number such as 0.3 or 30%. Other text is left to the library."""
    if text is None:
        return None
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return text.lower()
    return number / 100 if text.endswith("%") else number


def _narrowed(shown: "pd.DataFrame") -> "pd.DataFrame":
    """Drop the least useful columns from a forecast of all three flare classes, so that it fits a terminal."""
    if {"C 72 h", "X 24 h"} <= set(shown):
        return shown.drop(columns=["C 48 h", "C 72 h", "X 72 h"], errors="ignore")
    if {"C day 1", "M day 1", "X day 1"} <= set(shown):
        return shown.drop(columns=["C day 0", "C day 2", "C day 3", "X day 0"], errors="ignore")
    return shown


def show_forecast(table: "pd.DataFrame") -> None:
    """Print a forecast with one row for each region, the drivers of the three riskiest regions, and the flags'
    meanings.
    """
    from heliaster.flares.forecasting.display import summarise
    from heliaster.flares.forecasting.flags import MEANINGS
    from heliaster.tables import iso

    summary = summarise(table)
    shown = _narrowed(summary.drop(columns=["harpnum", "drivers"]))
    title = "Chance of a flare of each class or stronger (* marks an alert)"
    if summary["issue_time"].nunique() == 1:
        issued = iso(shown["issue_time"].iloc[0])
        show(shown.drop(columns="issue_time"), f"{issued}: {title.lower()}")
        _show_drivers(summary)
    else:
        show(shown, title)
    if "day" in table:
        has_day_0 = (table["day"] == 0).any()
        day_0 = " Day 0 is the rest of the present day." if has_day_0 else ""
        print(f"\nDay 1 is the first whole UTC day from the issue time.{day_0}")
    explain_flags(shown, MEANINGS)


def _show_drivers(summary: "pd.DataFrame") -> None:
    """Print the inputs that most raised or lowered the probability of each of the three riskiest regions."""
    is_explained = (summary["region"] != "Full disk") & (summary["drivers"] != "")
    if is_explained.any():
        print("\nWhat raised or lowered the chances of the riskiest regions:")
    for row in summary[is_explained].head(3).itertuples():
        print(f"  {row.region}: {row.drivers}")
