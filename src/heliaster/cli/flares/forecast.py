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
    model: Annotated[Path | None, typer.Option(help="A model file. By default, the shipped model.")] = None,
    at: Annotated[
        str | None, typer.Option(help="The issue time, UTC. By default, now or the latest record's.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", help="The first issue time of a range.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="The last issue time of a range.")] = None,
    every: Annotated[
        str | None, typer.Option(help="The step of a range, such as 96min or 6h. By default 24h.")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(help="A row for each region, or for each harp. By default, as the model was trained."),
    ] = None,
    flare_class: options.Classes = None,
    horizon: options.Horizons = None,
    days: Annotated[
        int | None,
        typer.Option(help="Give the chance on each UTC day apart, for up to 3 days, in place of --horizon."),
    ] = None,
    alert_at: Annotated[
        str | None,
        typer.Option(
            metavar="P|tss",
            help="Alert from this probability, or for the best TSS. By default, the best HSS.",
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
    """Give each region's and the full disk's chance of a flare. Without files, from the archives."""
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
    """Read 0.3 or 30%. Anything else is for the library to judge."""
    try:
        return None if text is None else float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return str(text).lower()


def _without_weak_later_days(shown: "pd.DataFrame") -> "pd.DataFrame":
    """Keep a table of C, M and X flares by day narrow: day 0 only for M flares, and only day 1 for C flares."""
    if not {"C day 1", "M day 1", "X day 1"} <= set(shown):
        return shown
    return shown.drop(columns=["C day 0", "C day 2", "C day 3", "X day 0"], errors="ignore")


def show_forecast(table: "pd.DataFrame") -> None:
    """Print one row a region, narrow enough for a terminal, and then what drives the riskiest."""
    from heliaster.flares.forecasting.display import summarise
    from heliaster.flares.forecasting.flags import MEANINGS
    from heliaster.tables import iso

    summary = summarise(table)
    shown = summary.drop(columns=["harpnum", "drivers"])
    if {"C 72 h", "X 24 h"} <= set(shown):
        shown = shown.drop(columns=["C 48 h", "C 72 h", "X 72 h"], errors="ignore")
    title = "Chance of a flare of each class or stronger (* alert)"
    if "day" in table:
        shown = _without_weak_later_days(shown)
    if summary["issue_time"].nunique() == 1:
        title, shown = (
            f"{iso(shown['issue_time'].iloc[0])}: {title.lower()}",
            shown.drop(columns="issue_time"),
        )
    show(shown, title)
    if "issue_time" not in shown:
        for row in (
            summary[(summary["region"] != "Full disk") & (summary["drivers"] != "")].head(3).itertuples()
        ):
            print(f"{row.region}: {row.drivers}")
    explain_flags(shown, MEANINGS)
