"""The solar disc, with each region coloured by its risk."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heliaster.core.plotting import GREY, Panels, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RISK_STEPS = (0, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 1)
_LABEL_ROOM = np.array([0.3, 0.12])  # width and height, in solar radii
_LABEL_OFFSETS = [np.array([x, y]) for x in (0, 0.12, -0.12) for y in (0.13, -0.13)]


def plot_disc(regions: pd.DataFrame, without_data: pd.DataFrame, ax: Panels = None) -> "Figure":
    """Draw the regions that have a position, north up and west right. Those without data are hollow."""
    from matplotlib import colormaps, colors, patches, ticker

    figure, panel = new_figure(size=(5.2, 5.4), ax=ax)
    panel.set(aspect="equal", xlim=(-1.16, 1.16), ylim=(-1.06, 1.06))
    panel.set_axis_off()
    panel.add_patch(patches.Circle((0, 0), 1, facecolor="#f8f6ef", edgecolor=GREY, zorder=0))
    sweep = np.linspace(-90, 90, 61)
    for degrees in range(-60, 61, 30):
        for line in (
            _project(np.full_like(sweep, degrees), sweep),
            _project(sweep, np.full_like(sweep, degrees)),
        ):
            panel.plot(*line.T, color=GREY, linewidth=0.4, alpha=0.5, zorder=1)
    for text, place in {"N": (0, 0.93), "E": (-1.07, 0), "W": (1.07, 0)}.items():
        panel.text(*place, text, ha="center", va="center", color=GREY)
    placed, blank = (table.dropna(subset=["latitude", "longitude"]) for table in (regions, without_data))
    points = [
        _project(table["latitude"].to_numpy(float), table["longitude"].to_numpy(float))
        for table in (placed, blank)
    ]
    risk = placed["probability"].to_numpy(float)
    scale = {"cmap": colormaps["YlOrRd"], "norm": colors.BoundaryNorm(_RISK_STEPS, 256)}
    marks = panel.scatter(*points[0].T, s=90 + 330 * risk, c=risk, edgecolors="#1f2937", zorder=3, **scale)
    panel.scatter(*points[1].T, s=90, facecolors="none", edgecolors=GREY, linestyles=":", zorder=2)
    _label(panel, [*_short_names(placed), *_short_names(blank)], np.concatenate(points))
    if len(regions):
        title = (
            f"Chance of {regions['flare_class'].iloc[0]} or stronger within {regions['horizon_h'].iloc[0]} h"
        )
        percent = ticker.PercentFormatter(1, decimals=0)
        figure.colorbar(
            marks, ax=panel, location="bottom", label=title, format=percent, shrink=0.8, aspect=30, pad=0.01
        )
    return figure


def _project(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Return (n, 2) places on the unit disc. Regions behind the limb are drawn on it."""
    latitude, longitude = np.radians(latitude), np.radians(np.clip(longitude, -90, 90))
    return np.column_stack([np.cos(latitude) * np.sin(longitude), np.sin(latitude)])


def _short_names(regions: pd.DataFrame) -> list[str]:
    """Name a patch of several regions by its largest, and a plus."""
    return [
        f"{row.main}{'+' * (',' in row.noaa_ars)}" if row.noaa_ars else row.region
        for row in regions.itertuples()
    ]


def _label(panel: Any, names: list[str], points: np.ndarray) -> None:
    """Put each name on the side of its mark that is farthest from the other marks and names."""
    taken = list(points)
    for index, (name, point) in enumerate(zip(names, points, strict=True)):
        others = np.array(taken[:index] + taken[index + 1 :]).reshape(-1, 2)
        places = point + _LABEL_OFFSETS
        room = (np.abs(places[:, None] - others) / _LABEL_ROOM).max(axis=2).min(axis=1, initial=1)
        taken.append(place := places[room.argmax()])
        panel.text(*place, name, ha="center", va="center", fontsize=10, zorder=4)
