"""Pages about the sunspot cycle."""

import pandas as pd

from heliaster.cycle import DailyForecast, Forecast, Hindcast, plots
from heliaster.cycle.display import SCORE_FORMATS, turn_summary
from heliaster.cycle.hindcasting import USUAL_LEADS
from heliaster.reports.page import Page

_OBSERVED_FLUX = "F10.7 is as observed, not adjusted to 1 AU, and without radio bursts."


def _add_cycle(page: Page, forecast: Forecast, noaa: pd.Series | None = None) -> None:
    """Add the forecast's source, fan and next turns."""
    page.heading("The sunspot cycle")
    if forecast.staleness:
        page.notice(forecast.staleness)
    page.text(f"The {forecast.method} forecast, from {forecast.source}.")
    page.figure(
        forecast.plot(noaa),
        "The 13-month smoothed sunspot number. Single months scatter beyond its band.",
    )
    page.table(turn_summary(forecast))


def _add_days(page: Page, forecast: DailyForecast) -> None:
    """Add the daily forecast's plot and its next week, or only its age if all its days are past."""
    page.heading("F10.7 and Ap by day")
    if forecast.staleness:
        page.notice(forecast.staleness)
    latest = forecast.table[forecast.table["as_of"] == forecast.table["as_of"].iloc[-1]]
    if len(ahead := latest[~latest["past"]].head(7)):
        page.text(f"From {forecast.source}.")
        page.figure(forecast.plot(), _OBSERVED_FLUX)
        week = {"day": ahead["date"]}
        for name, label in (("f107_obs", "F10.7"), ("ap", "Ap")):
            low, middle, high = (ahead[name + end].round().astype("Int64") for end in ("_p05", "", "_p95"))
            week |= {label: middle, f"90% range of {label}": low.astype("str") + " to " + high.astype("str")}
        week |= {"chance of G1 or more": ahead["chance_g1"], "chance of G3 or more": ahead["chance_g3"]}
        page.table(pd.DataFrame(week), {"chance of G1 or more": ".0%", "chance of G3 or more": ".1%"})


def daily_page(forecast: DailyForecast) -> Page:
    """Return the latest daily forecast, and the scores of any whose outcome is known."""
    page = Page("F10.7 and Ap forecast", f"As of {forecast.as_of.date()}")
    _add_days(page, forecast)
    if len(scores := forecast.scores()):
        page.heading("Errors, and coverage of the 90% band")
        page.table(scores, SCORE_FORMATS)
    return page


def forecast_page(forecast: Forecast, noaa: pd.Series | None = None) -> Page:
    """Return the forecast beside the record and earlier cycles."""
    page = Page("Sunspot cycle forecast", f"As of {forecast.as_of}")
    _add_cycle(page, forecast, noaa)
    if forecast.space_weather is not None:
        _add_days(page, forecast.daily)
        page.heading("F10.7 and Ap by month")
        page.figure(
            plots.index_fans(forecast.space_weather.monthly, forecast.table, forecast.today), _OBSERVED_FLUX
        )
    page.heading("Earlier cycles")
    page.figure(plots.overlaid_cycles(forecast.record, forecast.table), "Each cycle from its minimum.")
    page.figure(
        plots.whole_record(forecast.record), f"The record, {forecast.record.start} to {forecast.as_of}."
    )
    return page


def hindcast_page(hindcast: Hindcast) -> Page:
    """Return a hindcast's error and coverage by lead."""
    table, record = hindcast.table, hindcast.record
    page = Page(
        f"Sunspot cycle hindcast: {table['method'].iloc[0]}",
        f"Origins {table['as_of'].iloc[0]} to {table['as_of'].iloc[-1]}. "
        f"Record to {record.as_of} from {record.source}.",
    )
    page.text("Each forecast saw only the months up to its origin. Months ahead count from there.")
    verified = hindcast.verified()
    if verified.empty:
        page.notice("No outcome is known yet. Start the hindcast earlier to score it.")
        return page
    page.table(hindcast.scores().drop(columns="lead"), SCORE_FORMATS)
    page.figure(hindcast.plot(), "Error and coverage by lead.")
    leads = [lead for lead in USUAL_LEADS if lead <= verified["lead"].max()] or [1]
    page.figure(
        plots.forecasts_by_lead(verified, leads), "The smoothed number as it was forecast, and as it came."
    )
    return page
