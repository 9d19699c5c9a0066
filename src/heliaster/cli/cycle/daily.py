"""`heliaster cycle daily`."""

from typing import Annotated

import typer

from heliaster.cli.cycle.options import SpaceWeather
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


def daily(
    space_weather: SpaceWeather = None,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="The last day to use.")] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="A hindcast's first origin.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="DATE", help="Its last origin.")] = None,
    every: Annotated[str | None, typer.Option(help="The days between its origins. Default: 7d.")] = None,
    offline: Offline = False,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    report: Report = None,
) -> None:
    """Forecast F10.7 and Ap for each of the next 45 days, or hindcast them from past days."""
    from heliaster import cycle
    from heliaster.cycle.display import SCORE_FORMATS

    check_outputs([out, report], [space_weather])
    result = cycle.daily(
        space_weather,
        as_of=as_of,
        start=start,
        end=end,
        every=every,
        offline=offline,
        **reading_options(column, timezone, time_format),
    )
    if out:
        save(result.table, out)
    if report:
        from heliaster.reports.cycle import daily_page

        save_page(daily_page(result), report)
    if start:
        show(result.scores(), "Errors, and coverage of the 90% band", SCORE_FORMATS)
    elif not out:
        table = result.table.drop(columns=["as_of", "source", "past"])
        if result.table["past"].any():
            table["basis"] = result.table["past"].map({True: "past", False: "forecast"})
        title = f"The days after {result.as_of.date()}. F10.7 is as observed, not adjusted to 1 AU."
        show(table, title, dict.fromkeys(table.select_dtypes("float"), ".1f"))
    say(f"Used {result.source}.")
