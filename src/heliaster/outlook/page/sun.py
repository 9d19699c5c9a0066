"""What the page draws on the Sun, in pixels from its centre with y downwards."""

import base64
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.flares.forecasting.display import percent
from heliaster.outlook.disc import graticule, project, tilt
from heliaster.outlook.result import Outlook
from heliaster.reports.flare_forecast.words import risk

RADIUS, EDGE = 228, 262

_PIXELS = np.array([RADIUS, -RADIUS])
_LETTER_WIDTH, _LABEL_HEIGHT = 8.8, 20
_COMPASS = np.array([[-RADIUS - 17, 0, 16, 18], [RADIUS + 17, 0, 16, 18]])
_TURNS = np.radians([270, 90, 315, 225, 45, 135, 0, 180])
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


class Mark(NamedTuple):
    """A region's ring and label.

    Attributes
    ----------
    row : its place in `Outlook.regions`, or None if it has no forecast.
    spot : the radius of a round spot with the group's area.
    slant, turn : how perspective squeezes that spot, and along which angle in degrees.
    label : the centre and width of its name and chance, or None if it is minor or there is no room.
    """

    row: int | None
    title: str
    style: str
    x: float
    y: float
    radius: float
    spot: float
    slant: float
    turn: float
    name: str
    chance: str
    label: tuple[float, float, float] | None


class Sun(NamedTuple):
    tilt: float
    picture: str
    grid: list[str]
    marks: list[Mark]


def sun(outlook: Outlook, prominent: list[bool]) -> Sun:
    """Lay out the disc. The `prominent` regions show their chance, and other spotted ones their name."""
    b0 = tilt(outlook.at)
    grid = ["M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in line * _PIXELS) for line in graticule(b0)]
    picture = "" if outlook.picture is None else base64.b64encode(outlook.picture).decode()
    forecast = outlook.regions.assign(row=range(len(prominent)), prominent=prominent)
    blank = outlook.without_data.assign(row=-1, prominent=False, probability=np.nan, due_time=pd.NaT)
    regions = pd.concat([forecast, blank]).dropna(subset=["latitude", "longitude"])
    return Sun(b0, picture, grid, _marks(regions, b0)[::-1])


def _marks(regions: pd.DataFrame, b0: float) -> list[Mark]:
    due, numbered = regions["due_time"].notna().to_numpy(), (regions["noaa_ars"] != "").to_numpy()
    places = project(regions["latitude"].to_numpy(float), regions["longitude"].to_numpy(float), b0)
    slants = np.sqrt((1 - (places**2).sum(axis=1)).clip(0))
    places = places * _PIXELS * np.where(due, 1.07, 1)[:, None]
    # Areas are in millionths of a hemisphere.
    spots = RADIUS * np.sqrt(2e-6 * np.nan_to_num(regions["area"].to_numpy(float))) * ~due
    # Without summaries, nothing says which regions have lost their spots.
    spotted = regions["spot_class"].notna().to_numpy() | regions["spot_class"].isna().all()
    major = regions["prominent"].to_numpy(bool)
    named = major | (numbered & spotted & ~due)
    radii = np.where(named, np.maximum(np.where(major, 9, 7), 1.3 * spots + 5), 5)
    taken = np.vstack([_COMPASS, np.column_stack([places, 2 * radii, 2 * radii])])
    marks: list[Mark] = []
    for index, region in enumerate(regions.itertuples()):
        (x, y), label = places[index], None
        name = region.region.replace("AR ", "").partition(",")[0] + "+" * ("," in region.region)
        chance = percent(region.probability) if region.prominent else ""
        if named[index]:
            width = _LETTER_WIDTH * len(f"{name} {chance}".strip()) + 12 if chance else 7.4 * len(name)
            centre = _free_place(places[index], radii[index], width, taken)
            if not any(_cover_each_other((*centre, width), mark.label) for mark in marks if mark.label):
                taken = np.vstack([taken, [*centre, width, _LABEL_HEIGHT]])
                label = (*centre.round(), round(width))
        styles = {"due": due[index], "blank": region.row < 0, "minor": not chance}
        style = " ".join([risk(region.probability), *(name for name, holds in styles.items() if holds)])
        shape = np.round([x, y, radii[index], spots[index], slants[index], np.degrees(np.arctan2(y, x))], 2)
        row = None if region.row < 0 else region.row
        marks.append(Mark(row, region.region, style, *shape, name, chance, label))  # type: ignore[call-arg]
    return marks


def _free_place(ring: np.ndarray, radius: float, width: float, taken: np.ndarray) -> np.ndarray:
    """Return the nearest centre for a label that covers least of the boxes `taken`: x, y, width and height."""
    half = np.array([width, _LABEL_HEIGHT]) / 2
    steps = [_DIRECTIONS * (radius + gap) + np.sign(_DIRECTIONS.round(3)) * half for gap in (3, 14, 30, 50)]
    centres = (ring + np.concatenate(steps)).clip(half - EDGE, EDGE - half)
    overlap = (half + 1 + taken[:, 2:] / 2 - np.abs(centres[:, None] - taken[:, :2])).clip(0)
    return centres[overlap.prod(axis=2).sum(axis=1).argmin()]


def _cover_each_other(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Tell whether two labels overlap, given the centre and the width of each."""
    return abs(one[0] - other[0]) < (one[2] + other[2]) / 2 and abs(one[1] - other[1]) < _LABEL_HEIGHT
