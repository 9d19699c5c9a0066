"""The charts of the sunspot cycle, F10.7 and Ap."""

from itertools import pairwise

import numpy as np
import pandas as pd

from heliaster.cycle import Record
from heliaster.cycle.fans import FLUX, SUNSPOTS, Fan
from heliaster.cycle.turns import find_turns
from heliaster.reports.cycle import words
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart

_STYLES = {"forecast": "ahead", "climatology": "series-6"}
_YEARS_FROM_MINIMUM = 14


def starts(index: pd.Index) -> pd.DatetimeIndex:
    """Return the start time of each month or day in `index`, for plotting on a time axis."""
    return index.to_timestamp() if isinstance(index, pd.PeriodIndex) else pd.DatetimeIndex(index)


def fan_chart(
    fan: Fan,
    title: str = "",
    height: int = 200,
    also: tuple[pd.Series, ...] = (),
    names_axis: bool = True,
    until: pd.Timestamp | None = None,
) -> Chart:
    """Draw the observations of one quantity, followed by its forecast with the 90% band.

    Parameters
    ----------
    fan : Fan
        The observations and the forecast.
    title : str, optional
        The chart's title. By default it is the quantity's description.
    height : int
        The chart's height in pixels.
    also : tuple of Series, optional
        Further values that the y axis must cover, because the caller will draw them.
    names_axis : bool
        Whether the y axis is titled with the quantity and its unit.
    until : Timestamp, optional
        A time to which the x axis extends, if that time is after the forecast's end.
    """
    quantity, forecast = fan.quantity, fan.forecast
    shown_times = starts(fan.observed.index).append(starts(forecast.index))
    floor = [] if quantity == FLUX else [0]
    values = floor, fan.observed, forecast["low"], forecast["high"], *also
    chart = Chart(
        title or quantity.meaning,
        axes.times(shown_times.min(), pd.Series([shown_times.max(), until]).max()),
        axes.numbers(*values, title=quantity.label if names_axis else ""),
        height,
    )
    legend = _draw_observed(chart, fan)
    for basis, rows in forecast.groupby("basis", sort=False):
        chart.band(starts(rows.index), rows["low"], rows["high"], _STYLES[basis])
        chart.line(starts(rows.index), rows["middle"], _STYLES[basis])
        legend[_STYLES[basis]] = f"{basis}, 90% band"
    chart.legend = legend
    if forecast["middle"].isna().all():
        last_observed = fan.observed.last_valid_index()
        if last_observed is None:
            # With no value at all, any ticks would be made up.
            chart.y = axes.Axis(0, 1, title=chart.y.title)
        chart.unknown(last_observed or chart.x.low, chart.x.high)
    if fan.today is not None and fan.today <= chart.x.high:
        chart.stems([fan.today], [chart.y.high], "plain dashed")
        chart.label([fan.today], [chart.y.high], ["today"], "plain beside")
    _add_tooltips(chart, fan)
    return chart


def cycle_chart(fan: Fan, turns: pd.DataFrame, noaa: pd.Series | None) -> Chart:
    """Draw the sunspot forecast, with the 90% ranges of the next minimum and maximum, and any prediction by NOAA."""
    last_month = fan.forecast.index[-1]
    turns = turns[turns["month"] <= str(last_month)]
    noaa_shown = pd.Series() if noaa is None else noaa.loc[fan.observed.index[0] : last_month]
    early, middle, late = (pd.to_datetime(turns[name]) for name in ("month_p05", "month", "month_p95"))
    chart = fan_chart(fan, height=260, also=(turns["ssn_p95"], noaa_shown), until=late.max())
    if len(turns):
        chart.segments(early, turns["ssn"], late, turns["ssn"], "X thin")
        chart.segments(middle, turns["ssn_p05"], middle, turns["ssn_p95"], "X thin")
        chart.dot(middle, turns["ssn"], "X")
        chart.legend = {**chart.legend, "X dot": "minimum or maximum, 90% ranges"}
    if len(noaa_shown):
        chart.line(starts(noaa_shown.index), noaa_shown, "M")
        chart.legend = {**chart.legend, "M": "NOAA's prediction"}
    return chart


