"""The charts of the flare pages: probabilities, flares, sunspots, SHARP keywords and X-ray flux."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import class_name
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.forecasting.display import percent
from heliaster.reports.flare_forecast import words
from heliaster.reports.flare_forecast.listed_flares import Spans
from heliaster.reports.kit.axes import Axis
from heliaster.reports.kit.chart import Chart

_CHANCE = Axis(0, 1, [(0, "0"), (0.5, "50%"), (1, "100%")])
_CLASS_TICKS = [(1e-8, "A"), (1e-7, "B"), (1e-6, "C"), (1e-5, "M"), (1e-4, "X"), (1e-3, "X10")]
_HIGHEST_FLUX = 2e-3
_FLARE_AXIS = Axis(3e-7, _HIGHEST_FLUX, _CLASS_TICKS[2:5], logarithmic=True)
_KEYWORD_STEP = "datetime64[192m]"
_MOST_KEYWORDS = 6
_FLUX_STEP = "10min"
_LABEL_ROOM_PERCENT = 9
_NOT_LISTED = "no flare list"


class KeywordChart(NamedTuple):
    """The chart of one SHARP keyword, with its name, its meaning, and its latest value and unit as text."""

    name: str
    meaning: str
    latest: str
    chart: Chart


def chance_chart(title: str, week: Axis, chances: pd.DataFrame, height: int) -> Chart:
    """Draw flare probabilities over time. `chances` has a row for each issue time and a column for each class."""
    chart = Chart(title, week, _CHANCE, height)
    names = list(chances)
    times = chances.index.to_numpy("datetime64[s]")
    values = chances.to_numpy(float)
    for name, series in zip(names, values.T, strict=True):
        chart.line(times, series, name[0])
    if len(names) == 1:
        chart.band(times, 0, values[:, 0], names[0][0])
    known = ~np.isnan(values).any(axis=1)
    texts = (
        "\n".join([words.moment(time), *map("{}  {}".format, names, map(percent, row))])
        for time, row in zip(times[known].tolist(), values[known].tolist(), strict=True)
    )
    chart.read_out(times[known], texts)
    return chart


def flare_chart(
    title: str, week: Axis, flares: pd.DataFrame, gaps: Spans, height: int = 72, named: int = 2
) -> Chart:
    """Draw a vertical line for each flare, label the `named` strongest, and hatch the `gaps` in the flare list."""
    chart = Chart(title, week, _FLARE_AXIS, height)
    _add_flares(chart, flares, stems=True, named=named)
    for start, end in gaps:
        chart.unknown(start, end, _NOT_LISTED)
    return chart


def xray_chart(week: Axis, xrays: pd.DataFrame | None, flares: pd.DataFrame, gaps: Spans) -> Chart:
    """Draw the GOES X-ray flux with a dot at each flare. Without flux data, each flare is a vertical line."""
    is_faint = (flares if xrays is None else xrays)["flux"].quantile(0.05) < 1e-7
    ticks = _CLASS_TICKS if is_faint else _CLASS_TICKS[1:]
    chart = Chart(
        "GOES X-ray flux and flares", week, Axis(ticks[0][0], _HIGHEST_FLUX, ticks, logarithmic=True), 190
    )
    if xrays is not None:
        peaks = xrays.set_index("time")["flux"].resample(_FLUX_STEP).max()
        chart.line(peaks.index, peaks, "plain thin")
        # The flux gets no tooltip within 40 minutes of a flare, so that the flare's own tooltip is shown.
        calm = peaks[::3].dropna()
        apart = np.abs(calm.index.to_numpy()[:, None] - flares["time"].to_numpy()) > np.timedelta64(40, "m")
        calm = calm[apart.all(axis=1)]
        chart.read_out(
            calm.index, (f"{words.moment(time)}\n{class_name(flux)}" for time, flux in calm.items())
        )
    _add_flares(chart, flares, stems=xrays is None, named=6)
    for start, end in gaps:
        chart.unknown(start, end, _NOT_LISTED)
    return chart


def _add_flares(chart: Chart, flares: pd.DataFrame, stems: bool, named: int) -> None:
    """Draw the flares as lines or dots, and label up to `named` of the strongest whose labels do not overlap."""
    if flares.empty:
        return
    times = flares["time"].to_numpy("datetime64[s]")
    flux = flares["flux"].to_numpy()
    names = flares["goes_class"].to_numpy()
    letters = np.array([name[0] for name in names], str)
    for letter in np.unique(letters):
        own = letters == letter
        if stems:
            chart.stems(times[own], flux[own], letter)
        else:
            chart.dot(times[own], flux[own], f"{letter} small" if letter < "M" else letter)
    chart.read_out(times, map(_flare_text, flares.itertuples()))
    places = chart.x.percent(times)
    labelled: list[int] = []
    for flare in np.argsort(-flux):
        if len(labelled) < named and (abs(places[labelled] - places[flare]) > _LABEL_ROOM_PERCENT).all():
            labelled.append(flare)
            chart.label([times[flare]], [flux[flare]], [names[flare]], letters[flare])


def _flare_text(flare: Any) -> str:
    region = "no region" if pd.isna(flare.noaa_ar) else f"AR {flare.noaa_ar}"
    listed = f"\nListed as {flare.listed_as} at the time" if flare.listed_as else ""
    return f"{words.moment(flare.time, year=True)}\n{flare.goes_class} flare, {region}{listed}"


def spot_chart(title: str, week: Axis, summaries: pd.DataFrame) -> Chart:
    """Draw one region's daily sunspot area as bars, labelled with the McIntosh and magnetic classes."""
    noons, areas = summaries["time"], summaries["area"].fillna(0)
    chart = Chart(title, week, Axis(0, 2.2 * max(float(areas.max()), 50)), 58)
    spots = [words.mcintosh(name) for name in summaries["spot_class"]]
    fields = [words.magnetic(name) for name in summaries["mag_class"]]
    chart.stems(noons, areas, "faint wide")
    chart.label(noons, areas, spots, "above")
    chart.label(noons, areas, fields, "plain")
    texts = (
        f"{words.day(noon)}\n{spot or 'No spots'} {field}\nArea {area:,.0f} millionths of a hemisphere"
        for noon, spot, field, area in zip(noons, spots, fields, areas, strict=True)
    )
    chart.read_out(noons, texts)
    return chart


