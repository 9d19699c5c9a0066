"""A chart as places in percent of its frame, which a template draws as SVG that fits any width."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from heliaster.reports.kit.axes import Axis


class Mark(NamedTuple):
    """A dot or a label, in percent from the frame's left and top."""

    x: float
    y: float
    style: str
    text: str = ""


class Gap(NamedTuple):
    """A stretch of the x axis, in percent, for which the values are not known."""

    start: float
    width: float
    text: str


@dataclass
class Chart:
    """Shapes over two axes. Points with a missing coordinate are left out.

    Each `style` names classes of the theme: one colour (`plain`, `faint`, `ahead`, `alarm`, `good`, `C`, `M`, `X`
    or `series-0` to `series-7`), and optionally `thin`, `dashed`, `wide` or `small`.

    Attributes
    ----------
    title : what the chart shows. It is also read out to those who cannot see the chart.
    height : of the frame in pixels, at the usual size of text.
    legend : what each style stands for.
    readings : what pointing at the chart shows: a place along x, a text, and for `read_out_points` also the
        place along y and a key.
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
        """Join the points, but not across missing values."""
        steps = []
        starts_anew = True
        for across, down in self._places(x, y):
            if isnan(down):
                starts_anew = True
            elif starts_anew:
                # A step of no length lets a point with no neighbour show as a dot.
                steps.append(f"M{across:g} {down:g}h0")
                starts_anew = False
            else:
                steps.append(f"L{across:g} {down:g}")
        self.paths.append(("".join(steps), f"line {style}"))

    def band(self, x: npt.ArrayLike, low: npt.ArrayLike, high: npt.ArrayLike, style: str) -> None:
        """Shade between `low` and `high`, but not across missing values."""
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
        """Draw a line from the bottom up to each point."""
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
        """Draw an outlined dot at each of a few points."""
        self.dots += self._marks(x, y, style)

    def scatter(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        """Draw a cloud of points. Points within 0.5% of each other are drawn once, which bounds the page's size."""
        places = np.array(self._places(x, y)).reshape(-1, 2)
        places = places[~np.isnan(places[:, 1])]
        _, distinct = np.unique(np.round(2 * places) @ [1000, 1], return_index=True)
        steps = (f"M{across:g} {down:g}h0" for across, down in places[distinct].tolist())
        self.paths.append(("".join(steps), f"scatter {style}"))

    def label(self, x: npt.ArrayLike, y: npt.ArrayLike, texts: Sequence[str], style: str = "") -> None:
        """Write each text above its point. The browser hides a label that would cover an earlier one."""
        self.labels += self._marks(x, y, style, texts)

    def unknown(self, start: object, end: object, text: str = "not known") -> None:
        """Hatch a stretch of the x axis for which there is no data, so that it is not read as "none"."""
        left, right = sorted(self.x.percent(np.array([start, end])).round(2).tolist())
        if right > left:
            self.gaps.append(Gap(left, round(right - left, 2), text))

    def read_out(self, x: npt.ArrayLike, texts: Iterable[str]) -> None:
        """Show each text while the pointer or the arrow keys are at its place along x."""
        places = self.x.percent(x).round(2).tolist()
        added = [(place, text) for place, text in zip(places, texts, strict=True) if not isnan(place)]
        self.readings = sorted([*self.readings, *added])

    def read_out_points(
        self, x: npt.ArrayLike, y: npt.ArrayLike, texts: Iterable[str], keys: Iterable[object] | None = None
    ) -> None:
        """Show the text of the nearest point. With `keys`, a click or Enter sends its key in a `choose` event."""
        places = self._places(x, y)
        names = [""] * len(places) if keys is None else map(str, keys)
        added = [
            (across, text, down, name)
            for (across, down), text, name in zip(places, texts, names, strict=True)
            if not isnan(down)
        ]
        self.readings = sorted([*self.readings, *added])

    def _places(self, x: npt.ArrayLike, y: npt.ArrayLike) -> list[tuple[float, float]]:
        """Return each point in percent from the left and the top. If either is missing, the second is NaN."""
        across, up = np.broadcast_arrays(np.atleast_1d(self.x.percent(x)), self.y.percent(y))
        down = np.where(np.isnan(across), np.nan, 100 - up)
        return list(zip(across.round(2).tolist(), down.round(1).tolist(), strict=True))

    def _pairs(
        self, x0: npt.ArrayLike, y0: npt.ArrayLike, x1: npt.ArrayLike, y1: npt.ArrayLike
    ) -> list[list[float]]:
        """Return the places of the two ends of each shape that has no missing coordinate."""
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
