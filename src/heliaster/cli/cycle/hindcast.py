"""The command `heliaster cycle hindcast`, which scores a sunspot forecasting method on past months."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.cycle.options import SUNSPOTS_HELP, Method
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
from heliaster.cli.settings import Plugins, Settings, parse_settings
from heliaster.core.plugins import run_plugins


def hindcast(
    sunspots: Annotated[Path, typer.Option(metavar="FILE", help=SUNSPOTS_HELP)],
    start: Annotated[
        str, typer.Option("--from", metavar="YYYY-MM", help="The first month from which to forecast.")
    ],
    end: Annotated[
        str | None, typer.Option("--to", metavar="YYYY-MM", help="The last month from which to forecast.")
    ] = None,
    every: Annotated[int, typer.Option(metavar="MONTHS", help="The number of months between forecasts.")] = 6,
    method: Method = "blend",
    settings: Settings = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    report: Report = None,
    scheduler: Scheduler = None,
    plugin: Plugins = None,
) -> None:
    """Measure a method's accuracy by forecasting the sunspot number from past months, with only earlier data."""
    from heliaster import cycle
    from heliaster.cluster import workers
    from heliaster.cycle.display import SCORE_FORMATS, SCORE_LEGEND

    run_plugins(plugin)
    forecaster = cycle.make_forecaster(method, **parse_settings(settings))
    check_outputs([out, report], [sunspots])
    with workers(scheduler):
        result = cycle.hindcast(
            sunspots,
            start,
            every=every,
            end=end,
            method=forecaster,
            **reading_options(column, timezone, time_format),
        )
    if out:
        save(result.table, out)
    if report:
        from heliaster.reports.cycle.hindcast import hindcast_page

        save_page(hindcast_page(result), report)
    title = "Accuracy of the smoothed sunspot number's forecasts, by months after the last observed month"
    show(result.scores().drop(columns="lead"), title, SCORE_FORMATS)
    say(
        f"{SCORE_LEGEND} bias is the mean of forecast minus observed, and origins says when the forecasts began."
    )
    say(f"Used sunspot numbers to {result.record.as_of} from {result.record.source}.")
