"""A chart as places in percent of its frame, which a template draws as SVG that fits any width."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt


@dataclass(frozen=True)
class Axis:
    """The numbers or times from `low` to `high`, with a label for each of the `ticks`."""

    low: Any
    high: Any
    ticks: Sequence[tuple[Any, str]] = ()
    logarithmic: bool = False

    def percent(self, values: npt.ArrayLike) -> np.ndarray:
        """Return how far along the axis each value lies, with those beyond it at its ends."""
        low, high = self._ends
        return np.minimum(np.maximum(100 * (self._linear(values) - low) / (high - low), 0), 100)

    @cached_property
    def marks(self) -> list[tuple[float, str]]:
        """Each tick's place in percent, and its label. Many charts share an axis."""
        places = self.percent([value for value, _ in self.ticks]).round(2).tolist()
        return [(place, text) for place, (_, text) in zip(places, self.ticks, strict=True)]

    @cached_property
    def _ends(self) -> np.ndarray:
        return self._linear([self.low, self.high])

    def _linear(self, values: npt.ArrayLike) -> np.ndarray:
        if not isinstance(self.low, int | float):
            return np.asarray(values, "datetime64[s]").astype(float)
        numbers = np.asarray(values, float)
        return np.log10(numbers.clip(self.low)) if self.logarithmic else numbers


class Mark(NamedTuple):
    x: float
    y: float
    style: str
    text: str = ""


@dataclass
class Chart:
    """Shapes over two axes. Each `style` is a class of the page's style sheet.

    Attributes
    ----------
    title : what the chart shows, for those who cannot see it.
    height : of the frame, in pixels.
    readings : for each place along `x`, the text that pointing at it shows.
    """

    title: str
    x: Axis
    y: Axis
    height: int
    paths: list[tuple[str, str]] = field(default_factory=list)
    dots: list[Mark] = field(default_factory=list)
    labels: list[Mark] = field(default_factory=list)
    readings: list[tuple[float, str]] = field(default_factory=list)

    def line(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        """Join the points, but not across missing values."""
        steps, pen = [], "M"
        for across, down in self._points(x, y):
            if isnan(down):
                pen = "M"
            else:
                # A step of no length lets a point with no neighbour show as a dot.
                steps.append(f"{pen}{across:g} {down:g}" + "h0" * (pen == "M"))
                pen = "L"
        self.paths.append(("".join(steps), f"line {style}"))

    def band(self, x: npt.ArrayLike, low: npt.ArrayLike, high: npt.ArrayLike, style: str) -> None:
        outline = [*self._points(x, low), *reversed(self._points(x, high))]
        corners = [f"{across:g} {down:g}" for across, down in outline if not isnan(down)]
        if corners:
            self.paths.append((f"M{'L'.join(corners)}Z", f"band {style}"))

    def stems(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        """Draw a line from the bottom up to each point."""
        steps = (f"M{across:g} 100V{down:g}" for across, down in self._points(x, y) if not isnan(down))
        self.paths.append(("".join(steps), f"stem {style}"))

    def dot(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str) -> None:
        self.dots += self._marks(x, y, style)

    def label(self, x: npt.ArrayLike, y: npt.ArrayLike, texts: Sequence[str], style: str = "") -> None:
        """Write each text above its point."""
        self.labels += self._marks(x, y, style, texts)

    def read_out(self, x: npt.ArrayLike, texts: Iterable[str]) -> None:
        self.readings = sorted(
            [*self.readings, *zip(self.x.percent(x).round(2).tolist(), texts, strict=True)]
        )

    def _points(self, x: npt.ArrayLike, y: npt.ArrayLike) -> list[tuple[float, float]]:
        across, down = self.x.percent(x).round(2), (100 - self.y.percent(y)).round(1)
        return list(zip(across.tolist(), np.resize(down, len(across)).tolist(), strict=True))

    def _marks(self, x: npt.ArrayLike, y: npt.ArrayLike, style: str, texts: Sequence[str] = ()) -> list[Mark]:
        points = self._points(x, y)
        return [
            Mark(across, down, style, text)
            for (across, down), text in zip(points, list(texts) or [""] * len(points), strict=True)
            if not isnan(down)
        ]
