"""The charts of the last week: forecasts, flares, sunspots, keywords and X-ray flux. Also reliability."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.forecasting.display import percent
from heliaster.outlook.page import axes, words
from heliaster.outlook.page.chart import Axis, Chart

NO_FLARES = pd.DataFrame({"time": pd.DatetimeIndex([]), "flux": 0.0, "goes_class": "", "noaa_ar": 0})

_KEYWORD_STEP = "datetime64[192m]"
_MOST_KEYWORDS = 6
_FLUX_STEP = "10min"
_LABEL_ROOM_PERCENT = 9


class KeywordChart(NamedTuple):
    name: str
    meaning: str
    latest: str
    chart: Chart


def chance_chart(title: str, week: Axis, chances: pd.DataFrame, height: int) -> Chart:
    """Draw probabilities that have issue times as rows and classes as columns."""
    chart = Chart(title, week, axes.CHANCE, height)
    times, values = chances.index.to_numpy("datetime64[s]"), chances.to_numpy(float)
    names, known = list(chances), ~np.isnan(values).any(axis=1)
    for name, series in zip(names, values.T, strict=True):
        chart.line(times, series, name[0])
    if len(names) == 1:
        chart.band(times[known], 0, values[known, 0], names[0][0])
    texts = (
        "\n".join([words.moment(time), *map("{}  {}".format, names, map(percent, row))])
        for time, row in zip(times[known].tolist(), values[known].tolist(), strict=True)
    )
    chart.read_out(times[known], texts)
    return chart


def flare_chart(title: str, week: Axis, flares: pd.DataFrame) -> Chart:
    """Draw a stem for each flare, at its `time`."""
    chart = Chart(
        title, week, Axis(3e-7, 2e-3, [(1e-6, "C"), (1e-5, "M"), (1e-4, "X")], logarithmic=True), 72
    )
    _add_flares(chart, flares, stems=True, named=2)
    return chart


def xray_chart(week: Axis, xrays: pd.DataFrame | None, flares: pd.DataFrame) -> Chart:
    """Draw the flux with a dot on each flare or, where there is no flux, a stem for each."""
    faint = (flares if xrays is None else xrays)["flux"].quantile(0.05) < 1e-7
    chart = Chart("GOES X-ray flux and flares", week, axes.goes_classes(1e-8 if faint else 1e-7), 190)
    if xrays is not None:
        peaks = xrays.set_index("time")["flux"].resample(_FLUX_STEP).max()
        chart.line(peaks.index, peaks, "plain thin")
        # Near a flare, the pointer finds the flare.
        calm = peaks[::3].dropna()
        apart = np.abs(calm.index.to_numpy()[:, None] - flares["time"].to_numpy()) > np.timedelta64(40, "m")
        calm = calm[apart.all(axis=1)]
        chart.read_out(
            calm.index, (f"{words.moment(time)}\n{_goes_class(flux)}" for time, flux in calm.items())
        )
    _add_flares(chart, flares, stems=xrays is None, named=6)
    return chart


def _add_flares(chart: Chart, flares: pd.DataFrame, stems: bool, named: int) -> None:
    times = flares["time"].to_numpy("datetime64[s]")
    flux, names = flares["flux"].to_numpy(), flares["goes_class"].to_numpy()
    letters = np.array([name[0] for name in names], str)
    for letter in np.unique(letters):
        own = letters == letter
        if stems:
            chart.stems(times[own], flux[own], letter)
        else:
            chart.dot(times[own], flux[own], letter + " small" * (letter < "M"))
    chart.read_out(times, map(_flare_text, times.tolist(), names, flares["noaa_ar"].tolist()))
    places = chart.x.percent(times)
    labelled: list[int] = []
    for flare in np.argsort(-flux):
        if len(labelled) < named and (abs(places[labelled] - places[flare]) > _LABEL_ROOM_PERCENT).all():
            labelled.append(flare)
            chart.label([times[flare]], [flux[flare]], [names[flare]], letters[flare])


def _flare_text(time: datetime, goes_class: str, noaa_ar: int) -> str:
    return f"{words.moment(time)}\n{goes_class} flare, {'no region' if pd.isna(noaa_ar) else f'AR {noaa_ar}'}"


def _goes_class(flux: float) -> str:
    decade = int(np.clip(np.floor(np.log10(flux)), -8, -4))
    return f"{'ABCMX'[decade + 8]}{np.floor(10 * flux / 10.0**decade) / 10:.1f}"


def spot_chart(title: str, week: Axis, summaries: pd.DataFrame) -> Chart:
    """Draw one region's daily area, with its classes above."""
    noons, areas = summaries["time"], summaries["area"].fillna(0)
    chart = Chart(title, week, Axis(0, 2.2 * max(float(areas.max()), 50)), 58)
    spots = [words.mcintosh(name) for name in summaries["spot_class"]]
    fields = [words.magnetic(name) for name in summaries["mag_class"]]
    chart.stems(noons, areas, "faint wide")
    chart.label(noons, areas, spots, "above")
    chart.label(noons, areas, fields, "plain")
    texts = (
        f"{words.day(noon)}\n{spot or 'No spots'} {field}\nArea {area:,.0f} millionths"
        for noon, spot, field, area in zip(noons, spots, fields, areas, strict=True)
    )
    chart.read_out(noons, texts)
    return chart


def keyword_charts(week: Axis, records: pd.DataFrame) -> list[KeywordChart]:
    """Draw each keyword of one HARP's records from zero, so that its growth is seen in proportion."""
    # The last record of each step, and the first step of each gap, which breaks the line.
    times = records["time"].to_numpy("datetime64[s]")
    steps = times.astype(_KEYWORD_STEP)
    rows = np.flatnonzero(np.append(steps[1:] != steps[:-1], True))
    gaps = np.flatnonzero(np.diff(steps[rows]).astype(int) > 1) + 1
    times, charts = np.insert(times[rows], gaps, times[rows][gaps]), list[KeywordChart]()
    moments = np.array(list(map(words.moment, times.tolist())))
    for name in filter(records.__contains__, KEYWORDS):
        series, keyword = np.insert(records[name].to_numpy(float)[rows], gaps, np.nan), KEYWORDS[name]
        if len(charts) == _MOST_KEYWORDS or not (known := ~np.isnan(series)).any():
            continue
        low, high = min(0.0, float(series[known].min())), max(0.0, float(series[known].max()))
        chart = Chart(f"{name} in the last week", week, Axis(low, high if high > low else 1), 38)
        chart.line(times, series, "plain")
        texts = [f"{words.quantity(value)} {keyword.unit}" for value in series[known]]
        chart.read_out(times[known], map("{}\n{}".format, moments[known], texts))
        charts.append(KeywordChart(name, keyword.meaning, texts[-1], chart))
    return charts


def reliability_chart(bins: pd.DataFrame) -> Chart:
    """Draw the bins of `skill.reliability`."""
    ticks = [(share / 4, f"{25 * share}%") for share in range(5)]
    chart = Chart(
        "Reliability: how often flares followed each chance", Axis(0, 1, ticks), Axis(0, 1, ticks), 150
    )
    chart.line([0, 1], [0, 1], "faint dashed")
    for (name, own), style in zip(bins.groupby("forecaster", sort=False), ("ahead", "plain"), strict=False):
        chart.line(own["probability"], own["flared"], style)
        chart.dot(own["probability"], own["flared"], style)
        texts = (
            f"{name}: {percent(row.probability)}\n{row.flared:.0%} of {row.cases:,} cases flared"
            for row in own.itertuples()
        )
        chart.read_out(own["probability"], texts)
    return chart