def keyword_charts(week: Axis, records: pd.DataFrame) -> list[KeywordChart]:
    """Draw up to six SHARP keywords of one HARP. Each y axis includes zero, so that growth is seen in proportion."""
    # The records are thinned to the last one in each time step, to keep the page small.
    times = records["time"].to_numpy("datetime64[s]")
    steps = times.astype(_KEYWORD_STEP)
    is_last_of_step = np.append(steps[1:] != steps[:-1], True)
    kept = np.flatnonzero(is_last_of_step)
    # A NaN is inserted wherever a step has no record, which breaks the line there.
    gaps = np.flatnonzero(np.diff(steps[kept]).astype(int) > 1) + 1
    times = np.insert(times[kept], gaps, times[kept][gaps])
    time_texts = np.array([words.moment(time) for time in times.tolist()])

    charts: list[KeywordChart] = []
    for name, keyword in KEYWORDS.items():
        if name not in records or len(charts) == _MOST_KEYWORDS:
            continue
        values = np.insert(records[name].to_numpy(float)[kept], gaps, np.nan)
        known = ~np.isnan(values)
        if not known.any():
            continue
        low = min(0.0, float(values[known].min()))
        high = max(0.0, float(values[known].max()))
        chart = Chart(f"{name} in the last week", week, Axis(low, high if high > low else 1), 38)
        chart.line(times, values, "plain")
        texts = [f"{words.quantity(value)} {keyword.unit}" for value in values[known]]
        chart.read_out(times[known], map("{}\n{}".format, time_texts[known], texts))
        charts.append(KeywordChart(name, keyword.meaning, texts[-1], chart))
    return charts
