"""`heliaster cycle daily`."""

from typing import Annotated

import typer

from heliaster.cli.cycle.options import AsOfDay, FirstOrigin, LastOrigin, SpaceWeather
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
    as_of: AsOfDay = None,
    start: FirstOrigin = None,
    end: LastOrigin = None,
    every: Annotated[
        str | None, typer.Option(help="The days between a hindcast's origins. Default: 7d.")
    ] = None,
    offline: Offline = False,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    report: Report = None,
) -> None:
    """Forecast F10.7, Ap and storms for each of the next 45 days, or hindcast them from past days."""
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
        from heliaster.reports.cycle.daily import daily_page

        save_page(daily_page(result), report)
    if start:
        show(result.scores(), "Errors, and coverage of the 90% band", SCORE_FORMATS)
    elif not out:
        table = result.table.drop(columns=["as_of", "lead", "f107_adj_p05", "f107_adj_p95", "source", "past"])
        if result.table["past"].any():
            table["basis"] = result.table["past"].map({True: "past", False: "forecast"})
        title = (
            f"The days after {result.as_of.date()}. f107_obs is as observed, and f107_adj adjusted to 1 AU."
        )
        formats = dict.fromkeys(table.select_dtypes("float"), ".1f") | {
            "chance_g1": ".0%",
            "chance_g3": ".1%",
        }
        show(table, title, formats)
    say(f"Used {result.source}.")
