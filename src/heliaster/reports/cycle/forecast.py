"""The report of `cycle forecast`: the coming years of the sunspot number, F10.7 and Ap."""

import pandas as pd

from heliaster.cycle import Forecast
from heliaster.cycle.fans import INDICES, Fan, index_fan, sunspot_fan
from heliaster.reports.cycle import charts, words
from heliaster.reports.cycle.daily import add_days
from heliaster.reports.page import Page

_MIDDLE_OF_YEAR = 6


def forecast_page(forecast: Forecast, noaa: pd.Series | None = None) -> Page:
    """Build the report of a cycle forecast: the next minimum and maximum, each year, the next days, and past
    cycles.

    `noaa` is NOAA's prediction of the monthly sunspot number, which is drawn for comparison.
    """
    page = Page("Sunspot cycle forecast", f"The {forecast.method} forecast, from {forecast.source}.")
    fans = [sunspot_fan(forecast.record, forecast.table, forecast.today)]
    if forecast.space_weather is not None:
        monthly_means = forecast.space_weather.monthly
        fans += [index_fan(index, monthly_means, forecast.table, forecast.today) for index in INDICES]

    page.finding(_turns_finding(forecast))
    page.text(_present_values(forecast, fans))
    page.chart(
        charts.cycle_chart(fans[0], forecast.turns, noaa),
        caption="The band is for the 13-month smoothed sunspot number. Single months often lie outside the band.",
    )
    if len(forecast.turns):
        page.table(_turn_table(forecast.turns))

    page.heading("Year by year")
    _add_years(page, forecast, fans)
    if forecast.space_weather is not None:
        page.heading("Day by day")
        add_days(page, forecast.daily)
    page.heading("Earlier cycles")
    page.chart(charts.earlier_cycles_chart(forecast.record, fans[0]), charts.record_chart(forecast.record))
    return page


def _turns_finding(forecast: Forecast) -> str:
    """Return a sentence with the month and sunspot number of the next minimum and maximum."""
    if forecast.turns.empty:
        return "This forecast shows no clear minimum or maximum ahead."
    clauses = [
        f"its {turn.event} of {turn.ssn:.0f} in {words.month(turn.month)}"
        for turn in forecast.turns.itertuples()
    ]
    return f"The smoothed sunspot number is expected to reach {', and '.join(clauses)}."


def _present_values(forecast: Forecast, fans: list[Fan]) -> str:
    """Return a sentence with the smoothed values expected for the first month that has not passed."""
    to_come = forecast.table["month"][~forecast.table["past"]]
    if to_come.empty:
        return f"This forecast ended in {words.month(forecast.last_month)}, so it says nothing about today."
    month = pd.Period(to_come.iloc[0], "M")
    values = [
        f"{fan.quantity.name.replace('Sunspot', 'sunspot')} {words.estimate(fan.quantity, fan.forecast.loc[month])}"
        for fan in fans
    ]
    return f"The smoothed values that are expected for {words.month(month)} are: {'; '.join(values)}."


def _turn_table(turns: pd.DataFrame) -> pd.DataFrame:
    """Return the table of the next minimum and maximum, with 90% ranges of their months and sunspot numbers."""
    earliest, latest = turns["month_p05"].map(words.month), turns["month_p95"].map(words.month)
    table = pd.DataFrame(
        {
            "Next turn": turns["event"].str.capitalize(),
            "Month": turns["month"].map(words.month),
            "90% range of month": earliest + " to " + latest,
            "Smoothed sunspot number": turns["ssn"].round().astype("int64"),
            "90% range of number": list(map("{:.0f} to {:.0f}".format, turns["ssn_p05"], turns["ssn_p95"])),
        }
    )
    if turns["chance_passed"].any():
        table["Chance that the turn has passed"] = turns["chance_passed"].map("{:.0%}".format)
    return table


def _add_years(page: Page, forecast: Forecast, fans: list[Fan]) -> None:
    """Add the charts of F10.7 and Ap, a table with a row for each year, and a collapsed table of all months."""
    if len(fans) > 1:
        page.chart(*map(charts.fan_chart, fans[1:]), caption=words.UNITS_EXPLAINED)
    months = fans[0].forecast.index
    # F10.7 comes first, so that a phone shows it without scrolling.
    table = words.band_table({fan.quantity: fan.forecast for fan in [*fans[1:], fans[0]]})
    table.insert(0, "Month", words.times(months))
    table["Basis"] = forecast.table["basis"].mask(forecast.table["past"], "estimate of the past")

    months_from_middle = pd.Series(abs(months.month - _MIDDLE_OF_YEAR))
    page.table(table.loc[months_from_middle.groupby(months.year).idxmin()])
    page.text(
        "Each value is the mean of the 13 months around its month, so June's is close to the mean of its year. "
        "Where the basis is climatology, the forecast has no skill left and gives the spread of past cycles."
    )
    with page.folded(f"All {len(table):,} months"):
        page.table(table)
