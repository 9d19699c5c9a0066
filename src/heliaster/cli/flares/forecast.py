"""`heliaster flares forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.output import Offline, Out, Report, check_outputs, save, save_page, show

if TYPE_CHECKING:
    import pandas as pd


def forecast(
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    model: Annotated[Path | None, typer.Option(help="A model file. By default, the shipped model.")] = None,
    at: Annotated[
        str | None, typer.Option(help="The issue time, UTC. By default, now or the latest record's.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", help="The first issue time of a range.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="The last issue time of a range.")] = None,
    every: Annotated[str, typer.Option(help="The step of a range, such as 96min or 6h.")] = "24h",
    series: options.Series = None,
    harps: options.Harps = None,
    images: options.Images = None,
    reprocessed: options.Reprocessed = False,
    offline: Offline = False,
    out: Out = None,
    report: Report = None,
) -> None:
    """Give each region's and the full disk's chance of C, M and X flares. Without files, from the archives."""
    from heliaster import flares
    from heliaster.flares.forecasting import forecast_records

    files = [*(sharp or []), *(events or []), harps, *(images or [])]
    check_outputs([out, report], [*files, model])
    trained = flares.load_model(model)
    if any(files) or start or end:
        records = flares.read_sharp(sharp, series=series, harps=harps, images=images) if sharp else None
        flare_list = flares.read_events(events, reprocessed=reprocessed) if events else None
        table = forecast_records(records, flare_list, trained, at=at, start=start, end=end, every=every)
    else:
        from heliaster.flares.live import forecast_now
        from heliaster.services import Session

        live = forecast_now(at, model=trained, session=Session.quick(offline))
        assert live.table is not None
        table, records, trained = live.table, live.records, live.model
        flare_list = live.observations.flares.data
    if report:
        from heliaster.reports.flares import forecast_page

        save_page(forecast_page(table, records, flare_list, trained), report)
    if out:
        save(table, out)
    else:
        show_forecast(table)


def show_forecast(table: "pd.DataFrame") -> None:
    """Print one row a region, narrow enough for a terminal, and then what drives the riskiest."""
    from heliaster.flares.data.forecasts import flagged
    from heliaster.flares.model.display import summarise
    from heliaster.flares.model.flags import MEANINGS
    from heliaster.tables import iso

    summary = summarise(table)
    shown = summary.drop(columns=["harpnum", "drivers", "C 48 h", "C 72 h", "X 72 h"], errors="ignore")
    title = "Chance of a flare of each class or stronger (* alert)"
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
    if flagged(table, "simulated").any():
        print(MEANINGS["simulated"])