def earlier_cycles_chart(record: Record, fan: Fan) -> Chart:
    """Draw all past sunspot cycles and the present cycle's forecast, against the years since each cycle's minimum."""
    smoothed = record.smoothed
    minima, _ = find_turns(smoothed.to_numpy())
    months_shown = 12 * _YEARS_FROM_MINIMUM
    present = smoothed.iloc[minima.max(initial=0) :].iloc[:months_shown]
    ahead = fan.forecast[fan.forecast["basis"] == "forecast"].iloc[: months_shown - len(present)]
    ticks = [(year, str(year)) for year in range(0, _YEARS_FROM_MINIMUM + 1, 2)]
    chart = Chart(
        "Each cycle from its minimum",
        axes.Axis(0, _YEARS_FROM_MINIMUM, ticks, title="Years since the minimum"),
        axes.numbers(0, smoothed, ahead["high"], title="Smoothed sunspot number"),
        legend={"faint": "earlier cycles", "plain": "this cycle", "ahead": "forecast, 90% band"},
    )

    def draw(values: pd.Series, first_month: int, style: str) -> np.ndarray:
        years = (first_month + np.arange(len(values))) / 12
        chart.line(years, values, style)
        # A tooltip every third month is enough to identify a curve, and keeps the page small.
        texts = map("{}\nSmoothed {:.0f}".format, words.times(values.index[::3]), values.iloc[::3])
        chart.read_out_points(years[::3], values.iloc[::3], texts)
        return years

    for start, end in pairwise(minima):
        draw(smoothed.iloc[start:end], 0, "faint thin")
    draw(present, 0, "plain")
    years_ahead = draw(ahead["middle"], len(present), "ahead")
    chart.band(years_ahead, ahead["low"], ahead["high"], "ahead")
    return chart


def record_chart(record: Record) -> Chart:
    """Draw the whole record of monthly and smoothed sunspot numbers, with a dot at each confirmed minimum."""
    months, smoothed = starts(record.monthly.index), record.smoothed
    chart = Chart(
        f"The record, {words.month(record.start)} to {words.month(record.as_of)}",
        axes.times(months[0], months[-1], title="Year"),
        axes.numbers(0, record.monthly, title=SUNSPOTS.label),
        legend={"faint": "monthly", "plain": "smoothed", "M dot": "minimum"},
    )
    chart.line(months, record.monthly, "faint thin")
    chart.line(starts(smoothed.index), smoothed, "plain thin")
    minima = smoothed.iloc[find_turns(smoothed.to_numpy())[0]]
    chart.dot(starts(minima.index), minima, "M")
    twice_a_year = smoothed.iloc[::6]
    texts = map("{}\nSmoothed {:.0f}".format, words.times(twice_a_year.index), twice_a_year)
    chart.read_out(starts(twice_a_year.index), texts)
    return chart


def _draw_observed(chart: Chart, fan: Fan) -> dict[str, str]:
    """Draw the observed values on `chart`, and return their legend entries."""
    if fan.smoothed is None:
        chart.line(starts(fan.observed.index), fan.observed, "plain")
        return {"plain": "observed"}
    chart.line(starts(fan.observed.index), fan.observed, "faint thin")
    chart.line(starts(fan.smoothed.index), fan.smoothed, "plain")
    return {"faint": "monthly", "plain": "smoothed"}


def _add_tooltips(chart: Chart, fan: Fan) -> None:
    """Add a tooltip for each month or day, which lists all the observed and forecast values at that time."""
    lines: dict[object, list[str]] = {}
    for row in fan.forecast.dropna().itertuples():
        lines[row.Index] = [
            f"{row.basis.capitalize()} {words.amount(fan.quantity, row.middle)}",
            f"90% range {row.low:.0f} to {words.amount(fan.quantity, row.high)}",
        ]
    observations = {"Observed": fan.observed}
    if fan.smoothed is not None:
        observations = {"Smoothed": fan.smoothed, "Monthly": fan.observed}
    for name, values in observations.items():
        for time, value in values.dropna().items():
            lines.setdefault(time, []).append(f"{name} {words.amount(fan.quantity, value)}")
    index = pd.Index(list(lines))
    texts = ("\n".join([when, *own]) for when, own in zip(words.times(index), lines.values(), strict=True))
    chart.read_out(starts(index), texts)
