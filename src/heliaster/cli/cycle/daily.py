"""The command `heliaster cycle daily`, which forecasts F10.7, Ap and storms for the next 45 days."""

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
        str | None,
        typer.Option(metavar="STEP", help="The days between a hindcast's forecasts. The default is 7d."),
    ] = None,
    offline: Offline = False,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    report: Report = None,
) -> None:
    """Forecast F10.7, Ap and the chance of a geomagnetic storm for each of the next 45 days."""
    from heliaster import cycle
    from heliaster.cycle.display import SCORE_FORMATS, SCORE_LEGEND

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
        show(result.scores(), "Accuracy of the daily F10.7 (sfu) and Ap forecasts", SCORE_FORMATS)
        say(SCORE_LEGEND)
    elif not out:
        table = result.table.drop(columns=["as_of", "lead", "f107_adj_p05", "f107_adj_p95", "source", "past"])
        if result.table["past"].any():
            table["basis"] = result.table["past"].map({True: "past", False: "forecast"})
        title = f"Expected F10.7 (sfu) and Ap for the 45 days after {result.as_of.date()}"
        formats = dict.fromkeys(table.select_dtypes("float"), ".1f") | {
            "chance_g1": ".0%",
            "chance_g3": ".1%",
        }
        show(table, title, formats)
        say(
            "f107_obs is F10.7 as observed, f107_adj is adjusted to 1 AU, and center81 is the centred 81-day mean. "
            "_p05 and _p95 bound the 90% band of the day's value. chance_g1 and chance_g3 are the chances of a "
            "storm of at least G1 (Kp 5) and G3 (Kp 7)."
        )
        if "basis" in table:
            say("Rows marked 'past' are forecasts for days that have already ended.")
    say(f"Used {result.source}.")
