"""`Chart`, which collects lines, bands, bars and labels for a template to draw as SVG.

Positions are stored in percent of the chart's frame, so that the chart fits any width.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from heliaster.reports.kit.axes import Axis


class Mark(NamedTuple):
    """A dot or a text label. `x` and `y` are in percent from the left and the top of the chart's frame."""

    x: float
    y: float
    style: str
    text: str = ""


class Gap(NamedTuple):
    """A hatched range of the x axis in which there is no data. `start` and `width` are in percent of the axis."""

    start: float
    width: float
    text: str


@dataclass
class Chart:
    """A chart with an x axis and a y axis, to which the methods add lines, bands, bars, dots and labels.

    Points with a missing coordinate are left out. Each method's `style` is a string of the theme's CSS
    classes: one colour (`plain`, `faint`, `ahead`, `alarm`, `good`, `C`, `M`, `X`, or `series-0` to
    `series-7`), and optionally `thin`, `dashed`, `wide` or `small`.

    Attributes
    ----------
    title : str
        What the chart shows. Screen readers announce the title too.
    x, y : Axis
        The horizontal and the vertical axis.
    height : int
        The height of the frame in pixels, at the default text size.
    legend : dict
        The legend's text for each style.
    readings : list of tuple
        The tooltips. Each has an x position and a text. A tooltip from `read_out_points` also has a y
        position and a key.
    """

    title: str
    x: Axis
    y: Axis
    height: int = 200
    legend: Mapping[str, str] = field(default_factory=dict)
    paths: list[tuple[str, str]] = field(default_factory=list)
    dots: list[Mark] = field(default_factory=list)
    labels: list[Mark] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    readings: list[tuple[float, str] | tuple[float, str, float, str]] = field(default_factory=list)

    def line(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        """Draw a line through the points, with a break at each missing value."""
        steps = []
        starts_anew = True
        for across, down in self._places(x, y):
            if isnan(down):
                starts_anew = True
            elif starts_anew:
                # "h0" draws a line of zero length, so that an isolated point shows as a dot.
                steps.append(f"M{across:g} {down:g}h0")
                starts_anew = False
            else:
                steps.append(f"L{across:g} {down:g}")
        self.paths.append(("".join(steps), f"line {style}"))

    def band(self, x: npt.ArrayLike, low: npt.ArrayLike, high: npt.ArrayLike, style: str) -> None:
        """Shade the area between the curves `low` and `high`, with a break at each missing value."""
        pieces: list[list[tuple[float, float, float]]] = [[]]
        for (across, bottom), (_, top) in zip(self._places(x, low), self._places(x, high), strict=True):
            if isnan(bottom) or isnan(top):
                pieces.append([])
            else:
                pieces[-1].append((across, bottom, top))
        for piece in filter(None, pieces):
            forth = [f"{across:g} {bottom:g}" for across, bottom, _ in piece]
            back = [f"{across:g} {top:g}" for across, _, top in reversed(piece)]
            self.paths.append((f"M{'L'.join(forth + back)}Z", f"band {style}"))

    def segments(
        self, x0: npt.ArrayLike, y0: npt.ArrayLike, x1: npt.ArrayLike, y1: npt.ArrayLike, style: str
    ) -> None:
        """Draw a line from each (x0, y0) to its (x1, y1), as for error bars and reference lines."""
        steps = (
            f"M{left:g} {start:g}L{right:g} {end:g}"
            for left, start, right, end in self._pairs(x0, y0, x1, y1)
        )
        self.paths.append(("".join(steps), style))

    def stems(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        """Draw a vertical line from the bottom of the chart up to each point."""
        self.segments(x, self.y.low, x, y, style)

    def bars(
        self, x0: npt.ArrayLike, y0: npt.ArrayLike, x1: npt.ArrayLike, y1: npt.ArrayLike, style: str
    ) -> None:
        """Fill the rectangle between each (x0, y0) and its (x1, y1), as for a histogram."""
        steps = (
            f"M{left:g} {start:g}H{right:g}V{end:g}H{left:g}Z"
            for left, start, right, end in self._pairs(x0, y0, x1, y1)
        )
        self.paths.append(("".join(steps), f"bars {style}"))

    def dot(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        """Draw an outlined dot at each point. For many points, use `scatter`."""
        self.dots += self._marks(x, y, style)

    def scatter(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        """Draw a scatter plot. Points within 0.5% of the frame of each other are merged, to keep the page small."""
        places = np.array(self._places(x, y)).reshape(-1, 2)
        places = places[~np.isnan(places[:, 1])]
        # Each cell of a grid with steps of 0.5% gets one number, and keeps its first point.
        cell_numbers = np.round(2 * places) @ [1000, 1]
        _, distinct = np.unique(cell_numbers, return_index=True)
        steps = (f"M{across:g} {down:g}h0" for across, down in places[distinct].tolist())
        self.paths.append(("".join(steps), f"scatter {style}"))

    def label(self, x: npt.ArrayLike, y: npt.ArrayLike, texts: Sequence[str], style: str = "") -> None:
        """Write each text above its point. The browser hides a label that would cover an earlier one."""
        self.labels += self._marks(x, y, style, texts)

    def unknown(self, start: object, end: object, text: str = "not known") -> None:
        """Hatch the x range from `start` to `end` to show that it has no data, so that it is not read as zero."""
        left, right = sorted(self.x.percent(np.array([start, end])).round(2).tolist())
        if right > left:
            self.gaps.append(Gap(left, round(right - left, 2), text))

    def read_out(self, x: npt.ArrayLike, texts: Iterable[str]) -> None:
        """Add tooltips: each text appears while the pointer or the keyboard's focus is at its x position."""
        places = self.x.percent(x).round(2).tolist()
        added = [(place, text) for place, text in zip(places, texts, strict=True) if not isnan(place)]
        self.readings = sorted([*self.readings, *added])

    def read_out_points(
        self, x: npt.ArrayLike, y: npt.ArrayLike, texts: Iterable[str], keys: Iterable[object] | None = None
    ) -> None:
        """Add tooltips: each text appears while its point is the nearest to the pointer.

        With `keys`, a click or Enter sends a JavaScript `choose` event with that point's key.
        """
        places = self._places(x, y)
        names = [""] * len(places) if keys is None else map(str, keys)
        added = [
            (across, text, down, name)
            for (across, down), text, name in zip(places, texts, names, strict=True)
            if not isnan(down)
        ]
        self.readings = sorted([*self.readings, *added])

    def _places(self, x: npt.ArrayLike, y: npt.ArrayLike) -> list[tuple[float, float]]:
        """Return each point's position in percent from the left and the top. A missing x or y makes the
        second NaN.
        """
        across, up = np.broadcast_arrays(np.atleast_1d(self.x.percent(x)), self.y.percent(y))
        down = np.where(np.isnan(across), np.nan, 100 - up)
        return list(zip(across.round(2).tolist(), down.round(1).tolist(), strict=True))

    def _pairs(
        self, x0: npt.ArrayLike, y0: npt.ArrayLike, x1: npt.ArrayLike, y1: npt.ArrayLike
    ) -> list[list[float]]:
        """Return [x0, y0, x1, y1] in percent from the left and the top, for each shape with no missing coordinate."""
        ends = self.x.percent(x0), 100 - self.y.percent(y0), self.x.percent(x1), 100 - self.y.percent(y1)
        pairs = np.column_stack(np.broadcast_arrays(*ends))
        return pairs[~np.isnan(pairs).any(axis=1)].round(2).tolist()

    def _marks(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str, texts: Sequence[str] = ()) -> list[Mark]:
        places = self._places(x, y)
        return [
            Mark(across, down, style, text)
            for (across, down), text in zip(places, list(texts) or [""] * len(places), strict=True)
            if not isnan(down)
        ]
