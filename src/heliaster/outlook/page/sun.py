"""Lay out the regions' rings and labels on the page's picture of the Sun.

Positions are in pixels from the centre of the disk, with y increasing downwards.
"""

import base64
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.flares.forecasting.display import percent
from heliaster.outlook.disc import graticule, project, tilt
from heliaster.outlook.result import Outlook
from heliaster.reports.flare_forecast.words import risk

# The radius of the Sun, and half the width of the drawing.
RADIUS, EDGE = 228, 262

_PIXELS = np.array([RADIUS, -RADIUS])
_LETTER_WIDTH, _LABEL_HEIGHT = 8.8, 20
# The boxes of the letters E and W, which labels must avoid: x, y, width and height.
_COMPASS = np.array([[-RADIUS - 17, 0, 16, 18], [RADIUS + 17, 0, 16, 18]])
# The directions in which a label may stand from its ring, in order of preference.
_LABEL_ANGLES = np.radians([270, 90, 315, 225, 45, 135, 0, 180])
_DIRECTIONS = np.column_stack([np.cos(_LABEL_ANGLES), np.sin(_LABEL_ANGLES)])


class Mark(NamedTuple):
    """The ring and label that mark one region on the Sun.

    Attributes
    ----------
    row : int or None
        The region's row in `Outlook.regions`, or None if the region has no forecast.
    title, style : str
        The region's full name, and the ring's CSS classes.
    x, y, radius : float
        The centre and radius of the ring.
    spot : float
        The radius of a round sunspot with the area of the whole sunspot group.
    slant, turn : float
        The factor by which that sunspot is foreshortened, and the direction of the foreshortening in degrees.
    name, chance : str
        The label's two texts.
    label : tuple or None
        The label's x, y and width. None if the region is minor, or if there is no room for a label.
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
    """The drawing of the Sun: B0 in degrees, SDO's JPEG in base64 or "", the grid's SVG paths, and the marks."""

    tilt: float
    picture: str
    grid: list[str]
    marks: list[Mark]


def sun(outlook: Outlook, prominent: list[bool]) -> Sun:
    """Lay out the Sun and its regions.

    `prominent` has a value for each row of `outlook.regions`. Prominent regions are labelled with their
    name and flare probability, and other regions with sunspots only with their name.
    """
    b0 = tilt(outlook.at)
    grid = ["M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in line * _PIXELS) for line in graticule(b0)]
    picture = "" if outlook.picture is None else base64.b64encode(outlook.picture).decode()
    forecast = outlook.regions.assign(row=range(len(prominent)), prominent=prominent)
    blank = outlook.without_data.assign(row=-1, prominent=False, probability=np.nan, due_time=pd.NaT)
    regions = pd.concat([forecast, blank]).dropna(subset=["latitude", "longitude"])
    return Sun(b0, picture, grid, _marks(regions, b0)[::-1])


def _marks(regions: pd.DataFrame, b0: float) -> list[Mark]:
    """Return a mark for each region. Earlier regions get the first choice of a place for their label."""
    is_due = regions["due_time"].notna().to_numpy()
    is_numbered = (regions["noaa_ars"] != "").to_numpy()
    is_prominent = regions["prominent"].to_numpy(bool)
    # Without region summaries, nothing says which regions have lost their spots.
    has_spots = regions["spot_class"].notna().to_numpy() | regions["spot_class"].isna().all()
    is_named = is_prominent | (is_numbered & has_spots & ~is_due)

    on_unit_disk = project(regions["latitude"].to_numpy(float), regions["longitude"].to_numpy(float), b0)
    foreshortening = np.sqrt((1 - (on_unit_disk**2).sum(axis=1)).clip(0))
    # Regions that are due to return from the far side are drawn just outside the limb.
    places = on_unit_disk * _PIXELS * np.where(is_due, 1.07, 1)[:, None]
    # Areas are in millionths of the solar hemisphere, so pi r² = area * 1e-6 * 2 pi R².
    areas = np.nan_to_num(regions["area"].to_numpy(float))
    spot_radii = RADIUS * np.sqrt(2e-6 * areas) * ~is_due
    smallest_radii = np.where(is_prominent, 9, 7)
    radii = np.where(is_named, np.maximum(smallest_radii, 1.3 * spot_radii + 5), 5)

    taken = np.vstack([_COMPASS, np.column_stack([places, 2 * radii, 2 * radii])])
    marks: list[Mark] = []
    for index, region in enumerate(regions.itertuples()):
        x, y = places[index]
        first_name, comma, _ = region.region.replace("AR ", "").partition(",")
        name = f"{first_name}+" if comma else first_name
        chance = percent(region.probability) if region.prominent else ""
        label = None
        if is_named[index]:
            width = _LETTER_WIDTH * len(f"{name} {chance}") + 12 if chance else 7.4 * len(name)
            centre = _free_place(places[index], radii[index], width, taken)
            if not any(_cover_each_other((*centre, width), mark.label) for mark in marks if mark.label):
                taken = np.vstack([taken, [*centre, width, _LABEL_HEIGHT]])
                label_x, label_y = centre.round()
                label = (label_x, label_y, round(width))
        styles = {"due": is_due[index], "blank": region.row < 0, "minor": not chance}
        classes = [risk(region.probability), *(style for style, applies in styles.items() if applies)]
        mark = Mark(
            row=None if region.row < 0 else region.row,
            title=region.region,
            style=" ".join(classes),
            x=round(x, 2),
            y=round(y, 2),
            radius=round(radii[index], 2),
            spot=round(spot_radii[index], 2),
            slant=round(foreshortening[index], 2),
            turn=round(np.degrees(np.arctan2(y, x)), 2),
            name=name,
            chance=chance,
            label=label,
        )
        marks.append(mark)
    return marks


def _free_place(ring: np.ndarray, radius: float, width: float, taken: np.ndarray) -> np.ndarray:
    """Return the centre for a label beside a ring: the nearest of the places that overlap other boxes least.

    Each row of `taken` is the x, y, width and height of a ring or label that is already drawn.
    """
    half = np.array([width, _LABEL_HEIGHT]) / 2
    steps = [_DIRECTIONS * (radius + gap) + np.sign(_DIRECTIONS.round(3)) * half for gap in (3, 14, 30, 50)]
    centres = (ring + np.concatenate(steps)).clip(half - EDGE, EDGE - half)
    overlap = (half + 1 + taken[:, 2:] / 2 - np.abs(centres[:, None] - taken[:, :2])).clip(0)
    return centres[overlap.prod(axis=2).sum(axis=1).argmin()]


def _cover_each_other(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Tell whether two labels overlap, given the centre and the width of each."""
    return abs(one[0] - other[0]) < (one[2] + other[2]) / 2 and abs(one[1] - other[1]) < _LABEL_HEIGHT
