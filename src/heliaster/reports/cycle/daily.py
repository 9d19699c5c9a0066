"""The report of `cycle daily`: a daily forecast of F10.7 and Ap, or a hindcast of many such forecasts."""

import pandas as pd

from heliaster.cycle import DailyForecast
from heliaster.cycle.fans import AP, FLUX, INDICES
from heliaster.reports.cycle import words
from heliaster.reports.cycle.charts import fan_chart
from heliaster.reports.page import Page

_STORMS = {
    "chance_g1": "Chance of a storm of G1 or above",
    "chance_g3": "Chance of a storm of G3 or above",
}


def daily_page(forecast: DailyForecast) -> Page:
    """Build the report of a daily forecast of F10.7 and Ap. For a hindcast, the scores precede the last forecast."""
    page = Page("F10.7 and Ap forecast", f"From {forecast.source}.")
    origins, scores = forecast.table["as_of"].nunique(), forecast.scores()
    if origins == 1:
        add_days(page, forecast)
        if len(scores):
            page.heading("How this forecast did")
            _add_scores(page, scores)
        return page

    if scores.empty:
        page.finding(f"No outcome of these {origins:,} forecasts is known yet.")
    else:
        page.finding(_hindcast_finding(scores, origins))
        _add_scores(page, scores)
    page.heading(f"The last forecast, as of {words.day(forecast.as_of)}")
    add_days(page, forecast)
    return page


def add_days(page: Page, forecast: DailyForecast) -> None:
    """Add the latest daily forecast to `page`: a summary sentence, charts of F10.7 and Ap, and a table of the
    days.
    """
    days, fans = forecast.latest(), forecast.fans()
    bands = {fan.quantity: fan.forecast for fan in fans}
    if forecast.staleness:
        page.notice(forecast.staleness)
    page.finding(_finding(days, bands[FLUX], bands[AP]))
    page.chart(*map(fan_chart, fans), caption=words.UNITS_EXPLAINED)

    dates = days["date"].map(words.day)
    table = words.band_table(bands)
    table.insert(0, "Date", dates.mask(days["past"], dates + " (past)"))
    table.insert(1, "Day", days["lead"])
    table = table.join(days[list(_STORMS)].rename(columns=_STORMS))
    page.table(table, {_STORMS["chance_g1"]: ".0%", _STORMS["chance_g3"]: ".1%"})
    page.text(
        "Each value is the mean of the forecast distribution, and nine days in ten should fall within the range. "
        "G1 is a minor geomagnetic storm, in which Kp reaches 5-, and G3 a strong one, in which Kp reaches 7-. "
        f"{words.STORM_LIMITS}"
    )


def _finding(days: pd.DataFrame, flux: pd.DataFrame, ap: pd.DataFrame) -> str:
    """Return sentences with the forecast for the first day that has not passed, and the range of F10.7 after
    that day.
    """
    first_day, last_day = map(words.day, days["date"].iloc[[0, -1]])
    if days["past"].all():
        return (
            f"These {len(days)} days, {first_day} to {last_day}, have all passed, so they say nothing about today. "
            f"F10.7 was expected to average {words.amount(FLUX, flux['middle'].mean())} in them."
        )
    to_come = ~days["past"].to_numpy()
    flux, ap = flux[to_come], ap[to_come]
    sentence = f"On {words.day(flux.index[0])}, F10.7 is expected to be {words.estimate(FLUX, flux.iloc[0])}"
    if pd.notna(ap["middle"].iloc[0]):
        sentence += f", and Ap {words.estimate(AP, ap.iloc[0])}"
    lowest, highest = flux["middle"].min(), flux["middle"].max()
    return (
        f"{sentence}. Up to {last_day}, the expected F10.7 lies between {lowest:.0f} and {highest:.0f} sfu."
    )


def _hindcast_finding(scores: pd.DataFrame, origins: int) -> str:
    """Return sentences with F10.7's RMS error at the shortest leads, and the coverage of its 90% range at all
    leads.
    """
    flux = scores[scores["index"] == FLUX.column]
    nearest = flux.iloc[0]
    coverage = (flux["coverage"] * flux["cases"]).sum() / flux["cases"].sum()
    return (
        f"In {origins:,} forecasts, the RMS error of F10.7 was {nearest['rmse']:.1f} sfu at "
        f"{nearest['days_ahead']} days ahead. At all leads together, its 90% range held {coverage:.0%} of the outcomes."
    )


def _add_scores(page: Page, scores: pd.DataFrame) -> None:
    """Add a table of the RMS error and coverage of F10.7 and Ap, with a row for each range of days ahead."""
    parts = []
    formats: dict[str, str] = {}
    for quantity in INDICES:
        own = scores[scores["index"] == quantity.column].set_index("days_ahead")
        error, coverage = f"RMS error of {quantity.label}", f"{quantity.name} within its 90% range"
        parts.append(own[["rmse", "coverage"]].set_axis([error, coverage], axis=1))
        formats |= {error: ".1f", coverage: ".0%"}
    days_scored = scores.groupby("days_ahead", sort=False)["cases"].max().rename("Days scored")
    table = pd.concat([*parts, days_scored], axis=1).reset_index(names="Days ahead")
    page.table(table, formats | {"Days scored": ","})
    page.text("The RMS error is the root of the mean squared difference between forecast and outcome.")
