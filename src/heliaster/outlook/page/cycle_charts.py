"""The charts of what lies ahead: F10.7, Ap and the sunspot cycle."""

import pandas as pd

from heliaster import cycle
from heliaster.reports.flare_forecast import words
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart

_YEARS_BEFORE = 17


def daily_chart(title: str, index: str, past: pd.Series, ahead: pd.DataFrame, at: pd.Timestamp) -> Chart:
    """Draw an index as it was observed, by day, and then its forecast with the 90% band."""
    days, (middle, low, high) = ahead["date"], (ahead[index + end] for end in ("", "_p05", "_p95"))
    span = axes.times(past.index.append(pd.Index(days)).min(), days.max())
    chart = Chart(title, span, axes.numbers(past, low, high), 150)
    chart.band(days, low, high, "ahead")
    chart.line(past.index, past, "plain")
    chart.line(days, middle, "ahead")
    _mark_now(chart, at)
    past = past.dropna()
    chart.read_out(past.index, (f"{words.day(day)}\nObserved {value:.0f}" for day, value in past.items()))
    chart.read_out(days, map(_forecast_text, map(words.day, days), middle, low, high))
    return chart


def cycle_chart(forecast: cycle.Forecast, at: pd.Timestamp) -> Chart:
    """Draw the monthly and smoothed sunspot numbers, and the forecast with its 90% band."""
    table, record = forecast.table, forecast.record
    monthly, smoothed = (
        part[forecast.as_of - 12 * _YEARS_BEFORE :] for part in (record.monthly, record.smoothed)
    )
    past, ahead = monthly.index.to_timestamp(), pd.PeriodIndex(table["month"], freq="M").to_timestamp()
    span = axes.times(past[0], ahead[-1])
    chart = Chart("The sunspot cycle", span, axes.numbers(0, monthly, table["ssn_p95"]), 170)
    chart.band(ahead, table["ssn_p05"], table["ssn_p95"], "ahead")
    chart.line(past, monthly, "faint thin")
    chart.line(smoothed.index.to_timestamp(), smoothed, "plain")
    chart.line(ahead, table["ssn"], "ahead")
    if at <= span.high:
        _mark_now(chart, at)
    known = smoothed.dropna()
    texts = map(
        "{}\nSmoothed {:.0f}\nMonthly {:.0f}".format,
        known.index.strftime("%b %Y"),
        known,
        monthly[known.index],
    )
    chart.read_out(known.index.to_timestamp(), texts)
    bands = table["ssn"], table["ssn_p05"], table["ssn_p95"]
    chart.read_out(ahead, map(_forecast_text, ahead.strftime("%b %Y"), *bands))
    return chart


def _mark_now(chart: Chart, at: pd.Timestamp) -> None:
    chart.stems([at], [chart.y.high], "plain dashed")
    chart.label([at], [chart.y.high], ["today"], "plain beside")


def _forecast_text(when: str, middle: float, low: float, high: float) -> str:
    return f"{when}\nForecast {middle:.0f}\n90% range {low:.0f} to {high:.0f}"
