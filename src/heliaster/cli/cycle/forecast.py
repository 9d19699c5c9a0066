"""The command `heliaster cycle forecast`, which forecasts the smoothed sunspot number, F10.7 and Ap by month."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from heliaster.cli.cycle.options import SUNSPOTS_HELP, Method, SpaceWeather
from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Offline,
    Out,
    Report,
    TimeFormat,
    Timezone,
    check_outputs,
    reading_options,
    save,
    save_page,
    show,
)
from heliaster.cli.settings import Plugins, Settings, parse_settings
from heliaster.core.plugins import run_plugins
from heliaster.errors import InputError


def forecast(
    sunspots: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"{SUNSPOTS_HELP} By default they are downloaded.")
    ] = None,
    space_weather: SpaceWeather = None,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM[-DD]", help="Use observations only up to this month or day."),
    ] = None,
    method: Method = "blend",
    settings: Settings = None,
    years: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="The number of years to forecast, up to 100. After ten, values only describe typical cycles.",
        ),
    ] = 10,
    offline: Offline = False,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    msafe: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the smoothed F10.7 and Ap to this file, in NASA's MSAFE layout."
        ),
    ] = None,
    cssi: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write observed and predicted F10.7 and Ap to this file for orbit tools, in the CSSI layout. "
            "A name that ends in .csv gives CelesTrak's CSV.",
        ),
    ] = None,
    percentile: Annotated[
        str | None,
        typer.Option(
            metavar="mean|1-99",
            help="Put this percentile of a single day's F10.7 and Ap in the --cssi file. The default is the mean.",
        ),
    ] = None,
    trajectories: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write equally likely monthly futures of all three quantities to this file."
        ),
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(
            min=1, max=1000, metavar="N", help="The number of futures for --trajectories. The default is 100."
        ),
    ] = None,
    noaa: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Draw NOAA's prediction from this predicted-solar-cycle.json in the --report page.",
        ),
    ] = None,
    report: Report = None,
    plugin: Plugins = None,
) -> None:
    """Forecast the smoothed sunspot number, F10.7 and Ap, and the next minimum and maximum."""
    from heliaster import cycle
    from heliaster.cycle.display import turn_summary
    from heliaster.tables import check_format

    run_plugins(plugin)
    forecaster = cycle.make_forecaster(method, **parse_settings(settings))
    check_outputs([out, msafe, cssi, trajectories, report], [sunspots, space_weather, noaa])
    if percentile and not cssi:
        raise InputError(
            "--percentile has no effect without --cssi. The other outputs always give percentiles 5, 50 and 95."
        )
    statistic = _parse_percentile(percentile or "mean")
    if samples and not trajectories:
        raise InputError("--samples has no effect without --trajectories. Name a file with that option.")
    if noaa and not report:
        raise InputError("--noaa has no effect without --report, whose plot shows NOAA's curve.")
    if trajectories:
        check_format(trajectories)
    noaa_curve = cycle.read_noaa_prediction(noaa) if noaa else None
    result = cycle.forecast(
        sunspots,
        space_weather=space_weather,
        as_of=as_of,
        method=forecaster,
        years=years,
        offline=offline,
        **reading_options(column, timezone, time_format),
    )
    if msafe:
        result.write_msafe(msafe)
    if cssi:
        result.write_cssi(cssi, statistic)
    for path in filter(None, [msafe, cssi]):
        say(f"Wrote {path}.")
    if report:
        from heliaster.reports.cycle.forecast import forecast_page

        save_page(forecast_page(result, noaa_curve), report)
    if trajectories:
        save(result.trajectories(samples or 100), trajectories)
    if out:
        save(result.table, out)
    else:
        table = result.table.drop(columns=["as_of", "smoothing", "method", "source", "past"])
        table["basis"] = table["basis"].mask(result.table["past"], "past")
        title = f"13-month smoothed sunspot number (ssn), F10.7 (sfu) and Ap, forecast as of {result.as_of}"
        show(table, title, dict.fromkeys(table.select_dtypes("number"), ".1f"))
        say(
            "_p05 and _p95 bound the 90% band of the smoothed value. F10.7 is as observed, not adjusted to 1 AU."
        )
        if result.table["past"].any():
            say(
                "Rows marked 'past' are months that have ended, but whose smoothed value is still a forecast."
            )
        print()
    show(turn_summary(result))
    say(f"Used {result.source}.")


def _parse_percentile(text: str) -> float | Literal["mean"]:
    if text.lower() == "mean":
        return "mean"
    if not (text.replace(".", "", 1).isdecimal() and 1 <= float(text) <= 99):
        raise InputError(f"--percentile cannot be {text}. Choose from 1 to 99, or mean.")
    return float(text)
