"""The Kiel diagram (log g against Teff) of a report, or a similar scatter plot for a model with other labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heliaster.reports.kit import axes
from heliaster.reports.kit.axes import Axis
from heliaster.reports.kit.chart import Chart
from heliaster.spectra.display import title

_METALLICITY_EDGES = (-np.inf, -1, -0.4, 0, np.inf)
_METALLICITIES = {
    "ahead": "[Fe/H] below \N{MINUS SIGN}1",
    "C": "to \N{MINUS SIGN}0.4",
    "good": "to 0",
    "M": "above 0",
}
_TEMPERATURE_TICKS = (2000, 3000, 4000, 5000, 6000, 8000, 10_000, 15_000, 20_000, 30_000, 50_000)
_MANY_POINTS = 1000


def _diagram_columns(labels: Sequence[str]) -> tuple[str, str]:
    """Return the columns for the x and y axes: Teff and log g, or else the first two labels, or one label and S/N."""
    if {"teff", "logg"} <= set(labels):
        return "teff", "logg"
    across, up, *_ = [*labels, "snr"]
    return across, up


def kiel_chart(rows: pd.DataFrame, labels: Sequence[str]) -> Chart:
    """Draw the Kiel diagram of the measured stars. Flagged stars are grey, and others are coloured by [Fe/H]."""
    across, up = _diagram_columns(labels)
    is_flagged = ~rows["good"]
    groups = {"faint": ("flagged", is_flagged)}
    if "feh" in labels:
        colours = pd.cut(rows["feh"], _METALLICITY_EDGES, labels=list(_METALLICITIES), right=False)
        groups |= {style: (text, ~is_flagged & (colours == style)) for style, text in _METALLICITIES.items()}
    else:
        groups["C"] = ("no flag", ~is_flagged)
    chart = Chart(
        "Kiel diagram" if (across, up) == ("teff", "logg") else "The measured labels",
        x=_axis(rows[across], across),
        y=_axis(rows[up], up),
        height=236,
        legend={f"{style} scatter": text for style, (text, _) in groups.items()},
    )
    size = "small" if len(rows) > _MANY_POINTS else ""
    for style, (_, members) in groups.items():
        chart.scatter(rows[across][members], rows[up][members], f"{style} {size}")
    return chart


def _axis(values: pd.Series, label: str) -> Axis:
    """Return the axis for one label. Teff and log g are reversed, as is customary.

    A range of Teff that is wider than a factor of 2 is logarithmic, to spread out the cool stars.
    """
    if label == "teff" and 0 < 2 * values.min() < values.max():
        hottest, coolest = 1.05 * float(values.max()), float(values.min()) / 1.05
        ticks = [(tick, f"{tick:,}") for tick in _TEMPERATURE_TICKS if coolest < tick < hottest]
        return Axis(hottest, coolest, ticks, logarithmic=True, title=title(label))
    return axes.numbers(values, title=title(label), reverse=label in ("teff", "logg"))
