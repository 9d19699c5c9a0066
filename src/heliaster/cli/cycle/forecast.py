"""`heliaster cycle forecast`."""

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
    sunspots: Annotated[Path | None, typer.Option(help=f"{SUNSPOTS_HELP} Default: the archives.")] = None,
    space_weather: SpaceWeather = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="YYYY-MM[-DD]", help="The last month or day to use.")
    ] = None,
    method: Method = "blend",
    settings: Settings = None,
    years: Annotated[int, typer.Option(help="How far ahead, up to 100. Past ten it is climatology.")] = 10,
    offline: Offline = False,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    msafe: Annotated[Path | None, typer.Option(help="Write F10.7 and Ap here as an MSAFE file.")] = None,
    cssi: Annotated[
        Path | None,
        typer.Option(
            help="Write them here as a CSSI space-weather file, or as CelesTrak's CSV if the name ends in .csv."
        ),
    ] = None,
    percentile: Annotated[
        str | None,
        typer.Option(
            metavar="mean|1-99",
            help="The CSSI file predicts the mean (default), or what this percentage of days stays below.",
        ),
    ] = None,
    trajectories: Annotated[
        Path | None, typer.Option(help="Write the monthly means of sampled futures here.")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, max=1000, help="How many futures to sample. Default: 100.")
    ] = None,
    noaa: Annotated[
        Path | None, typer.Option(help="SWPC's predicted-solar-cycle.json, for the page.")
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
        raise InputError("--percentile has no effect without --cssi. The other outputs hold 5%, 50% and 95%.")
    statistic = _parse_percentile(percentile or "mean")
    if samples and not trajectories:
        raise InputError("--samples has no effect without --trajectories.")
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
        title = f"13-month smoothed values as of {result.as_of}. F10.7 is as observed, not adjusted to 1 AU."
        show(table, title, dict.fromkeys(table.select_dtypes("number"), ".1f"))
        print()
    show(turn_summary(result))
    say(f"Used {result.source}.")


def _parse_percentile(text: str) -> float | Literal["mean"]:
    if text.lower() == "mean":
        return "mean"
    if not (text.replace(".", "", 1).isdecimal() and 1 <= float(text) <= 99):
        raise InputError(f"--percentile cannot be {text}. Choose from 1 to 99, or mean.")
    return float(text)
