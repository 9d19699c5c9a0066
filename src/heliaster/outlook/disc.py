"""The geometry and plot of the solar disk as seen from Earth, with solar north up and west to the right."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import GREY, Panels, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_J2000 = pd.Timestamp("2000-01-01T12:00")
_INCLINATION = np.radians(7.25)


def tilt(at: pd.Timestamp) -> float:
    """Return B0, the heliographic latitude of the centre of the solar disk, in degrees.

    B0 = arcsin(sin(L - N) sin(I)), where L is the Sun's ecliptic longitude. N and I are Carrington's
    longitude of the ascending node and inclination of the solar equator. The result is accurate to 0.01
    degrees.

    >>> round(tilt(pd.Timestamp("2024-09-08")), 2)
    7.25
    """
    days = (at - _J2000) / pd.Timedelta(days=1)
    anomaly = np.radians(357.529 + 0.98560028 * days)
    longitude = 280.459 + 0.98564736 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    node = 75.760 + 1.396 * days / 36525
    return float(np.degrees(np.arcsin(np.sin(np.radians(longitude - node)) * np.sin(_INCLINATION))))


def project(latitude: np.ndarray, longitude: np.ndarray, b0: float) -> np.ndarray:
    """Project heliographic positions onto the solar disk as seen from Earth.

    A position on the far side is moved along its circle of latitude to the limb.

    Parameters
    ----------
    latitude, longitude : ndarray of shape (n,)
        The positions in degrees. Longitude is measured westwards from the central meridian.
    b0 : float
        The latitude of the disk's centre in degrees, from `tilt`.

    Returns
    -------
    ndarray of shape (n, 2)
        The distances west and north of the disk's centre, in solar radii.
    """
    latitude, tilted = np.radians(latitude), np.radians(b0)
    limb_longitude = np.arccos((-np.tan(latitude) * np.tan(tilted)).clip(-1, 1))
    longitude = np.radians(longitude).clip(-limb_longitude, limb_longitude)
    west = np.cos(latitude) * np.sin(longitude)
    north = np.sin(latitude) * np.cos(tilted) - np.cos(latitude) * np.cos(longitude) * np.sin(tilted)
    return np.column_stack([west, north])


def graticule(b0: float) -> list[np.ndarray]:
    """Return the disk's lines of latitude and longitude, 30 degrees apart, with the equator first.

    Each line is an (n, 2) array of points from `project`.
    """
    sweep = np.linspace(-1, 1, 45)
    angles = [np.full_like(sweep, degrees) for degrees in (0, -60, -30, 30, 60)]
    parallels = [project(latitude, 110 * sweep, b0) for latitude in angles]
    meridians = [project(89 * sweep, longitude, b0) for longitude in angles]
    return parallels + meridians


def plot_disc(regions: pd.DataFrame, at: pd.Timestamp, ax: Panels = None) -> "Figure":
    """Draw the solar disk with the regions whose position is known, coloured by their flare probability."""
    from matplotlib import patches, ticker

    figure, panel = new_figure(size=(5.2, 5.4), ax=ax)
    panel.set(aspect="equal", xlim=(-1.16, 1.16), ylim=(-1.06, 1.06))
    panel.set_axis_off()
    panel.add_patch(patches.Circle((0, 0), 1, facecolor="#f8f6ef", edgecolor=GREY, zorder=0))
    for line in graticule(tilt(at)):
        panel.plot(*line.T, color=GREY, linewidth=0.4, alpha=0.5, zorder=1)
    for text, place in {"N": (0, 0.93), "E": (-1.07, 0), "W": (1.07, 0)}.items():
        panel.text(*place, text, ha="center", va="center", color=GREY)
    placed = regions.dropna(subset=["latitude", "longitude"])
    if len(placed):
        points = project(placed["latitude"].to_numpy(float), placed["longitude"].to_numpy(float), tilt(at))
        risk, first = placed["probability"].to_numpy(float), placed.iloc[0]
        marks = panel.scatter(*points.T, s=60 + 330 * risk, c=risk, cmap="YlOrRd", vmin=0, vmax=1, ec=GREY)
        for numbers, point in zip(placed["noaa_ars"], points, strict=True):
            panel.annotate(numbers, point, (0, 11), textcoords="offset points", ha="center", fontsize=9)
        title = f"Chance of {first['flare_class']} or stronger within {first['horizon_h']} h"
        percent = ticker.PercentFormatter(1, decimals=0)
        figure.colorbar(marks, ax=panel, location="bottom", label=title, format=percent, shrink=0.8, pad=0.01)
    return figure
